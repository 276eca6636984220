"""Read a description's `packets`, and give each instruction its way of issuing.

Requires the target's instructions. Leaves every one of them a single word with the mark of a
packet's last, so that an instruction by itself is a whole packet.
"""

from __future__ import annotations

import re
from typing import Final

from isa.description.schema import IssueSpec, PacketsSpec
from isa.description.yaml_tree import Findings, Text
from isa.expr import ops
from isa.model import Instruction, Issue, Packets, Space, Target
from isa.model.spaces import cells_in, pack
from isa.source import Location, error, suggest

MAX_SLOTS: Final = 8
MAX_ISSUES: Final = 60


def add_packets(
    target: Target, spec: PacketsSpec | None, where: Location, named: list[Text | None]
) -> None:
    """`named` has the `issue` of each instruction."""
    findings = Findings()
    if spec is None:
        for instr, name in zip(target.instructions, named, strict=True):
            if name is not None or instr.new:
                findings.add(instr.where, "`issue` and `new` need a `packets` section")
        findings.raise_any()
        return
    if not 0 < len(set(spec.slots)) == len(spec.slots) <= MAX_SLOTS:
        raise error(where, f"`packets` needs `slots`, from 1 to {MAX_SLOTS} different names")
    if len(spec.issue) > MAX_ISSUES:
        raise error(where, f"`issue` passes the limit of {MAX_ISSUES} entries")
    rules = Packets()
    rules.slots = [str(slot) for slot in spec.slots]
    _read_mark(rules, target.code, spec, where)
    issues: dict[str, Issue] = {}
    for name, entry in spec.issue.items():
        with findings.collecting():
            issues[name] = _issue(rules, name, entry, list(spec.issue))
    findings.raise_any()
    anywhere = Issue("", len(issues))
    anywhere.slots = list(range(len(rules.slots)))
    for instr, name in zip(target.instructions, named, strict=True):
        with findings.collecting():
            if name is not None and name not in issues:
                hint = suggest(name, issues)
                raise error(name.where, f"'{name}' is not under `issue` in `packets`{hint}")
            instr.issue = anywhere if name is None else issues[name]
            _check_word(rules, instr)
    findings.raise_any()
    target.packets = rules


def _read_mark(rules: Packets, code: Space, spec: PacketsSpec, where: Location) -> None:
    mark = spec.mark
    if mark is None or mark.bits is None or mark.more is None:
        raise error(where, "`packets` needs a `mark`, such as {bits: 15:14, more: 01}")
    found = re.fullmatch(r"(\d{1,3})(?: *: *(\d{1,3}))?", mark.bits)
    if found is None or int(found[1]) < int(found[2] or 0):
        raise error(mark.bits.where, "write the mark's place as high:low, or as one bit's number")
    low = int(found[2] or found[1])
    count = int(found[1]) - low + 1
    if not re.fullmatch(f"[01]{{{count}}}", mark.more):
        raise error(mark.more.where, f"expected {count} binary digits")
    cells = cells_in(code, low + count)
    rules.mark_mask, rules.more = (  # as in a pattern, with each cell's padding
        int.from_bytes(pack(code, bits << low, cells, True))
        for bits in (ops.mask(count), int(mark.more, 2))
    )


def _issue(rules: Packets, name: Text, spec: IssueSpec, names: list[Text]) -> Issue:
    issue = Issue(str(name), names.index(name))
    issue.alone, issue.most = spec.alone, spec.most
    for slot in spec.slots:
        if slot not in rules.slots:
            raise error(slot.where, f"there is no slot '{slot}', only {', '.join(rules.slots)}")
    issue.slots = [rules.slots.index(slot) for slot in dict.fromkeys(spec.slots or rules.slots)]
    for other in spec.without:
        if other not in names:
            raise error(other.where, f"'{other}' is not under `issue`{suggest(other, names)}")
        issue.without |= 1 << names.index(other)
    return issue


def _check_word(rules: Packets, instr: Instruction) -> None:
    pattern, name, mask = instr.pattern, instr.family, rules.mark_mask
    if not rules.word_bytes:
        rules.word_bytes, rules.last = instr.size, pattern.match & mask
    if pattern.parcels != [rules.word_bytes]:
        raise error(
            instr.where, f"in packets, '{name}' must be one word of {rules.word_bytes} bytes"
        )
    if (
        pattern.mask & mask != mask
        or pattern.match & mask != rules.last
        or rules.last == rules.more
    ):
        raise error(instr.where, f"the `bits` of '{name}' must hold the mark of a last word")
    for kind in (kind for operand in instr.operands for kind in operand.kinds if kind.extra_bytes):
        prefix = kind.prefix
        if prefix is None or prefix.parcels != pattern.parcels or prefix.match & mask != rules.more:
            message = f"in packets, '{name}' can add only a prefix word with the mark `more`"
            raise error(instr.where, message)
    for position in instr.new:
        if instr.operands[position].immediate or position in instr.defs:
            raise error(
                instr.where, f"a `new` operand of '{name}' must be a register that it reads"
            )
