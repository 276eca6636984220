"""Write the verdicts of the rules that ship. Only those that have changed are proved again."""

from __future__ import annotations

from backend.proofs.claims import VERDICTS, Claim, shipped_verdicts
from backend.proofs.rules import decide, shipped_claims
from isa.source import InputError, write_whole


def _write_verdicts() -> None:
    claims = list(decide(shipped_claims(), shipped_verdicts()))
    findings = [finding for finding in map(Claim.finding, claims) if finding is not None]
    if findings:
        raise InputError(findings)
    lines = [
        "# Written by `python -m backend.proofs`: a digest, its verdict, the undecided widths."
    ]
    for claim in claims:
        verdict = " ".join([claim.status, *map(str, claim.undecided)])
        lines.append(f"{claim.key} {verdict}  # {claim.kind} {claim.rule.name}")
    write_whole(VERDICTS, "\n".join([*lines, ""]).encode())


if __name__ == "__main__":
    try:
        _write_verdicts()
    except InputError as failure:
        raise SystemExit(str(failure)) from None
