"""Where a run's steps went, by function and by opcode."""

from __future__ import annotations

from collections import Counter

from isa.binary.image import Image
from isa.model import Instruction


class Profile:
    """Each table is in order of falling count, then of name. `str` gives them as text."""

    def __init__(self, image: Image, by_address: Counter[int], ran: Counter[Instruction]) -> None:
        functions: Counter[str] = Counter()
        for address, count in by_address.items():
            functions[image.symbol_at(address).rsplit("+0x", 1)[0] or "?"] += count
        self.functions = _ranked(functions)
        families, variants = Counter[str](), Counter[str]()
        for instr, count in ran.items():
            families[instr.family] += count
            variants[(instr.base or instr).name] += count
        self.opcodes = _ranked(families)
        self.variants = _ranked(variants)  # by names such as add.imm

    def __str__(self) -> str:
        return f"{_table('function', self.functions)}\n{_table('opcode', self.opcodes)}"


def _ranked(counts: Counter[str]) -> dict[str, int]:
    return dict(sorted(counts.items(), key=lambda item: (-item[1], item[0])))


def _table(heading: str, counts: dict[str, int]) -> str:
    total = sum(counts.values())
    lines = [f"{'count':>14}  {'share':>6}  {heading}\n"]
    lines += [f"{count:>14}  {count / total:>6.1%}  {name}\n" for name, count in counts.items()]
    return "".join(lines)
