"""Index instructions and aliases by the tokens of their syntax.

All templates share one trie, whose edges are literal tokens or slots for operands. A template
enters it only once a statement holds its first literal word, so neither start-up nor matching
grows with the size of the instruction set.
"""

from __future__ import annotations

import re
from functools import lru_cache
from typing import Final

from isa.asm.tokens import is_word, tokenise
from isa.expr import Expr
from isa.model import Alias, Instruction, Kind, Operand, RegisterClass, Target, effects

# Sorts of form.
REGISTER: Final = 0
IMMEDIATE: Final = 1
LIST: Final = 2
ANYTHING: Final = 3  # an alias's operand

VARIADIC: Final = "..."  # ends the name of an operand that is any run of tokens, commas and all
_ALIAS_RANK: Final = 1 << 30
NAME: Final = re.compile(r"\$(?:\$|\{([^{}]*)\}|([A-Za-z_]\w*))")
_HEAD: Final = re.compile(r"[\w.$]*")
_KEY: Final = re.compile(r"(?<![\w.$\0])[A-Za-z_.][\w.$]*+(?!\0)")
_FLOAT: Final = re.compile(r"-?\d+\.\d+")


class Names:
    """Case-blind names of any number of tokens, such as `s[30:31]`, with a number for each."""

    def __init__(self) -> None:
        self.numbers: dict[str, int] = {}  # by tokens joined with spaces
        self.prefixes: set[str] = set()

    def add(self, name: str, number: int) -> None:
        tokens = [name.lower()] if name.isalnum() else tokenise(name.lower())
        self.numbers.setdefault(" ".join(tokens), number)
        for count in range(1, len(tokens)):
            self.prefixes.add(" ".join(tokens[:count]))

    def find(self, lower: list[str], start: int) -> list[tuple[int, int]]:
        """Each name at a position, shortest first, as its number and its end."""
        found: list[tuple[int, int]] = []
        key = ""
        for position in range(start, len(lower)):
            key = key + " " + lower[position] if key else lower[position]
            number = self.numbers.get(key)
            if number is not None:
                found.append((number, position + 1))
            if key not in self.prefixes:
                break
        return found


class Form:
    """One way to write an operand. Ranges and classes are left to legality."""

    def __init__(self, sort: int, before: str, after: str, glued: tuple[str, str]) -> None:
        self.sort = sort
        self.before = before  # the kind's own text
        self.after = after
        before, after = (glued[0] + before).lower(), (after + glued[1]).lower()
        self.prefix = _tail(before)  # what shares a token with the operand
        self.suffix = _head(after)
        self.lead = tokenise(before[: len(before) - len(self.prefix)])
        self.trail = tokenise(after[len(self.suffix) :])
        self.spellings: Names | None = None
        self.floats = False  # some spellings are decimal fractions, so any other may be written
        self.listed: RegisterClass | None = None
        self.means: Expr | None = None
        self.relative = False


class Slot:
    """An edge that an operand takes."""

    def __init__(self, forms: list[Form], width: int, node: Node) -> None:
        self.forms = forms
        self.width = width
        self.node = node
        self.omitted: int | None = None  # the value that is spelt as nothing
        self.prefix = ""  # that its first token must have
        self.negated = False  # it follows a literal minus sign
        self.variadic = False


class Entry:
    """A whole template."""

    def __init__(self, instr: Instruction | None, alias: Alias | None, rank: int) -> None:
        self.instr = instr
        self.alias = alias
        self.rank = rank  # lower is preferred
        self.predicate = -1  # which copy of `instr` it is, if one is still to be built
        self.pieces: list[str | int] = []
        self.names: list[str] = []  # of its operands
        self.order: list[int] = []  # the operand that each slot on its path stands for

    def describe(self) -> str:
        parts: list[str] = []
        for piece in self.pieces:
            if isinstance(piece, str):
                parts.append(piece)
            elif self.instr is not None and self.instr.operands[piece].kinds:
                kind = self.instr.operands[piece].kinds[0]
                parts.append(kind.before + self.names[piece] + kind.after)
            else:
                parts.append(self.names[piece])
        return " ".join("".join(parts).split())


