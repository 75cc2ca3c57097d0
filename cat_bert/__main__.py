import sys

from cat_bert.cli.main import main

sys.exit(main())
