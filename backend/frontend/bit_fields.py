"""Find the bit-fields of preprocessed C, and rewrite their declarations.

Clang stores to a bit-field that fills its storage unit as it does to any variable, so the IR does
not show which stores those are. It does show it for a copy of the source in which each such field
has given its top bit to an unnamed neighbour, and whose structures are otherwise the same.
"""

from __future__ import annotations

import re

_TOKEN = re.compile(
    r"""^[ \t]*#.*|"(?:[^"\\\n]|\\.)*"|'(?:[^'\\\n]|\\.)*'|\d[\w.']*|[\w$]+|\S""", re.M
)
_ATTRIBUTES = ("__attribute__", "__attribute", "__declspec")
_OPENERS, _CLOSERS = ("(", "[", "{"), (")", "]", "}")
_MARK = "isaforge.field."
_FIELD = re.compile(r"^[|`]-FieldDecl .*(?:\n[| ] .*)*", re.M)
_WIDTH = re.compile(r"^[| ] [| ] \|-value: Int (\d+)", re.M)
_STORAGE = re.compile(r"<CGBitFieldInfo Offset:\d+ Size:(\d+) IsSigned:\d StorageSize:(\d+)")


class BitField:
    """Offsets in the source."""

    def __init__(self, start: int, end: int, stop: int) -> None:
        self.start = start  # of its width
        self.end = end  # of that, where its attributes start
        self.stop = stop  # of its declarator


def find(source: str) -> list[BitField]:
    found = [one for one in _TOKEN.finditer(source) if not one[0].lstrip().startswith("#")]
    tokens = [one[0] for one in found] + [";", ";"]
    bodies = {_body(tokens, at) for at, token in enumerate(tokens) if token in ("struct", "union")}
    fields: list[BitField] = []
    within: list[bool] = []  # for each open bracket, whether it holds members
    done = 0
    for at, token in enumerate(tokens):
        if token in _OPENERS:
            within.append(token == "{" and at in bodies)
        elif token in _CLOSERS:
            del within[-1:]
        elif token == ":" and at >= done and within[-1:] == [True]:
            end = _skip_to(tokens, at + 1, (",", ";", "}", "{", *_ATTRIBUTES))
            done = _skip_to(tokens, end, (",", ";", "}", "{"))
            if tokens[done] == "{" or "enum" in tokens[at - 2 : at]:  # an enum's underlying type
                done = at
            else:
                fields.append(
                    BitField(found[at].end(), found[end - 1].end(), found[done - 1].end())
                )
    return fields


def _skip_to(tokens: list[str], at: int, ends: tuple[str, ...]) -> int:
    """The first of some tokens that no bracket encloses."""
    depth = 0
    while at < len(tokens) - 2 and (depth or tokens[at] not in ends):
        depth += (tokens[at] in _OPENERS) - (tokens[at] in _CLOSERS)
        at += 1
    return at


def _body(tokens: list[str], at: int) -> int:
    """Where the brace would be, if the keyword here began a definition."""
    named = False
    while at < len(tokens) - 2:
        at += 1
        if tokens[at] in _ATTRIBUTES:
            at = _skip_to(tokens, at + 2, (")",))
        elif tokens[at : at + 2] == ["[", "["]:
            at = _skip_to(tokens, at + 1, ("]",))
        elif named or not tokens[at].replace("$", "_").isidentifier():
            break
        else:
            named = True
    return at


def _insert(source: str, texts: list[tuple[int, str]]) -> str:
    pieces, done = [], 0
    for at, text in sorted(texts, key=lambda one: one[0]):
        pieces += [source[done:at], text]
        done = at
    return "".join(pieces) + source[done:]


def numbered(source: str, fields: list[BitField]) -> str:
    """With each field's number where clang's dump of the layouts shows it."""
    mark = ' __attribute__((__annotate__("{}{}")))'
    return _insert(source, [(one.end, mark.format(_MARK, n)) for n, one in enumerate(fields)])


def filling(dump: str) -> set[int]:
    """The numbers of the fields that fill a storage unit of several bytes. Raises ValueError if
    the dump is not understood."""
    numbers: set[int] = set()
    for record in dump.split("*** Dumping IRgen Record Layout")[1:]:
        members = _FIELD.findall(record)
        sized = [(one, _WIDTH.search(one)) for one in members]
        stored = [one for one, width in sized if width and int(width[1])]
        for member, (size, storage) in zip(stored, _STORAGE.findall(record), strict=True):
            if size == storage and int(size) > 8:
                mark = re.search(rf'"{_MARK}(\d+)"', member)
                if mark is None and not re.match(r".* col:\d+ (?:referenced )?'", member):
                    raise ValueError(member)
                numbers.update([int(mark[1])] if mark else [])
    return numbers


def narrowed(source: str, fields: list[BitField]) -> str:
    """The alignment keeps a field from moving down into room that it now fits."""
    texts: list[tuple[int, str]] = []
    for one in fields:
        texts += [(one.start, "("), (one.end, ") - 1 __attribute__((__aligned__(1)))")]
        texts.append((one.stop, ", : 1"))
    return _insert(source, texts)
