"""The real bundled model, whose base these tests download."""

import io
import json
import re

import pytest

from cat_bert import Documents, Reader
from cat_bert.config import LONG_ANSWERS
from cat_bert.core.storage import adapters
from cat_bert.reader.evaluation.document_evaluation import evaluate_conversations
from cat_bert.reader.evaluation.questions import conversation_of
from cat_bert.research.recipes import RECIPES
from tests.miniature import ROOT
from tests.reader.documents import samples


def test_it_is_small_calibrated_and_of_its_recipe():
    manifest, recipe = adapters.read_manifest(adapters.BUNDLED_FOLDER), RECIPES["best_cpu"]()
    spec = manifest.model
    assert sum(path.stat().st_size for path in adapters.BUNDLED_FOLDER.iterdir()) < 6e6
    assert (manifest.base, spec.features) == (recipe.backbone, recipe.features)
    assert spec.tasks == (*recipe.tasks, LONG_ANSWERS) and recipe.tasks == tuple(spec.calibration)
    assert spec.calibration["coqa"].yes_no_scale
    assert manifest.base_revision in (adapters.BUNDLED_FOLDER / "MODEL_CARD.md").read_text()


@pytest.mark.slow
def test_the_readmes_conversation_is_what_it_says(cli, monkeypatch):
    shown = (ROOT / "README.md").read_text(encoding="utf-8").split("```console\n")[1]
    command, *lines = shown.partition("```")[0].splitlines()
    questions = [line.removeprefix("> ") for line in lines if line.startswith("> ")]
    monkeypatch.chdir(ROOT)
    monkeypatch.setattr("sys.stdin", io.StringIO("\n".join(questions)))
    # Only fp32 is the same on every processor. The README's figures are int8's.
    outcome = cli(*command.removeprefix("$ cat-bert ").split(), "--precision=fp32")
    said, expected = outcome.out, "".join(f"{line}\n" for line in lines if line[:2] != "> ")
    percent = re.compile(r"\((\d+)%\)")
    assert percent.sub("", said) == percent.sub("", expected)
    ours, theirs = (list(map(int, percent.findall(text))) for text in (said, expected))
    assert ours == [89, 98, 96, 91, 84, 77]
    assert theirs == pytest.approx(ours, abs=4)
    assert "(no answer)" in said


@pytest.fixture(scope="module")
def bundled():
    return Reader.load()


@pytest.mark.slow
def test_it_keeps_its_accuracy_on_syllabi(bundled, reference_data, tmp_path):
    """SyllabusQA's, on which nothing was trained or fitted."""

    def rows(name):
        lines = (reference_data / f"questions/syllabus_{name}.jsonl").read_bytes().splitlines()
        return list(map(json.loads, lines))

    asked = [
        row for row in rows("questions") if row["evidence"] and row["kind"] == "single factual"
    ]
    asked = asked[:20]
    names = {row["about"] for row in asked}
    samples.write(tmp_path, {d["name"]: d["text"] for d in rows("documents") if d["name"] in names})
    conversations = list(map(conversation_of, asked))
    outcomes = evaluate_conversations(bundled, Documents.load(tmp_path), conversations)
    assert [outcome.verdict for outcome in outcomes].count("right") >= 8  # It gets 10 of the 20.


PASSPORTS = """# Renewing

To renew your passport:

1. Fill in form P7 online.
2. Add two recent photos.
3. Pay the fee of 82 euros.
4. Post your old passport to the office.

# Lost passports

Report a lost passport to the police within two days.
"""
MODES = """Pick a power mode in the settings. There are three profiles:

- Balanced: Standard performance and power usage. This is the default setting.
- Power Saver: Reduced performance and power usage.
- Performance: High performance, for the most power.
"""
LEAVE = "Штатные сотрудники получают 25 дней отпуска в год, а совместители получают 16."


@pytest.mark.slow
@pytest.mark.parametrize(
    ("text", "question", "expected"),
    [
        (PASSPORTS, "How do I renew my passport?", r"(Renewing\s+)?To renew.*to the office\."),
        (PASSPORTS, "What is the fee?", "82 euros"),
        ("|Plan|Users|\n|-|-|\n|Basic|3|\n|Team|12|", "How many users can Team have?", "12"),
        ("Anna was born in Oslo. She married Tom. Paul was born in Lyon.", "Who did he marry?", ""),
        ("Gift cards cannot be returned.", "Can I buy gift cards online?", ""),
        (LEAVE, "Сколько дней отпуска получают совместители?", LEAVE),
    ],
    ids=["steps", "a fact", "a cell", "another person", "a near miss", "Russian"],
)
def test_an_answer_has_the_size_that_its_question_wants(
    bundled, tmp_path, text, question, expected
):
    (tmp_path / "a.md").write_text(text, "utf-8")
    answer = bundled.conversation(Documents.load(tmp_path)).ask(question)
    assert re.fullmatch(expected, answer.text, re.DOTALL)


@pytest.mark.slow
@pytest.mark.parametrize(
    "question", ["When does the office open?", "How much sick leave do full-time staff get?"]
)
def test_how_a_question_is_put_barely_moves_the_score(question):
    reader = Reader.load(precision="fp32")  # Only fp32 is the same on every processor.
    text = (ROOT / "docs/handbook.txt").read_text("utf-8")

    def chance_of_an_answer(asked):
        answers = reader.conversation(text).ask_top(asked, 20)
        return next(answer.score for answer in answers if answer.kind != "none")

    plain = chance_of_an_answer(question)
    for retyped in (question.lower(), question.upper(), question[:-1], f"{question}??"):
        assert chance_of_an_answer(retyped) == plain
    for opening in ("Hi! ", "I started last week and could not find this, so I wanted to ask: "):
        assert chance_of_an_answer(opening + question) == pytest.approx(plain, abs=0.15)


@pytest.mark.slow
def test_a_plain_fact_gets_a_bare_yes_or_no():
    reader = Reader.load(precision="fp32")
    text = (ROOT / "docs/handbook.txt").read_text("utf-8")
    assert reader.conversation(text).ask("Is there a staff car park?").kind == "no"
    assert reader.conversation(text).ask("Does the number 12 bus stop outside?").kind == "yes"


@pytest.mark.slow
def test_the_evidence_for_an_item_is_its_whole_list(bundled):
    evidence = bundled.conversation(MODES).ask("What power modes are there?").evidence
    assert evidence.text == MODES.strip()


@pytest.mark.slow
def test_a_follow_up_about_him_does_not_take_her_fact(bundled):
    chat = bundled.conversation(
        "Anna Berg was born in Oslo in 1950. She married Tom Lee in 1975. "
        "Paul Roy was born in Lyon in 1948. He studied law in Paris."
    )
    questions = "Where was Anna born?|Who did she marry?|Where was Paul born?|Who did he marry?"
    answers = [chat.ask(question).text for question in questions.split("|")]
    assert answers == ["Oslo", "Tom Lee", "Lyon", ""]


@pytest.mark.parametrize("version", [1, 2])
def test_an_earlier_adapter_opens_as_it_was(tmp_path, version):
    stored = json.loads((adapters.BUNDLED_FOLDER / "adapter.json").read_bytes())
    model, stored["format_version"] = stored["model"], version
    del model["margin_decoding"], model["english_only"], model["features"]["literal_labels"]
    if version == 1:
        model["byte_pairs"] = model.pop("tokenizer") == "byte_pairs"
    (tmp_path / "adapter.json").write_text(json.dumps(stored))
    assert adapters.read_manifest(tmp_path) == adapters.read_manifest(adapters.BUNDLED_FOLDER)
