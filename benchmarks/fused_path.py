"""The fused CPU path beside our own reference, Model Garden's encoder, on the same real windows.

    python -m benchmarks.fused_path --data_dir=D

It compares processor time, which credits the reference with a perfect use of every core.
"""

import argparse
import itertools
import statistics
import time
from collections.abc import Callable, Sequence
from pathlib import Path

from cat_bert.core import machine

machine.prepare_tensorflow()

import tensorflow as tf

from benchmarks import workloads
from benchmarks.contest import BATCH
from benchmarks.ours import arrays
from cat_bert.config import RunConfig, Stage
from cat_bert.core.modeling.architectures import build_network
from cat_bert.core.modeling.encoder import Dropout
from cat_bert.core.modeling.network import WINDOW_INPUTS
from cat_bert.core.runtimes.cpu import CpuRuntime
from cat_bert.core.runtimes.reference import ReferenceRuntime
from cat_bert.core.storage.bundle import Bundle
from cat_bert.core.tokenizers.factory import tokenizer_for
from cat_bert.research.recipes.best import best_cpu
from cat_bert.research.recipes.cpu import small
from cat_bert.research.training.options import Options
from cat_bert.research.training.stage_trainer import StageTrainer
from cat_bert.research.training.start import load_source, starting_spec, starting_weights

Work = Callable[[Sequence[dict]], object]

_MINILM = RunConfig(small().backbone, ("quac",), (Stage(1000, 3e-5, ("encoder", "output")),), 0)
CONFIGS = {"train": _MINILM, "adapter": best_cpu(("quac",)), "infer": _MINILM}


def trainers(config: RunConfig, bundle: Bundle, precision: str) -> dict[str, Work]:
    def trainer(strategy: tf.distribute.Strategy, parts: int) -> Work:
        dropout = Dropout(config.hidden_dropout, config.attention_dropout)
        with strategy.scope():
            model = build_network(bundle.spec, bundle.weights, precision, dropout)
        options, steps = Options(gradient_accumulation_steps=parts), itertools.count()
        stage = StageTrainer(model, config, config.stages[0], 0, options, strategy)
        return lambda batch: stage.step(next(steps), "quac", [arrays(w, list(w)) for w in batch])

    reference = tf.distribute.OneDeviceStrategy("CPU")  # Any strategy leaves the fused path.
    sides = {"fused": trainer(tf.distribute.get_strategy(), 1)}
    if not config.adapter_rank:  # A padded batch through the adapter's base needs over 10 GB.
        sides["reference, a padded batch"] = trainer(reference, 1)
    return sides | {"reference, a window at a time": trainer(reference, BATCH)}


def inferrers(config: RunConfig, bundle: Bundle, precision: str) -> dict[str, Work]:
    fused = CpuRuntime(build_network(bundle.spec, bundle.weights), ["quac"], precision)
    reference = ReferenceRuntime(build_network(bundle.spec, bundle.weights, precision), "quac")

    def inputs(batch: Sequence[dict]) -> list[dict]:
        return [arrays(window, WINDOW_INPUTS) for window in batch]

    return {
        "fused": lambda batch: fused.logits(inputs(batch)),
        "reference, a padded batch": lambda batch: reference.logits(inputs(batch)),
        "reference, a window at a time": lambda b: [reference.logits([w]) for w in inputs(b)],
    }


def take_turns(sides: dict[str, Work], batches: Sequence[list[dict]]) -> dict[str, list[float]]:
    """Each side's processor seconds on each batch but the first, which warms it up."""
    seconds: dict[str, list[float]] = {name: [] for name in sides}
    for number, batch in enumerate(batches):
        for name in list(sides)[:: 1 if number % 2 else -1]:
            start = time.process_time()
            sides[name](batch)
            seconds[name].append(time.process_time() - start)
    return {name: times[1:] for name, times in seconds.items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data_dir", type=Path, required=True)
    parser.add_argument("--repeats", type=int, default=5)
    parser.add_argument("--only", nargs="+", choices=list(CONFIGS), default=list(CONFIGS))
    args = parser.parse_args()
    for mode in args.only:
        config = CONFIGS[mode]
        source = load_source(config)
        spec = starting_spec(config, source, {})
        bundle = Bundle(spec, source.vocabulary, starting_weights(config, source, spec))
        tokenizer = tokenizer_for(spec, source.vocabulary)
        by_task = workloads.real_windows(args.data_dir, tokenizer, config.features)
        windows = itertools.chain.from_iterable(zip(*by_task, strict=True))
        batches = [list(itertools.islice(windows, BATCH)) for _ in range(args.repeats + 1)]
        for precision in ["fp32"] + ["bf16"] * machine.has_native_bf16():
            sides = (inferrers if mode == "infer" else trainers)(config, bundle, precision)
            seconds = take_turns(sides, batches)
            for name, times in seconds.items():
                ratios = [own / fused for own, fused in zip(times, seconds["fused"], strict=True)]
                print(
                    f"{mode}, {precision}, {name}: {statistics.median(times):.2f} s a batch; "
                    f"{statistics.median(ratios):.2f} ({min(ratios):.2f} to {max(ratios):.2f})",
                    flush=True,
                )


if __name__ == "__main__":
    main()
