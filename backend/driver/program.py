"""Build whole programs: compile each input, add the library and start-up code, and link."""

from __future__ import annotations

import os
import sys
from collections.abc import Callable

from backend import ir
from backend.driver import first_values
from backend.driver.compiler import IR_SUFFIXES, Compiler, Options, read_body
from backend.frontend.assembly_source import read_assembly
from backend.frontend.llvm import Module
from backend.frontend.llvm.own_library import calls_itself
from isa.asm.assembler import assemble
from isa.asm.unit import Unit
from isa.binary.image import Image
from isa.binary.linker import link
from isa.model import Target
from isa.source import Diagnostic, InputError, Location, error, read_text

SOURCE_KINDS = (*IR_SUFFIXES, ".mir", ".s", ".asm")


class ProgramBuilder:
    """Assembly that needs nothing else is linked without a compiler, so it needs no ABI."""

    def __init__(self, target: Target, options: Options | None = None) -> None:
        self.target = target.host or target
        self.options = options or Options()
        self.configure: Callable[[Compiler], None] | None = None
        self.compiler: Compiler | None = None
        self.signature: ir.Signature | None = None  # of the function that `build` was given
        self._floats = False

    def need_compiler(self) -> Compiler:
        if self.compiler is None:
            self.compiler = Compiler(self.target, self.options)
            if self.configure is not None:
                self.configure(self.compiler)
        return self.compiler

    def build(
        self, paths: list[str], base: int | None = None, function: str = "", paged: bool = False
    ) -> Image:
        """With a `function`, the program is for calling that alone, and has no start-up code.
        `base` and `paged` are for `isa.link`."""
        units: list[Unit] = []
        modules: list[Module] = []
        diagnostics: list[Diagnostic] = []
        for path in paths:
            try:
                units.append(self._unit(path, function, modules))
            except InputError as failure:
                known = set(map(str, diagnostics))
                diagnostics += [one for one in failure.diagnostics if str(one) not in known]
        if diagnostics:
            raise InputError(diagnostics)
        if len(modules) > 1 and calls_itself(modules):
            for number, path in enumerate(paths):
                if path.lower().endswith(".c"):
                    units[number] = self._unit(path, function, [], False)
        for warning in [warning for unit in units for warning in unit.warnings]:
            print(warning, file=sys.stderr)
        defined = {name for unit in units for name in unit.defined}
        labels = {name for unit in units for name, s in unit.symbols.items() if s.sentence}
        bare = self.compiler is None and (self.target.abi is None or "main" not in labels)
        last: list[Unit] = []
        if not (function or bare or "_start" in labels):
            if "main" not in labels:
                mend = "define it, or use `run --call` on another function"
                raise error(Location(paths[0]), f"the program has no 'main'; {mend}")
            from backend.driver.startup import entry_assembly

            start = entry_assembly(self.need_compiler(), any(map(_has_hooks, units)))
            units.insert(0, assemble(self.target, start, "start-up code"))
            for unit in units:
                _export(unit, "main", defined)
            if first_values.needs_stores(self.target):
                last = [first_values.start_unit(self.need_compiler(), self.target, [])]
                defined.add(first_values.START)
        wanted = [name for unit in units + last for name in unit.undefined if name not in defined]
        if wanted and self.target.abi is not None:
            units += self._library(wanted, defined)
        entry = "_start" if "_start" in labels or not (function or bare) else ""

        def linked(parts: list[Unit]) -> Image:
            return link(self.target, parts, base, entry, paged and bool(entry))

        if last:
            return first_values.link_with_stores(
                self.need_compiler(), self.target, units + last, linked
            )
        return linked(units)

    def _unit(self, path: str, function: str, modules: list[Module], builtins: bool = True) -> Unit:
        """If the file has LLVM's IR, that is added to `modules`."""
        kind = os.path.splitext(path)[1].lower()
        if kind in IR_SUFFIXES:
            compiler = self.need_compiler()
            module, text = compiler.compile_source(path, builtins)
            modules += [module] if isinstance(module, Module) else []
            self._floats |= any(body.has_float for body in module.bodies)
            for number, body in enumerate(module.bodies):
                if body.name == function:
                    self.signature = read_body(module, number).signature
            return self._assemble(text, f"{path} (as assembly)")
        self._floats = True  # there is no telling
        if kind == ".mir":
            return self._assemble(self.need_compiler().compile(path), f"{path} (as assembly)")
        if kind not in SOURCE_KINDS:
            try:
                read_text(path)  # a file that is missing is reported as that
            except InputError as failure:
                if not failure.diagnostics[0].where.line:  # else it is just not text
                    raise
            mend = "name it .c, .ll, .ir, .mir or .s; a raw image is run alone, with --format"
            raise error(Location(path), f"cannot tell what this is: {mend}")
        return self._assemble(read_assembly(self.target, path, self.options.clang_flags()), path)

    def _assemble(self, text: str, name: str) -> Unit:
        return assemble(self.target, text, name, includes=self.options.includes)

    def _library(self, wanted: list[str], defined: set[str]) -> list[Unit]:
        from backend.driver.library_link import FLOAT_PRINTING, Library

        library = Library(self.need_compiler(), defined)
        library.require(wanted)
        used = [member.module for member in library.members if member.wanted]
        if self._floats and any(FLOAT_PRINTING in module.weak_references for module in used):
            callers = [b for m in library.members for b in m.module.bodies if b.name in m.wanted]
            if any(FLOAT_PRINTING in body.references() for body in callers):
                library.require([FLOAT_PRINTING])
        texts = library.assembly()
        return [
            assemble(self.target, text, f"the C library's {name}") for name, text in texts.items()
        ]


def _has_hooks(unit: Unit) -> bool:
    """Whether it has constructors or destructors, or a part in what `exit` does."""
    tables = any("_array" in name or "tors" in name for name in unit.sections)
    return tables or "atexit" in unit.symbols or "exit" in unit.defined


def _export(unit: Unit, name: str, defined: set[str]) -> None:
    """A label that start-up code calls is global, whether or not its author said so."""
    symbol = unit.symbols.get(name)
    if name not in defined and symbol is not None and symbol.sentence is not None:
        symbol.binding = "global"
        unit.defined.append(name)
        defined.add(name)
