"""A very small random BERT in Hugging Face's layout, and short ways to train and call it."""

import json
import re
import string
from dataclasses import replace
from pathlib import Path

import numpy as np
import safetensors.numpy

import cat_bert
from cat_bert.core.tokenizers.byte_pairs import ALPHABET

ROOT = Path(__file__).parents[1]
SAMPLE = Path(cat_bert.__file__).parent / "bundled/sample"
PASSAGE = (SAMPLE / "passage.txt").read_text(encoding="utf-8")
HIDDEN, HEADS, LAYERS, INNER, POSITIONS = 16, 2, 3, 24, 128


def vocabulary():
    text = " ".join(path.read_text(encoding="utf-8") for path in SAMPLE.glob("*/train.json"))
    words = sorted(set(re.findall(r"\b[a-z]{2,6}\b", text.lower())))
    characters = string.ascii_lowercase + string.digits
    pieces = [*characters, *string.punctuation, "東", "京", *(f"##{c}" for c in characters)]
    return ["[PAD]", "[UNK]", "[CLS]", "[SEP]", *pieces, "##answer", "cannot", "unknown", *words]


def tensors(span_head=True):
    random = np.random.default_rng(0)
    found = {}
    for name, rows in (("word", len(vocabulary())), ("position", POSITIONS), ("token_type", 2)):
        found[f"bert.embeddings.{name}_embeddings.weight"] = random.normal(0, 0.3, (rows, HIDDEN))
    norms, linears = ["bert.embeddings"], {"qa_outputs": (2, HIDDEN)} if span_head else {}
    for layer in (f"bert.encoder.layer.{i}" for i in range(LAYERS)):
        norms += [f"{layer}.attention.output", f"{layer}.output"]
        for name in ("self.query", "self.key", "self.value", "output.dense"):
            linears[f"{layer}.attention.{name}"] = (HIDDEN, HIDDEN)
        linears[f"{layer}.intermediate.dense"] = (INNER, HIDDEN)
        linears[f"{layer}.output.dense"] = (HIDDEN, INNER)
    for name in norms:
        found[f"{name}.LayerNorm.weight"] = random.normal(1, 0.1, HIDDEN)
        found[f"{name}.LayerNorm.bias"] = random.normal(0, 0.1, HIDDEN)
    for name, shape in linears.items():
        found[f"{name}.weight"] = random.normal(0, 0.2, shape)
        found[f"{name}.bias"] = random.normal(0, 0.1, shape[0])
    return {name: value.astype(np.float32) for name, value in found.items()}


def write_checkpoint(folder, weights=None, **settings):
    folder.mkdir(exist_ok=True)
    config = {
        "model_type": "bert",
        "vocab_size": len(vocabulary()),
        "hidden_size": HIDDEN,
        "num_hidden_layers": LAYERS,
        "num_attention_heads": HEADS,
        "intermediate_size": INNER,
        "max_position_embeddings": POSITIONS,
    }
    (folder / "config.json").write_text(json.dumps(config | settings))
    (folder / "vocab.txt").write_text("\n".join(vocabulary()) + "\n", encoding="utf-8")
    safetensors.numpy.save_file(weights or tensors(), folder / "model.safetensors")
    return folder


MERGES = ["h e", "Ġ t", "Ġt he", "t h", "Ã ©", "Ġ Ġ", "' s"]
BYTE_PAIRS = ["<s>", "</s>", *ALPHABET, *(merge.replace(" ", "") for merge in MERGES)]


