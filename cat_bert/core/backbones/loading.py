"""Loads a pretrained encoder from TF Hub or Hugging Face, with the converter for its family."""

from pathlib import Path

from cat_bert.core.backbones import bert, distilbert, roberta
from cat_bert.core.backbones.pretrained_files import PretrainedFiles
from cat_bert.core.storage.bundle import Bundle
from cat_bert.errors import InputError

_FAMILIES = {"bert": bert.load, "distilbert": distilbert.load, "roberta": roberta.load}


def load_backbone(name: str) -> Bundle:
    if "://" in name or Path(name, "saved_model.pb").is_file():
        from cat_bert.core.backbones import tf_hub  # The only family that needs TensorFlow.

        return tf_hub.load(name)
    return load_pretrained(name)


def load_pretrained(name: str, revision: str | None = None) -> Bundle:
    """Loads a Hugging Face folder, or a hub id at `revision`, without PyTorch."""
    checkpoint = PretrainedFiles(name, revision)
    kind = str(checkpoint.settings.get("model_type", "bert"))
    if kind not in _FAMILIES:
        raise InputError(f"{name}: a {kind} model; only BERT, DistilBERT and RoBERTa are supported")
    return _FAMILIES[kind](checkpoint)
