"""Lint a description, and prove its rules and the library's."""

from __future__ import annotations

import argparse
import sys
import textwrap

from isa.description.targets import load_target
from isa.model import Target
from isa.source import Diagnostic, InputError


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--fresh", action="store_true", help="prove every rule again, trusting no stored verdict"
    )
    parser.add_argument(
        "--against",
        action="append",
        default=[],
        choices=("keystone", "capstone", "llvm-mc"),
        help="compare a real ISA's encodings with this tool's",
    )


def main(args: argparse.Namespace) -> int:
    target = load_target(args.target)
    findings = [finding for check in _CHECKS for finding in check(target, args)]
    findings = list({str(finding): finding for finding in findings}.values())
    sys.stdout.flush()
    if any(finding.severity == "error" for finding in findings):
        raise InputError(findings)
    for finding in findings:
        print(finding, file=sys.stderr)
    return 0


def _progress(text: str) -> None:
    if sys.stderr.isatty():
        print(f"\r\x1b[K{text}", end="", file=sys.stderr, flush=True)


def _proofs(target: Target, args: argparse.Namespace) -> list[Diagnostic]:
    """Print a verdict for each of the target's own rules, and a summary of the library's."""
    from backend.proofs import claims
    from backend.proofs import rules as proofs
    from backend.solver import PROVED
    from backend.tools.check.idle_rules import never_firing

    own, shared, shipped = proofs.Rules(target), proofs.library_claims(), claims.shipped_verdicts()
    every = own.claims + shared
    for done, _ in enumerate(proofs.decide(every, shipped, args.fresh), 1):
        _progress(f"{done} of {len(every)} rules")
    _progress("")
    for claim in own.claims:
        if claim.refutation is None or not claims.is_borrowed(target, claim.rule):
            partly = claim.refutation is None and [] != claim.undecided != claim.widths
            note = f" ({claims.at_widths(claim.undecided)}; else proved)" if partly else ""
            print(f"{claim.status:7}  {claim.kind} {claim.rule.name}{note}")
    proved = sum(claim.status == PROVED for claim in shared)
    assumed = [claim.rule.name for claim in shared if claim.status == claims.ASSUMED]
    summary = f"library: {proved} rules proved, {len(assumed)} assumed: {', '.join(assumed)}"
    print(textwrap.fill(summary, 100, subsequent_indent="  ", break_on_hyphens=False))
    refuted = [claim.refutation for claim in shared if claim.refutation is not None]
    return own.findings() + refuted + own.lost() + never_firing(own, shipped)


def _lints(target: Target, args: argparse.Namespace) -> list[Diagnostic]:
    from backend.tools.check import lint

    return lint(target, args.against)


# Each prints what it has to report, and returns its errors and warnings.
_CHECKS = [_proofs, _lints]