def write_roberta(folder, layers=LAYERS, **tokenizer):
    """The same weights as a RoBERTa, which has two positions fewer to use."""
    weights = {name.replace("bert.", "roberta."): value for name, value in tensors().items()}
    words, types = (f"roberta.embeddings.{t}_embeddings.weight" for t in ("word", "token_type"))
    weights[words] = np.resize(weights[words], (len(BYTE_PAIRS), HIDDEN))
    weights[types] = weights[types][:1]
    sizes = {"num_hidden_layers": layers, "vocab_size": len(BYTE_PAIRS), "type_vocab_size": 1}
    write_checkpoint(folder, weights, model_type="roberta", **sizes)
    (folder / "vocab.txt").unlink()
    model = {"vocab": {piece: id for id, piece in enumerate(BYTE_PAIRS)}, "merges": MERGES}
    (folder / "tokenizer.json").write_text(json.dumps({"model": model | tokenizer}))
    return folder


def train_flags(backbone, output_dir, *more):
    """Ten steps of stage 1 and one of stage 2, on the bundled sample."""
    return [
        "--recipe=tiny",
        f"--backbone={backbone}",
        f"--data_dir={SAMPLE}",
        f"--output_dir={output_dir}",
        "--max_seq_length=128",
        "--num_train_steps=10",
        "--train_batch_size=4",
        "--save_checkpoints_steps=4",
        *more,
    ]


def with_heads(bundle, tasks=("quac", "coqa"), **encoder):
    """A trained-looking model: every head differs, and history and attention have an effect."""
    from cat_bert.config import FeatureConfig
    from cat_bert.research.training.initial_weights import initial_weights

    spec = replace(
        bundle.spec,
        encoder=replace(bundle.spec.encoder, **encoder),
        features=FeatureConfig(POSITIONS, doc_stride=48),
        tasks=tasks,
        attention_layers=2,
        calibration={},
    )
    weights, random = initial_weights(bundle, spec, 0), np.random.default_rng(1)
    for name, value in weights.items():
        if name.startswith("heads/") or name == "embeddings/history":
            weights[name] = random.normal(0, 0.5, value.shape).astype(np.float32)
    return replace(bundle, spec=spec, weights=weights)


def starting_model(config):
    from cat_bert.research.training import initial_model

    source = initial_model.load_source(config)
    spec = initial_model.starting_spec(config, source, dict.fromkeys(config.tasks, ()))
    return replace(source, spec=spec, weights=initial_model.starting_weights(config, source, spec))


def write_own_task(data_dir, passage, turns):
    """The task "mine", with one dialogue to train and score on."""
    (data_dir / "mine").mkdir()
    for split in ("train", "dev"):
        text = json.dumps({"passage": passage, "turns": turns})
        (data_dir / f"mine/{split}.jsonl").write_text(text)


def examples(lengths, seed=0):
    random = np.random.default_rng(seed)
    return [
        {
            "input_word_ids": random.integers(1, 200, length, dtype=np.int32),
            "input_type_ids": (np.arange(length) > 3).astype(np.int32),
            "history_answer_ids": random.integers(0, 12, length, dtype=np.int32),
            "answer_positions": np.sort(random.integers(0, length, 2, dtype=np.int32)),
        }
        for length in lengths
    ]


def reference_gradients(model, trained, batch):
    """The mean loss and gradient on the first task, through Model Garden's encoder."""
    import tensorflow as tf

    from cat_bert.research.training.gradients.reference import ReferenceGradients

    def keep(gradients, loss, *_):
        return loss, gradients

    plain = ReferenceGradients(model, trained, True, tf.distribute.get_strategy(), 1, False, keep)
    loss, gradients = plain(next(iter(trained)), batch, loss_scale=1.0, rate=0.0, done=0.0)
    return float(loss), gradients


def inputs_of(example):
    return {name: value for name, value in example.items() if name != "answer_positions"}


def flat_logits(windows):
    return np.concatenate([part for logits in windows for part in logits])


def snapshot(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def randomised(block):
    random = np.random.default_rng(0)
    for weight in block.named_weights().values():
        weight.variable.assign(random.normal(0, 0.5, weight.variable.shape))
    return block


def cells(markdown):
    """The rows of Markdown tables, by their first cell."""
    rows = [line[2:-2].split(" | ") for line in markdown.splitlines() if line.startswith("| ")]
    return {row[0]: row[1:] for row in rows}
