"""Our CPU speed beside PyTorch's, ONNX Runtime's and Model Garden's, in one interleaved run.

    python -m benchmarks.speed.compare --data_dir=D [--json] [--bert_base]

Run it on an idle machine. docs/performance.md describes the method.
"""

import argparse
import contextlib
import functools
import json
import platform
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

from benchmarks.speed import workloads
from cat_bert import Reader
from cat_bert.config import EncoderConfig, FeatureConfig
from cat_bert.core import machine
from cat_bert.core.backbones.loading import load_backbone
from cat_bert.core.tokenizers.factory import tokenizer_for
from cat_bert.research.recipes.best import best_cpu
from cat_bert.research.tasks import PUBLIC_DATASETS

ROOT = Path(__file__).parents[2]
MINILM, BERT_BASE = "cross-encoder/ms-marco-MiniLM-L6-v2", "google-bert/bert-base-uncased"
# The words in each passage of a round, for what one person waits for.
WAITS = {
    "first_answer": [200],
    "one_question": [200] * 10,
    "long_passage": [3000],
    "memory": [200, 3000],
}
# Each other ratio's mode, and the windows from each task in one of its rounds.
CONTESTS = {
    "adapter_vs_peft": ("adapter", 4),
    "train_vs_pytorch": ("train", 12),
    "train_no_attention_dropout_vs_pytorch": ("train_no_attention_dropout", 12),
    "infer_vs_pytorch": ("infer", 36),
    "int8_vs_onnxruntime": ("int8", 36),
    "prepare_vs_model_garden": ("prepare", 0),
}
# A mode's arithmetic, in forward passes.
PASSES = {"infer": 1, "adapter": 2, "train": 3, "train_no_attention_dropout": 3}
LIMIT = {"limit_size": 1024, "limit_products": 200}


class Contestant:
    def __init__(self, python: Path | str, module: str, job: Path, mode: str) -> None:
        self._log = job.with_name(f"{module}-{mode}.log")
        with self._log.open("w") as log:
            command = [str(python), "-m", f"benchmarks.speed.{module}_worker", str(job), mode]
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


def spread(values: list[float], places: int = 2) -> dict[str, float]:
    summary = {"median": statistics.median(values), "min": min(values), "max": max(values)}
    return {name: round(value, places) for name, value in summary.items()}


def peer_python(folder: Path) -> Path:
    python = folder / "bin" / "python"
    if not python.exists():
        subprocess.run([sys.executable, "-m", "venv", folder], check=True)
    install = ["-m", "pip", "install", "--quiet", "-r", str(Path(__file__).with_name("peers.txt"))]
    subprocess.run([python, *install], check=True, stdout=sys.stderr)
    return python


def forward_flops(windows: list[dict], config: EncoderConfig) -> float:
    hidden, lengths = config.hidden_size, [len(window["input_word_ids"]) for window in windows]
    dense = 4 * hidden * hidden + 2 * hidden * config.inner_size
    return sum(2 * config.num_layers * n * (dense + 2 * n * hidden) for n in lengths)


