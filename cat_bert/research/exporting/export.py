"""Writes an export, and the SavedModel in it."""

from pathlib import Path
from typing import Any

import tensorflow as tf

from cat_bert.core.modeling.architectures import build_network
from cat_bert.core.runtimes.litert.network import litert_file
from cat_bert.core.storage import exports, writing
from cat_bert.core.storage.bundle import Bundle
from cat_bert.core.storage.merging import merged
from cat_bert.core.storage.tensors import nested
from cat_bert.research.exporting import int8, text_signature


def write_export(
    bundle: Bundle, path: Path, as_int8: bool = False, with_text: bool = False
) -> None:
    """`path` must be new or an empty folder. It is written atomically."""
    if with_text:
        text_signature.check_supported(bundle.spec)
    bundle = merged(bundle)
    with writing.staged(path, tf.errors.OpError) as folder:
        folder.mkdir()
        if as_int8:
            is_cat_bert = bundle.spec.is_cat_bert
            content = litert_file(bundle, as_int8=True) if is_cat_bert else int8.convert(bundle)
            (folder / exports.LITERT).write_bytes(content)
        else:
            _save_model(bundle, folder, with_text)
        exports.write_metadata(folder, bundle, "int8" if as_int8 else "saved_model")


def _save_model(bundle: Bundle, folder: Path, with_text: bool) -> None:
    model = build_network(bundle.spec, bundle.weights)

    def signature(task: str) -> Any:
        @tf.function(autograph=False)
        def logits(**batch: tf.Tensor) -> dict[str, tf.Tensor]:
            start, end, classes = model(batch, task)
            outputs = {"start_logits": start, "end_logits": end}
            return outputs | {"class_logits": classes} if classes.shape[-1] else outputs

        return logits.get_concrete_function(**model.batch_signature())

    module = tf.Module()
    module.model = nested(model.named_variables())
    named = {variable.ref() for variable in model.named_variables().values()}
    module.unused = [v for v in model.weights if v.ref() not in named]  # BERT's pooler.
    signatures = {task: signature(task) for task in model.spec.tasks}
    signatures["serving_default"] = signatures[model.spec.tasks[0]]
    if with_text:
        signatures[text_signature.NAME] = text_signature.answer_signature(model, bundle.vocabulary)
    options = tf.saved_model.SaveOptions(experimental_custom_gradients=False)
    tf.saved_model.save(module, str(folder), signatures, options)
