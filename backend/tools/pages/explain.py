"""Compile a file, keeping each function as every pass leaves it, and show that as a page.

A row of a column is the IR line that it comes from, or 0, and then its parts: text, or text with
the name of the value that it stands for. The code is the same as when nothing is being explained.
"""

from __future__ import annotations

import os
import re
from collections import Counter
from collections.abc import Callable
from typing import Final

from backend import ir, mir
from backend.driver.compiler import IR_SUFFIXES, Compiler
from backend.driver.passes import Pipeline
from backend.frontend.assembly_source import includes_files, note_included_files
from backend.mir import MachineFunction, MachineInstr
from backend.text import ir_writer
from backend.text.mir_writer import format_machine_function
from backend.tools.pages.holders import Holders, Holding
from backend.tools.pages.markup import json_data, page
from backend.tools.pages.sources import Sources, place
from isa.source import InputError, Location, error, read_text, suggest

Part = str | tuple[str, str]
Row = tuple[int, list[Part]]

_STRING: Final = r'"(?:\\.|[^"\\])*"'
_LLVM_NAME: Final = re.compile(r'%(?:"[^"]*"|[-\w$.]+)')
_LLVM_DEFINITION: Final = re.compile(rf"\s*({_LLVM_NAME.pattern}) =")
_IR_NAME: Final = re.compile(r"(?<=[ \[])v\d+\b")
_VIRTUAL: Final = r"%[\w.]+"


def _parts(text: str, names: re.Pattern[str], value: Callable[[str], str | None]) -> list[Part]:
    parts: list[Part] = []
    done = 0
    for found in names.finditer(text):
        name = value(found[0])
        if name:
            parts += [text[done : found.start()], (found[0], name)]
            done = found.end()
    return [part for part in (*parts, text[done:]) if part]


def _values_as_written(one: Holding) -> dict[str, list[str]]:
    """For each physical register, the value of each of its appearances in the syntax."""
    shown = [piece for piece in one.desc.syntax if isinstance(piece, int)]
    found: dict[str, list[str]] = {}
    for position in shown or one.registers:
        register = one.registers.get(position)
        if register is not None and register.virtual_class is None:
            found.setdefault(register.name, []).append(one.values.get(position, ""))
    return found


