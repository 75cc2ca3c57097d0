"""The flags and the starting model that packing and storing share."""

from dataclasses import replace
from pathlib import Path

from absl import flags

from cat_bert.config import LONG_ANSWERS, OwnTask
from cat_bert.core.backbones.loading import load_pretrained
from cat_bert.core.storage import adapters
from cat_bert.core.storage.bundle import Bundle
from data_prep.bundled.examples import HEADS

START = flags.DEFINE_string(
    "start", None, "A folder with the adapter to start from.", required=True
)
DATA_DIR = flags.DEFINE_string("data_dir", None, "Holds TASK/train.json.", required=True)
MORE_DATA_DIR = flags.DEFINE_string("more_data_dir", None, "The other sets.", required=True)
PACK_DIR = flags.DEFINE_string("pack_dir", None, "The folder for the trainer.", required=True)


def starting_model() -> Bundle:
    """If it has no head for long answers, that begins as QuAC's, with CoQA's class layer."""
    manifest = adapters.read_manifest(Path(START.value))
    base = load_pretrained(manifest.base, manifest.base_revision)
    start = adapters.read_adapter(Path(START.value), base)
    if LONG_ANSWERS in start.spec.tasks:
        return start
    weights = dict(start.weights)
    for name in (name for name in start.weights if name.startswith("heads/quac/")):
        donor = name.replace("quac", "coqa") if "/classes/" in name else name
        weights[name.replace("quac", LONG_ANSWERS)] = weights[donor]
    long = OwnTask("UNKNOWN", False, max_answer_length=start.spec.features.max_seq_length)
    spec = replace(start.spec, tasks=HEADS, own_tasks={LONG_ANSWERS: long}, english_only=True)
    return Bundle(spec, start.vocabulary, weights)
