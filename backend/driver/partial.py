"""Run a part of the pipeline on a file, and print the whole module as text that reads back."""

from __future__ import annotations

from typing import Final

from backend import ir
from backend.driver.compiler import IR_SUFFIXES, AnyModule, Compiler, read_body, suffix
from backend.driver.passes import PASSES, AnyFunction
from backend.mir import MachineFunction
from backend.text import assembly, ir_writer
from backend.text.mir_reader import Verbatim, numbered, read_machine_ir
from backend.text.mir_writer import format_machine_function, format_verbatim
from isa.source import Diagnostic, Location, read_text

# The words by which `isaforge test` knows the warnings of `PartialRun.warnings`.
IDLE: Final = "ran on no function"
UNSTAGED: Final = "name each function's stage, as in `.stage allocated`"


class PartialRun:
    """The pipeline up to and with the pass `last`, if one is named, and then `passes` in order."""

    def __init__(self, compiler: Compiler, passes: list[str], last: str = "") -> None:
        self.compiler = compiler
        self.passes = passes
        self.last = last
        self.staged = False  # whether any function's stage was known, and not inferred from text

    def warnings(self, path: str) -> list[Diagnostic]:
        """Of each function that a pass skipped, and then of each pass that skipped them all."""
        pipeline = self.compiler.pipeline
        until = [row.name for row in PASSES if row.name == self.last and pipeline.wants(row)]
        idle = [name for name in dict.fromkeys(until + self.passes) if name not in pipeline.ran]
        mend = "" if self.staged else f"; {UNSTAGED}"
        said = [Diagnostic(Location(path), f"'{name}' {IDLE}{mend}", "warning") for name in idle]
        return pipeline.warnings + said

    def on_file(self, path: str) -> str:
        if suffix(path) in IR_SUFFIXES:
            return self._on_ir(self.compiler.read_any(path))
        parts = []
        for number, item in numbered(read_machine_ir(read_text(path), path, self.compiler.context)):
            if isinstance(item, str):
                parts.append(format_verbatim(item) if isinstance(item, Verbatim) else item)
            else:
                with self.compiler.working_on(item):
                    self._advance(item)
                    parts.append(self._machine_text(item, number))
        return "".join(parts)

    def _advance(self, function: AnyFunction) -> AnyFunction:
        pipeline = self.compiler.pipeline
        self.staged |= isinstance(function, ir.Function) or function.marked
        try:
            if self.last:
                function = pipeline.run_through(function, self.last)
            for name in self.passes:
                function = pipeline.run_named(name, function)
        except Exception as failure:
            raise pipeline.blame(function.name, failure) from failure
        return function

    def _machine_text(self, function: MachineFunction, number: int) -> str:
        context, printer = self.compiler.context, self.compiler.printer
        return format_machine_function(function, context, printer, f".LBB{number}_")

    def _on_ir(self, module: AnyModule) -> str:
        compiler, parts, selected = self.compiler, [], False
        leaves = compiler.leaves(module)
        with compiler.inside(module):
            for number in range(len(module.bodies)):
                function: AnyFunction = read_body(module, number)
                with compiler.working_on(function):
                    function = self._advance(function)
                    if isinstance(function, ir.Function):
                        word = compiler.target.word
                        parts.append(ir_writer.format_function(function, word, number in leaves))
                    else:
                        parts.append(self._machine_text(function, number))
                        selected = True
        if selected:
            return self._with_assembled_globals(module, parts)
        parts.append(
            ir_writer.format_globals(
                module.data, module.aliases, module.weak_references, module.assembly
            )
        )
        return "\n".join(filter(None, parts))

    def _with_assembled_globals(self, module: AnyModule, functions: list[str]) -> str:
        """What would be taken for a part of a function goes in quotes."""
        printer = self.compiler.printer
        head = f"{module.assembly}\n\t.text\n" if module.assembly else ""
        data = assembly.format_data(module.data, printer)
        in_text = any(one.section.startswith(".text") for one in module.data)
        if in_text or all(one.linkage == "common" for one in module.data):
            data = format_verbatim(data)
        names = assembly.format_names(module.aliases, module.weak_references, printer)
        return format_verbatim(head) + "".join(functions) + data + format_verbatim(names)