class Story:
    """The columns of one function."""

    def __init__(self, name: str, compiler: Compiler, sources: Sources) -> None:
        self.name = name
        self.compiler = compiler
        self.sources = sources
        self.columns: list[dict[str, object]] = []
        self.origins: dict[str, int] = {}  # each value's line, from before any pass moved it
        self.definitions: dict[int, str] = {}  # by line: the value that it gives, as read
        self.replacements: dict[
            str, list[str]
        ] = {}  # the values that passes put in a value's place
        self.arguments: list[str] = []
        self.holders = Holders(compiler.target_info)
        self.instrs: list[MachineInstr] = []
        self._texts: list[str] = []
        self.counted: dict[str, int] = {}  # the counters, as the last column left them

    def add_ir(self, stage: str, function: ir.Function) -> None:
        rows: list[Row] = []
        listing = ir_writer.listing(function, self.compiler.target.word)
        for text, node in listing:
            if node is None:
                rows.append((0, [text]))
            else:
                line = self.origins.setdefault(f"v{node.number}", node.order)
                rows.append((line, _parts(text, _IR_NAME, str)))
        if not self.columns:
            nodes = sorted([node for _, node in listing if node], key=lambda node: node.number)
            self.definitions = {node.order: f"v{node.number}" for node in nodes if node.width}
            self.arguments = [f"v{node.number}" for node in function.args]
        self._add(stage, "IR", rows)

    def add_machine(self, stage: str, function: MachineFunction) -> None:
        taken = {register.name for register in function.virtuals}
        for number, register in enumerate(function.virtuals):
            if not register.name:
                register.name = f"%t{number}"
                while register.name in taken:
                    register.name += "_"
        self.holders.update(function)
        placed: dict[int, MachineInstr] = {}
        context, printer = self.compiler.context, self.compiler.printer
        text = format_machine_function(function, context, printer, placed=placed, marks=False)
        self.instrs = list(placed.values())
        lines = text.removesuffix("\n").split("\n")
        rows = [self._row(line, placed.get(number)) for number, line in enumerate(lines)]
        chosen = [instr.desc for instr in self.instrs if stage == "select"]
        notes = Counter([(desc.family, place(desc.where)) for desc in chosen if desc.index >= 0])
        places = {place(desc.where): desc.where for desc in chosen}
        selected = [self._note(name, places[at], n) for (name, at), n in notes.most_common()]
        self._add(stage, "machine IR", rows, selected=selected)

    def add_assembly(self, text: str) -> None:
        printer = self.compiler.printer
        waiting = [instr for instr in reversed(self.instrs) if instr.desc.index != mir.ASM]
        rows = []
        for line in text.removesuffix("\n").split("\n"):
            wanted = printer.instruction(waiting[-1].desc, waiting[-1].ops) if waiting else None
            bare = line.strip()
            found = wanted in (bare, bare.removeprefix("{ "), bare.removesuffix(" }"))
            rows.append(self._row(line, waiting.pop() if found else None))
        self._texts = []
        self._add("assembly", "", rows)

    def add_source(self, lines: list[str], first: int) -> None:
        """Put the function's LLVM IR, which starts on line `first`, before the other columns."""
        end = next((n for n in range(first, len(lines) + 1) if lines[n - 1].startswith("}")), first)
        own = list(enumerate(lines[first - 1 : end], first))
        values = {}
        parameters = re.findall(rf"({_LLVM_NAME.pattern})(?=, |\)(?:$| [^%]*$))", own[0][1])
        if len(parameters) == len(self.arguments):
            values = dict(zip(parameters, self.arguments, strict=True))
        for number, line in own:
            found = _LLVM_DEFINITION.match(line)
            if found and number in self.definitions:
                values[found[1]] = self.definitions[number]
        rows = [(number, _parts(line, _LLVM_NAME, values.get)) for number, line in own]
        self.columns.insert(0, {"name": "input", "form": "LLVM IR", "rows": rows})

    def data(self) -> dict[str, object]:
        """Constants replace nothing: all their uses share them."""
        replacements = [(old, new) for old, news in self.replacements.items() for new in news]
        passing = {name for name in self.replacements if name not in self.origins}
        return {
            "name": self.name,
            "columns": self.columns,
            "origins": list(self.origins.items()),
            "replacements": [
                pair for pair in replacements if pair[1] in self.origins or pair[1] in passing
            ],
        }

    def _row(self, text: str, instr: MachineInstr | None) -> Row:
        text = text.replace("\t", "  ", text.startswith("\t")).replace("\t", " ")
        if instr is None:
            return 0, [text]
        one = self.holders.of[instr]
        virtuals = {r.name for r in (*instr.defs(), *instr.uses()) if r.virtual_class is not None}
        physical = _values_as_written(one)
        names = [rf"(?<![\w.]){re.escape(name)}(?!\w)" for name in sorted(physical, key=len)[::-1]]
        pattern = re.compile("|".join([_STRING, *names, _VIRTUAL]))
        counts = Counter(pattern.findall(text))

        def value(name: str) -> str | None:
            if name in virtuals:
                return name.removeprefix("%")
            values = physical.get(name, [])
            if counts[name] > len(values) or (counts[name] < len(values) and counts[name] > 1):
                return None  # an alias has rearranged them
            counts[name] -= 1
            return values.pop(0)

        parts = _parts(text, pattern, value)
        shown = [part[1] for part in parts if isinstance(part, tuple)]
        parts += [("", name) for name in dict.fromkeys(one.values.values()) if name not in shown]
        results = [one.values.get(position, "") for position in instr.desc.defs]
        line = self.origins.get(results[0], 0) if results else 0
        if results and results[0] and not line and instr.line:
            self.origins[results[0]] = instr.line
        return line or instr.line, parts

    def _note(self, name: str, where: Location, count: int) -> dict[str, object]:
        text = self.sources.entry(where) if where.line else ""
        return {"name": name, "count": count, "place": place(where) if text else "", "text": text}

    def _add(self, stage: str, form: str, rows: list[Row], **more: object) -> None:
        context = self.compiler.context
        fired, context.fired = context.fired or [], []
        for old, new in context.replacements:
            self.replacements.setdefault(f"v{old}", []).append(f"v{new}")
        context.replacements = []
        places = {(name, str(where)): where for name, where in fired}
        counts = Counter([(name, str(where)) for name, where in fired])
        rules = [self._note(key[0], places[key], count) for key, count in counts.items()]
        counters = {k: n - self.counted.get(k, 0) for k, n in sorted(context.stats.items())}
        self.counted = dict(context.stats)
        texts = ["".join([p if isinstance(p, str) else p[0] for p in parts]) for _, parts in rows]
        column = {"name": stage, "form": form, "rules": rules, **more}
        column["attempts"], context.attempts = [{"name": one} for one in context.attempts], []
        column["counters"] = {name: count for name, count in counters.items() if count}
        column["rows"] = None if texts == self._texts else rows
        self.columns.append(column)
        self._texts = texts


