"""Carry a target's register names and constraints through clang, which knows only its triple's.

Clang refuses a name that the triple lacks, and respells the others. So in preprocessed C each name
in a clobber list or on a register variable gives way to one of the triple's, and the IR gets the
user's names back. A constraint travels as `r` or `i`, after its number spelt in `E` and `F`:
letters for floating constants, which every triple passes on.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import Final

_TOKEN: Final = re.compile(r""""(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'|^#.*|\w+|[^\s\w]""", re.M)
_ASM: Final = ("asm", "__asm", "__asm__")
_NOT_REGISTERS: Final = ("memory", "cc", "unwind")
_CONSTRAINTS: Final = re.compile(r'(\basm (?:\w+ )*"[^"]*", ")([^"]*)')
_BRACED: Final = re.compile(r"\{([^{}]*)\}")
_DISGUISED: Final = re.compile(r"E(F+)E[ri]")
_LETTER_MARKS: Final = ("", "^", "@3")  # LLVM's, for codes of one, two and three letters
_VARIABLE: Final = re.compile(r"^!llvm\.named\.register\.\S+ = !\{(![0-9]+)\}", re.M)


def needs_carrying(ir: str, letters: dict[str, bool]) -> bool:
    """Whether clang may have respelt a register, or taken a target's letter for memory."""
    if " asm " not in ir:
        return False
    for found in _CONSTRAINTS.finditer(ir):
        codes = _BRACED.sub("", found[2]).split(",")
        if any("*" in code and letter in code for code in codes for letter in letters):
            return True
    named = [name for found in _CONSTRAINTS.finditer(ir) for name in _BRACED.findall(found[2])]
    return any(name not in _NOT_REGISTERS for name in named)


class _Level:
    """The inside of a pair of brackets."""

    def __init__(self, is_asm: bool = False, is_label: bool = False) -> None:
        self.is_asm = is_asm
        self.is_label = is_label  # of a variable in a register
        self.colons = 0
        self.declares_register = False


def _strings(source: str) -> Iterator[tuple[re.Match[str], _Level, bool]]:
    """Each string in preprocessed C, what it is within, and whether it continues another."""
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
        elif token[0] == '"':
            yield match, level, previous[:1] == '"'
        after_asm = token in _ASM or (after_asm and token[0].isidentifier())
        previous = token


def disguise_letters(source: str, letters: dict[str, bool]) -> str:
    """`letters` has the target's constraints, each with whether it takes a register."""
    codes = {
        letter: f"E{'F' * number}E{'r' if is_register else 'i'}"
        for number, (letter, is_register) in enumerate(letters.items(), 1)
    }
    own = re.compile("|".join([r"\[\w*\]", *sorted(letters, key=len, reverse=True)]))
    pieces, done = [], 0
    for match, level, _ in _strings(source):
        if level.is_asm and level.colons in (1, 2):
            disguised = own.sub(lambda found: codes.get(found[0], found[0]), match[0])
            pieces += [source[done : match.start()], disguised]
            done = match.end()
    return "".join(pieces) + source[done:]


def restore_letters(ir: str, letters: dict[str, bool]) -> str:
    codes = {"F" * n: _LETTER_MARKS[len(one) - 1] + one for n, one in enumerate(letters, 1)}

    def constraints(found: re.Match[str]) -> str:
        return found[1] + _DISGUISED.sub(lambda one: codes.get(one[1], one[0]), found[2])

    return _CONSTRAINTS.sub(constraints, ir)


def find_names(source: str) -> list[tuple[int, int, str]]:
    """Where each register's name starts and ends in preprocessed C, with the name."""
    found: list[tuple[int, int, str]] = []
    for match, level, continues in _strings(source):
        if level.is_label or (level.is_asm and level.colons == 3):
            start, _, name = found.pop() if continues else (match.start(), 0, "")
            found.append((start, match.end(), name + match[0][1:-1]))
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
