"""Replace branches by conditional instructions, on a target whose instructions have conditions.

Requires physical registers and a finished frame. An instruction whose condition fails still counts
as executed, so a branch goes only where, by the estimated odds, no more instructions run without
it. `predicate` works on the flow graph before `layout`; `predicate_exits` works after it, when it
is known which returns are reached by a jump.
"""

from __future__ import annotations

from typing import Final

from backend import machine_cfg, mir
from backend.context import Context
from backend.layout import bypass_empty_blocks
from backend.liveness import mask_of
from backend.mir import MachineBlock, MachineFunction, MachineInstr
from isa import ops
from isa.effects import predicated, specialise
from isa.expr import Expr, evaluate, invert, leaves
from isa.legality import is_legal
from isa.model import JUMP, Instruction

_MOST_FLAGS: Final = 6
_LONGEST: Final = 8  # instructions made conditional at once
_SLACK: Final = 0.01  # a tie goes to the shorter code


class Condition:
    """A function of flags. Two are the same condition if their keys are equal."""

    def __init__(self, guard: Expr, flags: list[Expr], context: Context) -> None:
        self.units = mask_of([context.target.registers[flag.value] for flag in flags])
        table = 0
        for row in range(1 << len(flags)):
            values = {flags[bit]: row >> bit & 1 for bit in range(len(flags))}
            table |= evaluate(guard, values) << row
        self.key = (self.units, table)


def _index(leaf: Expr) -> int:
    return leaf.value


class Predicator:
    """Makes conditional copies of instructions."""

    def __init__(self, context: Context) -> None:
        self.context = context
        self.target = context.target

    def condition(self, guard: Expr) -> Condition | None:
        known = _CONDITIONS.setdefault(self.target.digest, {})
        if guard not in known:
            flags = sorted(leaves(guard), key=_index)
            plain = all(flag.op == ops.REG and flag.width == 1 for flag in flags)
            usable = plain and len(flags) <= _MOST_FLAGS
            known[guard] = Condition(guard, flags, self.context) if usable else None
        return known[guard]

    def ways(self, branch: MachineInstr) -> list[Condition]:
        """When a branch is taken and when not, if it does nothing but test flags."""
        statements = branch.desc.statements
        if len(statements) != 1 or statements[0].kind != JUMP or branch.destination() is None:
            return []
        to = statements[0].args[0]
        if to.op != ops.SELECT or branch.flags:
            return []
        test = to.args[0] if to.args[2].op == ops.NEXT else invert(to.args[0])
        taken, passed = self.condition(test), self.condition(invert(test))
        return [] if taken is None or passed is None else [taken, passed]

    def _conditional(self, instr: MachineInstr, condition: Condition) -> Instruction | None:
        desc = instr.desc
        if desc.index < 0 or desc.guard is not None or desc.side_effects or desc.reads_pc:
            return None
        base = self.target.instructions[desc.index]
        for copy in predicated(self.target, base):
            assert copy.guard is not None
            own = self.condition(copy.guard)
            if own is not None and own.key == condition.key:
                for operand in base.operands:
                    if operand.kinds[0].register_list is not None:
                        listed = instr.immediate(operand.index).value
                        copy = specialise(self.target, copy, operand.index, listed)
                return copy
        return None

    def copy(self, instr: MachineInstr, condition: Condition) -> MachineInstr | None:
        """A call has none: what it clobbers would seem dead where it is skipped."""
        if instr.desc.jumps and not instr.flags & mir.RETURN:
            return None
        desc = self._conditional(instr, condition)
        if desc is None:
            return None
        twin = instr.copy()
        twin.desc, twin.ops = desc, instr.ops[: len(desc.operands)]
        for position in desc.tied:
            twin.ops.append(twin.ops[position])
        return twin if is_legal(self.target, desc, twin.ops) else None

    def copies(
        self, instrs: list[MachineInstr], condition: Condition, last: bool = True
    ) -> list[MachineInstr] | None:
        """Only the very last of all that are made conditional may change the flags tested."""
        result: list[MachineInstr] = []
        for instr in instrs:
            twin = self.copy(instr, condition)
            if twin is None:
                return None
            if mask_of(instr.defs()) & condition.units and not (last and instr is instrs[-1]):
                return None
            result.append(twin)
        return result

    def pays(self, conditional: int, branching: float) -> bool:
        """Whether some instructions do better than a branch and what runs after it, on average."""
        if conditional > _LONGEST:
            return False
        return self.context.prefer_size or conditional <= 1 + branching + _SLACK


