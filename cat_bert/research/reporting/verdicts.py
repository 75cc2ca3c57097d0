"""One verdict for each of the papers' claims, from the runs that test it."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from cat_bert.core.output.tables import ResultTable
from cat_bert.research.experiments.claims import Claim
from cat_bert.research.experiments.protocols import Protocol
from cat_bert.research.recipes.sizes import SIZES
from cat_bert.research.reporting.bootstrap import Estimate

_NOTE = (
    "A comparison counts only if both of its rows have a higher F1 than every rule that never "
    "reads the question. A claim fails if any interval lies below 0, holds if all lie above, and "
    "holds in part if only some do. Where it was run under several protocols, the one nearest to "
    "the published one decides."
)


class Difference(NamedTuple):
    """One of a claim's pairs of rows, under one protocol."""

    claim: Claim
    better: str
    worse: str
    gain: Estimate
    beats_baselines: bool  # Both rows beat the question-blind baselines.


class ProtocolResults(NamedTuple):
    protocol: Protocol
    differences: list[Difference]


def verdicts(claims: Sequence[Claim], protocol_results: Sequence[ProtocolResults]) -> ResultTable:
    rows = [[claim.text, *_verdict_cells(claim, protocol_results)] for claim in claims]
    caveats = [
        f"On “{claim.text}”: {claim.caveat}"
        for claim, row in zip(claims, rows, strict=True)
        if claim.caveat and row[1] != "not run"
    ]
    rows.sort(key=lambda row: row[1] == "not run")
    return ResultTable(
        "The claims", ["Claim", "Verdict", "From"], rows, " ".join([_NOTE, *caveats])
    )


def _verdict_cells(claim: Claim, protocol_results: Sequence[ProtocolResults]) -> tuple[str, str]:
    if not any(d.claim == claim for _, differences in protocol_results for d in differences):
        return "not run", ""
    counted = [
        (protocol, gains)
        for protocol, differences in protocol_results
        if (gains := [d.gain for d in differences if d.claim == claim and d.beats_baselines])
    ]
    if not counted:
        return "no verdict", "no pair of rows that both beat the question-blind rule"
    protocol, gains = min(
        counted, key=lambda c: (SIZES.index(c[0].size), len(c[0].changes), -len(c[1]))
    )
    values = ", ".join(f"{gain.value:+z.1f}" for gain in gains)
    return _verdict(gains), f"{len(gains)} of {len(claim.pairs)} comparisons, {protocol}: {values}"


def _verdict(gains: Sequence[Estimate]) -> str:
    unbounded = -math.inf, math.inf  # Too few passages rule nothing out.
    lows, highs = zip(*(gain.interval or unbounded for gain in gains), strict=True)
    if min(highs) < 0:
        return "fails"
    if max(lows) > 0:
        return "holds" if min(lows) > 0 else "holds in part"
    return "cannot be told from noise"
