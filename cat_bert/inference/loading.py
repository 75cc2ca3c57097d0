"""Finds the model that a name stands for: a run, an export or a Hugging Face checkpoint."""

import logging
import os
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from cat_bert.backbones.loading import load_pretrained
from cat_bert.errors import InputError
from cat_bert.storage.bundle import Bundle, Weights, read_vocabulary
from cat_bert.storage.exports import MANIFEST, Int8Export, read_export
from cat_bert.storage.run_folder import RunFolder

logger = logging.getLogger(__name__)


class Checkpoint(NamedTuple):
    step: int
    weights: Weights
    optimizer: Weights


def load_model(model: str | os.PathLike[str]) -> Bundle | Int8Export:
    path = Path(model).expanduser()
    folder = RunFolder(path)
    if folder.holds_a_run():
        folder.read_record()  # Refuses a newer format.
        return read_export(folder.export) if folder.export.is_dir() else _unfinished(folder)
    for candidate in (path, path / "1"):
        if (candidate / MANIFEST).exists():
            return read_export(candidate)
    bundle = load_pretrained(str(path) if path.exists() else os.fspath(model))
    if not bundle.spec.tasks:
        raise InputError(f"{model}: has no question-answering head; train it, as a run's backbone")
    return bundle


def load_bundle(model: str | os.PathLike[str]) -> Bundle:
    """A model with its full weights, to train further or to export."""
    loaded = load_model(model)
    if isinstance(loaded, Int8Export):
        raise InputError(f"{model}: an int8 export has no full weights; use the model it came from")
    return loaded


def newest_checkpoint(folder: RunFolder, with_optimizer: bool) -> Checkpoint | None:
    from cat_bert.storage.tensors import read_tensors

    for step in folder.checkpoint_steps():
        path = folder.checkpoint(step)
        try:
            optimizer = read_tensors(path, "optimizer") if with_optimizer else {}
            return Checkpoint(step, read_tensors(path, "model"), optimizer)
        except InputError:
            logger.warning("%s is damaged; falling back to the checkpoint before it", path)
    return None


def bundle_at(folder: RunFolder, step: int, weights: Weights) -> Bundle:
    """A run's model after `step` steps. Until its stage begins, layer attention is left off."""
    record = folder.read_record()
    spec = record.model
    if not record.config.attends_after(step):
        spec = replace(spec, attention_layers=0)
    return Bundle(spec, read_vocabulary(folder.vocabulary, spec.byte_pairs), weights)


def _unfinished(folder: RunFolder) -> Bundle:
    checkpoint = newest_checkpoint(folder, with_optimizer=False)
    if checkpoint is None:
        raise InputError(f"{folder.path}: the run has no checkpoint to load")
    logger.warning("%s has no export yet; using its step %d", folder.path, checkpoint.step)
    return bundle_at(folder, checkpoint.step, checkpoint.weights)
