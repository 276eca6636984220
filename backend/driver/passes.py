"""The passes, in order, and the driver that times, prints, skips and verifies each of them."""

from __future__ import annotations

import time
from collections.abc import Callable
from typing import Any, Final, NamedTuple

from backend import ir, mir
from backend.codegen.cse import eliminate_common_code
from backend.codegen.exits import predicate_exits
from backend.codegen.fold import fold
from backend.codegen.frame import build_frame
from backend.codegen.hazards import pad_hazards
from backend.codegen.hoist import hoist
from backend.codegen.layout import lay_out
from backend.codegen.masks import linearise
from backend.codegen.order import order_for_packets
from backend.codegen.packets import fill_packets
from backend.codegen.parts import read_parts_from_tuples
from backend.codegen.peephole2 import peephole2
from backend.codegen.predicate import predicate
from backend.codegen.regalloc import allocate, allocate_vectors
from backend.codegen.relax import relax
from backend.codegen.reorder import reorder
from backend.codegen.sink import sink
from backend.codegen.tuples import merge_tuples
from backend.codegen.waits import insert_waits
from backend.ir import GENERIC, LOWERED
from backend.mir import ALLOCATED, FRAMED, LAID_OUT, SSA, VIRTUAL, MachineFunction
from backend.opt.combine import combine
from backend.opt.loops import optimize_loops
from backend.opt.loops.trips import note_trip_bounds
from backend.opt.lower import lower
from backend.opt.merge import merge_accesses
from backend.opt.offsets import share_far_bases
from backend.select import select
from backend.target.context import Context
from backend.target.masks import changes_lanes
from backend.text.mir_writer import format_machine_function
from isa.asm.printer import Printer
from isa.source import Diagnostic, InputError, error

AnyFunction = ir.Function | MachineFunction


class Pass(NamedTuple):
    """A row of the table. `run` gets a function and the context, and edits the function in place;
    if it gives a machine function, that takes the other's place."""

    name: str
    run: Callable[[Any, Context], object]
    takes: list[str]  # the stages of the functions that it works on
    leaves: str = ""  # their stage afterwards, if it may be another
    required: bool = False  # neither -O0 nor --disable skips it
    cleanup: str = ""  # the pass that runs again, as a part of this one, if `run` gives True
    validated: bool = False  # `--verify` compares its output with its input
    one_lane: bool = False  # it follows one lane's program, so skips what writes the lanes' mask


def _combine(function: ir.Function, context: Context) -> None:
    if function.stage == GENERIC:
        note_trip_bounds(function, context.target.word)
    combine(function, context, function.stage == LOWERED)


PASSES: Final = [
    Pass("merge", merge_accesses, [GENERIC]),
    Pass("combine", _combine, [GENERIC]),
    Pass("lower", lower, [GENERIC], LOWERED, required=True),
    Pass("combine", _combine, [LOWERED]),
    Pass("offsets", share_far_bases, [LOWERED]),
    Pass("loops", optimize_loops, [LOWERED]),
    Pass("select", select, [LOWERED], SSA, required=True),
    Pass("cse", eliminate_common_code, [SSA], one_lane=True),
    Pass("tuples", merge_tuples, [SSA], one_lane=True),
    Pass("hoist", hoist, [SSA], cleanup="cse", one_lane=True),
    Pass("sink", sink, [SSA], one_lane=True),
    Pass("fold", fold, mir.STAGES, one_lane=True),
    Pass("parts", read_parts_from_tuples, [SSA], one_lane=True),
    Pass("order", order_for_packets, [SSA], one_lane=True),
    Pass("vectors", allocate_vectors, [SSA, VIRTUAL], required=True),
    Pass("masks", linearise, [SSA, VIRTUAL], required=True),
    Pass("regalloc", allocate, [SSA, VIRTUAL, ALLOCATED], ALLOCATED, required=True),
    Pass("frame", build_frame, [ALLOCATED], FRAMED, required=True, validated=True),
    Pass("reorder", reorder, [FRAMED, LAID_OUT]),
    Pass("peephole2", peephole2, [FRAMED, LAID_OUT]),
    Pass("predicate", predicate, [FRAMED, LAID_OUT], FRAMED),
    Pass("waits", insert_waits, [FRAMED, LAID_OUT], required=True),
    Pass("layout", lay_out, [FRAMED, LAID_OUT], LAID_OUT, required=True),
    Pass("exits", predicate_exits, [FRAMED, LAID_OUT]),
    Pass("packets", fill_packets, [LAID_OUT]),
    Pass("hazards", pad_hazards, [LAID_OUT], required=True),
    Pass("relax", relax, [LAID_OUT], required=True, validated=True),
]


def pass_names() -> list[str]:
    return list(dict.fromkeys([row.name for row in PASSES]))


def optional_passes() -> list[str]:
    return list(dict.fromkeys([row.name for row in PASSES if not row.required]))


def _row_for(name: str, stage: str) -> Pass | None:
    return next((row for row in PASSES if row.name == name and stage in row.takes), None)


def rows_ahead(function: AnyFunction) -> list[Pass]:
    """The rows after the one that a function has come through last; all, if it names none."""
    if not function.after:
        return PASSES
    for position, row in enumerate(PASSES):
        if row.name == function.after and function.stage in (row.leaves, *row.takes):
            ahead = PASSES[position + 1 :]
            if _way(function.stage, ahead, [LAID_OUT]) is not None:
                return ahead
    message = f"there is no pass '{function.after}' that leaves a function at '{function.stage}'"
    raise error(function.where, message)


