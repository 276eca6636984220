"""Packets: which instructions may execute together, and how they lie in memory.

A packet is a run of words, of which all but the last carry a mark. Its members lie in the order of
their slots, with loads before stores, and with loads, stores and jumps each as they were written.
Only where their slots leave no other way do loads change places.
All read the old state, except for `new` operands, and their `pc` is the packet's address.
"""

from __future__ import annotations

from typing import Final

from isa.expr import Expr, invert, ops, substitute, var, walk
from isa.model import (
    JUMP,
    NEW_BY_DISTANCE,
    SET,
    Instruction,
    Issue,
    Kind,
    Packets,
    Register,
    Target,
    Value,
)
from isa.model.encoding import Decoded, Decoder, encode

Member = tuple[Instruction, list[Value]]

_ARRANGED: Final[dict[tuple[Packets, str], list[int] | None]] = {}


def rules_of(target: Target) -> Packets:
    rules = target.packets
    assert rules is not None
    return rules


def issue_of(instr: Instruction) -> Issue:
    issue = instr.issue
    assert issue is not None
    return issue


def by_distance(instr: Instruction, position: int) -> bool:
    """Whether a `new` operand is encoded as how far back its producer lies."""
    return instr.operands[position].kinds[0].new == NEW_BY_DISTANCE


def guard_of(instr: Instruction) -> Expr | None:
    """The condition without which an instruction does nothing, if it has one."""
    found: Expr | None = None
    for statement in instr.statements:
        guard = statement.guard
        if statement.kind == SET or statement.kind == JUMP:
            value = statement.args[0]
            if value.op != ops.SELECT:
                return None
            for arm in (1, 2):
                if value.args[arm] == statement.dest or value.args[arm].op == ops.NEXT:
                    guard = value.args[0] if arm == 2 else invert(value.args[0])
        if guard is None or (found is not None and guard != found):
            return None
        found = guard
    return found


def produces(instr: Instruction) -> int:
    """The operand that a distance refers to: the one result that is not a stepped address."""
    if not instr.loads and not instr.stores:
        return instr.defs[0] if len(instr.defs) == 1 else -1
    for statement in instr.statements:
        dest = statement.dest
        if dest is not None and dest.op == ops.VAR:
            if any([part.op == ops.LOAD for part in walk(statement.args[0])]):
                return dest.value
    return -1


def _condition(member: Member) -> Expr | None:
    """A member's guard in terms of registers, whose new values count as other registers."""
    instr, values = member
    guard = guard_of(instr)
    if guard is None:
        return None
    names: dict[Expr, Expr] = {}
    for operand in instr.operands:
        value = values[operand.index]
        if isinstance(value, Register):
            number = -1 - value.index if operand.index in instr.new else value.index
            names[var(operand.index, operand.width)] = Expr(ops.REG, operand.width, [], number)
        elif var(operand.index, operand.width) in walk(guard):
            return None
    return substitute(guard, names)


def _written(member: Member) -> list[Register]:
    instr, values = member
    found = list(instr.writes)
    for position in instr.defs:
        value = values[position]
        assert isinstance(value, Register)
        found.append(value)
    return found


def _overlap(a: Register, b: Register) -> bool:
    return any([unit in b.units for unit in a.units])


def _producer(members: list[Member], reader: int, position: int) -> int:
    """The member that gives a `new` operand its value, or -1."""
    instr, values = members[reader]
    for number in range(len(members)):
        other, others = members[number]
        if number == reader or values[position] not in _written(members[number]):
            continue
        if not by_distance(instr, position):
            return number
        result = produces(other)
        if result >= 0 and others[result] is values[position]:
            if guard_of(other) is None or _condition(members[number]) == _condition(
                members[reader]
            ):
                return number
    return -1


def arrange(rules: Packets, instrs: list[Instruction], after: list[int]) -> list[int] | None:
    """The members' numbers in memory order, or None if they cannot share a packet.

    `after` has, for each member, one that must lie before it, or -1.
    """
    codes: list[str] = []
    for number in range(len(instrs)):
        instr = instrs[number]
        effects = int(instr.loads) + 2 * int(instr.stores) + 4 * int(instr.jumps)
        codes.append(chr(8 * issue_of(instr).index + effects) + chr(after[number] + 1))
    key = (rules, "".join(codes))
    if key not in _ARRANGED:
        slots: list[int] = []
        fits = not _excluded(instrs) and (
            _assign(instrs, after, slots, True) or _assign(instrs, after, slots, False)
        )
        _ARRANGED[key] = [slots.index(slot) for slot in sorted(slots)] if fits else None
    return _ARRANGED[key]


