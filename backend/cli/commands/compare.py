"""Run programs on several targets, and show what changes."""

from __future__ import annotations

import argparse
import json
import os
import sys
from collections.abc import Callable

from backend.cli.commands import options
from backend.driver.program import ProgramBuilder
from backend.driver.progress import Progress
from backend.tools.comparison import Comparison, Run, measure
from isa.description.targets import load_target
from isa.source import InputError, read_bytes

_MAX_STEPS = 1_000_000_000


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    hint = "a shipped target's name, or a YAML file; two or more, and the first is the base"
    add("-t", "--target", action="append", required=True, metavar="TARGET", help=hint)
    add("programs", nargs="+", metavar="PROGRAM", help="a whole program: .c, .ll, .ir, .mir or .s")
    hint = f"fault after so many instructions (default: {_MAX_STEPS:,})"
    add("--max-steps", type=options.positive, default=_MAX_STEPS, metavar="N", help=hint)
    options.add_compile_options(parser)


def _labels(paths: list[str], shorten: Callable[[str], str]) -> list[str]:
    """Short names, where they tell the paths apart."""
    names = [shorten(path) for path in paths]
    return names if len(set(names)) == len(names) else paths


def main(args: argparse.Namespace) -> int:
    if len(args.target) < 2 or len(set(args.target)) < len(args.target):
        args.usage_error("give two or more different targets, each with -t")
    targets = {name: load_target(name) for name in args.target}
    paths = list(dict.fromkeys(args.programs))
    for path in paths:
        read_bytes(path)  # a mistyped name should not wait for the runs before it
    names = _labels(args.target, lambda name: targets[name].name)
    comparison = Comparison(dict(zip(names, targets.values(), strict=True)))
    quiet = argparse.Namespace(**{**vars(args), "stats": None})
    progress, said = Progress("comparing"), set[str]()
    for path, program in zip(paths, _labels(paths, os.path.basename), strict=True):
        runs = comparison.runs[program] = []
        for name, target in comparison.targets.items():
            progress.show(f"{program} on {name}")
            builder = ProgramBuilder(target, options.compile_options(args))
            builder.configure = lambda compiler: options.watch(compiler, args)
            try:
                runs.append(measure(target, builder.build([path]), args.max_steps))
            except InputError as failure:
                runs.append(Run(failure="does not build"))
                if str(failure) not in said:
                    said.add(str(failure))
                    progress.clear()
                    print(failure, file=sys.stderr)
            options.report(builder.compiler, quiet, {})
    progress.clear()
    if args.stats != "-":
        print(comparison.text(), end="")
    if args.stats:
        options.write_text(args.stats, json.dumps(comparison.counters(), indent=1) + "\n")
    return int(bool(comparison.flagged()))
