"""What each rule that widens a quotation is worth, on questions that it was not made from."""

import json
from unittest import mock

from absl import app

from cat_bert import Reader
from cat_bert.reader.answering.deciding import extent
from cat_bert.reader.answering.deciding.candidates import DecisionSettings
from cat_bert.reader.answering.deciding.decision import ranked_candidates
from data_prep.bundled.question_sets import question_sets
from data_prep.bundled.read_cases import cases_of, is_right


def main(_: list[str]) -> None:
    predictor = Reader.load()._predictor
    sets = [each for each in question_sets(False) if each.group in ("everyday", "manuals", "ray")]
    cases = [case for each in sets for case in cases_of(predictor, each, read_all=False)]
    cases = [case for case in cases if case.question.is_answerable]
    settings, with_all = DecisionSettings.of(predictor), None
    for rule in (None, *extent.MARK_RULES, *extent.EVIDENCE_RULES):
        lists = ("MARK_RULES", "EVIDENCE_RULES")
        others = {name: [r for r in getattr(extent, name) if r is not rule] for name in lists}
        with mock.patch.multiple(extent, **others):  # type: ignore[call-overload]
            best = [ranked_candidates(case.read_chunks, settings)[0] for case in cases]
        with_all = with_all or best
        changed = sum(a.quotation != b.quotation for a, b in zip(best, with_all, strict=True))
        right = sum(map(is_right, (case.question for case in cases), best))
        figures = {"questions": len(cases), "changed": changed, "right": right}
        print(json.dumps({"without": rule and rule.__name__} | figures))


if __name__ == "__main__":
    app.run(main)
