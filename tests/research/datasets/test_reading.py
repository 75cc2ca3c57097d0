import gzip
import json

import pytest

from cat_bert import InputError
from cat_bert.core.dialogue import NoSpan, Span
from cat_bert.research.datasets.reading import warn_of_misaligned
from cat_bert.research.tasks import dataset_task
from tests.miniature import SAMPLE

PASSAGE = " 😀 Zoë lives in Oslo."


def read(task, tmp_path, *values):
    path = tmp_path / "file.json"
    path.write_text("\n".join(json.dumps(value) for value in values))
    return dataset_task(task).read(path)


def squad(*qas):
    return {"data": [{"paragraphs": [{"context": PASSAGE, "qas": list(qas)}]}]}


def squad_question(id="q", text="Oslo", start=16, question="Where?"):
    return {"id": id, "question": question, "answers": [{"text": text, "answer_start": start}]}


def sample(task):
    path = SAMPLE / task / "train.json"
    return json.loads(path.read_text(encoding="utf-8"))["data"], dataset_task(task).read(path)


def test_squad_questions_on_one_paragraph_are_separate_dialogues(tmp_path):
    impossible = {"id": "b", "question": "Why?", "answers": [], "is_impossible": True}
    found = read(
        "squad2", tmp_path, squad(squad_question(), impossible, {"id": "c", "question": "?"})
    )
    assert [[turn.label for turn in d.turns] for d in found] == [
        [Span(16, 20)],
        [NoSpan.UNANSWERABLE],
        [NoSpan.UNLABELLED],
    ]
    assert found[0].passage[16:20] == "Oslo"


@pytest.mark.parametrize("start", [15, 17, -4, 999])
def test_an_answer_that_is_not_at_its_offset_is_moved_and_counted(tmp_path, caplog, start):
    questions = squad_question(start=start), squad_question("b", "Bergen"), squad_question("c")
    dialogues = read("squad2", tmp_path, squad(*questions))
    assert [(d.turns[0].label, d.turns[0].moved) for d in dialogues] == [
        (Span(16, 20), True),
        (NoSpan.MISALIGNED, False),
        (Span(16, 20), False),
    ]
    warn_of_misaligned(tmp_path, dialogues)
    assert "1 answers were not at their offset" in caplog.text
    assert "1 answers do not match the passage, first at id b" in caplog.text


def test_an_answer_of_empty_text_means_unanswerable(tmp_path):
    empty = squad_question(text=" ", start=-1)
    row = {"id": "q", "context": PASSAGE, "question": "?"}
    row["answers"] = {"text": [""], "answer_start": [0]}
    quac = {"paragraphs": [{"id": "d", "context": PASSAGE, "qas": [empty]}]}
    for task, value, references in [
        ("squad2", squad(empty), ()),
        ("squad2", row, ()),
        ("quac", quac, ("CANNOTANSWER",)),
        ("coqa", story([1], [coqa_answer(1, "")]), ("",)),
    ]:
        [turn] = read(task, tmp_path, value)[0].turns
        assert (turn.label, turn.references) == (NoSpan.UNANSWERABLE, references)


def test_a_list_of_paragraphs_equals_the_official_file(tmp_path):
    data, expected = sample("squad2")
    assert read("squad2", tmp_path, [p for entry in data for p in entry["paragraphs"]]) == expected


def story(turn_ids, answers, **more):
    questions = [{"input_text": f"Q{n}?", "turn_id": n} for n in turn_ids]
    return {"id": "s", "story": PASSAGE, "questions": questions, "answers": answers, **more}


def coqa_answer(turn_id, text):
    start = PASSAGE.index(text)
    span = {"span_start": start, "span_end": start + len(text)}
    return {"turn_id": turn_id, "input_text": text, **span}


@pytest.mark.parametrize("turn_ids", [[2, 10], [10, 2]])
def test_coqa_pairs_and_orders_by_turn_id(tmp_path, turn_ids):
    answers = [coqa_answer(10, "Oslo"), coqa_answer(2, "Zoë")]
    others = {"0": [coqa_answer(2, "Zoë lives"), coqa_answer(10, "in Oslo")]}
    [dialogue] = read("coqa", tmp_path, story(turn_ids, answers, additional_answers=others))
    assert [(t.question, t.label, t.references) for t in dialogue.turns] == [
        ("Q2?", Span(3, 6), ("Zoë", "Zoë lives")),
        ("Q10?", Span(16, 20), ("Oslo", "in Oslo")),
    ]
    with pytest.raises(InputError, match="story s: no answer has the turn_id 3"):
        read("coqa", tmp_path, story([2, 3], answers))


