#!/usr/bin/env python3
"""Count what each way of resuming the peephole scan tries and gains, as a Markdown table.

    benchmarks/peephole_modes.py [TARGET ...]

Every program in benchmarks/programs is compiled under each value of `peephole2.resume`. The figures
are counts, so they are the same on any machine with the same clang.
"""

from __future__ import annotations

import argparse
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
sys.path.insert(0, str(ROOT))

from backend.driver.compiler import Compiler, Options
from backend.frontend.clang import compile_c
from isa.description.targets import load_target

MODES = ("first", "backup", "restart")
TARGETS = ["rv32im", "arm", "hexagon", "toy", "toy16"]


def row(name: str) -> list[str]:
    target = load_target(name)
    programs = sorted((ROOT / "benchmarks" / "programs").glob("*.c"))
    texts = {path.name: compile_c(target, str(path), ["-O2"]) for path in programs}
    attempts, replacements = [], []
    for mode in MODES:
        compiler = Compiler(target, Options(settings={"peephole2.resume": mode}))
        for program, text in texts.items():
            compiler.compile_module(compiler.parse(text, program))
        attempts.append(compiler.context.stats["peephole2.attempts"])
        replacements.append(compiler.context.stats["peephole2.replacements"])
    return [f"`{name}`", *(f"{count:,}" for count in attempts + replacements)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("targets", nargs="*", default=TARGETS, metavar="TARGET")
    headings = [f"{what}, `{mode}`" for what in ("attempts", "replacements") for mode in MODES]
    targets = parser.parse_args().targets
    print("| target |", " | ".join(headings), "|")
    print("| --- |", " | ".join(["---:"] * len(headings)), "|")
    for name in targets:
        print("|", " | ".join(row(name)), "|", flush=True)


if __name__ == "__main__":
    main()
