"""Keeps the bundled model in the user's cache as an int8 export, which loads at once."""

import contextlib
import logging
import os
from pathlib import Path

from cat_bert.config import BUNDLED
from cat_bert.core.inference.loading import load_bundle, load_model
from cat_bert.core.runtimes import litert
from cat_bert.core.runtimes.factory import precision_for
from cat_bert.core.storage import adapters, cache, exports, merging, writing
from cat_bert.core.storage.bundle import Bundle
from cat_bert.core.storage.exports import Int8Export
from cat_bert.errors import InputError, RunError

logger = logging.getLogger(__name__)


def load_ready(model: str | os.PathLike[str], precision: str) -> Bundle | Int8Export:
    """A model to answer with. No model of the user's own is ever copied into the cache."""
    if model != BUNDLED:
        return load_model(model)
    manifest = adapters.read_manifest(adapters.BUNDLED_FOLDER)
    if precision_for(manifest.model, precision) != "int8":
        return load_model(model)
    with contextlib.suppress(InputError, RunError, OSError):  # Missing or damaged: made again.
        return exports.read_export(_folder(manifest))
    logger.info("Preparing the bundled model. Later starts will find it ready")
    bundle = merging.merged(load_bundle(BUNDLED))
    try:
        _write(bundle, _folder(manifest))
        return exports.read_export(_folder(manifest))
    except (InputError, RunError, OSError) as error:
        logger.warning("%s; answering without the cache", error)
        return bundle


def _folder(manifest: adapters.Manifest) -> Path:
    """Changes with the weights, whose hashes the manifest holds, and with the code that writes."""
    sources = [*sorted(Path(litert.__file__).parent.glob("*.py")), Path(merging.__file__)]
    return cache.folder("ready") / cache.key(repr(manifest), sources)


def _write(bundle: Bundle, folder: Path) -> None:
    """A file at a time, each whole, so that a start beside this one never finds its file gone."""
    from cat_bert.core.runtimes.litert.network import litert_file

    content = litert_file(bundle, as_int8=True)
    with cache.writing_in(folder.parent):
        with writing.staged(folder / exports.LITERT) as partial:
            partial.write_bytes(content)
        exports.describe(folder, bundle, "int8")
