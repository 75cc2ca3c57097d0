"""Where the six official files are published, and their checksums."""

from typing import NamedTuple


class OfficialFile(NamedTuple):
    name: str  # Inside a data folder.
    url: str
    sha256: str


_QUAC = "https://s3.amazonaws.com/my89public/quac"
_COQA = "https://nlp.stanford.edu/data/coqa"
_SQUAD = "https://rajpurkar.github.io/SQuAD-explorer/dataset"

OFFICIAL_FILES = (
    OfficialFile(
        "quac/train.json",
        f"{_QUAC}/train_v0.2.json",
        "ff5cca5a2e4b4d1cb5b5ced68b9fce88394ef6d93117426d6d4baafbcc05c56a",
    ),
    OfficialFile(
        "quac/dev.json",
        f"{_QUAC}/val_v0.2.json",
        "09e622916280ba04c9352acb1bc5bbe80f11a2598f6f34e934c51d9e6570f378",
    ),
    OfficialFile(
        "coqa/train.json",
        f"{_COQA}/coqa-train-v1.0.json",
        "b0fdb2bc1bd38dd3ca2ce5fa2ac3e02c6288ac914f241ac409a655ffb6619fa6",
    ),
    OfficialFile(
        "coqa/dev.json",
        f"{_COQA}/coqa-dev-v1.0.json",
        "dfa367a9733ce53222918d0231d9b3bedc2b8ee831a2845f62dfc70701f2540a",
    ),
    OfficialFile(
        "squad2/train.json",
        f"{_SQUAD}/train-v2.0.json",
        "68dcfbb971bd3e96d5b46c7177b16c1a4e7d4bdef19fb204502738552dede002",
    ),
    OfficialFile(
        "squad2/dev.json",
        f"{_SQUAD}/dev-v2.0.json",
        "80a5225e94905956a6446d296ca1093975c4d3b3260f1d6c8f68bc2ab77182d8",
    ),
)
