import pytest

from cat_bert import Reader
from cat_bert.config import FeatureConfig
from cat_bert.core.features.featurizer import Featurizer
from cat_bert.core.inference.predictor import Predictor
from cat_bert.core.tasks import get_task
from cat_bert.core.tokenizers.factory import tokenizer_for
from cat_bert.reader.library import Library
from tests.apps.server.conftest import serve  # noqa: F401
from tests.reader.documents import samples


@pytest.fixture
def pointer(pretrained):
    return samples.Pointer(tokenizer_for(pretrained.spec, pretrained.vocabulary))


@pytest.fixture
def pointing_reader(pretrained, pointer):
    features = FeatureConfig(512, doc_stride=256, no_answer="cls", answers_as_text=True)
    featurizer = Featurizer(pointer._tokenizer, features, get_task("quac"))
    return Reader(Predictor(pretrained.spec, featurizer, pointer, "quac"))


@pytest.fixture
def handbook(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    files = {
        f"handbook/room{n}.txt": f"Room {n} is for children. It has {n} desks." for n in range(9)
    }
    files["handbook/zoo.md"] = "# Zoo\n\nA ticket costs 12 euros.\nThe young pay half of that.\n"
    files["lease.pdf"] = samples.pdf(samples.LEASE)
    return samples.write(tmp_path, files)


@pytest.fixture
def library(handbook):
    opened = Library.open(["handbook/", "lease.pdf"])
    opened.documents.embedding.run()
    return opened


@pytest.fixture
def documents(library):
    return library.documents


@pytest.fixture(autouse=True)
def without_ocr(monkeypatch, tmp_path):
    """So that a test's result does not hang on whether Tesseract is installed."""
    monkeypatch.setenv("TESSDATA_PREFIX", str(tmp_path))
