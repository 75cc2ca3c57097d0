"""With the real embedders, which these tests download."""

import json

import numpy as np
import pytest

from cat_bert import Documents, Exchange, InputError
from cat_bert.core.backbones.pretrained_files import PretrainedFiles
from cat_bert.reader.library import Library
from cat_bert.reader.search import embedder, model_files
from cat_bert.reader.search.settings import ENGLISH_EMBEDDER, MULTILINGUAL_EMBEDDER
from tests.reader.documents import samples

BOTH = pytest.mark.parametrize("search", ["hybrid", "keywords"])
FILLER = {
    f"other/{name}.txt": text
    for name, text in {
        "pets": "Dogs must be kept on a lead in the yard. Cats may roam.",
        "bins": "The bins are emptied on Mondays, and glass is collected monthly.",
        "post": "Parcels are held at the desk for a week.",
        "gym": "The gym has two rowing machines and a set of weights.",
    }.items()
}


@pytest.fixture
def find(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def load(files, search, **more):
        documents = Documents.load(
            samples.write(tmp_path / "in", FILLER | files).name, search=search, **more
        )

        def names(question, history=()):
            hits = documents.retriever.ranker.rank(question, history)
            return [hit.chunk.document.name.removeprefix("in/") for hit in hits]

        names.documents = documents
        return names

    return load


@pytest.mark.parametrize(
    ("name", "cosines", "opening"),
    [
        (ENGLISH_EMBEDDER, [0.92191, 0.78255], [0.01186, 0.03514, -0.01965]),
        pytest.param(
            *(MULTILINGUAL_EMBEDDER, [0.92944, 0.73534], [0.03958, 0.03824, -0.06343]),
            marks=pytest.mark.slow,
        ),
    ],
)
def test_the_embedders_give_their_publishers_vectors(name, cosines, opening, engine):
    """As sentence-transformers 6.3.0 gives them."""
    passages = [
        "Berlin had 3,520,031 registered inhabitants.",
        "Berlin ist für seine Museen bekannt.",
    ]
    exact = model_files.convert(name, model_files.PINS[name]["revision"], as_int8=False)
    for files, tolerance in (exact, 1e-4), (model_files.load(name), 0.015):
        assert files.engine == engine
        model = embedder.Embedder(files)
        [vector] = model.embed_questions(["How many people live in Berlin?"])
        assert model.embed_passages(passages) @ vector == pytest.approx(cosines, abs=tolerance)
        assert vector[:3] == pytest.approx(opening, abs=tolerance)


def test_an_embedders_prompts_come_from_its_files_and_not_from_its_name(tmp_path):
    pin = model_files.PINS[ENGLISH_EMBEDDER]
    embedder.load(ENGLISH_EMBEDDER)
    checkpoint = PretrainedFiles(ENGLISH_EMBEDDER, pin["revision"])
    (folder := tmp_path / "e5-small").joinpath("1_Pooling").mkdir(parents=True)
    for file in ("config.json", "tokenizer.json", "model.safetensors", "1_Pooling/config.json"):
        (folder / file).symlink_to(checkpoint.require(file))
    assert model_files.convert(str(folder)).settings.question_prefix == ""
    prompts = {"prompts": {"query": "Q: ", "document": "D: "}}
    (folder / "config_sentence_transformers.json").write_text(json.dumps(prompts))
    settings = model_files.convert(str(folder)).settings
    assert (settings.question_prefix, settings.passage_prefix) == ("Q: ", "D: ")


def test_a_ready_model_needs_no_hub_and_a_damaged_or_wrong_one_is_not_used(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    made = model_files.load(ENGLISH_EMBEDDER)
    with monkeypatch.context() as offline:
        offline.setattr(model_files, "PretrainedFiles", None)
        assert model_files.load(ENGLISH_EMBEDDER) == made
    [graph] = tmp_path.rglob("embedder-*/graph")
    graph.write_bytes(graph.read_bytes()[:-1] + b"?")
    monkeypatch.setattr(model_files, "content_hash", lambda checkpoint: "another")
    with pytest.raises(InputError, match="not the weights that were pinned"):
        model_files.load(ENGLISH_EMBEDDER)


def test_without_the_models_it_says_so_and_searches_by_keywords(find, monkeypatch, cli):
    def offline(*_):
        raise InputError("the hub cannot be reached")

    monkeypatch.setattr(embedder, "load", offline)
    assert find({}, "hybrid")("When are the bins emptied?")[0] == "other/bins.txt"
    assert "by keywords alone" in cli("index", "--documents=in").err
    cli("index", "--documents=in", "--embedder=mine").assert_refused("cannot be reached")


def test_a_question_in_the_askers_own_words_finds_its_passage(find):
    files = {"z.txt": "Employees accrue twenty-five days of annual leave."}
    names, question = find(files, "hybrid"), "how much holiday do workers get"
    assert not names.documents.retriever.ranker.corpus.bm25.matches(question).scores.any()
    assert names(question)[0] == "z.txt"


@BOTH
@pytest.mark.parametrize(
    ("others", "right", "question"),
    [
        (
            ["The HR desk is on 4121.", "The PR desk is on 4122."],
            "The IT desk is on 4156.",
            "IT desk?",
        ),
        (["Ask UN staff.", "Ask EU staff."], "Ask WHO staff.", "Which WHO staff?"),
        (["Vitamin C: 80 mg.", "Vitamin E: 12 mg."], "Vitamin D: 5 mg.", "How much vitamin D?"),
        (["Plan B costs 9.", "Plan C costs 7."], "Plan A costs 5.", "What does Plan A cost?"),
        (["Shared memory buffers hold pages."], "shared_buffers holds pages.", "shared_buffers"),
        (["Set the port."], "Set work_mem.", "How is mem set?"),
        (["Change your address here."], "Change your password here.", "change my pasword"),
        (["The rent is 5."], "The deposit¹ is 9.", "What is the deposit?"),
    ],
)
def test_names_symbols_and_typos_find_their_word(find, search, others, right, question):
    files = {f"a{at}.txt": text for at, text in enumerate(others)} | {"z.txt": right}
    assert find(files, search)(question)[0] == "z.txt"


@BOTH
def test_a_date_and_a_code_are_found_however_they_are_typed(find, search):
    days = "".join(f"2031-{m:02}-{d:02},{m * d}\n" for m in range(1, 13) for d in range(1, 29))
    files = {f"{n}.txt": f"Decision DEC-{n:04} was approved." for n in range(50, 60)}
    names = find(files | {"gate.csv": f"Date,Visitors\n{days}"}, search)
    assert names("what is dec 54")[0] == "54.txt"
    assert "2031-08-14" in names.documents.passages("Visitors on 14 August 2031?")[0].text


@BOTH
def test_an_old_copy_loses_to_the_current_one_unless_it_is_asked_for(find, search):
    policy = "# Travel policy\n\n{}\n\nStaff may claim up to {} euros a day for meals."
    files = {
        "archive/travel-2025.md": policy.format("From 2025.", 25),
        "travel-2028.md": policy.format("From 2028. Superseded: do not use.", 30),
        "travel-2031.md": policy.format("From 2031. This has superseded the one of 2028.", 45),
        "archive.md": "# The archive\n\nReceipts are kept in the cellar.",
    }
    names = find(files, search)
    for question in ("How much may staff claim for meals?", "How old are claims for staff meals?"):
        assert names(question)[0] == "travel-2031.md"
    assert names("What could staff claim for meals in 2025?")[0] == "archive/travel-2025.md"
    assert names("What did the old policy allow for meals?")[0] in list(files)[:2]
    assert names("Where are receipts kept?")[0] == "archive.md"


@BOTH
def test_an_unsure_answer_steers_the_search_less_than_a_sure_one(find, search):
    ranker = find({}, search).documents.retriever.ranker

    def score(confidence):
        turn = Exchange("Any rules?", 0, 3, document="in/other/gym.txt", confidence=confidence)
        hits = ranker.rank("And when?", [turn])
        return next(hit.score for hit in hits if hit.chunk.document.name == turn.document)

    [unanswered] = (
        hit.score
        for hit in ranker.rank("And when?", [Exchange("Any rules?")])
        if "gym" in hit.chunk.text
    )
    assert score(1) > score(0.5) > score(0) == pytest.approx(unanswered)


@BOTH
def test_a_file_is_found_by_its_name_and_folder_and_is_read_under_them(find, search):
    files = {f"{year}/bill.txt": f"The total is {year % 7}0 euros." for year in range(2027, 2032)}
    names = find(
        files | {f"{town}.md": "# Hours\n\nWe open at nine." for town in ("ash", "elm", "oak")},
        search,
    )
    assert names("When does the Elm branch open?")[0] == "elm.md"
    best = names.documents.retriever.chunks_to_read("What was the total in 2030?", [])[0].chunk
    assert best.passage == "2030 bill\nbill\n\nThe total is 00 euros."


@BOTH
def test_copies_take_one_place(find, search):
    notice = "Parking permits are issued here, and a parking permit must be shown in the car."
    files = {f"notice{at}.txt": notice for at in range(6)} | {"a.html": f"<h1>Cars</h1><p>{notice}"}
    found = find(files | {"z.txt": "A permit costs 40 euros."}, search)("parking permit")
    assert "z.txt" in found[:3] and sum(name.startswith("notice") for name in found) <= 1


@BOTH
def test_contents_and_changelogs_do_not_beat_the_page_they_point_to(find, search):
    entries = ["Mooring a boat", "Mooring a boat overnight", "Boat hire", "Mooring fees", "Lunch"]
    files = {
        "contents.txt": "Contents\n\n"
        + "\n".join(f"{e} ..... {n}" for n, e in enumerate(entries, 3)),
        "CHANGELOG.md": "- Mooring a boat: fixed a typo.\n- Added more on mooring a boat.",
        "z.txt": "To moor, bring the boat alongside, and tie its bow and stern to the rings.",
    }
    assert find(files, search)("mooring a boat")[0] == "z.txt"


@BOTH
@pytest.mark.parametrize(
    ("page", "first"),
    [
        ("<h1>Mooring a boat</h1><p>Table of Contents</p>", "z.txt"),
        ("<dl><dt>Mooring a boat</dt><dt>Mooring a boat overnight</dt></dl>", "z.txt"),
        ("<h1>Mooring a boat</h1><h2>Overnight</h2><p>Mooring a boat is free.</p>", "a.html"),
        ("<h1>Mooring a boat is free</h1>", "a.html"),
    ],
)
def test_a_few_titles_with_nothing_under_them_are_contents_too(find, search, page, first):
    files = {"a.html": page, "z.txt": "To moor, bring the boat alongside, and tie it to the rings."}
    assert find(files, search)("mooring a boat")[0] == first


@BOTH
@pytest.mark.parametrize("was_answered", [True, False])
def test_a_follow_up_keeps_its_subject_and_a_new_subject_leaves_it(find, search, was_answered):
    files = {
        "boats.txt": "Rowing boats are hired by the hour. The price is 9 pounds.",
        "bikes.txt": "Mountain bikes are hired by the day. The price is 20 pounds.",
    }
    names = find(files, search)
    for subject, name in ("rowing boat", "boats.txt"), ("mountain bike", "bikes.txt"):
        place = {"start": 0, "end": 5, "document": f"in/{name}"} if was_answered else {}
        history = [Exchange(f"Can I hire a {subject}?", **place)]
        assert names("What is its price?", history)[0] == name
        assert names("How long are parcels held?", history * 2)[0] == "other/post.txt"


def test_another_language_is_searched_with_its_own_stemmer(find):
    files = {
        "a.txt": "Die Küche wird jeden Abend gereinigt, und das Geschirr steht im großen Schrank.",
        "z.txt": "Die Wohnungen in den beiden Häusern werden möbliert und für ein Jahr vermietet.",
        "r.txt": "Сотрудникам с неполной занятостью полагается шестнадцать дней отпуска в году.",
    }
    names = find(files, "keywords")
    assert (names("Wohnung Haus")[0], names("отпуск сотрудника")[0]) == ("z.txt", "r.txt")


@pytest.mark.slow
def test_a_question_finds_a_passage_in_another_language_by_default(find):
    names = find({"z.txt": "Los empleados tienen veinticinco días de vacaciones al año."}, "hybrid")
    assert names("Wie viel Urlaub bekommen Mitarbeiter?")[0] == "z.txt"
    assert names("How much holiday do workers get?")[0] == "z.txt"
    english = names.documents.only(["pets.txt", "bins.txt"])
    assert english.embedding.progress == (2, 2)


def test_english_documents_need_no_multilingual_embedder(find):
    vectors = find({}, "hybrid").documents.retriever.ranker.vectors
    assert vectors.embedder is embedder.load(ENGLISH_EMBEDDER)


def test_a_model_that_is_no_embedder_is_refused(find):
    with pytest.raises(InputError, match="not a sentence-transformers model"):
        find({}, "hybrid", embedder="cross-encoder/ms-marco-MiniLM-L6-v2")
    with pytest.raises(InputError, match="`search` must be one of"):
        find({}, "dense_score")


def test_a_search_with_only_some_of_its_vectors_still_finds_the_rest(tmp_path):
    files = {f"{n:02}.txt": f"Boat {n} is green." for n in range(24)} | {
        "z.txt": "Lunch is at one."
    }
    documents = Library.open(samples.write(tmp_path, files)).documents
    for made in (0, 16, 25):
        assert documents.embedding.progress == (made, 25)
        hits = documents.retriever.chunks_to_read("When is lunch?", [])
        assert (
            hits[0].chunk.text == files["z.txt"] and np.isfinite([hit.score for hit in hits]).all()
        )
        documents.embedding.run_batch()