def _excluded(instrs: list[Instruction]) -> str:
    for i in range(len(instrs)):
        issue = issue_of(instrs[i])
        if issue.alone and len(instrs) > 1:
            return f"'{instrs[i].family}' must be alone in its packet"
        if 0 < issue.most < len([it for it in instrs if it.issue is issue]):
            return f"a packet holds at most {issue.most} instructions of issue '{issue.name}'"
        for j in range(len(instrs)):
            if i != j and issue.without >> issue_of(instrs[j]).index & 1:
                return f"'{instrs[i].name}' cannot share a packet with '{instrs[j].name}'"
    return ""


def _side(earlier: Instruction, later: Instruction, loads_in_order: bool = True) -> int:
    """1 if two members must lie as they were written, -1 if the other way round, else 0."""
    if (earlier.loads or earlier.stores) and (later.loads or later.stores):
        if earlier.stores and not later.stores:
            return -1
        if loads_in_order or later.stores or earlier.side_effects or later.side_effects:
            return 1
    return int(earlier.jumps and later.jumps)


def _assign(
    instrs: list[Instruction], after: list[int], slots: list[int], loads_in_order: bool
) -> bool:
    """Extend `slots` to all members, giving each the first that it prefers and that will do."""
    number = len(slots)
    if number == len(instrs):
        return True
    for slot in issue_of(instrs[number]).slots:
        free = slot not in slots
        for other in range(number):
            side = _side(instrs[other], instrs[number], loads_in_order)
            if (side > 0 or after[number] == other) and slots[other] > slot:
                free = False
            if (side < 0 or after[other] == number) and slots[other] < slot:
                free = False
        if free:
            slots.append(slot)
            if _assign(instrs, after, slots, loads_in_order):
                return True
            slots.pop()
    return False


def _after(members: list[Member]) -> list[int]:
    after = [-1] * len(members)
    for number in range(len(members)):
        instr = members[number][0]
        for position in instr.new:
            if by_distance(instr, position):
                after[number] = _producer(members, number, position)
    return after


def order(target: Target, members: list[Member]) -> list[int]:
    """The numbers of a legal packet's members, in memory order."""
    found = arrange(rules_of(target), [member[0] for member in members], _after(members))
    assert found is not None
    return found


def refusal(target: Target, members: list[Member], size: int) -> str:
    """Why some instructions, of `size` bytes in all, are no packet; "" if they are one."""
    rules = rules_of(target)
    instrs = [member[0] for member in members]
    words = size // rules.word_bytes
    if not members:
        return "a packet needs an instruction"
    if words > len(rules.slots):
        extra = f", {words - len(members)} of them for constants" if words > len(members) else ""
        return f"this packet has {words} words{extra}, and the limit is {len(rules.slots)}"
    reason = _excluded(instrs) or _new_refusal(members) or _write_refusal(members)
    if reason:
        return reason
    jumps = [instr for instr in instrs if instr.jumps]
    for instr in jumps[:-1]:
        if guard_of(instr) is None:
            return f"'{instr.name}' always jumps, so no jump can follow it in its packet"
    if arrange(rules, instrs, _after(members)) is None:
        needs = [
            f"'{instr.name}' takes "
            + " or ".join([rules.slots[slot] for slot in sorted(issue_of(instr).slots)])
            for instr in instrs
            if len(issue_of(instr).slots) < len(rules.slots)
        ]
        return f"there is no slot for each instruction: {', '.join(needs)}"
    return ""


def _new_refusal(members: list[Member]) -> str:
    for number in range(len(members)):
        instr, values = members[number]
        for position in instr.new:
            register = values[position]
            assert isinstance(register, Register)
            if _producer(members, number, position) >= 0:
                continue
            others = members[:number] + members[number + 1 :]
            if any([_overlap(register, it) for other in others for it in _written(other)]):
                return (
                    f"the new value of {register.name} must be another instruction's whole result,"
                    " under no condition or the same one"
                )
            return f"nothing else in this packet gives {register.name} a new value"
    return ""


