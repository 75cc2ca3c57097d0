"""Fetches the official datasets. The same as `cat-bert download`."""

import sys

from cat_bert.apps.cli.main import run_command

if __name__ == "__main__":
    sys.exit(run_command("download", sys.argv[1:], "python -m data_prep.download"))
