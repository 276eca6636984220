"""Lint a description, and prove its rules and the library's."""

from __future__ import annotations

import argparse
import sys
import textwrap

from isa.model import Target
from isa.source import Diagnostic, InputError
from isa.targets import load_target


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


def _rule_proofs(target: Target, args: argparse.Namespace) -> list[Diagnostic]:
    """Print a verdict for each of the target's own rules, and a summary of the library's."""
    from backend import proofs
    from isa.smt import PROVED, TESTED

    findings: list[Diagnostic] = []
    own, shared = proofs.own_claims(target, findings), proofs.library_claims(target)
    for done, claim in enumerate(proofs.decide(own + shared, target.word, args.fresh), 1):
        _progress(f"{done} of {len(own + shared)} rules")
        if claim.refutation is not None:
            findings.append(claim.refutation)
    _progress("")
    for claim in own:
        widths = ", ".join(map(str, claim.tested))
        note = f" (the solver gave no answer at width {widths})" if claim.status == TESTED else ""
        print(f"{claim.status:7}  {claim.kind} {claim.rule.name}{note}")
        if claim.is_vacuous():
            message = f"{claim.kind} '{claim.rule.name}' never applies: its condition is never true"
            findings.append(Diagnostic(claim.rule.where, message, "warning"))
    proved = sum(claim.status == PROVED for claim in shared)
    tested = [claim.rule.name for claim in shared if claim.status == TESTED]
    summary = f"library: {proved} rules proved, {len(tested)} only tested: {', '.join(tested)}"
    print(textwrap.fill(summary, 100, subsequent_indent="  ", break_on_hyphens=False))
    return findings


def _peephole_proofs(target: Target, args: argparse.Namespace) -> list[Diagnostic]:
    from backend.peephole import proofs
    from backend.proofs import shipped_verdicts
    from isa.smt import TESTED

    findings: list[Diagnostic] = []
    shipped = {} if args.fresh else shipped_verdicts()
    _progress("proving peepholes")
    claims = proofs.decided_claims(target, shipped, findings, args.fresh)
    _progress("")
    for claim in claims:
        note = " (the solver gave no answer)" if claim.status == TESTED else ""
        print(f"{claim.status:7}  peephole {claim.rule.name}{note}")
    return findings + proofs.warnings(claims, shipped)


def _lints(target: Target, args: argparse.Namespace) -> list[Diagnostic]:
    from backend.lint import lint

    return lint(target, args.against)


# Each prints what it has to report, and returns its errors and warnings.
_CHECKS = [_peephole_proofs, _rule_proofs, _lints]
