#!/usr/bin/env python3
"""Prove again every verdict in backend/rules/library/verdicts.txt, trusting nothing that is stored.

    benchmarks/verdicts.py [NAME ...]

Names choose some of the rules. The status is 1 if a rule is refuted, has no verdict, or is
undecided at a width where it ships as proved.
"""

from __future__ import annotations

import argparse
import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parent.parent))

from backend.proofs import rules as proofs
from backend.proofs.claims import shipped_verdicts


def main() -> int:
    parser = argparse.ArgumentParser(description="Prove the shipped verdicts again.")
    parser.add_argument("names", nargs="*", metavar="NAME")
    names, verdicts = parser.parse_args().names, shipped_verdicts()
    claims = [claim for claim in proofs.shipped_claims() if not names or claim.rule.name in names]
    unknown = set(names) - {claim.rule.name for claim in claims}
    if unknown:
        parser.error(f"no shipped rule is called {', '.join(sorted(unknown))}")
    failures = 0
    for claim in claims:
        fault = proofs.disagreement(claim, verdicts)
        failures += bool(fault)
        print(f"FAIL     {fault}" if fault else f"{claim.status:8} {claim}", flush=True)
    print(f"{len(claims) - failures} of {len(claims)} verdicts confirmed")
    return int(failures > 0)


if __name__ == "__main__":
    sys.exit(main())
