"""Algorithm 1 over several tasks. The same as `cat-bert train`."""

import sys

from cat_bert.apps.cli.main import run_command

if __name__ == "__main__":
    sys.exit(run_command("train", sys.argv[1:], "python run_multitask.py"))
