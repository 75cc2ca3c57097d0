"""Tells where a pretrained encoder comes from, and loads it."""

import re
from pathlib import Path

from cat_bert.errors import InputError
from cat_bert.modeling.bundle import Bundle
from cat_bert.modeling.huggingface import load_huggingface
from cat_bert.modeling.tf_hub import load_tf_hub


def load_backbone(name: str) -> Bundle:
    if "://" in name or Path(name, "saved_model.pb").is_file():
        return load_tf_hub(name)
    return load_pretrained(name)


def load_pretrained(name: str) -> Bundle:
    """A Hugging Face folder or id. A name that can only be a path never goes to the network."""
    if Path(name).is_file():
        raise InputError(f"{name}: a file, where a model's folder is needed")
    if not Path(name).is_dir() and not re.fullmatch(r"(\w[\w.-]*/)?\w[\w.-]*", name):
        raise InputError(f"{name}: no such folder")
    return load_huggingface(name)