def test_quac_trains_on_the_original_answer_and_scores_on_the_references(tmp_path):
    qa = squad_question() | {"orig_answer": {"text": "in Oslo", "answer_start": 13}}
    paragraph = {"id": "d", "context": f"{PASSAGE} CANNOTANSWER", "qas": [qa]}
    [dialogue] = read("quac", tmp_path, {"data": [{"paragraphs": [paragraph]}]})
    assert dialogue.passage == PASSAGE
    assert (dialogue.turns[0].label, dialogue.turns[0].references) == (Span(13, 20), ("Oslo",))


def test_coqa_labels_are_rationales_without_their_stray_space(tmp_path):
    answers = [
        {"input_text": "Yes.", "span_start": 6, "span_end": 13, "span_text": " lives "},
        {"input_text": "unknown", "span_start": -1, "span_end": -1, "span_text": "unknown"},
        {"input_text": "Oslo", "span_start": 0, "span_end": 4, "span_text": "Oslo"},
    ]
    questions = [{"input_text": "Q?", "turn_id": n} for n in (1, 2, 3)]
    story = {"id": "s", "story": PASSAGE, "questions": questions, "answers": answers}
    [dialogue] = read("coqa", tmp_path, {"data": [story]})
    assert [t.label for t in dialogue.turns] == [
        Span(7, 12),
        NoSpan.UNANSWERABLE,
        Span(16, 20),
    ]
    assert [t.moved for t in dialogue.turns] == [False, False, True]


def columns(rows, **keys):
    return {new: [row[old] for row in rows] for new, old in keys.items()}


def test_hugging_face_squad_rows_equal_the_official_file(tmp_path):
    data, expected = sample("squad2")
    rows = [
        {"id": qa["id"], "context": paragraph["context"], "question": qa["question"]}
        | {"answers": columns(qa["answers"], text="text", answer_start="answer_start")}
        for article in data
        for paragraph in article["paragraphs"]
        for qa in paragraph["qas"]
    ]
    assert read("squad2", tmp_path, *rows) == expected


def test_hugging_face_quac_rows_equal_the_official_file(tmp_path):
    data, expected = sample("quac")
    rows = []
    for paragraph in (article["paragraphs"][0] for article in data):
        qas, keys = paragraph["qas"], {"texts": "text", "answer_starts": "answer_start"}
        by_turn = [columns(qa["answers"], **keys) for qa in qas]
        rows.append(
            {"dialogue_id": paragraph["id"], "context": paragraph["context"]}
            | columns(qas, turn_ids="id", questions="question")
            | {"answers": columns(by_turn, texts="texts", answer_starts="answer_starts")}
            | {"orig_answers": columns([qa["orig_answer"] for qa in qas], **keys)}
        )
    assert read("quac", tmp_path, *rows) == expected
    acts = {"yesnos": [0, 1, 2, 2, 2, 2], "followups": [0, 1, 2, 2, 2, 2]}
    turns = read("quac", tmp_path, rows[0] | acts)[0].turns
    assert [turn.yesno + turn.followup for turn in turns[:3]] == ["yy", "nn", "xm"]


def test_hugging_face_coqa_rows_are_numbered_and_otherwise_equal(tmp_path):
    data, expected = sample("coqa")
    keys = {"input_text": "input_text", "answer_start": "span_start", "answer_end": "span_end"}
    rows = [
        {"source": "sample", "story": story["story"], "answers": columns(story["answers"], **keys)}
        | columns(story["questions"], questions="input_text")
        for story in data
    ]
    found = read("coqa", tmp_path, *rows)
    assert [d.turns for d in found] == [d.turns for d in expected]
    assert [d.id for d in found] == ["1", "2", "3", "4", "5", "6"]


