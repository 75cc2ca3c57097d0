"""The real bundled model, whose base these tests download."""

import io
import json
import re

import pytest

from cat_bert.recipes import RECIPES
from cat_bert.storage import adapters
from tests.miniature import ROOT


def test_it_is_small_calibrated_and_of_its_recipe():
    manifest, recipe = adapters.read_manifest(adapters.BUNDLED_FOLDER), RECIPES["best_cpu"]()
    spec = manifest.model
    assert sum(path.stat().st_size for path in adapters.BUNDLED_FOLDER.iterdir()) < 6e6
    assert (manifest.base, spec.features) == (recipe.backbone, recipe.features)
    assert spec.tasks == recipe.tasks == tuple(spec.calibration)
    assert spec.calibration["coqa"].yes_no_scale
    assert manifest.base_revision in (adapters.BUNDLED_FOLDER / "MODEL_CARD.md").read_text()


@pytest.mark.slow
def test_the_readmes_conversation_is_what_it_says(cli, monkeypatch):
    shown = (ROOT / "README.md").read_text(encoding="utf-8").split("```console\n")[1]
    command, *lines = shown.partition("```")[0].splitlines()
    questions = [line.removeprefix("> ") for line in lines if line.startswith("> ")]
    monkeypatch.chdir(ROOT)
    monkeypatch.setattr("sys.stdin", io.StringIO("\n".join(questions)))
    outcome = cli(*command.removeprefix("$ cat-bert ").split())
    said, expected = outcome.out, "".join(f"{line}\n" for line in lines if line[:2] != "> ")
    # Processors round differently, which can move a confidence by a dozen points.
    percent = re.compile(r"\((\d+)%\)")
    assert percent.sub("", said) == percent.sub("", expected)
    ours, theirs = (list(map(int, percent.findall(text))) for text in (said, expected))
    assert ours == pytest.approx(theirs, abs=20)
    assert {"no", "(no answer)"} <= {line.partition("  (")[0] for line in said.splitlines()}


def test_an_adapter_of_version_1_opens_as_it_was(tmp_path):
    stored = json.loads((adapters.BUNDLED_FOLDER / "adapter.json").read_bytes())
    del stored["model"]["tokenizer"]
    stored["format_version"], stored["model"]["byte_pairs"] = 1, True
    (tmp_path / "adapter.json").write_text(json.dumps(stored))
    assert adapters.read_manifest(tmp_path) == adapters.read_manifest(adapters.BUNDLED_FOLDER)
