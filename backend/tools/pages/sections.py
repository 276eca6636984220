"""The manual's sections on all but instructions. One that the target says nothing of is empty."""

from __future__ import annotations

import re

from backend.tools.pages.markup import Content, Markup, between, join, tag
from backend.tools.pages.sources import Sources
from isa.description.forms import Draft
from isa.description.schema import FileSpec, TypeSpec, number
from isa.model import Register, RegisterClass, Space, Target
from isa.model.spaces import noun
from isa.source import Location

_MOST_CELLS = 64  # a class of more registers is shown as ranges


def table(headings: list[str], rows: list[list[Content]]) -> Markup:
    """Leaves out the columns that no row fills."""
    if not rows:
        return Markup()
    cells = [[join(cell) for cell in row] for row in rows]
    kept = [column for column in range(len(cells[0])) if any(row[column] for row in cells)]
    head = tag("tr", [tag("th", headings[column]) for column in kept]) if headings else None
    body = [tag("tr", [tag("td", row[column]) for column in kept]) for row in cells]
    return tag("div.scroll", tag("table", head, body))


def code(text: str) -> Markup:
    return tag("code", text) if text else Markup()


def paragraphs(text: str) -> list[Markup]:
    """A comment, with what is between backquotes as code."""
    return [tag("p.prose", prose(part)) for part in text.split("\n\n") if part]


def prose(text: str) -> Markup:
    return join([code(s) if n % 2 else s for n, s in enumerate(re.split(r"`([^`]+)`", text))])


def _ranges(names: list[str]) -> Markup:
    """`r0..r3 lr` for `r0 r1 r2 r3 lr`."""
    runs: list[list[str]] = []
    for name in names:
        last = re.fullmatch(r"(\D*)(\d+)", runs[-1][-1]) if runs else None
        if last and name == f"{last[1]}{int(last[2]) + 1}":
            runs[-1].append(name)
        else:
            runs.append([name])
    words = [" ".join(run) if len(run) < 3 else f"{run[0]}..{run[-1]}" for run in runs]
    return code(" ".join(words if len(words) <= 20 else [*words[:4], "…", *words[-4:]]))


def _list(registers: list[Register] | Register | None) -> Markup:
    listed = [registers] if isinstance(registers, Register) else registers or []
    return _ranges([register.name for register in listed])


def type_text(spec: TypeSpec, fields: dict[str, str] | None = None) -> Markup:
    """What an operand takes, in words. Names of classes and types link to their rows."""
    words: list[Content] = []
    step = spec.align or 1
    if spec.type is not None:
        name = (fields or {}).get(spec.type, spec.type)
        words.append(tag("a", code(name), href=f"#type-{name}"))
    elif spec.any:
        words.append(between("; or ", [type_text(choice) for choice in spec.any]))
    elif spec.registers is not None:
        words.append(["a list of ", code(spec.registers), " registers, a bit for each"])
    elif spec.values:
        spelt = {value: name for name, value in reversed(spec.names.items())}
        pairs = [
            [code(spelt.get(number(v)) or v), f"\xa0as\xa0{n}"] for v, n in spec.values.items()
        ]
        words.append(["encodes ", between(", ", pairs)])
    else:
        bounds = ""
        if spec.signed:
            bounds = f"{-(1 << spec.signed - 1):,} to {(1 << spec.signed - 1) - step:,}"
        elif spec.unsigned:
            bounds = f"0 to {(1 << spec.unsigned) - step:,}"
        elif spec.magnitude:
            most = (1 << spec.magnitude) - step
            bounds = f"{-most:,} to {most:,}, as sign and magnitude"
        elif spec.range is not None:
            bounds = spec.range.replace("..", " to ")
        elif spec.trailing or spec.prefix:
            bounds = "any value"
        if spec.value is not None:
            words.append([code(spec.value), " for ", code("field"), f" from {bounds}"])
        elif spec.relative is not None:
            base = f"pc{spec.relative:+}" if spec.relative else "pc"
            words.append([f"an address at {bounds} bytes from ", code(base)])
        elif bounds:
            words.append(bounds)
    if step > 1:
        words.append(f"a multiple of {step}")
    if spec.names and not spec.values:
        named = [
            [code(name) or "nothing", f"\xa0=\xa0{value}"] for name, value in spec.names.items()
        ]
        words.append(between(", ", named))
    if spec.trailing:
        shared = " that all operands share" if spec.shared else ""
        words.append(f"in a following word of {spec.trailing} bits{shared}")
    if spec.prefix is not None:
        words.append(["with its top bits in the prefix ", code(spec.prefix)])
    if spec.code:
        words.append(f"field {'is' if spec.trailing else 'plus'} {spec.code}")
    if spec.asm is not None:
        words.append(["written ", code(spec.asm.replace("$x", "x").replace("$$", "$"))])
    if spec.means is not None:
        words.append(["standing for ", code(spec.means)])
    if spec.new:
        words.append(f"as its own packet writes it, encoded by {spec.new}")
    return between(", ", words)


