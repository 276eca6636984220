"""The matcher for use from Python: a left side, written as in a rule, against one node."""

from __future__ import annotations

from functools import lru_cache

from backend import rules
from backend.ir import AMOUNT, Node
from backend.opt.combine.compiler import left_records
from backend.opt.combine.matcher import Search
from backend.opt.combine.patterns import Pattern
from backend.opt.combine.replacement import dying_nodes
from isa.model import Rule


class Match:
    """`bindings` has each variable's node. `survivors` counts the matched operations that would
    outlive the root: those used outside the match, and all that are beneath them."""

    def __init__(self, bindings: dict[str, Node], survivors: int) -> None:
        self.bindings = bindings
        self.survivors = survivors


@lru_cache(maxsize=256)
def _compiled(text: str, width: int) -> list[tuple[Pattern, dict[str, int]]]:
    rule = Rule(text)
    rule.text["rule"] = f"{text} => 0"
    rewrites = rules.instantiate_left(rule, width)
    return [
        (Pattern(record, False), slots) for one in rewrites for record, slots in left_records(one)
    ]


def match(pattern: str, node: Node, survivors: int | None = None) -> Match | None:
    """The way that a pattern such as `"(a + b) * C1"` matches a node with the fewest survivors.

    None if there is no way, or none with at most `survivors`. Raises InputError for a bad pattern.
    """
    best: Match | None = None
    for width in sorted({*rules.WIDTHS, node.width} - {0}):
        for compiled, slots in _compiled(pattern, width):
            search = Search(node)
            search.run(compiled, node)
            for nodes in search.found:
                matched = search.operations(compiled, nodes)
                dying = dying_nodes(matched, [])
                count = sum(one not in dying and one.op != AMOUNT for one in matched)
                if best is None or count < best.survivors:
                    best = Match({name: nodes[slot] for name, slot in slots.items()}, count)
    return None if best is None or (survivors is not None and best.survivors > survivors) else best
