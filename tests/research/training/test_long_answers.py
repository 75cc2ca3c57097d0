"""A model with a long-answer head, which learns from the same windows as its other heads."""

from dataclasses import replace

import numpy as np
import pytest
import tensorflow as tf

from cat_bert.config import LONG_ANSWERS
from cat_bert.core.dialogue import Query
from cat_bert.core.features.featurizer import Featurizer
from cat_bert.core.modeling.architectures import build_network
from cat_bert.core.modeling.encoder import NO_DROPOUT
from cat_bert.core.modeling.heads import relevance_loss
from cat_bert.core.modeling.network import WINDOW_INPUTS, pad_batch
from cat_bert.core.tasks import Task
from cat_bert.core.tokenizers.factory import tokenizer_for
from cat_bert.research.datasets import user_dialogues
from cat_bert.research.recipes import RECIPES
from cat_bert.research.records.examples import ExampleBuilder
from cat_bert.research.training.gradients.cpu import CpuGradients
from cat_bert.research.training.initial_weights import initial_weights
from tests import miniature

FEATURES = replace(RECIPES["bundled"]().features, max_seq_length=miniature.POSITIONS)
PASSAGE, SENTENCE = "a b. C d e. F g.", "C d e."
NONE, NO_ANSWER = None, "[CLS]"


def featurizer_for(bundle, task):
    tokenizer = tokenizer_for(bundle.spec, bundle.vocabulary)
    return Featurizer(tokenizer, FEATURES, Task(task, says_yes_or_no=True), training=True)


def examples_of(featurizer, **record):
    dialogues = [*user_dialogues.parse({"passage": PASSAGE, **record}, 1)]
    return next(ExampleBuilder(featurizer, long_answers=True).examples(dialogues))


@pytest.mark.parametrize(
    ("task", "turn", "short", "long"),
    [
        (LONG_ANSWERS, {"answer": "d", "evidence": SENTENCE}, ("d", 0), ("c d e .", 0)),
        (LONG_ANSWERS, {"answer": SENTENCE, "evidence": SENTENCE}, (NONE, -1), ("c d e .", 3)),
        (LONG_ANSWERS, {"answer": "d"}, (NONE, -1), ("c d e .", -1)),
        (LONG_ANSWERS, {"answer": "no", "evidence": "F g."}, ("f g .", 2), ("f g .", 2)),
        (LONG_ANSWERS, {"answer": "yes"}, (NONE, 1), (NONE, 1)),
        (LONG_ANSWERS, {"answer": None}, (NO_ANSWER, -1), (NO_ANSWER, -1)),
        ("mine", {"answer": "d"}, ("d", 0), ("c d e .", -1)),
        ("mine", {"answer": "d", "evidence": "F g."}, ("d", 0), ("c d e .", -1)),
    ],
)
def test_a_window_has_labels_for_both_heads(bundle, task, turn, short, long):
    example = examples_of(featurizer_for(bundle, task), turns=[{"question": "why?", **turn}])[0]

    def label(prefix):
        first, last = example[f"{prefix}answer_positions"]
        words = [bundle.vocabulary[id] for id in example["input_word_ids"][first : last + 1]]
        return " ".join(words) or None, example[f"{prefix}class_labels"][0]

    assert (label(""), label("long_")) == (short, long)


def test_its_own_task_has_the_windows_of_answering(bundle):
    history = [{"question": "who?", "start": 0, "end": 0, "text": "x y"}]
    history += [{"question": "when?", "start": 2, "end": 3}]
    training = featurizer_for(bundle, LONG_ANSWERS)
    answering = Featurizer(training.tokenizer, FEATURES, training.task)
    for question in ("why?", "a " * 50):
        record = {"history": history, "turns": [{"question": question.strip(), "answer": "d"}]}
        [example] = examples_of(training, **record)
        [dialogue] = user_dialogues.parse({"passage": PASSAGE, **record}, 1)
        earlier = [replace(exchange, text=None) for exchange in dialogue.history]
        [window] = answering.windows(Query(PASSAGE, question, earlier), answer_texts=["x y", "b"])
        assert all(np.array_equal(example[name], window.inputs[name]) for name in WINDOW_INPUTS)


@pytest.mark.parametrize(("task", "relevance_weight"), [("quac", 0), (LONG_ANSWERS, 4)])
def test_both_paths_sum_the_two_heads_gradients(bundle, task, relevance_weight):
    spec = replace(bundle.spec, features=FEATURES, tasks=("quac", "coqa", LONG_ANSWERS))
    model = build_network(spec, initial_weights(bundle, spec, 0, keep_attention=True))
    turn = {"question": "why?", "answer": "d", "evidence": SENTENCE}
    [example] = examples_of(featurizer_for(bundle, LONG_ANSWERS), turns=[turn])
    names = ["embeddings/history", "heads/quac/output/kernel", "heads/long_answers/classes/kernel"]
    variables, batch = model.named_variables(), pad_batch([example])
    long = {name.removeprefix("long_"): value for name, value in sorted(batch.items())}
    with tf.GradientTape() as tape:
        expected = model.loss(model(batch, "quac"), batch, "quac")[0]
        logits = model(batch, LONG_ANSWERS)
        expected += model.loss(logits, long, LONG_ANSWERS)[0]
        expected += relevance_weight * relevance_loss(logits, long["answer_positions"])[0]
    wanted = tape.gradient(expected, {name: variables[name] for name in names})
    on_cpu = CpuGradients(model, {task: names}, True, NO_DROPOUT, 0)
    by_reference = miniature.reference_gradients(model, {task: names}, [example])
    for loss, found in (on_cpu(task, [example], 0), by_reference):
        assert loss == pytest.approx(float(expected), rel=1e-4)
        for name, gradient in wanted.items():
            np.testing.assert_allclose(found[name], tf.convert_to_tensor(gradient), 1e-2, 1e-4)
