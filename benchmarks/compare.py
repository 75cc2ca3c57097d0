"""Our CPU speed beside PyTorch's, ONNX Runtime's and Model Garden's, in one interleaved run.

    python benchmarks/compare.py --data_dir=D [--json] [--bert_base]

Run it on an idle machine. docs/performance.md describes the method.
"""

import argparse
import contextlib
import json
import platform
import random
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

from cat_bert import machine
from cat_bert.backbones.loading import load_backbone
from cat_bert.config import EncoderConfig, FeatureConfig
from cat_bert.features.examples import ExampleBuilder
from cat_bert.features.featurizer import Featurizer
from cat_bert.tasks import PUBLIC_TASKS
from cat_bert.tokenizers.word_pieces import WordPieces

ROOT = Path(__file__).parents[1]
MINILM, BERT_BASE = "cross-encoder/ms-marco-MiniLM-L6-v2", "google-bert/bert-base-uncased"
# Each ratio's mode, and the windows from each task in one of its rounds.
CONTESTS = {
    "train_vs_pytorch": ("train", 12),
    "train_no_attention_dropout_vs_pytorch": ("train_no_attention_dropout", 12),
    "infer_vs_pytorch": ("infer", 36),
    "int8_vs_onnxruntime": ("int8", 36),
    "prepare_vs_model_garden": ("prepare", 0),
}
LIMIT = {"limit_size": 1024, "limit_products": 200}


class Contestant:
    def __init__(self, python: Path | str, module: str, job: Path, mode: str) -> None:
        self._log = job.with_name(f"{module}-{mode}.log")
        with self._log.open("w") as log:
            command = [str(python), "-m", f"benchmarks.{module}", str(job), mode]
            pipes: dict[str, Any] = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
            self._process = subprocess.Popen(command, cwd=ROOT, stderr=log, text=True, **pipes)
        self.report = self._reply()
        self.seconds: list[float] = []

    def _reply(self) -> dict[str, Any]:
        assert self._process.stdout
        line = self._process.stdout.readline()
        return json.loads(line) if line else sys.exit(self._log.read_text()[-3000:])

    def play(self, number: int) -> None:
        time.sleep(0.5)  # The last contestant's threads may still be spinning.
        print(number, file=self._process.stdin, flush=True)
        reply = self._reply()
        self.seconds.append(reply["seconds"])
        self.report["peak_gb"] = round(reply["peak_gb"], 2)

    def close(self) -> None:
        self._process.communicate()


def spread(values: list[float]) -> dict[str, float]:
    summary = {"median": statistics.median(values), "min": min(values), "max": max(values)}
    return {name: round(value, 2) for name, value in summary.items()}


def peer_python(folder: Path) -> Path:
    python = folder / "bin" / "python"
    if not python.exists():
        subprocess.run([sys.executable, "-m", "venv", folder], check=True)
    install = ["-m", "pip", "install", "--quiet", "-r", str(ROOT / "benchmarks" / "peers.txt")]
    subprocess.run([python, *install], check=True, stdout=sys.stderr)
    return python


def real_windows(data_dir: Path, tokenizer: WordPieces) -> list[list[dict]]:
    """Each task's training windows under the paper's settings, shuffled."""
    by_task = []
    for task in PUBLIC_TASKS.values():
        dialogues = task.read(task.find_file(data_dir, "train"))
        random.Random(0).shuffle(dialogues)
        builder = ExampleBuilder(Featurizer(tokenizer, FeatureConfig(), task, training=True))
        windows = [window for some in builder.examples(dialogues[:1000]) for window in some]
        chosen = random.Random(0).choices(windows, k=1000)
        by_task.append([{name: ids.tolist() for name, ids in w.items()} for w in chosen])
    return by_task


def with_one_answer_each(source: Path, target: Path) -> Path:
    """Model Garden's converter refuses a training question that has several."""

    def trim(record: dict[str, Any]) -> dict[str, Any]:
        return record | {"answers": record["answers"][:1]} if "answers" in record else record

    target.write_text(json.dumps(json.loads(source.read_bytes(), object_hook=trim)))
    return target


def forward_flops(windows: list[dict], config: EncoderConfig) -> float:
    hidden, lengths = config.hidden_size, [len(window["input_word_ids"]) for window in windows]
    dense = 4 * hidden * hidden + 2 * hidden * config.inner_size
    return sum(2 * config.num_layers * n * (dense + 2 * n * hidden) for n in lengths)


