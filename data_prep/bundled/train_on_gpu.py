"""Trains the adapter and every head, by the step that `pack_for_gpu.py` compiled.

It writes trained.npz, and needs only JAX and NumPy. It has been run only on a miniature, on a CPU.
"""

import argparse
import json
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import jax
import jax.extend
import numpy as np

from data_prep.bundled.packed import BATCH, Windows

_WARMUP_SHARE = 0.06


class Trainer:
    def __init__(self, folder: Path) -> None:
        self.windows, self._start = (
            Windows(folder / "windows.npz"),
            dict(np.load(folder / "start.npz")),
        )
        stored = {
            name: json.loads(p.item()) for name, p in np.load(folder / "programs.npz").items()
        }
        self.lengths = sorted(int(name.split("_")[1]) for name in stored if name != "read")
        self._variables = {name: variables for name, (_, variables) in stored.items()}
        backend = jax.extend.backend.get_backend()
        with ThreadPoolExecutor() as pool:
            loaded = pool.map(
                lambda program: backend.compile_and_load(program[0], jax.devices()[:1]),
                stored.values(),
            )
            self._state = dict(_frozen(folder))
            self._programs = dict(zip(stored, loaded, strict=True))

    def train(self, epochs: int, peak: float, seed: int) -> dict[str, np.ndarray]:
        """BERT's schedule: a linear warm-up onto a linear decay."""
        changing = {name: jax.device_put(value) for name, value in self._start.items()}
        for moment in ("first", "second"):
            changing |= {f"{moment}/{n}": jax.numpy.zeros(v.shape) for n, v in self._start.items()}
        self._state |= changing
        random, done, began = np.random.default_rng(seed), 0, time.monotonic()
        plan = [self.windows.epoch(self.lengths, random) for _ in range(epochs)]
        steps = sum(map(len, plan))
        for batches in plan:
            losses = []
            for chosen, length in batches:
                rate = peak * min(done / (_WARMUP_SHARE * steps), 1 - done / steps)
                name, numbers = f"step_{length}", np.array([rate, done], np.float32)
                loss, *updated = self._run(name, [*self.windows.batch(chosen, length), *numbers])
                names = [variable for variable, _ in self._variables[name] if variable in changing]
                self._state.update(zip(names, updated, strict=True))
                losses.append(loss)
                done += 1
            mean, seconds = np.mean(jax.device_get(losses)), time.monotonic() - began
            print(f"step {done} of {steps}: loss {mean:.3f}, {seconds:.0f} s", flush=True)
        return {name: np.asarray(self._state[name]) for name in self._start}

    def report(self) -> None:
        """On the held-out windows, for the first head and the last, which gives long answers."""
        windows, held_out = self.windows, np.flatnonzero(self.windows.is_held_out)
        padded = np.resize(held_out, (-(-len(held_out) // BATCH), BATCH))
        read = [self._run("read", windows.batch(chosen, self.lengths[-1])) for chosen in padded]
        losses, choices = (
            np.concatenate(batches)[: len(held_out)] for batches in zip(*read, strict=True)
        )
        labels = windows.labels[held_out][..., :3]
        print("source, then for each head: loss, right start, right about no answer, right kind")
        for source in np.unique(windows.sources):
            line = f"{source:16}"
            for head in range(labels.shape[1]):
                own = windows.sources[held_out] == source
                wanted, chosen = labels[own, head], choices[own, head]
                spans, kinds = wanted[:, 0] >= 0, wanted[:, 2] >= 0
                figures = (
                    losses[own, head][spans | kinds],
                    (chosen == wanted)[spans, 0],
                    ((chosen == 0) == (wanted == 0))[spans, 0],
                    (chosen == wanted)[kinds, 2],
                )
                line += " |" + "".join(f" {x.mean():.2f}" if len(x) else "    -" for x in figures)
            print(line, flush=True)

    def _run(self, name: str, arguments: list[np.ndarray]) -> list[Any]:
        state = [
            self._state[variable] if variable else jax.numpy.zeros(shape)
            for variable, shape in self._variables[name]
        ]
        return self._programs[name].execute([*map(jax.device_put, arguments), *state])


def _frozen(folder: Path) -> Iterator[tuple[str, Any]]:
    for shard in map(np.load, folder.glob("frozen_*.npz")):
        for name in (name for name in shard if not name.endswith(":scale")):
            value = shard[name] * shard.get(f"{name}:scale", 1)
            yield name, jax.device_put(value.astype(np.float32))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pack_dir", type=Path, required=True)
    parser.add_argument("--epochs", type=int, default=3)
    parser.add_argument("--learning_rate", type=float, default=5e-4)
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    trainer = Trainer(args.pack_dir)
    weights = trainer.train(args.epochs, args.learning_rate, args.seed)
    np.savez(args.pack_dir / "trained.npz", allow_pickle=False, **weights)
    trainer.report()


if __name__ == "__main__":
    main()
