"""Compile a program, run it, and compare what it gives with what the IR's interpreter does."""

from __future__ import annotations

import os
import re
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass

from backend.driver.compiler import Options, load_target_info
from backend.driver.passes import InternalError
from backend.driver.program import ProgramBuilder
from backend.driver.workers import run_all
from backend.frontend.llvm import read_function, read_module
from backend.frontend.llvm.interpreter import load_module
from backend.ir.interpret import Stopped
from backend.tools.fuzz.generator import Limits, generate
from backend.tools.fuzz.hardware import DirtyMachine
from backend.tools.fuzz.program import RESULT
from isa import model
from isa.model import Target
from isa.sim.simulator import Fault
from isa.source import InputError, Location, error

AGREES, REFUSED = "agrees", "refused"
WRONG, FAULT, INTERNAL = "wrong result", "fault", "internal error"

_LEVELS = ("2", "0", "s", "2")  # the others differ from these only in clang
_BASE_STEPS = 500_000
_STEPS_PER_OPERATION = 5000  # one may be a long division, on a machine that can barely shift
_PROGRAMS_PER_WORKER = 4  # between looks for a failure


@dataclass(frozen=True)
class Verdict:
    kind: str
    message: str = ""

    def failed(self) -> bool:
        return self.kind not in (AGREES, REFUSED)

    def symptom(self) -> str:
        """What must stay the same while a program is reduced. Wrong code may show in any way."""
        if self.kind in (WRONG, FAULT):
            return WRONG
        stage = re.search(r"pass '[^']*': \w+", self.message)
        return f"{self.kind} {stage[0] if stage else ''}"


@dataclass(frozen=True)
class Meaning:
    status: int
    result: int | None  # the word left in RESULT, if the program has that variable
    steps: int


class Fuzzer:
    """Raises InputError if no program could run on the target."""

    def __init__(self, target: Target, level: str | None = None) -> None:
        target = load_target_info(target).target
        self.limits = Limits.of(target)
        self.target = target = target.host or target
        kinds = {statement.kind for instr in target.instructions for statement in instr.statements}
        if model.EXIT not in kinds and target.memory.exit is None:
            mend = "add `does: exit(ra)`, or `memory: {exit: ADDRESS}`"
            raise error(target.where, f"a program has no way to stop on '{target.name}'; {mend}")
        self._level = level
        self._builders: dict[str, ProgramBuilder] = {}

    def level(self, seed: int) -> str:
        return self._level or _LEVELS[seed % len(_LEVELS)]

    def verdicts(self, seeds: range, jobs: int) -> Iterator[tuple[int, Verdict]]:
        """In order. Work is done a little ahead, so the caller may stop at any one."""
        stride = jobs * _PROGRAMS_PER_WORKER if jobs > 1 else 1
        for start in range(0, len(seeds), stride):
            batch = seeds[start : start + stride]
            yield from zip(batch, self._try_all(batch, jobs), strict=True)

    def _try_all(self, seeds: range, jobs: int) -> list[Verdict]:
        return run_all(lambda number: self.try_seed(seeds[number]), [0] * len(seeds), jobs)

    def try_seed(self, seed: int) -> Verdict:
        return self.judge(generate(seed, self.limits).text(), seed)

    def meaning(self, text: str, name: str) -> Meaning:
        target = self.target
        module = read_module(
            text, name, target.data_model.pointer_bits, target.big_endian, target.data_model
        )
        main = next((body for body in module.bodies if body.name == "main"), None)
        if main is None:
            raise error(Location(name), "the program has no 'main'")
        signature = read_function(module, main).signature
        if signature.parameters or len(signature.results) != 1:
            raise error(Location(name), "'main' must take no arguments, and return an integer")
        interpreter = load_module(module)
        try:
            results = interpreter.call("main")
        except Stopped as stop:
            raise error(Location(name), f"the IR's interpreter stopped: {stop}") from None
        kept = any(
            one.name == RESULT and one.size == target.data_model.pointer_bits // 8
            for one in module.data
        )
        result = (
            interpreter.load(interpreter.symbols[RESULT], target.data_model.pointer_bits // 8)
            if kept
            else None
        )
        return Meaning(results[0] & 0xFF, result, interpreter.steps)

    def judge(self, text: str, seed: int, name: str = "") -> Verdict:
        """The seed picks the level and the rubbish. Raises InputError if the IR has no meaning."""
        wanted = self.meaning(text, name or f"program {seed}")
        level = self.level(seed)
        # A builder is kept only after a build that ended well, and so left it in order.
        builder = self._builders.pop(level, None)
        with tempfile.TemporaryDirectory(prefix="isaforge-fuzz-") as folder:
            path = os.path.join(folder, "program.ll")
            with open(path, "w", encoding="utf-8") as file:
                file.write(text)
            try:
                builder = builder or ProgramBuilder(self.target, Options(level=level, verify=True))
                image = builder.build([path])
            except InputError as failure:
                return _refusal(failure, path)
            except (MemoryError, OSError):
                raise
            except Exception as failure:
                known = isinstance(failure, InternalError)
                cause = str(failure) if known else f"{type(failure).__name__}: {failure}"
                return Verdict(INTERNAL, cause.replace(folder + os.sep, ""))
        self._builders[level] = builder
        machine = DirtyMachine(self.target, image, seed)
        try:
            status = machine.run(_BASE_STEPS + _STEPS_PER_OPERATION * wanted.steps)
        except Fault as fault:
            return Verdict(FAULT, str(fault))
        if wanted.result is not None and RESULT in image.symbols:
            data = machine.simulator.read(
                image.symbols[RESULT], self.target.cells(self.target.data_model.pointer_bits)
            )
            result = int.from_bytes(data, "big" if self.target.big_endian else "little")
            if result != wanted.result:
                return Verdict(WRONG, f"it gave {result:#x}, not {wanted.result:#x}")
        if status != wanted.status:
            return Verdict(WRONG, f"its exit status was {status}, not {wanted.status}")
        return Verdict(AGREES)


def _refusal(failure: InputError, path: str) -> Verdict:
    """If the assembler or the linker rejects a line that the compiler wrote, that is our bug."""
    first = failure.diagnostics[0]
    message, where = first.message.replace(path, "the program"), first.where
    if where.file == f"{path} (as assembly)" and where.line:
        line = " ".join(where.source_line().split())
        return Verdict(INTERNAL, f"the compiler's own `{line}` is rejected: {message}")
    return Verdict(REFUSED, message)
