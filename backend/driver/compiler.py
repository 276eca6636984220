"""Compile files to assembly for one target."""

from __future__ import annotations

import os
import pickle
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, TypeAlias

from backend import ir, mir
from backend.driver import workers
from backend.driver.clobbers import clobbers_of, leaves
from backend.driver.passes import AnyFunction, Pipeline
from backend.frontend.llvm import Module, read_function, read_module
from backend.frontend.llvm.own_library import calls_itself, hidden_risks, invites_call
from backend.mir import MachineFunction
from backend.target.context import Context
from backend.target.instr_info import InstrInfo
from backend.target.support import require_support
from backend.target.target_info import TargetInfo
from backend.text import assembly
from backend.text.descriptors import Usage, format_kernels, usage_of
from isa import cache
from isa.asm.printer import Printer
from isa.model import Immediate, Target
from isa.source import Diagnostic, InputError, Location, error, read_text

if TYPE_CHECKING:
    from backend.text.ir_reader import TextModule

AnyModule: TypeAlias = "Module | TextModule"  # read from LLVM's IR, or from our own
IR_SUFFIXES = (".c", ".ll", ".ir")
LEVELS = ["0", "1", "2", "3", "s", "z"]
_PARALLEL_ABOVE = 60_000  # characters of IR; below this, forking costs more than it saves
_DERIVED_KEPT = 16
_NO_BUILTINS = ["-fno-builtin", "-w"]  # for a second run, so the warnings have been given
_derived: dict[str, TargetInfo] = {}


class Options:
    """How to compile. The fields mean what the command line's options do."""

    def __init__(
        self,
        *,
        level: str = "2",
        includes: list[str] | None = None,
        defines: list[str] | None = None,
        settings: dict[str, str] | None = None,
        disabled: list[str] | None = None,
        c_flags: list[str] | None = None,
        verify: bool = False,
        jobs: int = 1,
    ) -> None:
        self.level = level
        self.includes = includes or []
        self.defines = defines or []
        self.c_flags = c_flags or []
        self.settings = settings or {}
        self.disabled = disabled or []
        self.verify = verify
        self.jobs = jobs

    def code_key(self) -> str:
        """All that can change the code for some IR. An option counts unless it is left out here,
        so that a new one is safe."""
        fields = vars(self) | dict.fromkeys(("includes", "defines", "c_flags", "jobs"))
        return repr(sorted(fields.items()))

    def clang_flags(self) -> list[str]:
        """An empty -I or -D says nothing, and clang would take the next option for its value."""
        folders = [f"./{one}" if one.startswith("@") else one for one in self.includes]
        return [
            f"-O{self.level}",
            *self.c_flags,
            *[f"-I{folder}" for folder in folders if folder],
            *[f"-D{name}" for name in self.defines if name],
        ]


def load_target_info(target: Target, warn: bool = True) -> TargetInfo:
    """What the compiler derives from a target. Use its own `.target` from then on.

    With `warn`, the first load in a process tells of the rules that are left out unproved.
    """
    key = cache.digest(cache.build_id(), target.digest, target.name, str(target.where))
    if key not in _derived:
        if len(_derived) >= _DERIVED_KEPT:
            del _derived[next(iter(_derived))]
        stored = cache.load("machines", key)
        _derived[key] = stored if isinstance(stored, TargetInfo) else _derive(target, key)
        for warning in _derived[key].warnings if warn else []:
            print(warning, file=sys.stderr)
    return _derived[key]


def _derive(target: Target, key: str) -> TargetInfo:
    from backend.derive import derive
    from backend.derive.restrictions import narrow_operands
    from backend.proofs.rules import proved_rules

    require_support(target)
    target = pickle.loads(pickle.dumps(target))  # deriving changes it; this copies quickest
    machine = None
    if target.cell_registers:
        from backend.derive.cell_machine import register_machine

        target, machine = register_machine(target)
    narrow_operands(target)
    target_info = derive(target, proved_rules(target).proved())
    target_info.cell_machine = machine
    cache.store("machines", key, target_info)
    return target_info


def suffix(path: str) -> str:
    return os.path.splitext(path)[1].lower()


def read_body(module: AnyModule, number: int) -> ir.Function:
    if isinstance(module, Module):
        return read_function(module, module.bodies[number])
    return module.bodies[number].read()


class Compiled:
    """One function's assembly, with what else compiling it found."""

    def __init__(self) -> None:
        self.text = ""
        self.symbols: list[str] = []  # that it refers to
        self.clobbers: list[int] | None = None
        self.usage: Usage | None = None  # on a target with kernels
        self.diagnostics: list[Diagnostic] = []
        self.stats: dict[str, int] = {}
        self.seconds: dict[str, float] = {}
        self.dumps: list[tuple[str, str, str]] = []


