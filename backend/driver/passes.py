"""The passes, in order, and the driver that times, prints, skips and verifies each of them."""

from __future__ import annotations

import time
from collections.abc import Callable
from typing import Final

from backend import ir
from backend.codegen.cse import eliminate_common_code
from backend.codegen.exits import predicate_exits
from backend.codegen.fold import fold
from backend.codegen.frame import build_frame
from backend.codegen.hoist import hoist
from backend.codegen.layout import lay_out
from backend.codegen.order import order_for_packets
from backend.codegen.packets import fill_packets
from backend.codegen.peephole2 import peephole2
from backend.codegen.predicate import predicate
from backend.codegen.regalloc import allocate
from backend.codegen.relax import relax
from backend.codegen.reorder import reorder
from backend.codegen.sink import sink
from backend.codegen.waits import insert_waits
from backend.mir import MachineFunction
from backend.opt.combine import combine
from backend.opt.loops import optimize_loops
from backend.opt.loops.trips import note_trip_bounds
from backend.opt.lower import lower
from backend.opt.merge import merge_accesses
from backend.opt.offsets import share_far_bases
from backend.select import select
from backend.target.context import Context
from backend.text.mir_writer import format_machine_function
from isa.asm.printer import Printer
from isa.source import InputError


def _combine(function: ir.Function, context: Context) -> None:
    note_trip_bounds(function, context.target.word)
    combine(function, context, False)


def _combine_lowered(function: ir.Function, context: Context) -> None:
    combine(function, context, True)


# A name, the pass, and whether it is optional. Selection comes between the two tables.
IR_PASSES: Final[list[tuple[str, Callable[[ir.Function, Context], None], bool]]] = [
    ("merge", merge_accesses, True),
    ("combine", _combine, True),
    ("lower", lower, False),
    ("combine", _combine_lowered, True),
    ("offsets", share_far_bases, True),
    ("loops", optimize_loops, True),
]
MACHINE_PASSES: Final[list[tuple[str, Callable[[MachineFunction, Context], bool | None], bool]]] = [
    ("cse", eliminate_common_code, True),
    ("hoist", hoist, True),
    ("sink", sink, True),
    ("fold", fold, True),
    ("order", order_for_packets, True),
    ("regalloc", allocate, False),
    ("frame", build_frame, False),
    ("reorder", reorder, True),
    ("peephole2", peephole2, True),
    ("predicate", predicate, True),
    ("waits", insert_waits, False),
    ("layout", lay_out, False),
    ("exits", predicate_exits, True),
    ("packets", fill_packets, True),
    ("relax", relax, False),
]


def pass_names() -> list[str]:
    early = [name for name, _, _ in IR_PASSES]
    return list(dict.fromkeys(["read", *early, "select", *[name for name, _, _ in MACHINE_PASSES]]))


def optional_passes() -> list[str]:
    early = [name for name, _, optional in IR_PASSES if optional]
    return list(dict.fromkeys(early + [name for name, _, optional in MACHINE_PASSES if optional]))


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
        self.stage = ""  # the pass that is running
        self._started = 0.0

    def begin(self, name: str) -> None:
        self.stage, self._started = name, time.perf_counter()

    def end(self) -> None:
        spent = time.perf_counter() - self._started
        self.seconds[self.stage] = self.seconds.get(self.stage, 0.0) + spent

    def wants(self, name: str, optional: bool) -> bool:
        return not optional or (self.context.optimize and name not in self.disabled)

    def blame(self, function: str, failure: Exception) -> Exception:
        if isinstance(failure, (InputError, InternalError, MemoryError)):
            return failure
        cause = f"{type(failure).__name__}: {failure}"
        return InternalError(f"in function '{function}', pass '{self.stage}': {cause}")

    def after_ir(self, function: ir.Function, lowered: bool) -> None:
        self.end()
        if self.stage in self.printed:
            from backend.ir.text import format_function

            self.dumps.append((function.name, self.stage, format_function(function)))
        if self.context.verify:
            from backend.ir.verify import verify

            verify(function, self.context.costs.widths if lowered else None)

    def after_machine(self, function: MachineFunction) -> None:
        self.end()
        if self.stage in self.printed:
            text = format_machine_function(function, self.context, self.printer)
            self.dumps.append((function.name, self.stage, text))
        if self.context.verify:
            from backend.mir.verify import problems

            found = problems(function, self.context.target)
            assert not found, "; ".join([one.message for one in found[:3]])

    def run_ir(self, function: ir.Function) -> MachineFunction:
        lowered = False
        for name, run, optional in IR_PASSES:
            if self.wants(name, optional):
                self.begin(name)
                run(function, self.context)
                lowered = lowered or name == "lower"
                self.after_ir(function, lowered)
        self.begin("select")
        selected = select(function, self.context)
        self.after_machine(selected)
        return selected

    def run_machine(self, function: MachineFunction) -> None:
        for name, _, optional in MACHINE_PASSES:
            if self.wants(name, optional):
                self.run_one(name, function)

    def run_one(self, wanted: str, function: MachineFunction) -> None:
        run = next(run for name, run, _ in MACHINE_PASSES if name == wanted)
        self.begin(wanted)
        if run(function, self.context):
            eliminate_common_code(function, self.context)
        self.after_machine(function)
