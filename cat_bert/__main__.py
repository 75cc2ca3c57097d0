import sys

from cat_bert.apps.cli.main import main

sys.exit(main())