def _symbols(function: MachineFunction) -> list[str]:
    found: dict[str, None] = {}
    for block in function.blocks:
        for instr in block.instrs:
            for value in instr.asm_values or instr.ops:
                if (
                    isinstance(value, Immediate)
                    and value.symbol
                    and not isinstance(value, mir.Label)
                ):
                    found[value.symbol] = None
    return list(found)


class Compiler:
    def __init__(self, target: Target, options: Options | None = None) -> None:
        self.options = options = options or Options()
        self.target_info = target_info = load_target_info(target)
        self.target = target_info.target
        self.context = context = Context(
            target_info.target, target_info.costs, InstrInfo(target_info)
        )
        context.optimize, context.verify = options.level != "0", options.verify
        context.settings, context.prefer_size = options.settings, options.level in ("s", "z")
        self.printer = Printer(target_info.target)
        self.pipeline = Pipeline(context, self.printer)
        self.pipeline.disabled = options.disabled
        self.progress: Callable[[int, int], None] | None = None  # functions done, and in all

    def read(self, path: str, builtins: bool = True) -> Module:
        """A `.c` or `.ll` file as IR. Without `builtins`, clang makes up no library calls."""
        if suffix(path) != ".c":
            return self.parse(read_text(path), path)
        return self._read_c(path, [] if builtins else _NO_BUILTINS, [])

    def read_any(self, path: str, builtins: bool = True) -> AnyModule:
        """As `read`, but the file may also be `.ir`."""
        if suffix(path) != ".ir":
            return self.read(path, builtins)
        from backend.text.ir_reader import read_ir

        return read_ir(read_text(path), path, self.context)

    def _read_c(self, path: str, flags: list[str], texts: list[str]) -> Module:
        """The last of `texts` becomes the IR that was read, or that could not be."""
        from backend.frontend.clang import compile_c

        self.pipeline.begin("clang")
        texts.append(compile_c(self.target, path, self.options.clang_flags() + flags))
        self.pipeline.end()
        module = self.parse(texts[-1], f"{path} (as IR)")
        cyclic, risks = calls_itself([module]), hidden_risks(module)
        if _NO_BUILTINS[0] not in flags and (cyclic or risks):
            plain = self._read_c(path, flags + _NO_BUILTINS, texts)
            if cyclic or any(invites_call(plain, name) for name in risks):
                return plain
            texts.pop()
        return module

    def parse(self, text: str, name: str) -> Module:
        self.pipeline.begin("read")
        target, model = self.target, self.target.data_model
        module = read_module(text, name, model.pointer_bits, target.big_endian, model)
        module.in_line = self.target_info.costs.floats_in_line()
        module.own_attributes = self.target_info.attributes
        self.pipeline.end()
        return module

    def compile_source(self, path: str, builtins: bool = True) -> tuple[AnyModule, str]:
        """A `.c`, `.ll` or `.ir` file as IR, and as assembly."""
        try:
            module = self.read_any(path, builtins)
            return module, self.compile_module(module)
        except InputError as failure:
            name = f"{path} (as IR)"
            if all(diagnostic.where.file != name for diagnostic in failure.diagnostics):
                raise
            raise InputError(self._errors_in_c(path, name) or failure.diagnostics) from None

    def _errors_in_c(self, path: str, name: str) -> list[Diagnostic]:
        """Compile again with debug information, which says what C each line of IR came from."""
        from backend.frontend.source_lines import relocate

        texts: list[str] = []
        try:
            self.compile_module(
                self._read_c(path, ["-g", "-w", "-fdebug-compilation-dir=/-"], texts)
            )
        except InputError as failure:
            return relocate(failure.diagnostics, name, texts[-1]) if texts else []
        return []

    def compile(self, path: str) -> str:
        """The assembly for a `.c`, `.ll`, `.ir` or `.mir` file."""
        kind = suffix(path)
        if kind in IR_SUFFIXES:
            return self.compile_source(path)[1]
        text = read_text(path)
        if kind != ".mir":
            raise error(Location(path), "cannot tell what this is: name it .c, .ll, .ir or .mir")
        from backend.text.mir_reader import numbered, read_machine_ir

        parts, usages = ["\t.text\n"], list[Usage]()
        for number, item in numbered(read_machine_ir(text, path, self.context)):
            if isinstance(item, str):
                parts.append(item)
            else:
                with self.working_on(item):
                    parts.append(self.finish(item, number))
                usages += [usage_of(item)] if self.target.conventions else []
        return "".join(parts) + format_kernels(usages, self.target, self.printer)

    @contextmanager
    def working_on(self, function: AnyFunction) -> Iterator[None]:
        """Have the context say what a function asks for, and what its text knows of its module."""
        context = self.context
        kept = context.prefer_size, context.anchors
        context.prefer_size |= function.optimize_size
        if isinstance(function, MachineFunction):
            context.anchors = function.anchors
        try:
            yield
        finally:
            context.prefer_size, context.anchors = kept

    def finish(self, function: MachineFunction, number: int) -> str:
        """Take machine IR the rest of the way. `number` keeps its labels apart from others'."""
        pipeline = self.pipeline
        try:
            pipeline.run_machine(function)
            pipeline.begin("emit")
            text = assembly.format_function(function, self.context, self.printer, f".LBB{number}_")
            pipeline.end()
        except Exception as failure:
            raise pipeline.blame(function.name, failure) from failure
        return text

    def compile_body(self, module: AnyModule, number: int) -> Compiled:
        """A true combine may ask for what the target cannot do, and the function then does without
        the target's own. Rules that undo each other are still their author's to mend."""
        result = self._compile_body(module, number)
        if result.diagnostics and self.target.combines and self.pipeline.running != "combine":
            self.context.own_combines = False
            try:
                result = self._compile_body(module, number)
            finally:
                self.context.own_combines = True
        return result

    def _compile_body(self, module: AnyModule, number: int) -> Compiled:
        """Leaves the compiler's own counters and dumps as they were."""
        pipeline, context, result = self.pipeline, self.context, Compiled()
        kept, body = (context.stats, pipeline.seconds, pipeline.dumps), module.bodies[number]
        context.stats, pipeline.seconds, pipeline.dumps = result.stats, result.seconds, result.dumps
        try:
            pipeline.begin("read")
            function = read_body(module, number)
            pipeline.after_ir(function)
            with self.working_on(function):
                selected = pipeline.run_ir(function)
                result.symbols = _symbols(selected)
                result.text = self.finish(selected, number)
            result.usage = usage_of(selected) if self.target.conventions else None
            result.clobbers = (
                clobbers_of(selected, self.target_info) if body.linkage == "local" else None
            )
        except InputError as failure:
            result.diagnostics = failure.diagnostics
        except Exception as failure:
            raise pipeline.blame(body.name, failure) from failure
        finally:
            context.stats, pipeline.seconds, pipeline.dumps = kept
        return result

    def absorb(self, result: Compiled) -> None:
        """Add one function's counters, times and dumps to the compiler's own."""
        pipeline = self.pipeline
        for name, count in result.stats.items():
            self.context.count(name, count)
        for name, seconds in result.seconds.items():
            pipeline.seconds[name] = pipeline.seconds.get(name, 0.0) + seconds
        pipeline.dumps += result.dumps

    def _compile_all(self, module: AnyModule, numbers: list[int]) -> dict[int, Compiled]:
        sizes = [module.bodies[number].size for number in numbers]
        jobs = self.options.jobs if sum(sizes) - max(sizes, default=0) > _PARALLEL_ABOVE else 1

        def work(task: int) -> Compiled:
            return self.compile_body(module, numbers[task])

        return dict(zip(numbers, workers.run_all(work, sizes, jobs, self.progress), strict=True))

    def leaves(self, module: AnyModule) -> list[int]:
        """The positions of the functions that are compiled before the others."""
        if isinstance(module, Module):
            return leaves(module)
        return [number for number, body in enumerate(module.bodies) if body.leaf]

    def enter(self, module: AnyModule) -> dict[int, Compiled]:
        """Learn what a module's functions may assume of each other. That compiles its leaves."""
        context = self.context
        if not context.optimize:
            return {}
        context.anchors = assembly.anchors(module.data, self.target.mem.cell_bytes)
        context.clobbers = {}
        done = self._compile_all(module, self.leaves(module))
        for number, result in done.items():
            if result.clobbers is not None:
                context.clobbers[module.bodies[number].name] = result.clobbers
        return done

    @contextmanager
    def inside(self, module: AnyModule) -> Iterator[dict[int, Compiled]]:
        """As `enter`, and forget it all afterwards."""
        try:
            yield self.enter(module)
        finally:
            self.context.anchors, self.context.clobbers = {}, {}

    def compile_module(self, module: AnyModule) -> str:
        count = len(module.bodies)
        with self.inside(module) as done:
            done |= self._compile_all(module, [n for n in range(count) if n not in done])
        results = [done[number] for number in range(count)]
        for result in results:
            self.absorb(result)
        diagnostics = [one for result in results for one in result.diagnostics]
        if diagnostics:
            raise InputError(diagnostics)
        text = self.join(module, [result.text for result in results], module.data, module.aliases)
        usages = [result.usage for result in results if result.usage is not None]
        return text + format_kernels(usages, self.target, self.printer)

    def join(
        self, module: AnyModule, functions: list[str], data: list[ir.Data], aliases: list[ir.Alias]
    ) -> str:
        parts = ["\t.text\n", f"{module.assembly}\n\t.text\n" if module.assembly else ""]
        parts += [
            "\n".join(functions),
            "\n" if data else "",
            assembly.format_data(data, self.printer),
        ]
        return "".join(parts) + assembly.format_names(aliases, module.weak_references, self.printer)