class Comparison:
    def __init__(self, args: argparse.Namespace, scratch: Path) -> None:
        self._args, self._scratch, self._peer = args, scratch, peer_python(args.peer_env)
        squad = args.data_dir / "squad2" / "train.json"
        self._squad = workloads.with_one_answer_each(squad, scratch / "squad.json")

    def report(self, backbone: str, keys: list[str]) -> dict[str, Any]:
        nothing: list[list] = [[]] * (self._args.repeats + 1)
        [limit] = self._play([(sys.executable, "our_model", "limit")], backbone, nothing, [])
        flops = 2 * LIMIT["limit_size"] ** 3 * LIMIT["limit_products"] / min(limit.seconds)
        contests = {}
        for key in keys:
            contests[key] = self._waiting(key) if key in WAITS else self._rate(key, backbone, flops)
            print(f"{key}: {contests[key]['ratio']}", file=sys.stderr)
        ratios = {key: contest["ratio"]["median"] for key, contest in contests.items()}
        report = {"backbone": backbone, "limit_gflops": round(flops / 1e9)}
        return report | {"ratios": ratios, "contests": contests}

    def _rate(self, key: str, backbone: str, flops: float) -> dict[str, Any]:
        (mode, count), features = CONTESTS[key], FeatureConfig()
        if mode == "adapter":
            backbone, features = best_cpu().backbone, best_cpu().features
        bundle = load_backbone(backbone)
        tokenizer = tokenizer_for(bundle.spec, bundle.vocabulary)
        by_task = workloads.real_windows(self._args.data_dir, tokenizer, features)
        # Every round has new windows, so that no side is timed on shapes it has cached.
        rounds = [
            [window for task in by_task for window in task[n * count : (n + 1) * count]]
            for n in range(self._args.repeats + 1)
        ]
        tuning = [task[-n] for n in range(1, max(count // 3, 4) + 1) for task in by_task]
        rival = (
            (self._peer, "peer_model", mode) if count else (sys.executable, "our_model", "garden")
        )
        ours, peer = self._play(
            [(sys.executable, "our_model", mode), rival], backbone, rounds, tuning
        )
        items = 3 * count or len(PUBLIC_DATASETS["squad2"].read(self._squad))
        for side in (ours, peer):
            side.report["per_second"] = spread([items / seconds for seconds in side.seconds])
        if passes := PASSES.get(mode):
            done = passes * sum(forward_flops(some, bundle.spec.encoder) for some in rounds[1:])
            ours.report["share_of_limit"] = round(done / sum(ours.seconds) / flops, 2)
        return outcome(ours, peer)

    def _waiting(self, key: str) -> dict[str, Any]:
        asked = {n: workloads.real_questions(self._args.data_dir, n) for n in set(WAITS[key])}
        tuning, *rounds = (
            [next(asked[words]) for words in WAITS[key]] for _ in range(self._args.repeats + 2)
        )
        sides = [(sys.executable, "our_reader", key), (self._peer, "peer_reader", key)]
        ours, peer = self._play(sides, str(self._bundled), rounds, tuning)
        for side in (ours, peer):
            side.report["seconds"] = spread([seconds / len(tuning) for seconds in side.seconds], 3)
        if key == "memory":
            peaks = [peer.report["peak_gb"] / ours.report["peak_gb"]]
            return outcome(ours, peer) | {"ratio": spread(peaks)}
        return outcome(ours, peer)

    @functools.cached_property
    def _bundled(self) -> Path:
        Reader.load()  # The contests are of a program that has been run before.
        return workloads.bundled_for_transformers(self._scratch / "bundled")

    def _play(
        self, entries: list[tuple], backbone: str, rounds: list[list], tuning: list
    ) -> list[Contestant]:
        job: dict[str, Any] = {"backbone": backbone, "rounds": rounds, "tuning": tuning}
        job |= {"cores": machine.core_count(), "native_bf16": machine.has_native_bf16()}
        job |= LIMIT | {"scratch": str(self._scratch), "squad": str(self._squad)}
        (job_file := self._scratch / "job.json").write_text(json.dumps(job))
        with contextlib.ExitStack() as stack:
            sides = [
                stack.enter_context(contextlib.closing(Contestant(program, module, job_file, mode)))
                for program, module, mode in entries
            ]
            for number in range(1, len(rounds)):
                for side in sides[:: 1 if number % 2 else -1]:
                    side.play(number)
        return sides


def outcome(ours: Contestant, peer: Contestant) -> dict[str, Any]:
    ratios = [theirs / own for own, theirs in zip(ours.seconds, peer.seconds, strict=True)]
    return {"ratio": spread(ratios), "ours": ours.report, "peer": peer.report}


def describe_machine() -> dict[str, Any]:
    import cpuinfo  # It comes with Model Garden.

    return {
        "processor": cpuinfo.get_cpu_info().get("brand_raw"),
        "cores": machine.core_count(),
        "native_bf16": machine.has_native_bf16(),
        "vnni": bool(machine.processor_flags() & {"avx512_vnni", "avx_vnni"}),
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
    parser.add_argument(
        "--only", nargs="+", choices=[*WAITS, *CONTESTS], default=[*WAITS, *CONTESTS]
    )
    parser.add_argument("--peer_env", type=Path, default=Path.home() / ".cache/cat-bert/peers")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        comparison = Comparison(args, Path(scratch))
        reports = [comparison.report(MINILM, args.only)]
        if args.bert_base:  # The other contests have a model of their own.
            keys = [key for key in args.only if key not in (*WAITS, "adapter_vs_peft")]
            reports.append(comparison.report(BERT_BASE, keys))
    if args.json:
        extra = {"bert_base": reports[1]} if args.bert_base else {}
        print(json.dumps(describe_machine() | reports[0] | extra, indent=2))
        return
    print(describe_machine())
    for report in reports:
        print_table(report)


if __name__ == "__main__":
    main()
