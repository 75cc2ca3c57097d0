import pytest

from cat_bert.core.dialogue import Dialogue
from cat_bert.research.experiments.claims import CLAIMS
from cat_bert.research.experiments.protocols import Protocol
from cat_bert.research.reporting.bootstrap import Resampler, with_interval
from cat_bert.research.reporting.verdicts import Difference, ProtocolResults
from cat_bert.research.reporting.verdicts import verdicts as verdict_table
from cat_bert.research.scoring.predictions import QuestionScore


def test_intervals_resample_whole_passages_and_differences_are_paired():
    def estimate(*seeds):
        scored = [
            [[QuestionScore("", {"f1": float(n // 10 < k)}, False)] for n in range(4000)]
            for k in seeds
        ]
        return resampler.estimate(scored, "f1")

    resampler = Resampler([Dialogue(str(n), f"passage {n // 10}", ()) for n in range(4000)])
    # Half of 400 passages: 1.96 standard errors are 4.9 points.
    assert estimate(200).interval == pytest.approx((45.1, 54.9), abs=0.4)
    low, high = estimate(208).minus(estimate(200)).interval
    assert 0 < low < 2 < high < 4
    low, high = estimate(100, 300).interval
    assert low < 30 and high > 70


@pytest.mark.parametrize(
    ("passages", "shown", "verdict"),
    [(9, "100.0", "cannot be told from noise"), (10, "100.0 (100.0 to 100.0)", "holds")],
)
def test_a_gain_on_too_few_passages_bears_out_no_claim(passages, shown, verdict):
    resampler = Resampler([Dialogue(str(n), f"passage {n % passages}", ()) for n in range(90)])
    right, wrong = (
        resampler.estimate([[[QuestionScore("", {"f1": s}, False)]] * 90], "f1") for s in (1, 0)
    )
    gain, claim = right.minus(wrong), CLAIMS[0]
    evidence = ProtocolResults(Protocol("small"), [Difference(claim, "right", "wrong", gain, True)])
    assert (with_interval(gain), verdict_table([claim], [evidence]).rows[0][1]) == (shown, verdict)
