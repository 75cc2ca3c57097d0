"""Released programs depend on all of this. Add to it; never take away."""

import importlib
import inspect
import re
import subprocess
import sys

import pytest

import cat_bert
from cat_bert.cli.main import COMMANDS
from cat_bert.cli.parsing import Flags
from cat_bert.recipes import RECIPES
from tests.miniature import ROOT, SAMPLE

SIGNATURES = {
    "Answer": "(kind, text, start, end, score)",
    "Exchange": "(question, start=None, end=None)",
    "Query": "(passage, question, history=())",
    "Reader.load": "(model, task=None, *, precision='auto', null_score_diff_threshold=None)",
    "Reader.answer": "(self, queries, *, top_k=1)",
    "Reader.conversation": "(self, passage, history=())",
    "Reader.uses_history": None,
    "Conversation.ask": "(self, question)",
    "Conversation.ask_top": "(self, question, top_k)",
    "Conversation.undo": "(self)",
    "Conversation.reset": "(self)",
    "Conversation.history": None,
}
RUNTIME = "model task precision null_score_diff_threshold"
FEATURES = (
    "recipe backbone max_seq_length doc_stride history_questions history_turns calibration_share"
)
TRAINING = f"""{FEATURES} data_dir output_dir init_from num_train_steps learning_rate dropout seed
    train_batch_size attention_layers freeze_output_layers precision records_dir xla
    save_checkpoints_steps eval_every_steps gradient_accumulation_steps distribution_strategy"""
FLAGS = {
    "ask": f"{RUNTIME} passage_file question json",
    "chat": f"{RUNTIME} passage_file",
    "serve": f"{RUNTIME} host port max_queue",
    "predict": f"{RUNTIME} input_file output_file history",
    "train": f"{TRAINING} tasks",
    "train_one": f"{TRAINING} task train_file dev_file",
    "prepare": f"{FEATURES} task input_file records_dir",
    "recipes": "recipe",
    "score": "task gold_file predictions_file",
    "export": "model output_dir int8",
    "download": "data_dir",
    "quickstart": "output_dir",
}


def bare_signature(function):
    signature = inspect.signature(function)
    parameters = [p.replace(annotation=p.empty) for p in signature.parameters.values()]
    return str(inspect.Signature(parameters))


def test_the_python_interface():
    assert cat_bert.__all__ == [
        "Answer",
        "Conversation",
        "Exchange",
        "InputError",
        "Query",
        "Reader",
    ]
    assert issubclass(cat_bert.InputError, ValueError)
    found = {
        name: bare_signature(getattr(cat_bert, name)) for name in ("Answer", "Exchange", "Query")
    }
    for owner in (cat_bert.Reader, cat_bert.Conversation):
        for name, member in inspect.getmembers(owner):
            if not name.startswith("_"):
                found[f"{owner.__name__}.{name}"] = (
                    bare_signature(member) if callable(member) else None
                )
    assert found == SIGNATURES


def test_the_commands_flags_and_recipes_are_pinned_and_documented():
    assert {*COMMANDS, "train_one"} == set(FLAGS)
    documented = set(re.findall(r"--(\w+)", (ROOT / "docs/usage.md").read_text(encoding="utf-8")))
    for command, names in FLAGS.items():
        flags = Flags()
        importlib.import_module(f"cat_bert.cli.{command}").define(flags)
        assert set(flags.values) == set(names.split()) <= documented
    papers = {"paper_base", "paper_large", "paper_wwm", "paper_quac_only"}
    assert set(RECIPES) == {*papers, "small", "tiny", "few_shot"}


@pytest.mark.parametrize(
    ("arguments", "status", "phrase"),
    [
        ("-m cat_bert --help", 0, "predict"),
        ("-m cat_bert recipes", 0, "96,000 + 9,600 steps"),
        ("-m cat_bert fly", 2, "unknown command 'fly'"),
        (
            "-m cat_bert score --task=quac --gold_file=quac/dev.json --predictions_file=x",
            2,
            "x: No such",
        ),
        ("-m data_prep.download --help", 0, "--data_dir"),
        ("-m data_prep.create_records", 2, "--task is required"),
        ("../../run_multitask.py --help", 0, "--num_train_steps"),
        ("../../run_squad_quac.py --task=quac --output_dir=x", 2, "either --data_dir"),
    ],
)
def test_entry_points_start_without_tensorflow(arguments, status, phrase):
    command = [sys.executable, "-X", "importtime", *arguments.split()]
    done = subprocess.run(command, cwd=SAMPLE, capture_output=True, text=True)
    assert done.returncode == status
    assert phrase in (done.stderr if status else done.stdout)
    assert "cat_bert.cli" in done.stderr and "tensorflow" not in done.stderr
