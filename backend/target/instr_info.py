"""Make the instructions that passes need by themselves: moves, constants, spills and jumps."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, TypeVar

from backend import ir, mir
from backend.mir import MachineBlock, MachineInstr
from backend.target.constants import Constants
from backend.target.pattern import IMMEDIATE, REGISTER, Pattern
from backend.target.target_info import TargetInfo, Transfer, holds
from isa.expr import Expr, ops
from isa.model import Immediate, Instruction, Register, RegisterClass, Value

_Cache = TypeVar("_Cache")


def _simple(pattern: Pattern) -> bool:
    fixed = pattern.pinned is not None or any(leaf.pinned is not None for leaf in pattern.leaves)
    return not (fixed or pattern.temporaries or pattern.variants or pattern.condition)


def _is_leaf(pattern: Pattern, tree: Expr, kind: int) -> bool:
    return tree.op == ops.VAR and pattern.leaves[tree.value].kind == kind


def _is_sum(pattern: Pattern, tree: Expr, kind: int) -> bool:
    """Whether a tree adds a leaf of some kind to a register."""
    if tree.op != ops.ADD or not _is_leaf(pattern, tree.args[0], REGISTER):
        return False
    return _is_leaf(pattern, tree.args[1], kind) and tree.args[0] != tree.args[1]


def _is_access(pattern: Pattern) -> bool:
    """Whether it loads or stores a whole register at a base, perhaps with an offset."""
    tree = pattern.tree
    address = tree.args[0]
    if not (_is_leaf(pattern, address, REGISTER) or _is_sum(pattern, address, IMMEDIATE)):
        return False
    if tree.op == ops.LOAD:
        return tree.value == tree.width
    stored = tree.args[1]
    return _is_leaf(pattern, stored, REGISTER) and tree.value == stored.width and stored.value > 0


class InstrInfo:
    """One for each machine; it remembers what it has worked out."""

    def __init__(self, target_info: TargetInfo) -> None:
        self.target_info = target_info
        self.constants = Constants(target_info)
        self._caches: dict[object, Any] = {}
        self.scalar: InstrInfo | None = (
            None if target_info.scalar is None else InstrInfo(target_info.scalar)
        )
        adds = [pattern for pattern in target_info.patterns[ops.ADD] if _simple(pattern)]
        self.add_immediates = [p for p in adds if _is_sum(p, p.tree, IMMEDIATE)]
        self.add_registers = [p for p in adds if _is_sum(p, p.tree, REGISTER)]
        self.loads = [p for p in target_info.patterns[ops.LOAD] if _simple(p) and _is_access(p)]
        self.stores = [p for p in target_info.patterns[ir.STORE] if _simple(p) and _is_access(p)]

    def cache(self, kind: Callable[[], _Cache]) -> _Cache:
        """This target's one instance of a class, made when it is first asked for.

        A module that remembers answers from one function to the next declares a private class for
        them. They then last as long as the target, and no other module knows of them.
        """
        found: _Cache | None = self._caches.get(kind)
        if found is None:
            found = self._caches[kind] = kind()
        return found

    def class_of(self, register: Register) -> RegisterClass:
        """The class in which values of a register's kind live."""
        if register.virtual_class is not None:
            return register.virtual_class
        target_info = self.target_info
        for bank in (target_info.uniform, target_info.data):
            registers = bank.get(register.bits)
            if registers is not None and register.index in registers.codes:
                return registers
        return next(one for one in target_info.target.classes if register.index in one.codes)

    def move(self, to: Register, source: Register, line: int = 0) -> list[MachineInstr] | None:
        """Copy one physical register to another."""
        if to is source:
            return []
        for pattern in self.target_info.moves:
            leaf = pattern.leaves[0]
            if (pattern.pinned is to or holds(pattern.registers, to)) and not pattern.temporaries:
                if (leaf.pinned is source or holds(leaf.registers, source)) and not leaf.tied:
                    values = pattern.blank()
                    values[0] = to
                    for slot in leaf.slots:
                        values[slot] = source
                    return pattern.build(values, line)
        if len(to.parts) == len(source.parts) == 2:
            order = [1, 0] if to.parts[0] is source.parts[1] else [0, 1]
            first = self.move(to.parts[order[0]], source.parts[order[0]], line)
            second = self.move(to.parts[order[1]], source.parts[order[1]], line)
            if first is not None and second is not None:
                return first + second
        return None

    def copy(self, to: Register, source: Register, line: int = 0) -> list[MachineInstr]:
        instrs = self.move(to, source, line)
        if instrs is None:
            raise self.target_info.lacks(f"no instruction that copies {source.name} to {to.name}")
        return instrs

    def constant(self, to: Register, value: Immediate, line: int = 0) -> list[MachineInstr]:
        """Put a number or an address in a physical register."""
        chain = self.constants.of(self.class_of(to), value)
        if chain.pattern is None:
            what = "an address" if value.symbol else f"the constant {value.value}"
            raise self.target_info.lacks(f"no way to put {what} in a register")
        return chain.build(to, line)

    def add_immediate(
        self, to: Register, source: Register, number: int, line: int = 0
    ) -> list[MachineInstr] | None:
        """`to = source + number`, if that needs no other register."""
        if number == 0:
            return self.move(to, source, line)
        for pattern in self.add_immediates:
            values, leaf = pattern.blank(), pattern.leaves[pattern.tree.args[0].value]
            if holds(pattern.registers, to) and holds(leaf.registers, to if leaf.tied else source):
                if pattern.fill(values, pattern.leaves[pattern.tree.args[1].value], number):
                    values[0], values[leaf.slots[0]] = to, to if leaf.tied else source
                    before = self.copy(to, source, line) if leaf.tied else []
                    return before + pattern.build(values, line)
        if to is source or to is self.target_info.abi.stack:
            return None
        return self.constant(to, Immediate(number), line) + self.accumulate(to, source, line)

    def accumulate(self, to: Register, other: Register, line: int = 0) -> list[MachineInstr]:
        """`to += other`."""
        for pattern in self.add_registers:
            first, second = (pattern.leaves[arg.value] for arg in pattern.tree.args)
            if holds(pattern.registers, to) and holds(first.registers, to) and not second.tied:
                if holds(second.registers, other):
                    values = pattern.blank()
                    values[0], values[first.slots[0]], values[second.slots[0]] = to, to, other
                    return pattern.build(values, line)
        raise self.target_info.lacks(f"no instruction that adds {other.name} to {to.name}")

    def access(
        self, store: bool, register: Register, base: Register, offset: int, line: int = 0
    ) -> list[MachineInstr] | None:
        """Load or store a whole register at `base + offset`, if that offset can be encoded."""
        for pattern in self.stores if store else self.loads:
            values, address = pattern.blank(), pattern.tree.args[0]
            data = pattern.leaves[pattern.tree.args[1].value] if store else None
            leaf = pattern.leaves[address.args[0].value if address.args else address.value]
            if not holds(pattern.registers if data is None else data.registers, register):
                continue
            if leaf.tied or not holds(leaf.registers, base):
                continue
            if address.args:
                if not pattern.fill(values, pattern.leaves[address.args[1].value], offset):
                    continue
            elif offset:
                continue
            values[0 if data is None else data.slots[0]] = register
            values[leaf.slots[0]] = base
            return pattern.build(values, line)
        if len(register.parts) == 2 and base not in register.parts:
            parts = register.parts[::-1] if self.target_info.target.big_endian else register.parts
            first = self.access(store, parts[0], base, offset, line)
            second = self.access(store, parts[1], base, offset + parts[0].bits // 8, line)
            if first is not None and second is not None:
                return first + second
        return None

    def push_or_pop(self, push: bool, register: Register) -> list[MachineInstr]:
        target_info, size = self.target_info, register.bits // 8
        desc, stack = target_info.push if push else target_info.pop, target_info.abi.stack
        if desc is not None:
            return [MachineInstr(desc, [register])]
        access = self.access(push, register, stack, 0)
        step = self.add_immediate(stack, stack, -size if push else size)
        if access is None or step is None:
            raise target_info.lacks(f"no way to save {register.name} on the stack")
        return step + access if push else access + step

    def can_spill(self, registers: RegisterClass) -> bool:
        register, stack = registers.registers[-1], self.target_info.abi.stack
        return all(self.access(store, register, stack, 0) is not None for store in (False, True))

    def transfer(self, transfer: Transfer, to: Value, line: int = 0) -> MachineInstr:
        return transfer.step.build([to], line)

    def jump(self, block: MachineBlock) -> MachineInstr:
        return self.jump_to(block.label)

    def jump_to(self, label: Immediate) -> MachineInstr:
        if not self.target_info.jumps:
            raise self.target_info.lacks("no instruction that jumps to a label")
        return self.transfer(self.target_info.jumps[0], label)

    def is_jump(self, instr: MachineInstr) -> bool:
        """Whether an instruction always goes to the block that it names."""
        for jump in self.target_info.jumps:
            if jump.step.desc is instr.desc and not instr.flags & (mir.CALL | mir.RETURN):
                if _has_operands(instr, jump) and instr.destination() is not None:
                    return True
        return False

    def is_transfer(self, instr: MachineInstr, transfer: Transfer | None) -> bool:
        return bool(
            transfer and transfer.step.desc is instr.desc and _has_operands(instr, transfer)
        )

    def inverse(self, branch: MachineInstr, to: MachineBlock) -> MachineInstr | None:
        """A branch that is taken just when this one is not."""
        entry: tuple[Instruction, list[int]] | None = self.target_info.inverses.get(
            branch.desc.name
        )
        if entry is None:
            return None
        opposite = MachineInstr(
            entry[0], [branch.ops[position] for position in entry[1]], branch.line
        )
        opposite.retarget(to)
        return opposite


def _has_operands(instr: MachineInstr, transfer: Transfer) -> bool:
    step = transfer.step
    for position in range(len(step.slots)):
        value, wanted = instr.ops[position], step.fixed[position]
        if step.slots[position] < 0 and value is not wanted:
            if not (isinstance(value, Immediate) and isinstance(wanted, Immediate)):
                return False
            if value.value != wanted.value or value.symbol:
                return False
    return True