_CONDITIONS: Final[dict[str, dict[Expr, Condition | None]]] = {}  # by the digest of a target


def _is_arm(block: MachineBlock) -> bool:
    return len(block.preds) == 1 and len(block.succs) == 1 and block.table is None


def _absorb(head: MachineBlock, block: MachineBlock) -> None:
    """Give a block the ways out of one that it has swallowed."""
    head.succs, head.weights, head.odds = block.succs, block.weights, block.odds
    head.table = block.table
    for succ in block.succs:
        succ.preds = [pred for pred in succ.preds if pred is not head and pred is not block]
        succ.preds.append(head)
    block.preds, block.succs, block.instrs = [], [], []


def _convert(head: MachineBlock, predicator: Predicator) -> bool:
    ways = predicator.ways(head.instrs[-1]) if len(head.succs) == 2 and head.table is None else []
    if not ways:
        return False
    for side in (1, 0):
        block, other, odds = head.succs[side], head.succs[1 - side], head.odds[side]
        if len(block.preds) != 1 or block.table is not None or block is head:
            continue
        size, instrs = len(block.instrs), None
        if block.succs == [other]:
            if predicator.pays(size, odds * size):
                instrs = predicator.copies(block.instrs, ways[side])
        elif _is_arm(block) and _is_arm(other) and block.succs == other.succs:
            rest = len(other.instrs)
            if predicator.pays(size + rest, odds * size + (1 - odds) * rest + min(odds, 1 - odds)):
                first = predicator.copies(block.instrs, ways[side], False)
                second = predicator.copies(other.instrs, ways[1 - side])
                if first is not None and second is not None:
                    instrs = first + second
                    _absorb(head, other)
        elif len(block.succs) == 2 and other in block.succs and predicator.pays(size, odds * size):
            # Skipped, the second test leaves the first one's flags, which lead the same way.
            second_ways = predicator.ways(block.instrs[-1])
            if second_ways and second_ways[block.succs.index(other)].key == ways[1 - side].key:
                instrs = predicator.copies(block.instrs[:-1], ways[side])
                instrs = None if instrs is None else instrs + block.instrs[-1:]
        if instrs is not None:
            head.instrs[-1:] = instrs
            _absorb(head, block)
            return True
    return False


def _has_conditions(context: Context) -> bool:
    moves = context.machine.moves
    return bool(moves) and bool(moves[0].steps[0].desc.predicates)


def predicate(function: MachineFunction, context: Context) -> None:
    if not _has_conditions(context):
        return
    predicator = Predicator(context)
    machine_cfg.drop_jumps(function, context.toolkit)
    bypass_empty_blocks(function)
    machine_cfg.analyse(function)
    for block in function.blocks[::-1]:
        while _convert(block, predicator):
            context.count("predicate.branches")
    function.blocks = [b for b in function.blocks if b.preds or b is function.blocks[0]]
    machine_cfg.number(function)


def _leave_early(
    head: MachineBlock, following: MachineBlock | None, predicator: Predicator
) -> bool:
    """Turn a branch to a return, or over one, into that return made conditional."""
    end = head.body_end()
    ways = predicator.ways(head.instrs[end]) if len(head.succs) == 2 and head.table is None else []
    for side in range(len(ways)):
        block, other = head.succs[side], head.succs[1 - side]
        if block.succs or not block.instrs or not block.instrs[-1].flags & mir.RETURN:
            continue
        size, alone = len(block.instrs), len(block.preds) == 1
        if side and not (alone and other is following) or not (alone or size == 1):
            continue
        odds = head.odds[side] if len(head.odds) == 2 else 0.5
        if predicator.pays(size, odds * size):
            instrs = predicator.copies(block.instrs, ways[side])
            if instrs is not None:
                head.instrs[end:] = instrs + ([] if side else head.instrs[end + 1 :])
                head.succs, head.weights, head.odds = [other], None, [1.0]
                block.preds.remove(head)
                return True
    return False


def predicate_exits(function: MachineFunction, context: Context) -> None:
    if not _has_conditions(context):
        return
    predicator, blocks = Predicator(context), function.blocks
    for position in range(len(blocks)):
        following = blocks[position + 2] if position + 2 < len(blocks) else None
        if blocks[position].succs[1:] != blocks[position + 1 : position + 2]:
            following = None
        if _leave_early(blocks[position], following, predicator):
            context.count("predicate.exits")
    function.blocks = [block for block in blocks if block.preds or block is blocks[0]]
    machine_cfg.number(function)