class Node:
    def __init__(self, sample: Entry | None) -> None:
        self.words: dict[str, Node] = {}
        self.slots: list[Slot] = []
        self.signatures: dict[str, Slot] = {}
        self.entries: list[Entry] = []  # the templates that end here
        self.sample = sample  # the most preferred one that passes through


def _head(text: str) -> str:
    found = _HEAD.match(text)
    assert found is not None
    return found[0]


def _tail(text: str) -> str:
    return _head(text[::-1])[::-1] if text and is_word(text[-1]) else ""


def alias_pieces(template: str, names: list[str]) -> list[str | int]:
    """A template as text and positions in `names`, which it extends."""
    pieces: list[str | int] = []
    text = ""
    done = 0
    for found in NAME.finditer(template):
        text += template[done : found.start()]
        done = found.end()
        name = found[2] or found[1]
        if not name:
            text += "$"
            continue
        if name not in names:
            names.append(name)
        pieces.append(text)
        pieces.append(names.index(name))
        text = ""
    pieces.append(text + template[done:])
    return pieces


def key_word(pieces: list[str | int]) -> str:
    """The first whole word of a template, which every statement that matches it holds."""
    found = _KEY.search("".join([piece if isinstance(piece, str) else "\0" for piece in pieces]))
    return found[0].lower() if found else ""


class Templates:
    """The trie of a target, and the templates that wait to enter it."""

    def __init__(
        self, target: Target, instructions: list[Instruction], aliases: list[Alias]
    ) -> None:
        self.target = target
        self.aliases = aliases
        self.root = Node(None)
        self.registers = Names()
        for name, register in target.register_names.items():
            self.registers.add(name, register.index)
        self._waiting: dict[str, list[Instruction]] = {}
        self._respelt: dict[str, list[tuple[Instruction, list[str | int]]]] = {}
        self._aliases: dict[str, list[int]] = {}
        self._signatures: dict[int, str] = {}
        self._unconditional: dict[str, list[Instruction]] = {}  # whose predicated copies wait
        self._conditional: dict[str, list[Entry]] = {}
        for instr in instructions:
            self._waiting.setdefault(key_word(instr.syntax), []).append(instr)
            for syntax in instr.other_syntaxes:
                self._respelt.setdefault(key_word(syntax), []).append((instr, syntax))
            if instr.predicates:
                self._unconditional.setdefault(_stem(instr), []).append(instr)
        for number, alias in enumerate(aliases):
            self._aliases.setdefault(key_word(alias_pieces(alias.template, [])), []).append(number)
        self.words = dict.fromkeys([*self._waiting, *self._respelt, *self._aliases], False)
        self.admit([""])

    def admit(self, lower: list[str]) -> None:
        """Index whatever a statement might match, predicated copies aside."""
        for word in lower:
            if not self.words.get(word, True):
                self.words[word] = True
                for instr in self._waiting.get(word, []):
                    self._insert(self.entry(instr))
                for instr, syntax in self._respelt.get(word, []):
                    entry = self.entry(instr)
                    entry.pieces = syntax
                    self._insert(entry)
                for number in self._aliases.get(word, []):
                    entry = Entry(None, self.aliases[number], _ALIAS_RANK + number)
                    entry.pieces = alias_pieces(self.aliases[number].template, entry.names)
                    self._insert(entry)

    def admit_predicated(self, lower: list[str]) -> bool:
        """Index the predicated copies that a statement might match; say whether any were new."""
        grown = False
        if not self._unconditional and not self._conditional:
            return False
        for word in ["", *lower]:
            for length in range(min(len(word), 32) + 1):
                for instr in self._unconditional.pop(word[:length], []):
                    for number in range(len(instr.predicates)):
                        entry = self.entry(instr)
                        text = instr.predicates[number].text
                        entry.pieces = effects.joined(instr.predicate_syntax, text)
                        entry.predicate = number
                        entry.rank += 1
                        self._conditional.setdefault(key_word(entry.pieces), []).append(entry)
        for word in ["", *lower]:
            for entry in self._conditional.pop(word, []):
                self._insert(entry)
                grown = True
        return grown

    def admit_all(self) -> None:
        """Index all but the predicated copies, so that no message depends on what came before."""
        self.admit(list(self.words))

    def entry(self, instr: Instruction) -> Entry:
        entry = Entry(instr, None, 2 * instr.index)
        entry.pieces = instr.syntax
        entry.names = [operand.name for operand in instr.operands]
        return entry

    def _insert(self, entry: Entry) -> None:
        texts = [""]
        for piece in entry.pieces:
            if isinstance(piece, str):
                texts[-1] += piece.lower()
            else:
                entry.order.append(piece)
                texts.append("")
        node = self.root
        for number in range(len(texts)):
            text = texts[number]
            last = number == len(entry.order)
            operand = None
            if entry.instr is not None and not last:
                operand = entry.instr.operands[entry.order[number]]
            prefix = "" if last else _tail(text)
            tokens = tokenise(text[: len(text) - len(prefix)])
            for token in tokens:
                child = node.words.get(token)
                if child is None:
                    child = node.words[token] = Node(entry)
                node = _pass(child, entry)
            if not last:
                suffix = _head(texts[number + 1])
                texts[number + 1] = texts[number + 1][len(suffix) :]
                variadic = entry.names[entry.order[number]].endswith(VARIADIC)
                slot = self._slot(node, operand, (prefix, suffix), variadic)
                slot.negated = bool(tokens) and tokens[-1] == "-"
                node = _pass(slot.node, entry)
        node.entries.append(entry)

    def _slot(
        self, node: Node, operand: Operand | None, glued: tuple[str, str], variadic: bool
    ) -> Slot:
        kinds: dict[str, Kind] = {}
        width = 0
        if operand is not None:
            width = operand.width if operand.immediate else 0
            for kind in operand.kinds:
                kinds.setdefault(self._signature(kind), kind)
        signature = "\n".join([glued[0], glued[1], VARIADIC if variadic else str(width), *kinds])
        slot = node.signatures.get(signature)
        if slot is None:
            slot = node.signatures[signature] = Slot([], width, Node(None))
            slot.prefix = "" if operand is not None else glued[0]
            slot.variadic = variadic
            node.slots.append(slot)
            if operand is None:
                slot.forms.append(Form(ANYTHING, "", "", glued))
            for kind in kinds.values():
                slot.forms.append(_form(kind, glued))
                if "" in kind.spellings and not glued[0] and not glued[1]:
                    slot.omitted = kind.spellings[""]
        return slot

    def _signature(self, kind: Kind) -> str:
        signature = self._signatures.get(id(kind))
        if signature is None:
            listed = kind.register_list
            sort = "" if kind.registers is not None else "#" if listed is None else listed.name
            signature = repr(
                (sort, kind.before, kind.after, kind.spellings, kind.means, kind.relative)
            )
            self._signatures[id(kind)] = signature
        return signature


