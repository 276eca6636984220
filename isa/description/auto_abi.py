"""`abi: auto`: give a register machine's registers their roles.

Roles that the instructions dictate come first: the register that calls write, and the one that
calls or pushes step. The rest of the main class of words is shared out in order, from arguments and
results to preserved registers. A machine with no such class gets cells of memory for registers.
"""

from __future__ import annotations

from collections import Counter
from typing import Final

from isa.expr import leaves, ops
from isa.model import SET, STORE, Abi, Instruction, Register, RegisterClass, Target
from isa.source import error

_FEWEST_VALUES: Final = 3  # registers, beside the stack pointer
_FEWEST_CELLS: Final = 8
_MOST_CELLS: Final = 32
_MOST_ARGUMENTS: Final = 8
_RESULTS: Final = 2
_PRESERVED_SHARE: Final = 0.4  # of the registers that hold values


def _is_plain(register: Register) -> bool:
    return register.constant is None and register.pc_offset is None and not register.parts


def _named_results(target: Target, instr: Instruction) -> list[Register]:
    return [one for one in instr.writes if one.bits == target.word and _is_plain(one)]


def _stepped(target: Target) -> Register | None:
    """A register that an instruction names, stores through and changes; a call's comes first."""
    for instr in sorted(target.instructions, key=lambda instr: not instr.jumps):
        stores = [one for one in instr.statements if one.kind == STORE]
        through = {leaf.value for s in stores for leaf in leaves(s.args[0]) if leaf.op == ops.REG}
        for statement in instr.statements if instr.selectable else []:
            dest = statement.dest
            if dest is not None and dest.op == ops.REG and dest.value in through:
                if leaves(statement.args[0]) == [dest] and dest.width == target.word:
                    return target.registers[dest.value]
    return None


def _link(target: Target, free: list[Register]) -> Register | None:
    """None if calls push. Where they name no register, or there is no call, the last will do."""
    named: list[Register] = []
    for instr in target.instructions:
        for statement in instr.statements if instr.jumps and not instr.side_effects else []:
            if [leaf.op for leaf in leaves(statement.args[-1])] in ([ops.NEXT], [ops.PC]):
                dest = statement.dest
                if statement.kind == STORE:
                    return None
                if statement.kind == SET and dest is not None and dest.op == ops.REG:
                    named.append(target.registers[dest.value])
    return (named or free[-1:])[0]


def _values(target: Target) -> RegisterClass | None:
    """Of the classes of words that instructions compute in, the one that most operands take."""
    votes: Counter[RegisterClass] = Counter()
    for instr in target.instructions:
        votes.update([group for operand in instr.operands for group in operand.classes])
    fitting = [one for one in votes if one.bits == target.word and not one.uniform]
    fitting = [one for one in fitting if len(one.registers) > _FEWEST_VALUES]
    return max(fitting, key=lambda one: (votes[one], len(one.registers)), default=None)


def _share_cells(target: Target, abi: Abi) -> None:
    """Cells serve as registers, but for one after them that holds addresses for a moment."""
    area = target.memory.areas["registers"]
    count = min(area.size, _MOST_CELLS) - 1
    if count < _FEWEST_CELLS - 1:
        raise error(abi.where, f"`abi: auto` needs {_FEWEST_CELLS} cells in the area `registers`")
    cells = [Register(f"cell{number}", number, target.word) for number in range(count)]
    target.cell_registers = {one.name: area.start + one.index for one in cells}
    abi.stack, abi.link = cells.pop(), cells.pop()
    changed = len(cells) - round(len(cells) * _PRESERVED_SHARE)
    abi.arguments, abi.results = cells[: min(changed, _MOST_ARGUMENTS)], cells[:_RESULTS]
    abi.preserved = cells[changed:]


def choose_roles(target: Target, abi: Abi, given: set[str]) -> None:
    """Fill in the roles that are not `given`, with registers that have none."""
    values = _values(target)
    if values is None and "registers" in target.memory.areas and given == {"auto"}:
        _share_cells(target, abi)
        return
    taken = [abi.stack, abi.link, *abi.reserved, *abi.arguments, *abi.results, *abi.preserved]
    usable = [] if values is None else [one for one in values.registers if _is_plain(one)]
    free = [one for one in usable if one not in taken and one is not abi.frame]
    if len(free) + len({*abi.arguments, *abi.results, *abi.preserved}) <= _FEWEST_VALUES:
        need = f"a class of more than {_FEWEST_VALUES} registers of {target.word} bits"
        need += ", or else a memory area called `registers` and no other key"
        raise error(abi.where, f"`abi: auto` needs {need}")
    stack = abi.stack if "stack" in given else _stepped(target)
    free = [one for one in free if one is not stack]
    if "link" not in given:
        abi.link = _link(target, free or usable)
        free = [one for one in free if one is not abi.link]
    # What other instructions write unasked, such as a product's high half, cannot last.
    lost = {
        r
        for one in target.instructions
        if not one.side_effects
        for r in _named_results(target, one)
    }
    lasting = [one for one in free if one not in lost]
    if stack is None:
        if not lasting:
            raise error(abi.where, "`abi: auto` finds no register left for the stack pointer")
        stack = lasting.pop()
        free.remove(stack)
    abi.stack = stack
    if "preserved" not in given:
        count = min(round(len(free) * _PRESERVED_SHARE), len(lasting))
        abi.preserved = lasting[len(lasting) - count :] + ([abi.frame] if abi.frame else [])
    changed = [one for one in free if one not in abi.preserved]
    if "arguments" not in given:
        abi.arguments = [*abi.results, *changed][:_MOST_ARGUMENTS]
    if "results" not in given:
        abi.results = [*abi.arguments, *[r for r in changed if r not in abi.arguments]][:_RESULTS]
