"""The model that a run starts from."""

import logging
from dataclasses import replace
from pathlib import Path

from cat_bert.backbones import glove
from cat_bert.backbones.loading import load_backbone
from cat_bert.config import RunConfig
from cat_bert.errors import InputError
from cat_bert.inference.loading import Checkpoint, load_bundle
from cat_bert.modeling.architectures import added_weights
from cat_bert.storage.bundle import Bundle
from cat_bert.storage.run_folder import RunFolder
from cat_bert.storage.tensors import read_tensors
from cat_bert.training.initial_weights import initial_weights
from cat_bert.training.summaries import copy_summaries

logger = logging.getLogger(__name__)


def load_source(config: RunConfig) -> Bundle:
    """The pretrained or trained weights that `config` names."""
    is_bidaf = config.architecture == "bidaf"
    if config.init_from:
        source = load_bundle(config.init_from)
        if is_bidaf != (source.spec.architecture == "bidaf"):
            raise InputError(f"`init_from`={config.init_from}: BiDAF and BERT share no weights")
        return source
    if config.glove_file:
        return glove.read_glove(Path(config.glove_file))
    bert = load_backbone(config.backbone)
    if is_bidaf and bert.spec.byte_pairs:
        raise InputError(f"`backbone`={config.backbone}: BiDAF needs a BERT's words, not RoBERTa's")
    return glove.from_bert(bert) if is_bidaf else bert


def starting_model(config: RunConfig) -> Bundle:
    source = load_source(config)
    layers = min(config.attention_layers, source.spec.encoder.num_layers)
    # A trained model keeps these two under any recipe: it has learnt to rely on the distances.
    distances = config.features.history_distances or source.spec.features.history_distances
    expected_f1 = config.expected_f1 or source.spec.expected_f1
    spec = replace(
        source.spec,
        features=replace(config.features, history_distances=distances),
        tasks=config.tasks,
        attention_layers=layers,
        calibration={},
        architecture=config.architecture,
        shared_head=config.shared_head,
        expected_f1=expected_f1,
    )
    if layers < config.attention_layers:
        logger.warning(
            "The backbone has %d layers, so attention is over those, not %d",
            *(layers, config.attention_layers),
        )
    return Bundle(spec, source.vocabulary, initial_weights(source, spec, config.seed))


def borrow_first_stage(start: Checkpoint, lender: RunFolder, folder: RunFolder) -> Checkpoint:
    """Skips to where `lender` stood after the first stage, which leaves layer attention alone."""
    step = folder.read_record().config.stages[0].num_train_steps
    try:
        lent = read_tensors(lender.checkpoint(step), "model")
    except InputError as error:
        logger.warning("%s; training the first stage again", error)
        return start
    logger.info("Taking stage 1 from %s", lender.path)
    copy_summaries(lender.tensorboard, folder.tensorboard, step)
    added = added_weights(folder.read_record().model)
    attention = {name for name, weight in added.items() if weight.part == "attention"}
    trained = {n: lent[n] for n in start.weights if n in lent and n not in attention}
    return Checkpoint(step, start.weights | trained, {})