def _memory_map(space: Space, spans: list[tuple[int, int, str]]) -> Markup:
    rows: list[list[Content]] = []
    digits = (space.address + 3) // 4 + 2
    for start, end, text in sorted(spans):
        if end > start:
            ends = dict.fromkeys([f"{start:#0{digits}x}", f"{end - 1:#0{digits}x}"])
            size = f"{end - start:,}" if len(ends) > 1 else ""
            rows.append([between(" to ", map(code, ends)), size, text])
    return table(["address", f"{noun(space)}s", "use"], rows)


class MachineSections:
    def __init__(self, target: Target, spec: FileSpec, sources: Sources) -> None:
        self.target = target
        self.spec = spec
        self.sources = sources

    def note(self, where: Location) -> Markup:
        return prose(" ".join([self.sources.above(where), self.sources.beside(where)]).strip())

    def registers(self) -> Markup:
        spellings: dict[int, list[str]] = {}
        for name, register in self.target.register_names.items():
            if name != register.name.lower():
                spellings.setdefault(register.index, []).append(name)
        places = {str(name): name.where for name in self.spec.registers}
        rows: list[list[Content]] = []
        seen: set[int] = set()
        for group in self.target.classes:
            fresh = not seen.issuperset(group.codes) and not group.registers[0].parts
            seen.update(group.codes)
            members = _list(group.registers)
            if fresh and len(group.registers) <= _MOST_CELLS:
                members = tag("div.cells", [_cell(group, r, spellings) for r in group.registers])
            elif fresh:
                numbers = _ranges([str(group.codes[r.index]) for r in group.registers])
                members = join(members, ", numbered ", numbers)
            count = len(group.registers[0].parts)
            traits = ["pairs" if count == 2 else f"tuples of {count}"] * bool(count)
            traits += ["uniform"] * group.uniform
            name = tag("code", group.name, id=f"type-{group.name}")
            note = tag("div.dim", self.note(places[group.name]))
            rows.append(
                [name, group.bits, len(group.registers), ", ".join(traits), [members, note]]
            )
        return table(["class", "bits", "count", "kind", "registers and their numbers"], rows)

    def abi(self) -> Markup:
        abi = self.target.abi
        if abi is None:
            return Markup()
        rules = {
            "A double-word argument starts at an even register.": abi.even_pairs,
            "An argument never lies partly in registers.": not abi.split_arguments,
            "Variadic arguments go on the stack.": abi.variadic_on_stack,
            "Structures passed by value go on the stack.": abi.structs_on_stack,
            f"A scalar above {abi.indirect_above} words goes by reference.": abi.indirect_above,
        }
        align = abi.stack_align * self.target.mem.cell_bytes
        stack = [
            _list(abi.stack),
            f", growing down; aligned to {align} bytes at a call",
        ]
        rows: list[list[Content]] = [
            ["Arguments", _list(abi.arguments)],
            ["Uniform arguments", _list(abi.uniform_arguments)],
            ["Results", _list(abi.results)],
            ["Preserved by a function", _list(abi.preserved)],
            ["Never allocated", _list(abi.reserved)],
            ["Stack pointer", stack if abi.stack.name else ""],
            ["Frame pointer", _list(abi.frame)],
            ["Return address", _list(abi.link) or "on the stack"],
            ["Passing", " ".join([text for text, holds in rules.items() if holds])],
            ["C's types", ["as on ", code(self.target.c_triple)]],
        ]
        return table([], [row for row in rows if row[1]])

    def memory(self) -> Markup:
        target, memory = self.target, self.target.memory
        top = memory.start + memory.size
        first = "program" if memory.rom is None and target.code is target.mem else "data"
        spans = [
            (memory.start, top - memory.stack_size, f"RAM: the {first}, and then the heap"),
            (top - memory.stack_size, top, "RAM: the stack, from the top down"),
        ]
        spans += [(a.start, a.start + a.size, f"RAM: {name}") for name, a in memory.areas.items()]
        devices = [
            (memory.output, "A store prints its low byte"),
            (memory.input, "A load gives a byte of input, or -1 at its end"),
            (memory.exit, "A store ends the program with that status"),
        ]
        spans += [(address, address + 1, text) for address, text in devices if address is not None]
        maps = {space: [(0, 1 << space.address, "RAM")] for space in target.spaces}
        maps[target.mem] = spans
        if memory.rom is not None:
            rom = (memory.rom.start, memory.rom.start + memory.rom.size, "ROM: the program")
            maps[target.code] = [rom, *spans] if target.code is target.mem else [rom]
        parts: list[Content] = []
        for space, its in maps.items():
            if len(maps) > 1 or (space.unit, space.address) != (8, target.word):
                shape = f": cells of {space.unit} bits, and addresses of {space.address}"
                parts.append(tag("p", code(space.name), shape))
            parts.append(_memory_map(space, its))
        return join(*parts)

    def types(self) -> Markup:
        rows: list[list[Content]] = [
            [tag("code", name, id=f"type-{name}"), type_text(spec), self.note(name.where)]
            for name, spec in self.spec.operands.items()
        ]
        operators: list[list[Content]] = [
            [code(spec.asm.replace("$x", "x")), code(spec.value), self.note(name.where)]
            for name, spec in self.spec.operators.items()
        ]
        second = table(["operator", "value", "note"], operators)
        return join(table(["type", "takes", "note"], rows), second)

    def conditions(self, drafts: list[Draft]) -> Markup:
        tables: dict[str, dict[tuple[str, ...], None]] = {}
        for draft in drafts:
            if draft.predicates:
                for row in (draft.rows[draft.predicate_slot], *draft.predicates.values()):
                    cells = tuple(row.parts.get(part, "") for part in ("asm", "bits", "when"))
                    tables.setdefault(draft.predicate_slot, {})[cells] = None
        return join(
            table(
                [f"{{{slot}}}", "bits", "executes"],
                [[code(a), code(b), ["if ", code(c)] if c else "always"] for a, b, c in rows],
            )
            for slot, rows in tables.items()
        )

    def functions(self) -> Markup:
        rows: list[list[Content]] = [
            [code(head), code(body), self.note(head.where)]
            for head, body in self.spec.functions.items()
        ]
        return table(["function", "value", "note"], rows)

    def packets(self) -> Markup:
        spec = self.spec.packets
        if spec is None:
            return Markup()
        rows: list[list[Content]] = []
        for name, issue in spec.issue.items():
            limits = ["alone"] * issue.alone + [f"at most {issue.most}"] * bool(issue.most)
            limits += [f"not with {', '.join(issue.without)}"] * bool(issue.without)
            slots = " ".join(issue.slots or spec.slots)
            rows.append([code(name), slots, "; ".join(limits), self.note(name.where)])
        lead = "The members of a packet read the state from before it. Its slots, in memory order: "
        rules = table(["issue", "slots", "limits", "note"], rows)
        return join(tag("p", lead, code(" ".join(spec.slots)), "."), rules)

    def aliases(self) -> Markup:
        def plain(template: str) -> str:
            return re.sub(r"\$(\$?)", r"\1", template)

        rows: list[list[Content]] = []
        for alias in self.target.aliases:
            first, *later = [tag("pre", plain(choice)) for choice in alias.choices]
            choices = [first, [[tag("span.dim", "or, if that is not legal,"), c] for c in later]]
            printed = "" if alias.printed else "never"
            rows.append([code(plain(alias.template)), choices, printed, self.note(alias.where)])
        return table(["alias", "stands for", "printed", "note"], rows)


def _cell(group: RegisterClass, register: Register, spellings: dict[int, list[str]]) -> Markup:
    notes = list(spellings.get(register.index, []))
    if register.constant is not None:
        notes.append(f"= {register.constant}")
    if register.pc_offset is not None:
        notes.append(f"= pc{register.pc_offset:+}")
    encoded = tag("i", group.codes[register.index])
    return tag("span", encoded, tag("b", register.name), tag("small", " ".join(notes)))
