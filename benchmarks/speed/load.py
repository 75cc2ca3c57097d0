"""Sends `cat-bert serve` requests from 16 clients on loopback.

    python -m benchmarks.speed.load --model=M --data_dir=D

Exits with 0 only if every reply equals the one that the same request gets alone.
"""

import argparse
import statistics
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import httpx
import psutil

from benchmarks.speed.processes import CAT_BERT
from cat_bert.core.dialogue import Span
from cat_bert.research.tasks import PUBLIC_DATASETS

CLIENTS, REPEATS = 16, 10


def real_requests(data_dir: Path, count: int) -> list[dict[str, Any]]:
    """The last turns of QuAC dev dialogues, with their gold history."""
    bodies = []
    for dialogue in PUBLIC_DATASETS["quac"].read(data_dir / "quac" / "dev.json")[:count]:
        *earlier, last = dialogue.turns
        history = [
            {"question": turn.question}
            | (turn.label._asdict() if isinstance(turn.label, Span) else {})
            for turn in earlier
        ]
        body = {"passage": dialogue.passage, "question": last.question}
        bodies.append(body | {"history": history, "top_k": 3})
    return bodies


def percentiles(results: list[tuple[float, bytes]]) -> str:
    cuts = statistics.quantiles([1000 * seconds for seconds, _ in results], n=20)
    return f"p50 {cuts[9]:.0f} ms, p95 {cuts[18]:.0f} ms"


def run(url: str, bodies: list[dict[str, Any]], server: psutil.Process) -> int:
    client = httpx.Client(base_url=url, timeout=300, trust_env=False)

    def post(number: int) -> tuple[float, bytes]:
        start = time.perf_counter()
        reply = client.post("v1/answer", json=bodies[number % len(bodies)]).raise_for_status()
        return time.perf_counter() - start, reply.content

    alone = [post(number) for number in range(len(bodies))]
    print(f"Alone: {percentiles(alone)}")
    total = REPEATS * len(bodies)
    start, results, memory = time.perf_counter(), [], []
    with ThreadPoolExecutor(CLIENTS) as clients:
        for result in clients.map(post, range(total)):
            results.append(result)
            if len(results) % (total // 5) == 0:
                memory.append(f"{server.memory_info().rss / 1e9:.2f}")
    rate = total / (time.perf_counter() - start)
    wrong = sum(reply != alone[n % len(alone)][1] for n, (_, reply) in enumerate(results))
    print(f"{CLIENTS} clients: {percentiles(results)}, {rate:.1f} requests a second")
    print(f"GB after each fifth: {', '.join(memory)}")
    print(f"Replies that differ from the one given alone: {wrong} of {total}")
    return 1 if wrong else 0


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", required=True)
    parser.add_argument("--data_dir", type=Path, required=True)
    parser.add_argument("--questions", type=int, default=100, help=f"Each is sent {REPEATS} times.")
    args = parser.parse_args()
    command = [*CAT_BERT, "serve", f"--model={args.model}", "--port=0"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server:
        try:
            for line in server.stderr or ():
                if line.startswith("Serving on"):
                    bodies = real_requests(args.data_dir, args.questions)
                    return run(line.split()[-1], bodies, psutil.Process(server.pid))
                print(line, end="", file=sys.stderr)
            return 1
        finally:
            server.terminate()


if __name__ == "__main__":
    sys.exit(main())