@lru_cache(maxsize=8)
def templates_of(target: Target) -> Templates:
    """One index for all of a target's parsers."""
    return Templates(target, target.instructions, target.aliases)


@lru_cache(maxsize=8)
def pseudos_of(target: Target) -> Templates:
    """An index apart, so that what the compiler prints never pays for it."""
    return Templates(target, target.dialect.formats, target.dialect.pseudos)


def _stem(instr: Instruction) -> str:
    """What some word of each of an instruction's predicated copies starts with."""
    syntax = instr.predicate_syntax
    if syntax[0] == -1 and any([is_word(it.text[-1:]) for it in instr.predicates]):
        return ""
    return key_word([" " if piece == -1 else piece for piece in syntax])


def _pass(node: Node, entry: Entry) -> Node:
    if node.sample is None or entry.rank < node.sample.rank:
        node.sample = entry
    return node


def _form(kind: Kind, glued: tuple[str, str]) -> Form:
    sort = REGISTER if kind.registers is not None else LIST if kind.register_list else IMMEDIATE
    form = Form(sort, kind.before, kind.after, glued)
    form.listed, form.means, form.relative = kind.register_list, kind.means, kind.relative
    if kind.spellings:
        form.spellings = Names()
        for name, value in kind.spellings.items():
            form.spellings.add(name, value)
            form.floats = form.floats or _FLOAT.fullmatch(name) is not None
    return form
