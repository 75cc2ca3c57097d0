"""With the real models, which this test downloads."""

import os
import subprocess
import sys

import huggingface_hub
import pytest
from huggingface_hub import constants

from tests.miniature import ROOT


@pytest.mark.slow
def test_the_downloaded_models_are_enough_for_a_machine_with_no_network(cli, tmp_path, monkeypatch):
    carried = tmp_path / "models"

    def carrying(fetch):
        """Only the files that the command asks for, whatever else this machine's cache holds."""

        def fetch_and_carry(*arguments, **options):
            if isinstance(path := fetch(*arguments, **options), str):
                copy = carried / os.path.relpath(path, constants.HF_HUB_CACHE)
                copy.parent.mkdir(parents=True, exist_ok=True)
                if not copy.exists():
                    copy.symlink_to(path)
            return path

        return fetch_and_carry

    for name in ("hf_hub_download", "try_to_load_from_cache"):
        monkeypatch.setattr(huggingface_hub, name, carrying(getattr(huggingface_hub, name)))
    assert constants.HF_HUB_CACHE in cli("download", "--models").out

    (tmp_path / "in").mkdir()
    (tmp_path / "in/shop.txt").write_text("The shop opens at nine.")
    (tmp_path / "in/bins.txt").write_text("The bins are emptied on Tuesdays.")
    offline = {"HF_HUB_OFFLINE": "1", "HF_HUB_CACHE": carried, "XDG_CACHE_HOME": tmp_path / "new"}
    flags = [f"--documents={tmp_path}/in", "--question=When are the bins emptied?"]
    command = [sys.executable, "-m", "cat_bert", "ask", *flags]
    done = subprocess.run(
        command, cwd=ROOT, env=os.environ | offline, capture_output=True, text=True
    )
    assert "Tuesdays" in done.stdout and "warning" not in done.stderr, done.stderr
