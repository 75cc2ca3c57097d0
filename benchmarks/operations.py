"""Where a training step's time goes on a CPU, by kind of operation.

python benchmarks/operations.py --data_dir=D
"""

import argparse
import collections
import contextlib
import sys
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1]))

from benchmarks import ours  # First, since it sets up TensorFlow.

# isort: split
import tensorflow as tf
from tensorflow.tsl.profiler.protobuf import xplane_pb2

from benchmarks.compare import MINILM, real_windows
from cat_bert.config import RunConfig
from cat_bert.features.tokenizer import Tokenizer
from cat_bert.modeling import fused
from cat_bert.modeling.model import resolve_precision
from cat_bert.training.start import starting_model


def own_times(space: xplane_pb2.XSpace) -> collections.Counter[str]:
    """Each operation's time, without that of the operations it calls."""
    totals: collections.Counter[str] = collections.Counter()
    for plane in space.planes:
        for line in plane.lines:
            running: list[tuple[str, int]] = []
            for event in sorted(line.events, key=lambda e: (e.offset_ps, -e.duration_ps)):
                name = plane.event_metadata[event.metadata_id].name
                if ":" not in name or "::" in name or " " in name:
                    continue  # An operation is "name:Type".
                kind = name.rpartition(":")[2]
                kind = "Matrix products" if "MatMul" in kind else kind
                running = [(k, end) for k, end in running if end > event.offset_ps]
                if running:
                    totals[running[-1][0]] -= event.duration_ps
                totals[kind] += event.duration_ps
                running.append((kind, event.offset_ps + event.duration_ps))
    return totals


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data_dir", type=Path, required=True)
    # The profiler sees only the default executor, so use that, an operation at a time.
    tf.config.threading.set_inter_op_parallelism_threads(1)
    fused.on_this_thread = contextlib.nullcontext
    config = RunConfig(MINILM, ("quac",), (ours.STAGE,), attention_layers=0)
    data_dir, bundle = parser.parse_args().data_dir, starting_model(config)
    by_task = real_windows(data_dir, Tokenizer(bundle.vocabulary, True))
    windows = [window for task in by_task for window in task[:24]]
    work = ours.trainer({"mode": "train"}, config, bundle, resolve_precision("auto"))
    work(windows)
    with tempfile.TemporaryDirectory() as scratch:
        with tf.profiler.experimental.Profile(scratch):
            work(windows)
        [trace] = Path(scratch).rglob("*.xplane.pb")
        totals = own_times(xplane_pb2.XSpace.FromString(trace.read_bytes()))
    for kind, time in totals.most_common(15):
        print(f"{time / totals.total():6.1%}  {kind}")


if __name__ == "__main__":
    main()
