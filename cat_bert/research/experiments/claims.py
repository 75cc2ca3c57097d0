"""What the papers conclude, each as pairs of rows of which the first should score higher."""

from typing import NamedTuple


class Claim(NamedTuple):
    text: str
    table: str
    pairs: tuple[tuple[str, str], ...]
    key: str = "f1"
    caveat: str = ""


def _against(baseline: str, *recipes: str) -> tuple[tuple[str, str], ...]:
    return tuple((recipe, baseline) for recipe in recipes)


CLAIMS = (
    Claim(
        "History helps",
        "history",
        _against("no_history", "earlier_questions", "bert_hae", "paper_quac_only"),
    ),
    Claim(
        "Other tasks help QuAC",
        "3",
        _against("paper_quac_only", "paper_seq_squad2_coqa", "paper_mix", "paper_co"),
    ),
    Claim(
        "Co beats Mix",
        "3",
        tuple((f"paper_co{tasks}", f"paper_mix{tasks}") for tasks in ("_coqa", "_squad2", "")),
    ),
    Claim(
        "Order matters in Seq: SQuAD first is better",
        "3",
        _against("paper_seq_coqa_squad2", "paper_seq_squad2_coqa"),
    ),
    Claim(
        "SQuAD helps HEQ-D more than CoQA does",
        "3",
        tuple((f"paper_{kind}_squad2", f"paper_{kind}_coqa") for kind in ("seq", "mix", "co")),
        key="DHEQ",
    ),
    Claim(
        "Layer attention helps",
        "4",
        _against("paper_base_no_attention", "paper_base_12", "paper_co", "paper_base")
        + _against(
            "paper_wwm_no_attention", "paper_wwm_24", "paper_wwm_12", "paper_wwm", "paper_wwm_3"
        ),
        caveat="Only the rows with attention have stage 2, which also trains the output weights "
        "further. To tell the two apart, compare them with the control, which has stage 2 alone.",
    ),
    Claim(
        "Each extension helps",
        "poster",
        _against("poster_bert", "poster_highway_lstm", "poster_classifier", "poster_ensemble"),
    ),
)
