import json
import shutil

import numpy as np
import pytest
import tensorflow as tf

from cat_bert import Reader
from cat_bert.apps.cli.main import run_command
from cat_bert.core.inference.loading import load_bundle
from cat_bert.core.storage.tensors import read_tensors
from tests.miniature import PASSAGE, SAMPLE, snapshot, train_flags


def test_a_run_leaves_official_scores_checkpoints_and_logs(cli, finished_run):
    metrics = json.loads((finished_run / "metrics.json").read_text())
    assert list(metrics) == ["quac", "coqa", "squad2"]
    for path in (finished_run / "predictions").iterdir():
        gold = SAMPLE / path.stem / "dev.json"
        scored = cli(
            "score", f"--task={path.stem}", f"--gold_file={gold}", f"--predictions_file={path}"
        )
        assert scored.json() == metrics[path.stem]
    assert tf.train.latest_checkpoint(finished_run / "checkpoints").endswith("ckpt-11")
    assert sorted(p.stem for p in finished_run.glob("checkpoints/*.index")) == [
        "ckpt-10",
        "ckpt-11",
    ]
    [events] = (finished_run / "tensorboard").iterdir()
    logged = {
        (event.step, value.tag)
        for event in tf.compat.v1.train.summary_iterator(str(events))
        for value in event.summary.value
    }
    assert {(8, "dev_f1/coqa"), (11, "dev_f1/coqa"), (4, "learning_rate")} <= logged
    assert "loss/quac" in {tag for _, tag in logged}


def test_stage_1_leaves_the_attention_and_stage_2_the_encoder(finished_run, pretrained):
    first, second = (
        read_tensors(finished_run / f"checkpoints/ckpt-{n}", "model") for n in (10, 11)
    )
    assert not any(
        value.any() for name, value in first.items() if name.endswith("attention/kernel")
    )
    assert not np.array_equal(
        first["layer_0/query/kernel"], pretrained.weights["layer_0/query/kernel"]
    )
    changed = [name for name in first if not np.array_equal(first[name], second[name])]
    assert all(name.startswith("heads/") for name in changed)
    assert {name.split("/")[2] for name in changed} == {"attention", "output"}


def test_a_finished_run_does_nothing_and_says_so(cli, backbone, finished_run):
    before = snapshot(finished_run)
    outcome = cli("train", *train_flags(backbone, finished_run, "--save_checkpoints_steps=3"))
    assert "already finished" in outcome.err
    assert outcome.json() == json.loads((finished_run / "metrics.json").read_text())
    assert snapshot(finished_run) == before


def test_other_settings_or_data_are_refused_with_the_differences(
    cli, backbone, finished_run, data_dir
):
    before, dev = snapshot(finished_run), data_dir / "coqa/dev.json"
    dev.write_bytes(dev.read_bytes() + b"\n")
    flags = train_flags(
        backbone, finished_run, "--seed=5", "--learning_rate=0.1", f"--data_dir={data_dir}"
    )
    cli("train", *flags).assert_refused(
        "seed was 0, now 5",
        "stage 1 learning_rate was 0.0005, now 0.1",
        "coqa dev file has changed",
    )
    assert snapshot(finished_run) == before


@pytest.mark.parametrize(
    ("flags", "phrase"),
    [
        (["--recipe=small"], "recipe was tiny, now small"),
        (["--recipe=paper_base", "--size=tiny"], "now paper_base at size tiny"),
        (["--tasks=coqa,quac,squad2"], "tasks was quac,coqa,squad2, now coqa,quac,squad2"),
        (["--adapter_rank=2"], "adapter_rank was 0, now 2"),
    ],
)
def test_another_recipe_size_or_task_list_is_refused(cli, backbone, finished_run, flags, phrase):
    cli("train", *train_flags(backbone, finished_run, *flags)).assert_refused(phrase)


@pytest.mark.parametrize("name", ["notes.txt", "config.json"])
def test_a_folder_of_someones_files_is_left_alone(cli, backbone, tmp_path, name):
    (tmp_path / name).write_text("{}")
    cli("train", *train_flags(backbone, tmp_path)).assert_refused(name, "is not a run")
    assert snapshot(tmp_path) == {tmp_path / name: b"{}"}


def test_a_newer_run_is_refused_by_name(cli, backbone, finished_run, tmp_path, passage_file):
    run = shutil.copytree(finished_run, tmp_path / "run")
    config = run / "config.json"
    config.write_text(json.dumps(json.loads(config.read_text()) | {"format_version": 99}))
    cli("train", *train_flags(backbone, run)).assert_refused(config, "run format version 99")
    asked = cli("ask", f"--model={run}", f"--passage_file={passage_file}", "--question=Who?")
    asked.assert_refused(config, "run format version 99")


