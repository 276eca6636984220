"""Merge neighbouring loads, or stores, into one that moves a tuple of registers.

Requires machine SSA, and leaves it. A merged load stands where the first was, and a merged store
where the last was. Nothing that may touch the same memory lies between.
"""

from __future__ import annotations

from backend import mir
from backend.ir import memory_order
from backend.mir import MachineBlock, MachineFunction, MachineInstr
from backend.mir.dependence import memory_order_of, stops_loads
from backend.target.context import Context
from backend.target.target_info import Access
from isa.model import Immediate, Instruction, Register, RegisterClass, Value
from isa.model.legality import is_legal


class _Member:
    def __init__(self, instr: MachineInstr, access: Access, position: int) -> None:
        self.instr = instr
        self.access = access
        self.position = position
        self.register = instr.register(access.data)
        self.start = instr.immediate(access.offset).value
        self.end = self.start + self.register.bits // 8


def _key(instr: MachineInstr, access: Access) -> tuple[object, ...] | None:
    """Equal for the accesses of one family whose addresses differ only in their offsets."""
    key: list[object] = [id(access.widths)]
    for position, value in enumerate(instr.ops):
        if isinstance(value, Immediate):
            if value.symbol or value.slot >= 0:
                return None
            key += [] if position == access.offset else [value.value]
        elif isinstance(value, Register) and value.virtual_class is None:
            return None
        elif position != access.data:
            key.append(value)
    return tuple(key)


class _Merger:
    def __init__(self, function: MachineFunction, context: Context) -> None:
        self.function = function
        self.context = context
        self.replaced: dict[MachineInstr, list[MachineInstr]] = {}

    def run(self, block: MachineBlock) -> None:
        loads: dict[object, list[_Member]] = {}
        stores: dict[object, list[_Member]] = {}
        for position, instr in enumerate(block.instrs):
            access = None if instr.flags else self.context.target_info.accesses.get(instr.desc.name)
            key = None if access is None else _key(instr, access)
            member = None if access is None or key is None else _Member(instr, access, position)
            if stops_loads(instr):
                self._close(loads)
            if memory_order_of(instr) != memory_order.NONE:
                joins = member is not None and key in stores and _is_apart(member, stores[key])
                if not joins:
                    self._close(stores)
            if member is not None:
                (stores if instr.desc.stores else loads).setdefault(key, []).append(member)
        self._close(loads)
        self._close(stores)
        block.instrs = [new for instr in block.instrs for new in self.replaced.get(instr, [instr])]

    def _close(self, groups: dict[object, list[_Member]]) -> None:
        for members in groups.values():
            members.sort(key=lambda member: member.start)
            while len(members) > 1:
                members = members[self._merge_first(members) :]
        groups.clear()

    def _merge_first(self, members: list[_Member]) -> int:
        """Merge the longest run that starts with the first, and give its length."""
        first, count = members[0], 1
        widths = first.access.widths
        while count < len(members) and members[count].start == members[count - 1].end:
            if 8 * (members[count].end - first.start) > max(widths):
                break
            count += 1
        for length in range(count, 1, -1):
            desc = widths.get(8 * (members[length - 1].end - first.start))
            if desc is not None and self._merge(desc, members[:length]):
                return length
        return 1

    def _merge(self, desc: Instruction, run: list[_Member]) -> bool:
        first, target = run[0], self.context.target
        registers = desc.operands[first.access.data].classes[0]
        parts, word = registers.registers[0].parts, target.word // 8
        if len(parts) * target.word != registers.bits:
            return False
        for member in run:
            own = parts[(member.start - first.start) // word : (member.end - first.start) // word]
            if len(own) > 1 and not _has_tuple(member.register.virtual_class, own):
                return False  # it would have to be copied out
        whole = self.function.virtual(registers)
        wide = MachineInstr(desc, first.instr.ops.copy(), first.instr.line)
        wide.ops[first.access.data] = whole
        if not is_legal(target, desc, wide.ops):
            return False
        halves = self.context.instr_info.class_of(parts[0])
        if desc.stores:
            self._gather(run, whole, wide, halves)
        else:
            self._scatter(run, whole, wide, halves)
        self.context.count("tuples.merged", len(run))
        return True

    def _part(
        self,
        whole: Register,
        number: int,
        halves: RegisterClass,
        out: list[MachineInstr],
        line: int,
    ) -> Register:
        part = self.function.virtual(halves)
        out.append(mir.pseudo(mir.PART, [part, whole, Immediate(number)], line))
        return part

    def _gather(
        self, run: list[_Member], whole: Register, wide: MachineInstr, halves: RegisterClass
    ) -> None:
        out, words = list[MachineInstr](), list[Value]()
        for member in run:
            self.replaced[member.instr] = []
            count = member.register.bits // halves.bits
            if count == 1:
                words.append(member.register)
            else:
                words += [
                    self._part(member.register, n, halves, out, wide.line) for n in range(count)
                ]
        last = max(run, key=lambda member: member.position)
        self.replaced[last.instr] = [*out, mir.pseudo(mir.GATHER, [whole, *words], wide.line), wide]

    def _scatter(
        self, run: list[_Member], whole: Register, wide: MachineInstr, halves: RegisterClass
    ) -> None:
        out, done = [wide], 0
        for member in run:
            self.replaced[member.instr] = []
            count, line = member.register.bits // halves.bits, member.instr.line
            if count == 1:
                out.append(mir.pseudo(mir.PART, [member.register, whole, Immediate(done)], line))
            else:
                words = [self._part(whole, done + n, halves, out, line) for n in range(count)]
                out.append(mir.pseudo(mir.GATHER, [member.register, *words], line))
            done += count
        self.replaced[min(run, key=lambda member: member.position).instr] = out


def _is_apart(member: _Member, others: list[_Member]) -> bool:
    return all(member.end <= other.start or other.end <= member.start for other in others)


def _has_tuple(registers: RegisterClass | None, parts: list[Register]) -> bool:
    return registers is not None and any(one.parts == parts for one in registers.registers)


def merge_tuples(function: MachineFunction, context: Context) -> None:
    if context.target_info.accesses:
        merger = _Merger(function, context)
        for block in function.blocks:
            merger.run(block)