def compare(backbone: str, args: argparse.Namespace, scratch: Path) -> dict[str, Any]:
    bundle, python = load_backbone(backbone), peer_python(args.peer_env)
    by_task = real_windows(args.data_dir, WordPieces(bundle.vocabulary, bundle.spec.lower_case))
    squad = with_one_answer_each(args.data_dir / "squad2" / "train.json", scratch / "squad.json")
    job_file, numbers = scratch / "job.json", range(1, args.repeats + 1)

    def contest(entries: list[tuple], count: int) -> tuple[list[Contestant], list[list[dict]]]:
        # Every round has new windows, so that no side is timed on shapes it has cached.
        rounds = [
            [window for task in by_task for window in task[n * count : (n + 1) * count]]
            for n in range(args.repeats + 1)
        ]
        tuning = [task[-n] for n in range(1, count // 3 + 1) for task in by_task]
        job: dict[str, Any] = {"backbone": backbone, "rounds": rounds, "tuning": tuning}
        job |= {"cores": machine.core_count(), "native_bf16": machine.has_native_bf16()}
        job_file.write_text(
            json.dumps(job | LIMIT | {"scratch": str(scratch), "squad": str(squad)})
        )
        with contextlib.ExitStack() as stack:
            sides = [
                stack.enter_context(contextlib.closing(Contestant(program, module, job_file, mode)))
                for program, module, mode in entries
            ]
            for number in numbers:
                for side in sides[:: 1 if number % 2 else -1]:
                    side.play(number)
        return sides, rounds[1:]

    [limit], _ = contest([(sys.executable, "ours", "limit")], 0)
    flops = 2 * LIMIT["limit_size"] ** 3 * LIMIT["limit_products"] / min(limit.seconds)
    report: dict[str, Any] = {"backbone": backbone, "limit_gflops": round(flops / 1e9)}
    report |= {"ratios": {}, "contests": {}}
    for key, (mode, count) in CONTESTS.items():
        if args.only and key not in args.only:
            continue
        rival = (python, "peer", mode) if count else (sys.executable, "ours", "garden")
        (ours, peer), rounds = contest([(sys.executable, "ours", mode), rival], count)
        items = 3 * count or len(PUBLIC_TASKS["squad2"].read(squad))
        for side in (ours, peer):
            side.report["per_second"] = spread([items / seconds for seconds in side.seconds])
        ratio = spread(
            [theirs / own for own, theirs in zip(ours.seconds, peer.seconds, strict=True)]
        )
        if mode.startswith(("train", "infer")):
            done = sum(forward_flops(windows, bundle.spec.encoder) for windows in rounds)
            done *= 3 if mode.startswith("train") else 1
            ours.report["share_of_limit"] = round(done / sum(ours.seconds) / flops, 2)
        print(f"{backbone}, {key}: {ratio}", file=sys.stderr)
        report["ratios"][key] = ratio["median"]
        report["contests"][key] = {"ratio": ratio, "ours": ours.report, "peer": peer.report}
    return report


def describe_machine() -> dict[str, Any]:
    import cpuinfo  # It comes with Model Garden.

    return {
        "processor": cpuinfo.get_cpu_info().get("brand_raw"),
        "cores": machine.core_count(),
        "native_bf16": machine.has_native_bf16(),
        "vnni": machine.has_vnni(),
        "python": platform.python_version(),
    }


def print_table(report: dict[str, Any]) -> None:
    print(f"{report['backbone']}: matrix products reach {report['limit_gflops']} GFLOP/s")
    for key, contest in report["contests"].items():
        print("  {}: {median} ({min} to {max})".format(key, **contest["ratio"]))
        for side in ("ours", "peer"):
            print(f"    {side}: {contest[side]}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data_dir", type=Path, required=True)
    parser.add_argument("--json", action="store_true")
    parser.add_argument("--bert_base", action="store_true", help="measure BERT-base as well")
    parser.add_argument("--repeats", type=int, default=5, choices=range(1, 21), metavar="N")
    parser.add_argument("--only", nargs="+", choices=list(CONTESTS))
    parser.add_argument("--peer_env", type=Path, default=Path.home() / ".cache/cat-bert/peers")
    args = parser.parse_args()
    reports = []
    for backbone in [MINILM, BERT_BASE] if args.bert_base else [MINILM]:
        with tempfile.TemporaryDirectory() as scratch:
            reports.append(compare(backbone, args, Path(scratch)))
    if args.json:
        extra = {"bert_base": reports[1]} if args.bert_base else {}
        print(json.dumps(describe_machine() | reports[0] | extra, indent=2))
        return
    print(describe_machine())
    for report in reports:
        print_table(report)


if __name__ == "__main__":
    main()
