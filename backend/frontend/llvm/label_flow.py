"""Find the inline assembly that the address of a C label can reach.

Such an address is only a number here, which means nothing to the machine. The search is over the
module's text and ignores order: a value holds a label if anything that it is made from or points
into may. It is run only on a module that has both labels' addresses and assembly.
"""

from __future__ import annotations

import re
from typing import Final

from backend.frontend.llvm.tokens import PLAIN_NAME

_NAME: Final = re.compile(rf'[@%](?:{PLAIN_NAME}|"[^"\n]*")')
_ADDRESS: Final = re.compile(r"blockaddress\s*\(\s*([^,\s]*)[^)]*\)")
_ASSEMBLY: Final = re.compile(r'\basm (?:\w+ )*"([^"]*)", "[^"]*"')
_STRING: Final = re.compile(r'(?<![@%])"[^"]*"')
_STATEMENT: Final = re.compile(r"\s*(?:(\S+) = )?(?:(?:must|no)?tail )?(\w+)(.*)")
_LABEL: Final = "@"  # stands for every label's address
_SAME_OBJECT: Final = ("getelementptr", "phi", "select")


def assembly_given_labels(text: str) -> set[int]:
    """Its line numbers. An `asm goto` may jump to a label of its function however it came by it."""
    owners: set[str] = set(_ADDRESS.findall(text))
    flows: dict[str, list[str]] = {}  # to the values that each is part of
    bases: dict[str, list[str]] = {}  # of each pointer: what a store through it changes
    stores: list[tuple[list[str], list[str]]] = []
    operands: dict[int, list[str]] = {}
    function = ""
    for number, line in enumerate(text.split("\n"), 1):
        assembly = _ASSEMBLY.search(line)
        statement = _STATEMENT.match(_STRING.sub("", line))
        if statement is None:
            continue
        result, word, rest = statement[1], statement[2], statement[3]
        written: list[str] = _NAME.findall(_ADDRESS.sub("", rest))
        if word == "define":
            function = next((name for name in written if name[0] == "@"), "")
        names = [_scoped(name, function) for name in written]
        sources = [*names, _LABEL] if "blockaddress" in rest else names
        targets = [_scoped(result, function)] if result and word != "icmp" else []
        if word == "define":
            sources, targets = [f"{function}()"], [name for name in names if name != function]
        elif word == "ret":
            targets = [function]
        elif word == "store":
            stores.append((sources, names[-1:]))
        elif assembly is not None:
            if assembly[1].strip():
                operands[number] = [_LABEL] if word == "callbr" and function in owners else sources
        elif word == "call":
            callee = next((name for name in names if name[0] == "@"), "")
            targets.append(f"{callee}()")
            if callee.startswith("@llvm.mem"):
                stores.append((sources, names[1:2]))
        elif word in _SAME_OBJECT and targets:
            bases[targets[0]] = names[:1] if word == "getelementptr" else names
        for source in sources:
            flows.setdefault(source, []).extend(targets)
    for sources, pointers in stores:
        changed = list(_reached(pointers, bases))
        for source in sources:
            flows.setdefault(source, []).extend(changed if source not in pointers else [])
    holders = _reached([_LABEL], flows)
    return {number for number, names in operands.items() if not holders.isdisjoint(names)}


def _scoped(name: str, function: str) -> str:
    return name + function if name[0] == "%" else name


def _reached(starts: list[str], edges: dict[str, list[str]]) -> set[str]:
    found, pending = set(starts), starts.copy()
    while pending:
        for name in edges.get(pending.pop(), []):
            if name not in found:
                found.add(name)
                pending.append(name)
    return found
