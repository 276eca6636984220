"""Run or update golden tests."""

from __future__ import annotations

import argparse
import os
import sys

from backend.cli import main as cli
from backend.cli.commands.options import cores, positive
from backend.driver.progress import Progress
from backend.driver.workers import run_all
from backend.tools.golden.case import discover
from backend.tools.golden.report import Report
from backend.tools.golden.runner import run_test


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("paths", nargs="+", metavar="PATH", help="tests, or folders of them")
    add("--update", action="store_true", help="record CHECK lines from the output")
    add("--orders", action="store_true", help="list functions whose cost depends on combine.order")
    add("-j", dest="jobs", type=positive, metavar="N", help="workers (default: one for each core)")
    add("-v", "--verbose", action="store_true", help="name every test, and show every diff")
    add("--color", choices=["auto", "always", "never"], default="auto", help="colour the report")


def main(args: argparse.Namespace) -> int:
    if args.update and args.orders:
        args.usage_error("--update and --orders cannot be used together")
    paths = discover(args.paths)
    progress = Progress("testing")
    try:
        results = run_all(
            lambda number: run_test(paths[number], cli.main, args.update, args.orders),
            [os.path.getsize(path) if os.path.isfile(path) else 0 for path in paths],
            args.jobs or cores(),
            progress.fraction,
        )
    finally:
        progress.clear()
    terminal = sys.stdout.isatty() and not os.environ.get("NO_COLOR")
    report = Report(terminal if args.color == "auto" else args.color == "always", args.verbose)
    print("\n".join(report.lines(results)))
    return int(not all(result.passed() for result in results))
