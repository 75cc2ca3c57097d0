"""The peers' throughput, for `compare.py`: transformers on PyTorch, and ONNX Runtime."""

import functools
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import torch
import transformers

from benchmarks.speed.worker import BATCH_SIZE, DROPOUT, Window, Work, read_job, serve_rounds

_INPUTS = ["input_ids", "attention_mask", "token_type_ids"]


def load(job: dict[str, Any], attention: str, attention_dropout: float = 0.0) -> Any:
    return transformers.AutoModelForQuestionAnswering.from_pretrained(
        job["backbone"],
        num_labels=2,
        attn_implementation=attention,
        hidden_dropout_prob=0.0 if job["mode"] == "adapter" else DROPOUT,
        attention_probs_dropout_prob=attention_dropout,
    )


def pad(group: Sequence[Window]) -> dict[str, torch.Tensor]:
    def stack(rows: list[list[int]]) -> torch.Tensor:
        return torch.nn.utils.rnn.pad_sequence([torch.tensor(row) for row in rows], True)

    ids, types = ([w[name] for w in group] for name in ("input_word_ids", "input_type_ids"))
    ones = [[1] * len(row) for row in ids]
    return dict(zip(_INPUTS, map(stack, (ids, ones, types)), strict=True))


def by_length(run: Callable[[Sequence[Window]], object], batch: int, threads: int) -> Work:
    """Runs batches of similar length, on `threads` Python threads."""
    pool = ThreadPoolExecutor(threads)

    def work(windows: Sequence[Window]) -> None:
        ordered = sorted(windows, key=lambda window: -len(window["input_word_ids"]))
        list(pool.map(run, [ordered[i : i + batch] for i in range(0, len(ordered), batch)]))

    return work


def training(job: dict[str, Any], precision: str, attention: str, batch: int, threads: int) -> Work:
    torch.set_num_threads(job["cores"] // threads)
    model = load(job, attention, DROPOUT if job["mode"] == "train" else 0.0).train()
    if job["mode"] == "adapter":
        import peft

        # The encoder's layers, as ours. "all-linear" takes the head too, which peft then refuses.
        layers = ["query", "key", "value", "dense"]
        lora = peft.LoraConfig(task_type="QUESTION_ANS", r=16, lora_alpha=32, target_modules=layers)
        model = peft.get_peft_model(model, lora)
    trained = [weight for weight in model.parameters() if weight.requires_grad]
    optimizer = torch.optim.AdamW(trained, 3e-5, eps=1e-6, fused=True)

    def backward(group: Sequence[Window]) -> None:
        starts, ends = torch.tensor([window["answer_positions"] for window in group]).T
        inputs = pad(group)
        inputs["token_type_ids"].clamp_(max=model.config.type_vocab_size - 1)  # RoBERTa has one.
        with torch.autocast("cpu", torch.bfloat16, enabled=precision == "bf16"):
            loss = model(**inputs, start_positions=starts, end_positions=ends).loss
        (loss * len(group) / BATCH_SIZE).backward()

    accumulate = by_length(backward, batch, threads)

    def work(windows: Sequence[Window]) -> None:
        for first in range(0, len(windows), BATCH_SIZE):
            accumulate(windows[first : first + BATCH_SIZE])
            torch.nn.utils.clip_grad_norm_(trained, 1.0, foreach=True)
            optimizer.step()
            optimizer.zero_grad()

    return work


def inference(
    job: dict[str, Any], precision: str, attention: str, batch: int, threads: int
) -> Work:
    torch.set_num_threads(job["cores"] // threads)
    model = load(job, attention).to(torch.bfloat16 if precision == "bf16" else torch.float32).eval()
    return by_length(torch.inference_mode()(lambda group: model(**pad(group))), batch, threads)


def quantized(job: dict[str, Any], graph: str) -> Path:
    """`graph` is "fused" to put it through ONNX Runtime's transformer optimiser first."""
    from onnxruntime.quantization import quantize_dynamic
    from onnxruntime.transformers.optimizer import optimize_model

    plain, source, target = (
        Path(job["scratch"], f"{Path(job['backbone']).name}-{n}.onnx")
        for n in ("plain", graph, f"{graph}8")
    )
    if not plain.exists():
        axes = {name: {0: "batch", 1: "length"} for name in _INPUTS}
        two = [{"input_word_ids": [5] * n, "input_type_ids": [0] * n} for n in (9, 7)]
        sample = {"kwargs": pad(two), "input_names": _INPUTS, "dynamic_axes": axes}
        torch.onnx.export(load(job, "eager").eval(), (), plain, dynamo=False, **sample)
    if not source.exists():
        optimize_model(str(plain), "bert", opt_level=0).save_model_to_file(str(source))
    if not target.exists():
        quantize_dynamic(source, target, extra_options={"DefaultTensorType": 1})
    return target


def int8_session(job: dict[str, Any], graph: str, cores: int) -> Any:
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = cores
    return onnxruntime.InferenceSession(quantized(job, graph), options)


def int8_inference(job: dict[str, Any], graph: str, batch: int, threads: int) -> Work:
    session = int8_session(job, graph, job["cores"] // threads)
    return by_length(
        lambda group: session.run(None, {name: x.numpy() for name, x in pad(group).items()}),
        batch,
        threads,
    )


def main() -> None:
    job = read_job()
    choices: dict[str, list] = {"threads": [job["cores"], 1], "batch": [1, 2, 4, BATCH_SIZE]}
    if job["mode"] == "int8":
        choices["graph"] = ["fused", "plain"]
        serve_rounds(job, functools.partial(int8_inference, job), choices, ["onnxruntime"])
        return
    # Emulated bf16 is too slow even to try.
    choices["precision"] = ["bf16", "fp32"] if job["native_bf16"] else ["fp32"]
    choices["attention"] = ["sdpa", "eager"]
    build = inference if job["mode"] == "infer" else training
    serve_rounds(job, functools.partial(build, job), choices, ["torch", "transformers"])


if __name__ == "__main__":
    main()
