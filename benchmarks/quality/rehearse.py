"""Rehearses `paper_base` as a GPU would run it, for a few steps on two logical CPU devices.

    python -m benchmarks.rehearse --output_dir=D [--weights=ID_OR_FOLDER] [training flags ...]

It downloads a Hub-format BERT from loopback, builds the records, trains both stages with XLA and
fp16, is killed and resumes, scores, exports, answers from the export and writes the report. It
exits with 0 only if each of those did its work. The scores mean nothing.
"""

import argparse
import json
import os
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np

import cat_bert
from benchmarks.quality import local_tf_hub
from cat_bert.core.backbones.loading import load_pretrained
from cat_bert.core.inference.loading import load_bundle
from cat_bert.core.storage.bundle import Bundle
from cat_bert.core.storage.run_folder import RunFolder
from cat_bert.research.tasks import headline_f1

SAMPLE = Path(cat_bert.__file__).parent / "bundled/sample"
FLAGS = (
    *("--recipe=paper_base", "--xla", "--precision=fp16", "--distribution_strategy=mirrored"),
    *("--num_train_steps=8", "--save_checkpoints_steps=4"),
    *("--train_batch_size=2", "--max_seq_length=128"),
    # Compiling takes most of the time. This seed draws each task in one stretch: before the kill,
    # after it, and in stage 2.
    "--seed=4433",
)
# Logical devices can be set up only before TensorFlow is first used.
_ON_TWO_DEVICES = """
import sys
from cat_bert.core import machine
machine.prepare_tensorflow()
import tensorflow as tf
[cpu] = tf.config.list_physical_devices("CPU")
tf.config.set_logical_device_configuration(cpu, [tf.config.LogicalDeviceConfiguration()] * 2)
from cat_bert.apps.cli.main import main
sys.exit(main())
"""


def check(passed: object, what: str) -> None:
    if not passed:
        sys.exit(f"FAILED: {what}")
    print(f"ok: {what}", flush=True)


def command(log: Path, *arguments: str, kill_if: Callable[[], object] = lambda: False) -> str:
    """Runs `cat-bert` to its end, or kills it. Returns all that it printed."""
    with log.open("w") as file:
        program = [sys.executable, "-c", _ON_TWO_DEVICES, *arguments]
        with subprocess.Popen(program, stdout=file, stderr=file) as process:
            while process.poll() is None:
                if kill_if():
                    process.kill()
                    return log.read_text()
                time.sleep(0.05)
    if process.returncode:
        sys.exit(f"FAILED: cat-bert {arguments[0]}\n{log.read_text()}")
    return log.read_text()


def train(root: Path, run: RunFolder, flags: list[str]) -> None:
    with local_tf_hub.serving(root / "site") as handle:
        arguments = ["train", f"--backbone={handle}", f"--output_dir={run.path}", *FLAGS, *flags]
        log = command(root / "killed.log", *arguments, kill_if=run.checkpoint_steps)
    check(any(root.glob("hub-cache/*/saved_model.pb")), f"downloaded {handle}")
    check("replicas: 2" in log and "in fp16, with XLA" in log, "two replicas, fp16 and XLA")
    check(not run.metrics.exists(), "killed before the end")
    step = run.checkpoint_steps()[0]
    log = command(root / "resumed.log", *arguments)
    check(f"Resuming from step {step}\n" in log, f"resumed from step {step}, with the hub gone")


def check_weights(run: RunFolder, bert: Bundle) -> None:
    """An fp16 overflow skips a step, so finishing does not show that a stage has trained."""
    from cat_bert.core.storage.tensors import read_tensors

    final, kernel = load_bundle(run.export).weights, "layer_0/query/kernel"
    change = np.abs(final[kernel] - bert.weights[kernel]).max()
    check(0 < change < 0.01, f"stage 1 moved the pretrained weights, by up to {change:.1e}")
    end_of_stage_1 = run.read_record().config.stages[0].num_train_steps
    before = read_tensors(run.checkpoint(end_of_stage_1), "model")
    moved = [name for name, value in final.items() if not np.array_equal(value, before[name])]
    check(
        any("/attention/" in name for name in moved) and all(n.startswith("heads/") for n in moved),
        "stage 2 moved the layer attention, and left the encoder alone",
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    parser.add_argument("--output_dir", type=Path, required=True, help="New; it gets about 2 GB.")
    parser.add_argument(
        "--weights", default="google-bert/bert-base-uncased", help="A BERT of 2 layers or more."
    )
    parser.add_argument("--data_dir", type=Path, default=SAMPLE)
    args, flags = parser.parse_known_args()
    root, run, data = args.output_dir, RunFolder(args.output_dir / "run"), args.data_dir
    if root.exists():
        parser.error(f"{root} exists; name a new folder")
    os.environ.update(TFHUB_CACHE_DIR=str(root / "hub-cache"), CUDA_VISIBLE_DEVICES="-1")

    bert = load_pretrained(args.weights)
    local_tf_hub.write_site(bert, root / "site")
    train(root, run, [f"--data_dir={data}", *flags])
    check_weights(run, bert)

    scores = {task: headline_f1(m) for task, m in json.loads(run.metrics.read_text()).items()}
    listed = ", ".join(f"{task} {f1:.1f}" for task, f1 in scores.items())
    check(tuple(scores) == run.read_record().config.tasks, f"scored every task: {listed}")
    # fp16 takes the runtime that a GPU scores with. On a CPU it is slow, so the passage is short.
    (root / "passage.txt").write_text("Ada was born in London.")
    ask = ["ask", f"--model={run.export}", f"--passage_file={root}/passage.txt"]
    reply = command(root / "ask.log", *ask, "--question=Where?", "--precision=fp16", "--json")
    check('"kind"' in reply and "NaN" not in reply, "the export answers in fp16, in a new process")
    page = root / "report.html"
    report = ["report", f"--runs={run.path}", f"--data_dir={data}", f"--output_file={page}"]
    tables = command(root / "report.log", *report)
    check(
        "| CAT-BERT-3 | not run" not in tables and "| CAT-BERT-3 |" in tables,
        f"its row is in {page}",
    )
    print(f"The rehearsal took {sum(os.times()[:4]) / 60:.1f} minutes of CPU.")


if __name__ == "__main__":
    main()
