"""What a model could not read is never answered blind."""

import json

import pytest
from fastapi.testclient import TestClient

from cat_bert.apps.server.app import create_app
from tests.miniature import PASSAGE, POSITIONS, train_flags, write_own_task

THAI = "ฉันอยู่ที่กรุงเทพมานาน และชอบอาหารที่นี่"
HALF = POSITIONS // 2


@pytest.mark.parametrize(
    ("passage", "question", "cause"),
    [
        (PASSAGE, "a " * (HALF + 1), f"the question is {HALF + 1} tokens long"),
        (THAI, "Who?", "cannot spell 100% of the letters in the passage"),
        (PASSAGE, THAI, "cannot spell 100% of the letters in the question"),
    ],
    ids=["long question", "Thai passage", "Thai question"],
)
def test_a_person_gets_the_passage_and_predict_refuses_by_name(
    cli, export, reader, tmp_path, passage, question, cause
):
    answers = reader.conversation(passage).ask_top(question, 5)
    quoted = [answer.text for answer in answers if answer.kind != "none"]
    assert quoted and all(len(text) > min(len(passage) - 1, 200) for text in quoted)

    with TestClient(create_app(reader, 4), "http://localhost") as client:
        reply = client.post("/v1/answer", json={"passage": passage, "question": question})
    assert reply.status_code == 200

    source, output = tmp_path / "in", tmp_path / "out"
    source.write_text(
        json.dumps({"id": "d", "passage": passage, "turns": [{"question": question}]})
    )
    flags = [f"--model={export}", f"--input_file={source}", f"--output_file={output}"]
    cli("predict", "--task=mine", *flags).assert_refused(source, "id d_q#0", cause)
    assert not output.exists()


def test_the_last_word_of_the_longest_question_is_read(reader):
    one, other = (reader.conversation(PASSAGE).ask("a " * (HALF - 1) + last) for last in "xy")
    assert one.score != other.score


@pytest.mark.parametrize(
    ("passage", "question"),
    [("Ada 😀🎉", "😀?"), (f"{PASSAGE} {THAI}", "Where is กรุงเทพ?")],
    ids=["emoji", "a quotation"],
)
def test_a_little_that_cannot_be_spelt_is_fine(reader, passage, question):
    assert "span" in {a.kind for a in reader.conversation(passage).ask_top(question, 2)}


def test_training_on_text_that_cannot_be_spelt_is_refused(cli, backbone, tmp_path):
    write_own_task(tmp_path, THAI, [{"question": "Where?", "answer": "กรุงเทพ"}])
    flags = train_flags(backbone, tmp_path / "run", "--tasks=mine", f"--data_dir={tmp_path}")
    cli("train", *flags).assert_refused("cannot spell 100%", "mine/train.jsonl", "multilingual")