ROWS = [
    {"id": n, "passage": PASSAGE, "turns": [{"question": "Who?", "answer": "Zoë"}]} for n in "ab"
]
LINES = [json.dumps(row, ensure_ascii=False) for row in ROWS]
AS_SAVED = {
    "bom.jsonl": ("\ufeff" + "\n".join(LINES)).encode(),
    "crlf.jsonl": "\r\n".join([*LINES, ""]).encode(),
    "blank lines.jsonl": "\n \n".join(["", *LINES, ""]).encode(),
    "zipped.jsonl.gz": gzip.compress("\n".join(LINES).encode()),
    "extra.jsonl": "\n".join(json.dumps(row | {"title": "x"}) for row in ROWS).encode(),
    "indented.jsonl": "\n".join(json.dumps(row, indent=2) for row in ROWS).encode(),
    "utf16.jsonl": "\r\n".join(LINES).encode("utf-16"),
    "array.json": json.dumps(ROWS).encode(),
}


@pytest.mark.parametrize("name", AS_SAVED)
def test_a_file_as_people_save_it_reads_like_a_clean_one(tmp_path, name):
    (tmp_path / name).write_bytes(AS_SAVED[name])
    assert dataset_task("Mine").read(tmp_path / name) == read("mine", tmp_path, *ROWS)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "empty"),
        (json.dumps(squad(squad_question())).encode()[:-9], "cut off"),
        (b'{"data": []}', "no questions"),
        (b'{"data": 3}', '"data" must be a list'),
        (b"[1]", "expected a JSON object"),
        (b"a,b\n1,2", "line 1: not valid JSON"),
        (b"PAR1\x15\x04\x15\x00PAR1", "a Parquet file; convert it"),
        (b"%PDF-1.7\n%\xe2\xe3\xcf\xd3", "a PDF"),
        (b"%PDF-1.1\n1 0 obj", "a PDF"),
        (b"[" * 100_000, "nested too deeply"),
        (b"9" * 5000, "too long"),
        (
            json.dumps(squad(squad_question(question=" "))).encode(),
            "id q, turn 1: the question is empty",
        ),
        (
            json.dumps(squad(squad_question(start="16"))).encode(),
            'question q: "answer_start" must be',
        ),
        (json.dumps({"id": "x", "context": "", "question": "?"}).encode(), "the passage is empty"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_file_is_named_with_its_cause(tmp_path, content, cause):
    path = tmp_path / "bad.json"
    path.write_bytes(content)
    with pytest.raises(InputError) as raised:
        dataset_task("squad2").read(path)
    assert str(raised.value).startswith(str(path))
    assert cause in str(raised.value)


def test_a_task_folder_of_parquet_is_named_as_such(tmp_path):
    (tmp_path / "squad2").mkdir()
    (tmp_path / "squad2/train-00000-of-00001.parquet").write_bytes(b"PAR1\x15\x04")
    task = dataset_task("squad2")
    with pytest.raises(InputError, match="a Parquet file"):
        task.read(task.find_file(tmp_path, "train"))


def test_a_cut_off_gzip_file_is_named(tmp_path):
    (tmp_path / "a.gz").write_bytes(AS_SAVED["zipped.jsonl.gz"][:-20])
    with pytest.raises(InputError, match="a.gz: Compressed file ended"):
        dataset_task("mine").read(tmp_path / "a.gz")


@pytest.mark.parametrize("task", ["quac", "coqa", "squad2"])
@pytest.mark.parametrize(
    ("folder", "layout"), [("quac", "QuAC"), ("coqa", "CoQA"), ("squad2", "SQuAD")]
)
def test_a_public_task_reads_only_its_own_layout(task, folder, layout):
    path = SAMPLE / folder / "dev.json"
    if task == folder:
        assert dataset_task(task).read(path)
    else:
        with pytest.raises(InputError, match=f"a {layout} file"):
            dataset_task(task).read(path)


def test_an_id_used_twice_is_refused_where_predictions_would_collide(tmp_path):
    read("squad2", tmp_path, squad(squad_question(), squad_question()))
    with pytest.raises(InputError, match="the id q is used twice"):
        dataset_task("squad2").read_questions(tmp_path / "file.json")


@pytest.mark.parametrize(("task", "questions"), [("quac", 6603), ("coqa", 7019), ("squad2", 6548)])
def test_every_real_training_answer_is_found(reference_data, task, questions):
    dialogues = dataset_task(task).read(reference_data / "data" / task / "train.json")
    labels = [turn.label for dialogue in dialogues for turn in dialogue.turns]
    assert len(labels) == questions
    assert not {NoSpan.MISALIGNED, NoSpan.UNLABELLED} & set(labels)
    assert not any(turn.moved for dialogue in dialogues for turn in dialogue.turns)
