"""Turn a failing program into a small golden test, which fails until the fault is mended."""

from __future__ import annotations

import os
import shlex
from collections.abc import Callable

from backend.tools.fuzz.generator import generate
from backend.tools.fuzz.program import TESTED
from backend.tools.fuzz.reduce import reduce
from backend.tools.fuzz.trial import Fuzzer, Verdict
from isa.description.targets import find_target, shipped_targets


def reduced(
    fuzzer: Fuzzer, seed: int, verdict: Verdict, progress: Callable[[str], None]
) -> tuple[str, Verdict]:
    """The text of the smallest program found, and how that fails."""
    program = generate(seed, fuzzer.limits)
    verdicts = {program.text(): verdict}

    def fails(text: str) -> bool:
        progress(f"trial {len(verdicts)}, of {len(text.splitlines())} lines")
        verdicts[text] = fuzzer.judge(text, seed)
        return verdicts[text].symptom() == verdict.symptom()

    reduce(program, fails)
    return program.text(), verdicts[program.text()]


def golden_test(
    fuzzer: Fuzzer, seed: int, text: str, verdict: Verdict, target: str, path: str
) -> str:
    """For a file at `path`. `target` is as the user named it."""
    if target not in shipped_targets():
        folder = os.path.dirname(os.path.realpath(path))
        target = os.path.relpath(os.path.realpath(find_target(target)), folder)
        target = target if os.path.dirname(target) else os.path.join(os.curdir, target)
    options = f"-t {shlex.quote(target).replace('%', '%%')} -O{fuzzer.level(seed)}"
    header = [
        f"COM: {verdict.kind}: {verdict.message.splitlines()[0]}",
        f"RUN: isaforge compile {options} --verify %s",
        f"RUN: isaforge fuzz {options} --seed={seed} %s",
        f"EXEC: {TESTED}() == {fuzzer.meaning(text, path).result:#x}",
    ]
    return "".join(f"; {line}\n" for line in header) + "\n" + text
