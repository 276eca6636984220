"""Carry a target's register names through clang, which knows only those of its own triple.

Clang refuses a name that the triple lacks, and respells the others. So in preprocessed C each name
in a clobber list or on a register variable gives way to one of the triple's, and the IR gets the
user's names back.
"""

from __future__ import annotations

import re
from typing import Final

_TOKEN: Final = re.compile(r""""(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'|^#.*|\w+|[^\s\w]""", re.M)
_ASM: Final = ("asm", "__asm", "__asm__")
_NOT_REGISTERS: Final = ("memory", "cc", "unwind")
_CONSTRAINTS: Final = re.compile(r'(\basm (?:\w+ )*"[^"]*", ")([^"]*)')
_BRACED: Final = re.compile(r"\{([^{}]*)\}")
_VARIABLE: Final = re.compile(r"^!llvm\.named\.register\.\S+ = !\{(![0-9]+)\}", re.M)


def names_registers(ir: str) -> bool:
    if " asm " not in ir:
        return False
    named = [name for found in _CONSTRAINTS.finditer(ir) for name in _BRACED.findall(found[2])]
    return any(name not in _NOT_REGISTERS for name in named)


class _Level:
    """The inside of a pair of brackets."""

    def __init__(self, is_asm: bool = False, is_label: bool = False) -> None:
        self.is_asm = is_asm
        self.is_label = is_label  # of a variable in a register
        self.colons = 0
        self.declares_register = False


def find_names(source: str) -> list[tuple[int, int, str]]:
    """Where each register's name starts and ends in preprocessed C, with the name."""
    found: list[tuple[int, int, str]] = []
    levels, after_asm, previous = [_Level()], False, ""
    for match in _TOKEN.finditer(source):
        token, level = match[0], levels[-1]
        if token[0] == "#":
            continue
        if token in "([{":
            levels.append(_Level(after_asm, after_asm and level.declares_register))
        elif token in ")]}" and len(levels) > 1:
            levels.pop()
        elif token == ":":
            level.colons += 1
        elif token == "register" or token == ";":
            level.declares_register = token == "register"
        elif token[0] == '"' and (level.is_label or (level.is_asm and level.colons == 3)):
            start, _, name = found.pop() if previous[:1] == '"' else (match.start(), 0, "")
            found.append((start, match.end(), name + token[1:-1]))
        after_asm = token in _ASM or (after_asm and token[0].isidentifier())
        previous = token
    return [place for place in found if place[2] not in _NOT_REGISTERS]


def probe(written: list[str]) -> str:
    """C whose IR shows how clang spells some registers. It also knows them by number."""
    clobbers = ", ".join(f'"{name}"' for name in written)
    return f'void probe(void) {{ __asm__("" ::: {clobbers}); }}'


def probed_names(ir: str) -> list[str]:
    return [name for found in _CONSTRAINTS.finditer(ir) for name in _BRACED.findall(found[2])]


def disguise(
    source: str, places: list[tuple[int, int, str]], names: list[str], stand_ins: list[str]
) -> str:
    pieces, done = [], 0
    for start, end, name in places:
        lines = "\n" * source.count("\n", start, end)
        pieces += [source[done:start], f'"{stand_ins[names.index(name)]}"', lines]
        done = end
    return "".join(pieces) + source[done:]


def restore(ir: str, names: list[str], stand_ins: list[str], respelt: list[str]) -> str:
    """A global variable's register is in the IR as it was written, and a constraint's respelt."""
    names = [re.sub(r'["\\{},|]', "?", name) for name in names]
    written, shown = (dict(zip(keys, names, strict=True)) for keys in (stand_ins, respelt))

    def constraints(found: re.Match[str]) -> str:
        return found[1] + _BRACED.sub(lambda one: f"{{{shown.get(one[1], one[1])}}}", found[2])

    def variable(found: re.Match[str]) -> str:
        return found[1] + written.get(found[3], found[3]) if found[2] in nodes else found[0]

    nodes = _VARIABLE.findall(ir)
    ir = re.sub(r'^((![0-9]+) = !\{!")([^"]*)', variable, ir, flags=re.M)
    return _CONSTRAINTS.sub(constraints, ir)
