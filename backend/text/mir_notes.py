"""Tell an instruction of machine IR from the notes that follow it.

A note can look like an operand: `call twice` calls a function, and `lw a0, table(a1)` reads an
array. So the text is cut only where a whole instruction is left. If there are two such places, what
follows two blanks is a note, which is how notes are printed.
"""

from __future__ import annotations

from typing import Final

from backend import mir
from isa.asm.tokens import Sentence
from isa.model import Instruction, Value

Reading = list[tuple[Instruction, list[Value]]]

_GAP: Final = "  "
_LISTS: Final = ("uses", "defs", "clobbers", "table")
_FLAGS: Final = {"volatile": mir.VOLATILE, "joined": mir.JOINED, "twice": mir.TWICE}
_BEFORE_NAMES: Final = (",", "%", "#", ":", "=", "+", "-")


def split_at_commas(tokens: list[str]) -> list[list[str]]:
    parts: list[list[str]] = [[]]
    for token in tokens:
        if token == ",":
            parts.append([])
        else:
            parts[-1].append(token)
    return parts if tokens else []


def _last_note(tokens: list[str]) -> int:
    """Where the note that may end some tokens starts, or 0."""
    if tokens[-1] in _FLAGS:
        return len(tokens) - 1
    if tokens[-1] != ")" or "(" not in tokens:
        return 0
    start = len(tokens) - tokens[::-1].index("(") - 2
    return start if start > 0 and tokens[start] in _LISTS else 0


def lacks_operand(tokens: list[str], takes_any: bool) -> bool:
    """Whether a pseudo-instruction stops short of a name that it needs."""
    if len(tokens) == 1:
        return takes_any
    role = tokens[0] == "ASM" and tokens[-2] == ","
    return role or tokens[-1] in _BEFORE_NAMES


class Statement:
    """An instruction's tokens and its notes, once `cut` has parted them."""

    def __init__(self, sentence: Sentence, joined: bool) -> None:
        self.sentence = sentence
        self.where = sentence.where()
        self.tokens = sentence.tokens
        self.flags = mir.JOINED if joined else 0
        self.notes: dict[str, list[list[str]]] = {}
        self.readings: list[Reading] = []

    def ends(self) -> list[int]:
        """The numbers of tokens that the instruction may have, the likeliest first."""
        ends, likeliest = [len(self.tokens)], 0
        while start := _last_note(self.tokens[: ends[-1]]):
            place = self.sentence.where(start)
            if likeliest == len(ends) - 1 and place.text[: place.column - 1].endswith(_GAP):
                likeliest += 1
            ends.append(start)
        return ends[likeliest:] + ends[:likeliest][::-1]

    def cut(self, end: int) -> None:
        while len(self.tokens) > end:
            start = _last_note(self.tokens)
            word = self.tokens[start]
            if word in _FLAGS:
                self.flags |= _FLAGS[word]
            else:
                self.notes[word] = split_at_commas(self.tokens[start + 2 : -1])
            self.tokens = self.tokens[:start]
