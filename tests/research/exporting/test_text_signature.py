import json
import subprocess
import sys
from dataclasses import replace

import pytest
import tensorflow as tf
from hypothesis import example, given, settings
from hypothesis import strategies as st

from cat_bert import Exchange, InputError, Query, Reader
from cat_bert.config import Calibration
from cat_bert.core.dialogue import Span
from cat_bert.core.inference.batching import read_all
from cat_bert.core.inference.predictor import Predictor
from cat_bert.core.modeling.architectures import build_network
from cat_bert.core.validation import check_question
from cat_bert.research.exporting.text_signature import answer_signature, check_supported
from cat_bert.research.tasks import dataset_task
from tests.miniature import PASSAGE, write_roberta

pytestmark = pytest.mark.slow

# By where "no answer" points: the paper's, `small`'s, and a cased reader from Hugging Face.
SETTINGS = {
    "passage_end": (True, {"max_seq_length": 48, "doc_stride": 16}, Calibration()),
    "every_window": (
        True,
        {"max_seq_length": 64, "history_turns": 2},
        Calibration(2.0, -2.5, null_temperature=3.0),
    ),
    "cls": (False, {"history_questions": 0, "history_turns": 0}, Calibration(1.0, None)),
}
ODD = [*"😀👩‍🔬éñß½ﬁ東京\u0301\u00ad\u200b\x00\n\t,.'", "e\u0301", "  ", "x" * 101]
TEXTS = st.lists(
    st.sampled_from([f"{word} " for word in PASSAGE.split()[:40]])
    | st.sampled_from(ODD)
    | st.characters(codec="utf-8"),
    min_size=1,
    max_size=8,
).map("".join)


@st.composite
def queries(draw):
    passage = "".join(draw(st.lists(TEXTS, min_size=1, max_size=20)))
    spans = st.lists(st.integers(0, len(passage)), min_size=2, max_size=2, unique=True).map(sorted)
    turns = draw(st.lists(st.tuples(TEXTS.filter(str.strip), spans | st.just(())), max_size=13))
    return Query(passage, draw(TEXTS), [Exchange(question, *span) for question, span in turns])


def inputs_of(queries):
    width = max(len(query.history) for query in queries)
    rows = [[*q.history, *[Exchange("")] * (width - len(q.history))] for q in queries]
    return {
        "passage": [query.passage for query in queries],
        "question": [query.question for query in queries],
        "history_questions": [[turn.question for turn in row] for row in rows],
        "history_starts": [[-1 if t.start is None else t.start for t in row] for row in rows],
        "history_ends": [[t.end or -1 for t in row] for row in rows],
    }


def call(signature, queries):
    types = [tf.string] * 3 + [tf.int32] * 2
    found = signature(*map(tf.constant, inputs_of(queries).values(), types))
    columns = [found[name].numpy().tolist() for name in ("kind", "text", "start", "end", "score")]
    return [(k.decode(), t.decode(), *rest) for k, t, *rest in zip(*columns, strict=True)]


def expected(reader, queries):
    """The head's own spans, before `Reader` widens any."""
    predictor = reader._predictor
    for query in queries:
        reader.conversation(query.passage, query.history)
        check_question(query.question)
    turns = [predictor.featurizer.windows(query).check() for query in queries]
    return [
        (
            a.kind,
            a.text,
            -1 if a.start is None else a.start,
            a.end or -1,
            pytest.approx(a.score, 1e-3),
        )
        for found in read_all(predictor, turns)
        for a in found.rank(predictor.calibration)[:1]
    ]


@pytest.fixture(scope="module", params=SETTINGS)
def both(request, bundle):
    lower_case, features, calibration = SETTINGS[request.param]
    features = replace(bundle.spec.features, no_answer=request.param, **features)
    spec = replace(
        bundle.spec, features=features, lower_case=lower_case, calibration={"quac": calibration}
    )
    model = build_network(spec, bundle.weights)
    reader = Reader(Predictor.create(replace(bundle, spec=spec), None, "fp32"))
    return reader, answer_signature(model, bundle.vocabulary), model  # Which owns the variables.


@settings(max_examples=25)
@given(query=queries())
@example(query=Query("\u200b", "\u00ad"))
@example(query=Query(" ", "Who?"))
@example(query=Query("สวัสดีครับ ยินดีต้อนรับ", "Who?"))
@example(query=Query(PASSAGE, "why " * 65))
@example(query=Query("Ann ran.", "Who?", [Exchange("Why?", 2, 9)]))
def test_it_answers_and_refuses_as_the_reader_does(both, query):
    reader, signature, _ = both
    try:
        answers = expected(reader, [query])
    except InputError:
        with pytest.raises(tf.errors.InvalidArgumentError, match="assertion failed"):
            call(signature, [query])
    else:
        assert call(signature, [query]) == answers


def quac_queries(path):
    for dialogue in dataset_task("quac").read(path):
        history = []
        for turn in dialogue.turns:
            yield Query(dialogue.passage, turn.question, tuple(history))
            span = turn.label if isinstance(turn.label, Span) else ()
            history.append(Exchange(turn.question, *span))


def test_it_agrees_on_real_dialogues(both, reference_data):
    reader, signature, _ = both
    queries = list(quac_queries(reference_data / "data/quac/dev.json"))[:3]
    assert call(signature, queries) == expected(reader, queries)


ELSEWHERE = """
import json, sys
sys.modules["cat_bert"] = None
import tensorflow as tf, tensorflow_text
answer = tf.saved_model.load(sys.argv[1]).signatures["answer"]
found = answer(**{name: tf.constant(value) for name, value in json.load(sys.stdin).items()})
texts = [[text.decode() for text in found[name].numpy()] for name in ("kind", "text")]
print(json.dumps(texts + [found[name].numpy().tolist() for name in ("start", "end", "score")]))
"""


def test_the_export_answers_in_a_process_without_our_package(cli, export, tmp_path):
    folder = tmp_path / "model/1"
    assert (
        cli("export", f"--model={export}", f"--output_dir={folder}", "--text_signature").status == 0
    )
    history = [Exchange("Who?", 0, 6), Exchange("Why?")]
    queries = [Query(f"😀 José, e\u0301. {PASSAGE}", "Where?", history), Query("Ann ran.", "Who?")]
    command, given = [sys.executable, "-I", "-c", ELSEWHERE, folder], json.dumps(inputs_of(queries))
    done = subprocess.run(command, input=given, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    found = list(zip(*json.loads(done.stdout), strict=True))
    assert found == expected(Reader.load(folder.parent, precision="fp32"), queries)


@pytest.mark.parametrize("name", ["full_labels", "history_distances", "answers_as_text"])
def test_a_setting_that_it_lacks_is_refused_by_name(bundle, name):
    with pytest.raises(InputError, match=name):
        check_supported(
            replace(bundle.spec, features=replace(bundle.spec.features, **{name: True}))
        )


@pytest.mark.parametrize("name", ["expected_f1", "margin_decoding"])
def test_a_decoder_that_it_lacks_is_refused_by_name(bundle, name):
    with pytest.raises(InputError, match=name):
        check_supported(replace(bundle.spec, **{name: True}))


def test_a_roberta_and_int8_are_refused(cli, tmp_path):
    flags = [f"--model={write_roberta(tmp_path / 'roberta')}", f"--output_dir={tmp_path / 'new'}"]
    cli("export", *flags, "--text_signature").assert_refused("--text_signature", "byte pairs")
    cli("export", *flags, "--text_signature", "--int8").assert_refused("--int8", "not both")
    assert not (tmp_path / "new").exists()
