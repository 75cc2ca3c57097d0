"""The model that a run starts from."""

import logging
from dataclasses import replace

from cat_bert.config import RunConfig
from cat_bert.inference.loading import load_bundle
from cat_bert.modeling.backbone import load_backbone
from cat_bert.modeling.bundle import Bundle
from cat_bert.modeling.initial_weights import initial_weights

logger = logging.getLogger(__name__)


def starting_model(config: RunConfig) -> Bundle:
    source = load_bundle(config.init_from) if config.init_from else load_backbone(config.backbone)
    layers = min(config.attention_layers, source.spec.encoder.num_layers)
    spec = replace(
        source.spec,
        features=config.features,
        tasks=config.tasks,
        attention_layers=layers,
        calibration={},
    )
    if layers < config.attention_layers:
        logger.warning(
            "The backbone has %d layers, so attention is over those, not %d",
            *(layers, config.attention_layers),
        )
    return Bundle(spec, source.vocabulary, initial_weights(source, spec, config.seed))
