"""The command line, the service, MCP and review. They join the wings."""
