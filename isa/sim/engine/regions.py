"""Write the program's hottest blocks as one C function, with registers in its locals.

The function starts at `m->pc` and returns its fuel, with `m->pc` at the first block that it does
not hold or cannot pay for. At a missed access it sets `m->miss_group` instead, to that group's
place among all of its groups, counting from 1.
"""

from __future__ import annotations

from isa.expr import Expr
from isa.model import Target
from isa.sim.engine.c_code import CWriter, branch, literal, preamble, type_bits
from isa.sim.engine.groups import Group


class _RegionWriter(CWriter):
    def __init__(self, blocks: list[list[Group]]) -> None:
        super().__init__()
        self.starts = {block[0].address: number for number, block in enumerate(blocks)}
        self.registers: dict[int, int] = {}  # index: width
        self.written: set[int] = set()
        serial = 0
        for number, block in enumerate(blocks):
            self.lines += [
                f"b{number}: if (RARE((fuel -= {len(block)}) < 0)) {{",
                f"fuel += {len(block)}; pc = {literal(block[0].address, 64)}; goto out; }}",
                f"counts[{number}]++;",
            ]
            for group in block:
                serial += 1
                self.on_miss = f"{{ m->miss_group = {serial}; goto out; }}"
                self._group(group, group is block[-1])

    def leaf(self, expr: Expr) -> str:
        self.registers[expr.value] = expr.width
        return f"r{expr.value}"

    def _group(self, group: Group, last: bool) -> None:
        statements, addresses = branch(group.flat)
        self.written.update(s.dest.value for s in statements if s.dest is not None)
        self.lines.append("{")
        jump = self.effects(statements)
        if len(addresses) == 2:
            self.lines += [f"if ({jump}) {self._go(addresses[0])}", self._go(addresses[1])]
        elif jump:
            self.lines.append(f"pc = {jump}; goto find;")
        elif last:
            self.lines.append(self._go(addresses[0] if addresses else group.next))
        self.lines.append("}")

    def _go(self, address: int) -> str:
        if address in self.starts:
            return f"goto b{self.starts[address]};"
        return f"{{ pc = {literal(address, 64)}; goto out; }}"


def region_source(target: Target, blocks: list[list[Group]], start: int, span: int) -> str:
    """`start` and `span` are the machine's window for loads, which never changes."""
    writer = _RegionWriter(blocks)
    lines = [
        preamble(target),
        f"#define LOAD_START {literal(start, 64)}",
        f"#define LOAD_SPAN {literal(span, 64)}",
        "s64 region(Machine *m, s64 fuel, u64 *counts) {",
        "const u64 BIAS = m->bias, STORE_START = m->store_start, STORE_SPAN = m->store_span;",
        "u64 pc = m->pc;",
        *(f"u{type_bits(w)} r{n} = m->slots[{n}];" for n, w in sorted(writer.registers.items())),
        "find: switch (pc) {",
        *(f"case {literal(address, 64)}: goto b{n};" for address, n in writer.starts.items()),
        "default: goto out; }",
        *writer.lines,
        "out: m->pc = pc;",
        *(f"m->slots[{n}] = r{n};" for n in sorted(writer.written)),
        "return fuel; }\n",
    ]
    return "\n".join(lines)
