"""The peers' latency, for `compare.py`: text in, and the best span's text out."""

import functools
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

from benchmarks.speed.worker import Work, passage_file, read_job, serve_rounds

# The windows of the question-answering pipeline that transformers used to have.
_WINDOWS = {"max_length": 384, "stride": 128, "truncation": "only_second", "padding": True}
_MAX_ANSWER_LENGTH = 50


def answer(tokenizer: Any, logits: Callable, batch: int, passage: str, question: str) -> str:
    import torch

    options = {"return_overflowing_tokens": True, "return_offsets_mapping": True}
    windows = tokenizer(question, passage, return_tensors="pt", **_WINDOWS, **options)
    best = []
    for first in range(0, len(windows["input_ids"]), batch):
        ids, mask = (windows[n][first : first + batch] for n in ("input_ids", "attention_mask"))
        ids, mask = (x[:, : int(mask.sum(1).max())] for x in (ids, mask))
        for at, (start, end) in enumerate(zip(*logits(ids, mask), strict=True), first):
            inside = torch.tensor([each == 1 for each in windows.sequence_ids(at)][: len(start)])
            allowed = (inside[:, None] & inside).triu().tril(_MAX_ANSWER_LENGTH)
            scores = (start[:, None] + end).float().where(allowed, -1e9)
            left, right = divmod(int(scores.argmax()), len(start))
            offsets = windows["offset_mapping"][at]
            best.append((float(scores.max()), passage[offsets[left, 0] : offsets[right, 1]]))
    return max(best)[1]


def warm_reader(job: dict[str, Any], engine: str, batch: int = 1) -> Work:
    import torch
    import transformers

    torch.set_num_threads(job["cores"])
    tokenizer = transformers.AutoTokenizer.from_pretrained(job["backbone"])
    logits = (_onnx if engine.startswith("onnx") else _pytorch)(job, engine)
    ask = functools.partial(answer, tokenizer, logits, batch)
    return lambda turns: [ask(**turn) for turn in turns]


def _pytorch(job: dict[str, Any], engine: str) -> Callable:
    import torch
    import transformers

    dtype = torch.bfloat16 if engine == "bf16" else torch.float32
    model = transformers.AutoModelForQuestionAnswering.from_pretrained(job["backbone"], dtype=dtype)
    if engine == "pytorch_int8":
        model = torch.ao.quantization.quantize_dynamic(model, {torch.nn.Linear})
    return torch.inference_mode()(lambda ids, mask: model(ids, mask)[:2])


def _onnx(job: dict[str, Any], engine: str) -> Callable:
    import torch

    from benchmarks.speed.peer_model_worker import int8_session

    session = int8_session(job, engine.removeprefix("onnx_"), job["cores"])

    def logits(ids: Any, mask: Any) -> Any:
        inputs = {"input_ids": ids, "attention_mask": mask, "token_type_ids": 0 * ids}
        return map(torch.from_numpy, session.run(None, {n: x.numpy() for n, x in inputs.items()}))

    return logits


def cold_start(job: dict[str, Any], engine: str) -> Work:
    def ask(turn: dict[str, str]) -> None:
        arguments = [sys.argv[1], engine, str(passage_file(job, turn)), turn["question"]]
        command = [sys.executable, "-m", "benchmarks.speed.peer_reader_worker", *arguments]
        subprocess.run(command, check=True, capture_output=True)

    return lambda turns: list(map(ask, turns))


def main() -> None:
    job = read_job()
    if sys.argv[3:]:  # One of `cold_start`'s processes.
        turn = {"passage": Path(sys.argv[3]).read_text(encoding="utf-8"), "question": sys.argv[4]}
        return print(warm_reader(job, job["mode"])([turn]))
    floats = ["bf16", "fp32"] if job["native_bf16"] else ["fp32"]
    choices: dict[str, dict[str, list]] = {
        "first_answer": {"engine": floats},
        "one_question": {"engine": ["onnx_fused", "onnx_plain", "pytorch_int8"]},
        "long_passage": {"engine": floats, "batch": [1, 2, 4]},
        "memory": {"engine": floats[:1]},  # No tuning, which would add to its peak.
    }
    build = cold_start if job["mode"] == "first_answer" else warm_reader
    packages = ["torch", "transformers", "onnxruntime"]
    return serve_rounds(job, functools.partial(build, job), choices[job["mode"]], packages)


if __name__ == "__main__":
    main()
