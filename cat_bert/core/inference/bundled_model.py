"""Loads a model to answer with. The bundled one is converted to int8 once, and then cached."""

import logging
import os
from pathlib import Path

from cat_bert.config import BUNDLED
from cat_bert.core.inference.loading import load_bundle, load_model
from cat_bert.core.runtimes.factory import precision_for
from cat_bert.core.storage import adapters, merging, model_cache
from cat_bert.core.storage.bundle import Bundle
from cat_bert.core.storage.exports import Int8Export

logger = logging.getLogger(__name__)


def load_for_answering(model: str | os.PathLike[str], precision: str) -> Bundle | Int8Export:
    """Loads `model`. Only the bundled model is cached, never a user's."""
    if model != BUNDLED:
        return load_model(model)
    manifest = adapters.read_manifest(adapters.BUNDLED_FOLDER)
    if precision_for(manifest.model, precision) != "int8":
        return load_model(model)
    # The manifest holds the hashes of the adapter and of its base.
    version = model_cache.version_of(repr(manifest), Path(merging.__file__), Path(__file__))
    converted = model_cache.cached(BUNDLED, version, _convert)
    vocabulary = converted["vocab.txt"].decode().split("\n")
    spec = merging.without_adapter(manifest.model)
    return Int8Export(BUNDLED, spec, vocabulary, converted["model.tflite"])


def _convert() -> model_cache.Files:
    from cat_bert.core.runtimes.litert.network import litert_file

    logger.info("Preparing the bundled model. Later starts will find it ready")
    bundle = merging.merged(load_bundle(BUNDLED))
    vocabulary = "\n".join(bundle.vocabulary).encode()
    return {"model.tflite": litert_file(bundle, as_int8=True), "vocab.txt": vocabulary}
