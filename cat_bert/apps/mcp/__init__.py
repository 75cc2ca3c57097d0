"""An MCP server, whose tools let an agent search, ask and check its quotations."""