def _write_refusal(members: list[Member]) -> str:
    seen: list[tuple[Register, int]] = []
    for number in range(len(members)):
        for register in _written(members[number]):
            for earlier, writer in seen:
                if _overlap(register, earlier) and register.constant is None:
                    first, second = _condition(members[writer]), _condition(members[number])
                    if first is None or second is None or invert(first) != second:
                        name = (earlier if register.parts else register).name
                        return f"{name} is written twice in one packet"
            seen.append((register, number))
    return ""


def _marked(target: Target, word: bytes, mark: int) -> bytes:
    rules = rules_of(target)
    bits = _number(target, word) & ~rules.mark_mask | mark
    return bits.to_bytes(rules.word_bytes, "big" if target.big_endian else "little")


def _number(target: Target, word: bytes) -> int:
    return int.from_bytes(word, "big" if target.big_endian else "little")


def encode_packet(
    target: Target, members: list[Member], address: int, kinds: list[list[Kind]] | None = None
) -> bytes:
    """The bytes of a legal packet whose members are in memory order."""
    rules = rules_of(target)
    size = rules.word_bytes
    data = b""
    for number in range(len(members)):
        instr, values = members[number]
        for position in instr.new:
            if by_distance(instr, position):
                values = values.copy()
                distance = number - _producer(members, number, position)
                values[position] = _with_code(instr, position, distance)
        words = encode(target, instr, values, address, None if kinds is None else kinds[number])
        if number + 1 < len(members):
            words = words[:-size] + _marked(target, words[-size:], rules.more)
        data += words
    return data


def _with_code(instr: Instruction, position: int, code: int) -> Register:
    registers = instr.operands[position].classes[0]
    return [it for it in registers.registers if registers.codes[it.index] == code][0]


def decode_group(decoder: Decoder, data: bytes, offset: int, address: int) -> list[Decoded]:
    """The instructions that execute together at `data[offset]`; none if it is no code."""
    if decoder.target.packets is not None:
        return _decode_packet(decoder, data, offset, address)
    decoded = decoder.decode(data, offset, address)
    return [] if decoded is None else [decoded]


def _decode_packet(decoder: Decoder, data: bytes, offset: int, address: int) -> list[Decoded]:
    target = decoder.target
    rules = rules_of(target)
    size = rules.word_bytes
    found: list[Decoded] = []
    start = offset
    mark = rules.more
    while mark == rules.more:
        if offset + size > len(data) or offset - start == len(rules.slots) * size:
            return []
        first, second = data[offset : offset + size], data[offset + size : offset + 2 * size]
        decoded: Decoded | None = None
        if len(second) == size:  # a prefix keeps its mark
            decoded = decoder.decode(first + _marked(target, second, rules.last), 0, address)
        if decoded is None or decoded.size == size:
            decoded = decoder.decode(_marked(target, first, rules.last), 0, address)
        if decoded is None or not _resolve(decoded, found):
            return []
        found.append(decoded)
        offset += decoded.size
        mark = _number(target, data[offset - size : offset]) & rules.mark_mask
    members = [(it.instr, it.values) for it in found]
    if mark != rules.last or refusal(target, members, offset - start):
        return []
    for later in range(len(found)):
        if any([_side(it.instr, found[later].instr) < 0 for it in found[:later]]):
            return []
    return found


def _resolve(decoded: Decoded, earlier: list[Decoded]) -> bool:
    """Replace each distance with the register that it leads to."""
    for position in decoded.instr.new:
        if by_distance(decoded.instr, position):
            code = decoded.values[position]
            assert isinstance(code, Register)
            registers = decoded.instr.operands[position].classes[0]
            distance = registers.codes[code.index]
            if not 0 < distance <= len(earlier) or produces(earlier[-distance].instr) < 0:
                return False
            source = earlier[-distance]
            result = source.values[produces(source.instr)]
            if not isinstance(result, Register) or result.index not in registers.codes:
                return False
            decoded.values[position] = result
    return True
