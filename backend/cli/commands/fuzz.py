"""Test the compiler on random programs, and reduce one that fails."""

from __future__ import annotations

import argparse
import itertools
import os
import sys
from collections import Counter

from backend.cli.commands.options import cores, positive
from backend.driver.compiler import LEVELS
from backend.driver.progress import Progress
from backend.tools.fuzz.report import golden_test, reduced
from backend.tools.fuzz.trial import AGREES, REFUSED, Fuzzer, Verdict
from isa.description.targets import load_target
from isa.source import Location, error, read_text, write_whole

_COUNT = 100


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("input", nargs="?", metavar="IN.ll", help="try this program, and no random ones")
    add("--count", type=positive, metavar="N", help=f"how many programs (default: {_COUNT})")
    add("--seed", type=int, default=0, metavar="S", help="the first program's (default: 0)")
    add("-O", dest="level", choices=LEVELS, help="one level (default: 0, 2 or s, by the seed)")
    add("-o", dest="output", metavar="OUT.ll", help="the reduced test (default: fuzz-SEED.ll)")
    add("-j", dest="jobs", type=positive, metavar="N", help="workers (default: one for each core)")


def main(args: argparse.Namespace) -> int:
    if args.input and (args.count or args.output):
        args.usage_error("--count and -o are for random programs, not for IN.ll")
    for path in (args.input, args.output):
        if path is not None and not path.lower().endswith(".ll"):
            args.usage_error(f"'{path}' is for LLVM IR, so its name must end in .ll")
    fuzzer = Fuzzer(load_target(args.target), args.level)
    if args.input:
        verdict = fuzzer.judge(read_text(args.input), args.seed, args.input)
        if verdict.kind != AGREES:
            raise error(Location(args.input), f"{verdict.kind}: {verdict.message}")
        return 0
    return _search(fuzzer, args)


def _search(fuzzer: Fuzzer, args: argparse.Namespace) -> int:
    seeds = range(args.seed, args.seed + (args.count or _COUNT))
    progress, counts = Progress("fuzzing"), Counter[str]()
    refusals: dict[str, list[int]] = {}
    try:
        for seed, verdict in fuzzer.verdicts(seeds, args.jobs or cores()):
            counts[verdict.kind] += 1
            progress.fraction(counts.total(), len(seeds))
            if verdict.kind == REFUSED:
                refusals.setdefault(verdict.message, []).append(seed)
            elif verdict.failed():
                break
    finally:
        progress.clear()
    for message, refused in refusals.items():
        others = f" and {len(refused) - 1} more" if refused[1:] else ""
        print(f"seed {refused[0]} at -O{fuzzer.level(refused[0])}{others}: refused: {message}")
    if verdict.failed():
        print(f"seed {seed} at -O{fuzzer.level(seed)}: {verdict.kind}: {verdict.message}")
        sys.stdout.flush()
        _write_test(fuzzer, seed, verdict, args)
    totals = f"{counts[AGREES]} right, {counts[REFUSED]} refused, {int(verdict.failed())} failed"
    print(f"{counts.total()} tried: {totals}")
    return int(verdict.failed() or not counts[AGREES])


def _write_test(fuzzer: Fuzzer, seed: int, verdict: Verdict, args: argparse.Namespace) -> None:
    progress = Progress("reducing")
    try:
        text, verdict = reduced(fuzzer, seed, verdict, progress.show)
    finally:
        progress.clear()
    names = (f"fuzz-{seed}{f'-{n}' if n > 1 else ''}.ll" for n in itertools.count(1))
    path = args.output or next(name for name in names if not os.path.lexists(name))
    test = golden_test(fuzzer, seed, text, verdict, args.target, path)
    write_whole(path, test.encode(errors="surrogateescape"))
    print(f"wrote {path}, a golden test of {len(test.splitlines())} lines")
