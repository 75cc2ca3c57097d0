"""Any recipe on one task: train, predict, score."""

import sys

from cat_bert.apps.cli.main import run_command

if __name__ == "__main__":
    sys.exit(run_command("train_one", sys.argv[1:], "python run_squad_quac.py"))