def _way(stage: str, rows: list[Pass], goals: list[str]) -> list[str] | None:
    """The required passes that bring a function from a stage to one of some others, if any do."""
    names = []
    for row in rows:
        if stage not in goals and row.required and stage in row.takes:
            names += [row.name] if row.leaves not in ("", stage) else []
            stage = row.leaves or stage
    return names if stage in goals else None


class InternalError(Exception):
    """Our own bug, with the function and the pass in which it showed."""


class Pipeline:
    def __init__(self, context: Context, printer: Printer) -> None:
        self.context = context
        self.printer = printer
        self.disabled: list[str] = []
        self.printed: list[str] = []  # the passes after which to keep the function's text
        self.dumps: list[tuple[str, str, str]] = []  # function, pass, text
        self.seconds: dict[str, float] = {}
        self.warnings: list[Diagnostic] = []  # of passes that were asked for, and skipped
        self.ran: set[str] = set()  # the passes that have had a function
        self.running = ""  # the name of the pass
        self._started = 0.0

    def begin(self, name: str) -> None:
        self.running, self._started = name, time.perf_counter()

    def end(self) -> None:
        spent = time.perf_counter() - self._started
        self.seconds[self.running] = self.seconds.get(self.running, 0.0) + spent

    def wants(self, row: Pass) -> bool:
        return row.required or (self.context.optimize and row.name not in self.disabled)

    def blame(self, function: str, failure: Exception) -> Exception:
        if isinstance(failure, (InputError, InternalError, MemoryError)):
            return failure
        cause = f"{type(failure).__name__}: {failure}"
        return InternalError(f"in function '{function}', pass '{self.running}': {cause}")

    def after_ir(self, function: ir.Function) -> None:
        self.end()
        if self.running in self.printed:
            from backend.text.ir_writer import format_function

            text = format_function(function, self.context.target.word)
            self.dumps.append((function.name, self.running, text))
        if self.context.verify:
            from backend.ir.verify import verify

            widths = self.context.costs.lowered_widths() if function.stage == LOWERED else None
            verify(function, widths, self.context.target.word)

    def after_machine(self, function: MachineFunction) -> None:
        self.end()
        if self.running in self.printed:
            text = format_machine_function(function, self.context, self.printer)
            self.dumps.append((function.name, self.running, text))
        if self.context.verify:
            from backend.mir.verify import problems

            found = problems(function, self.context.target)
            assert not found, "; ".join([one.message for one in found[:3]])

    def run_ir(self, function: ir.Function) -> MachineFunction:
        selected = self.run_through(function, "select")
        assert isinstance(selected, MachineFunction)
        return selected

    def run_machine(self, function: MachineFunction) -> None:
        self.run_through(function)

    def run_through(self, function: AnyFunction, last: str = "") -> AnyFunction:
        """Go on from where a function is, to the end or through the next row named `last`."""
        rows = rows_ahead(function)
        if last and all(row.name != last for row in rows):
            return function
        for row in rows:
            fits = function.stage in row.takes
            if fits and self.wants(row):
                function = self._run(row, function, row.name)
            if row.name == last and (fits or _row_for(last, function.stage) is None):
                break
        return function

    def run_named(self, name: str, function: AnyFunction) -> AnyFunction:
        """Run one pass, out of turn if need be. It is an error if the function has yet to reach a
        stage that the pass takes. If it never will, the pass is skipped with a warning."""
        if isinstance(function, MachineFunction) and not function.marked:
            from backend.mir.verify import misplaced_blocks

            if function.stage == FRAMED and not misplaced_blocks(function):
                function.stage = LAID_OUT  # as its text would be read
        ahead, row = rows_ahead(function), _row_for(name, function.stage)
        if row is not None:
            jumped = ahead[: ahead.index(row)] if row in ahead else []
            owed = any(other.required and function.stage in other.takes for other in jumped)
            return self._run(row, function, "" if owed else name)  # so that what is owed still runs
        takes = [stage for row in PASSES if row.name == name for stage in row.takes]
        stages = " or ".join([f"'{stage}'" for stage in takes])
        why = f"it is at stage '{function.stage}', and '{name}' takes {stages}"
        way = _way(function.stage, PASSES, takes)
        if way:
            needs = f"'{function.name}' needs '{','.join(way)}' before '{name}' can run"
            raise error(function.where, f"{needs}: {why}")
        skipped = f"'{name}' skips '{function.name}': {why}"
        self.warnings.append(Diagnostic(function.where, skipped, "warning"))
        return function

    def _run(self, row: Pass, function: AnyFunction, after: str) -> AnyFunction:
        validation = None
        if row.validated and self.context.verify and isinstance(function, MachineFunction):
            from backend.proofs.final_code import Validation

            validation = Validation(function, self.context.target_info)
        self.begin(row.name)
        self.ran.add(row.name)
        mask = self.context.target_info.abi.mask if row.one_lane else None
        skipped = isinstance(function, MachineFunction) and changes_lanes(function, mask)
        result = None if skipped else row.run(function, self.context)
        if isinstance(result, MachineFunction):
            function = result
        function.stage = row.leaves or function.stage
        if result is True and row.cleanup:
            cleanup = _row_for(row.cleanup, function.stage)
            assert cleanup is not None
            cleanup.run(function, self.context)
        if isinstance(function, MachineFunction):
            function.after = after if function.marked else ""
            self.after_machine(function)
            if validation is not None:
                problem = validation.problem()
                assert not problem, problem
        else:
            function.after = after
            self.after_ir(function)
        return function
