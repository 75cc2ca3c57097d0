import json
import shutil

from cat_bert.core.storage import writing
from cat_bert.research.reporting.baselines import (
    score_baselines,
)
from cat_bert.research.reporting.bootstrap import Resampler
from cat_bert.research.tasks import dataset_task
from tests.miniature import cells

QUAC = dataset_task("quac")


def test_the_baselines_and_table_1_give_the_known_figures(cli, reference_data, tmp_path):
    dialogues = QUAC.read(reference_data / "data/quac/dev.json")
    baselines, resampler = score_baselines(QUAC, dialogues), Resampler(dialogues)
    assert [round(resampler.estimate([g], "f1").value, 1) for g in baselines.values()] == [
        42.5,
        18.0,
    ]
    (tmp_path / "squad2").mkdir()
    shutil.copy(reference_data / "scoring/squad2_dev.json", tmp_path / "squad2/dev.json")
    table = cli("table", "--table=1", f"--data_dir={tmp_path}").out
    assert "| squad2 dev | this folder | 11,873 | 1,204 | 9.9 | 10.0 | 3.2 | 127 | 50.1 |" in table


def test_table_1_measures_a_users_own_task(cli, tmp_path):
    turns = [{"question": "Who is it?", "answer": "two cats"}, {"question": "Why?", "answer": None}]
    text = json.dumps({"passage": "Tom had two cats.", "turns": turns})
    writing.write_text(tmp_path / "Mine/train.jsonl", text)
    found = cells(cli("table", "--table=1", f"--data_dir={tmp_path}").out)
    assert found["mine train"] == ["this folder", "2", "1", "2.0", "2.0", "2.0", "4", "50.0"]
