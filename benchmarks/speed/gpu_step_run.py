"""Times the step that `gpu_step.py` compiled beside PyTorch's: the loss and every gradient.

Both have random weights, bf16 products and dropout. Neither takes the optimiser's step.
"""

import json
import os
import statistics
import sys
import time
from collections.abc import Callable
from pathlib import Path

import jax
import jax.extend
import numpy as np
import torch
import transformers

_STEPS, _ROUNDS = 20, 5


def report(name: str, step: Callable[[], object], finish: Callable[[object], object]) -> None:
    seconds = []
    for _ in range(1 + _ROUNDS):  # The first warms up.
        began = time.perf_counter()
        for _ in range(_STEPS):
            result = step()
        finish(result)
        seconds.append((time.perf_counter() - began) / _STEPS)
    times = [1000 * each for each in seconds[1:]]
    spread = f"{min(times):.1f} to {max(times):.1f}"
    print(f"{name}: {statistics.median(times):.1f} ms a step ({spread})", flush=True)


def main() -> None:
    os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"  # PyTorch needs memory too.
    text, variables, batch, length = json.loads(Path(sys.argv[1]).read_bytes())
    random = np.random.default_rng(0)
    token_ids = random.integers(30_000, size=(batch, length))
    positions = np.ones((batch, 2), np.int32)
    ids = np.array([token_ids, 0 * token_ids, 0 * token_ids, 0 * token_ids + 1], np.int32)
    weights = [random.normal(0, 0.02, shape).astype(np.float32) for _, shape in variables]
    arguments = [jax.device_put(array) for array in (ids, positions, *weights)]
    program = jax.extend.backend.get_backend().compile_and_load(text, jax.devices()[:1])
    print(torch.cuda.get_device_name(), *(m.__version__ for m in (jax, torch, transformers)))
    report("ours, XLA", lambda: program.execute(arguments), jax.block_until_ready)

    peer = transformers.BertForQuestionAnswering(transformers.BertConfig()).cuda().train()
    inputs = {"input_ids": token_ids, "attention_mask": ids[3], "token_type_ids": ids[1]}
    inputs |= {"start_positions": positions[:, 0], "end_positions": positions[:, 1]}
    tensors = {name: torch.tensor(value).long().cuda() for name, value in inputs.items()}
    for name, model in (("PyTorch", peer), ("PyTorch, compiled", torch.compile(peer))):

        def step(model: torch.nn.Module = model) -> None:
            peer.zero_grad()
            with torch.autocast("cuda", torch.bfloat16):
                loss = model(**tensors).loss
            loss.backward()

        report(name, step, lambda _: torch.cuda.synchronize())


if __name__ == "__main__":
    main()
