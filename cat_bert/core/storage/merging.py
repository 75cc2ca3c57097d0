"""Merges a stored LoRA adapter into its encoder's kernels. `modeling/adapter.py` trains one."""

from dataclasses import replace

from cat_bert.config import EncoderConfig, ModelSpec
from cat_bert.core.storage.bundle import Bundle, member_prefixes

SCALE = 2.0  # Stored adapters were trained with it, so it cannot change.


def dense_sizes(config: EncoderConfig) -> dict[str, tuple[int, int]]:
    """The inputs and outputs of each dense layer of the encoder, by its stored name."""
    hidden, inner = config.hidden_size, config.inner_size
    sizes = dict.fromkeys(("query", "key", "value", "attention_output"), (hidden, hidden))
    sizes |= {"intermediate": (hidden, inner), "output": (inner, hidden)}
    return {f"layer_{i}/{n}": size for i in range(config.num_layers) for n, size in sizes.items()}


def merged(bundle: Bundle) -> Bundle:
    """The same model with its adapter merged into the kernels, so it adds no inference cost."""
    spec = bundle.spec
    if not spec.encoder.adapter_rank:
        return bundle
    weights = dict(bundle.weights)
    for member in member_prefixes(spec):
        for layer in dense_sizes(spec.encoder):
            down, up = (weights.pop(f"{member}{layer}/{name}") for name in ("down", "up"))
            kernel = weights[f"{member}{layer}/kernel"]
            weights[f"{member}{layer}/kernel"] = kernel + (SCALE * down @ up).reshape(kernel.shape)
    return replace(bundle, spec=without_adapter(spec), weights=weights)


def without_adapter(spec: ModelSpec) -> ModelSpec:
    return replace(spec, encoder=replace(spec.encoder, adapter_rank=0))
