import json

import pytest

from cat_bert.research.recipes import RECIPES
from cat_bert.research.tasks import headline_f1


@pytest.mark.slow
def test_the_quickstart_converses_then_trains_and_scores(
    cli, miniature_bundled, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)

    outcome = cli("quickstart")
    assert outcome.status == 0, outcome.err
    conversation, _, training = outcome.out.partition("Now a short training run")
    assert conversation.count("\nQ: ") == conversation.count("\nA: ") > 1
    metrics = json.loads((tmp_path / "runs/quickstart/metrics.json").read_text())
    assert training.splitlines()[-3:] == [
        f"  {t}: {headline_f1(m):.1f}" for t, m in metrics.items()
    ]
    monkeypatch.setitem(RECIPES, "few_shot", RECIPES["tiny"])  # As after an upgrade.
    assert cli("quickstart").out == outcome.out