@pytest.mark.parametrize(
    ("flag", "phrases"),
    [
        ("--recipe=huge", ["--recipe", "paper_base"]),
        ("--tasks=quac,quak", ["unknown task 'quak'"]),
        ("--tasks=quac,QuAC", ["--tasks", "once"]),
        ("--learning_rat=1", ["--learning_rat;", "did you mean --learning_rate"]),
        ("--learning_rate=nan", ["--learning_rate must be"]),
        ("--num_train_steps=-1", ["--num_train_steps must be"]),
        ("--max_seq_length=129", ["--max_seq_length=129", "128 positions"]),
        ("--backbone=/no/such/model", ["/no/such/model", "no such folder"]),
        ("--data_dir=/no/such/data", ["--data_dir", "no such folder"]),
        ("--gradient_accumulation_steps=5", ["--train_batch_size=4", "cannot be split"]),
        ("--calibration_share=0.0001", ["--calibration_share", "holds out 0"]),
    ],
)
def test_a_bad_flag_is_one_line_and_leaves_nothing(cli, backbone, tmp_path, flag, phrases):
    outcome = cli("train", *train_flags(backbone, tmp_path / "run", flag))
    outcome.assert_refused(*phrases)
    assert (len(outcome.err.splitlines()), list(tmp_path.iterdir())) == (1, [])


@pytest.mark.parametrize("split", ["train", "dev"])
@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (None, "No such file"),
        (b"", "empty"),
        (b'{"data": [{"par', "cut off"),
        ("quac", "a QuAC file"),
    ],
)
def test_a_bad_file_in_any_task_is_one_line_and_leaves_nothing(
    cli, backbone, data_dir, split, content, cause
):
    path, run = data_dir / f"squad2/{split}.json", data_dir / "run"
    path.unlink()
    if content is not None:
        path.write_bytes(
            (data_dir / "quac/dev.json").read_bytes() if content == "quac" else content
        )
    flags = train_flags(backbone, run, f"--data_dir={data_dir}", "--tasks=quac,squad2")
    outcome = cli("train", *flags)
    outcome.assert_refused(path, cause)
    assert (len(outcome.err.splitlines()), run.exists()) == (1, False)


def test_a_new_task_is_learnt_beside_a_public_one_from_a_trained_run(cli, finished_run, data_dir):
    pairs = [("Where was she born?", "warsaw"), ("When?", " 1867 "), ("Her cat?", None)]
    turns = [{"question": question, "answer": answer} for question, answer in pairs]
    (data_dir / "Curie").mkdir()
    for split in ("train", "dev"):
        (data_dir / f"Curie/{split}.jsonl").write_text(
            json.dumps({"passage": PASSAGE[:70], "turns": turns})
        )
    run = data_dir / "my run"
    outcome = cli(
        "train",
        *("--recipe=tiny", "--tasks=CURIE,coqa", "--max_seq_length=128", "--attention_layers=9"),
        *("--num_train_steps=100", "--train_batch_size=3", "--learning_rate=0.02"),
        *(f"--data_dir={data_dir}", f"--output_dir={run}", f"--init_from={finished_run}"),
    )
    assert outcome.json()["curie"]["exact"] == 100
    assert "The backbone has 3 layers" in outcome.err
    conversation = Reader.load(run).conversation(PASSAGE[:70])
    assert [conversation.ask(question).text for question, _ in pairs] == ["Warsaw", "1867", ""]


def test_one_task_trains_from_two_files_and_each_head_starts_from_its_own(finished_run, tmp_path):
    flags = [
        *("--task=coqa", "--recipe=tiny", "--max_seq_length=128", "--num_train_steps=2"),
        *(f"--{split}_file={SAMPLE}/coqa/{split}.json" for split in ("train", "dev")),
        *(f"--output_dir={tmp_path}", f"--init_from={finished_run / 'export/1'}"),
        *("--freeze_output_layers", "--attention_layers=0"),
    ]
    assert run_command("train_one", flags, "run_squad_quac.py") == 0
    before, after = load_bundle(finished_run), load_bundle(tmp_path)
    assert (after.spec.tasks, after.spec.attention_layers) == (("coqa",), 0)
    name = "heads/coqa/output/kernel"
    np.testing.assert_array_equal(after.weights[name], before.weights[name])
    assert not np.array_equal(after.weights["embeddings/type"], before.weights["embeddings/type"])