class _Recorder(Pipeline):
    story: Story

    def after_ir(self, function: ir.Function) -> None:
        super().after_ir(function)
        self.story.add_ir(self.running, function)

    def after_machine(self, function: MachineFunction) -> None:
        super().after_machine(function)
        self.story.add_machine(self.running, function)


def _chosen(path: str, names: list[str], wanted: list[str]) -> list[str]:
    if not names:
        raise error(Location(path), "there is no function here to explain")
    for name in wanted:
        if name not in names:
            hint = suggest(name, names) or "; clang may have inlined it, or found it unused"
            raise error(Location(path), f"there is no function '{name}'{hint}")
    return wanted or names


def record(compiler: Compiler, path: str, wanted: list[str]) -> list[Story]:
    """The stories of the functions of these names, or with no name, of all."""
    kind = os.path.splitext(path)[1].lower()
    if kind not in (*IR_SUFFIXES, ".mir"):
        raise error(Location(path), "cannot tell what this is: name it .c, .ll, .ir or .mir")
    recorder = _Recorder(compiler.context, compiler.printer)
    recorder.disabled, recorder.printed = compiler.pipeline.disabled, compiler.pipeline.printed
    compiler.pipeline, compiler.context.fired = recorder, []
    if kind == ".c":
        from backend.frontend.clang import compile_c

        text = compile_c(compiler.target, path, compiler.options.clang_flags())
        name = f"{path} (as IR)"
    else:
        text, name = read_text(path), path
    if includes_files(text):
        assembly = Compiler(compiler.target, compiler.options).compile(path)
        note_included_files(compiler.target, assembly, path, compiler.options.includes)
    tell = _record_machine_ir if kind == ".mir" else _record_ir
    try:
        return tell(compiler, recorder, text, name, wanted)
    except InputError as failure:
        if kind == ".c" and any(one.where.file == name for one in failure.diagnostics):
            Compiler(compiler.target, compiler.options).compile(path)  # which points into the C
        raise


def _record_ir(
    compiler: Compiler, recorder: _Recorder, text: str, name: str, wanted: list[str]
) -> list[Story]:
    own = name.lower().endswith(".ir")
    module = compiler.read_any(name) if own else compiler.parse(text, name)
    context, sources = compiler.context, Sources()
    wanted = _chosen(name.removesuffix(" (as IR)"), [body.name for body in module.bodies], wanted)
    unrecorded = Compiler(compiler.target, compiler.options)
    unrecorded.enter(module)
    context.anchors, context.clobbers = unrecorded.context.anchors, unrecorded.context.clobbers
    lines, stories, diagnostics = text.split("\n"), [], []
    for number, body in enumerate(module.bodies):
        if body.name not in wanted:
            continue
        story = recorder.story = Story(body.name, compiler, sources)
        result = compiler.compile_body(module, number)
        diagnostics += result.diagnostics
        if not diagnostics:
            totals, context.stats = context.stats, result.stats
            story.add_assembly(result.text)
            if not own:
                story.add_source(lines, body.where.line)
            context.stats = totals
            compiler.absorb(result)
            stories.append(story)
    if diagnostics:
        raise InputError(diagnostics)
    return stories


def _record_machine_ir(
    compiler: Compiler, recorder: _Recorder, text: str, name: str, wanted: list[str]
) -> list[Story]:
    from backend.text.mir_reader import numbered, read_machine_ir

    items = numbered(read_machine_ir(text, name, compiler.context))
    functions = [(number, item) for number, item in items if not isinstance(item, str)]
    wanted = _chosen(name, [function.name for _, function in functions], wanted)
    stories, sources = [], Sources()
    for number, function in functions:
        if function.name in wanted:
            story = recorder.story = Story(function.name, compiler, sources)
            story.counted = dict(compiler.context.stats)
            story.add_machine("input", function)
            with compiler.working_on(function):
                story.add_assembly(compiler.finish(function, number))
            stories.append(story)
    return stories


def explain(compiler: Compiler, path: str, wanted: list[str]) -> str:
    stories = record(compiler, path, wanted)
    title = f"{os.path.basename(path)} on {compiler.target.name}"
    return page("explain", title, heading=title, data=json_data([one.data() for one in stories]))
