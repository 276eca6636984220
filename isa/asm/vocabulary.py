"""The words that a target's syntax spells out, and so could take from an operand."""

from __future__ import annotations

import re
from functools import lru_cache
from typing import Final

from isa.asm.templates import NAME
from isa.asm.tokens import is_word, tokenise
from isa.model import Register, Target

_OPERAND: Final = "\0"
_WORD: Final = re.compile(r"[\w.$]+")
# A word that is neither a mnemonic, nor the name of a function, nor joined to an operand.
_ALONE: Final = re.compile(r"(?<=[^\w.$\0\n])[a-z_.][\w.$]*+(?![(\0])")
_BEFORE: Final = re.compile(r"(?<=[^\w.$\n])([\w.$]++)\0")
_AFTER: Final = re.compile(r"\0([\w.$]+)")


class Vocabulary:
    def __init__(self, target: Target) -> None:
        self.target = target
        lines: set[str] = {NAME.sub(_OPERAND, alias.template) for alias in target.aliases}
        names: set[str] = set()
        kinds = set()
        for instr in target.instructions:
            for syntax in [instr.syntax, *instr.other_syntaxes]:
                lines.add("".join([it if isinstance(it, str) else _OPERAND for it in syntax]))
            for operand in instr.operands:
                kinds.update(operand.kinds)
            for predicate in instr.predicates:
                names.add(predicate.text)
        for kind in kinds:
            lines.add(f"_ {kind.before}{_OPERAND}{kind.after}")
            names.update(kind.spellings)
        for operator in target.operators:
            names.add(f"{operator.before} {operator.after}")
        text = "\n" + "\n".join(lines).lower()
        self.keywords: set[str] = set(_ALONE.findall(text))  # each stands where an operand might
        self._words: set[str] = set(_WORD.findall(text + "\n" + "\n".join(names).lower()))
        self._prefixes: list[str] = list(set(_BEFORE.findall(text)))
        self._suffixes: list[str] = list(set(_AFTER.findall(text)))

    def shape(self, text: str, register: Register | None) -> str:
        """An operand's text, without what no template can tell from others of its sort."""
        shape = ""
        if register is not None:
            for group in self.target.classes:
                shape += "+" if register.index in group.codes else "-"
        for token in tokenise(text.lower()):
            if token[0] == '"':
                token = '"'
            elif is_word(token) and not self._is_spelt(token):
                token = "\1" if token[0].isdigit() else "\2"
            shape += token + " "
        return shape + "\n"

    def _is_spelt(self, word: str) -> bool:
        if word in self._words or any(word.startswith(start) for start in self._prefixes):
            return True
        return any(word.endswith(end) for end in self._suffixes)


@lru_cache(maxsize=8)
def vocabulary_of(target: Target) -> Vocabulary:
    return Vocabulary(target)
