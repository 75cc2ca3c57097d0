"""Turns a training file into TFRecords. The same as `cat-bert prepare`."""

import sys

from cat_bert.apps.cli.main import run_command

if __name__ == "__main__":
    sys.exit(run_command("prepare", sys.argv[1:], "python -m data_prep.create_records"))
