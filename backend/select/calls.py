"""Select what has fixed registers: calls, returns, traps and inline assembly."""

from __future__ import annotations

from backend import ir, mir
from backend.ir import InlineAsm, Node
from backend.select.builder import MachineBuilder
from backend.select.snippets import emit_snippet
from backend.target.target_info import TargetInfo, Transfer
from isa.model import Immediate, Register, Value


def emit_call(out: MachineBuilder, node: Node, results: list[Node]) -> None:
    call = node.call
    assert call is not None
    if node.op == ir.TAIL_CALL and _emit_tail_call(out, node, call):
        return
    if call.must_tail:
        what = "no jump, or no register left to jump through, for this 'musttail' call"
        raise out.target_info.lacks(what, out.where())
    instr = out.call(node.args[0], node.args[1:], call.registers)
    instr.flags |= mir.TWICE if call.returns_twice else 0
    if node.op == ir.TAIL_CALL:
        instr.extra_defs = out.source.result_registers
        emit_return(out, [], [])
        out.block.instrs[-1].extra_uses = instr.extra_defs
        return
    results.sort(key=lambda result: result.index)
    instr.extra_defs = [
        call.result_registers[index] for index in sorted({r.index for r in results})
    ]
    for result in results:
        out.copy(out.result(result), call.result_registers[result.index])


def _emit_tail_call(out: MachineBuilder, node: Node, call: ir.Call) -> bool:
    target_info, callee, inputs = out.target_info, out.cover.current(node.args[0]), call.registers
    reach = target_info.calls[0].reach if target_info.calls else 1 << 64
    far = [jump for jump in target_info.jumps if jump.reach >= reach]
    transfer: Transfer | None = (
        far[0] if far and callee.op == ir.GLOBAL else target_info.indirect_jump
    )
    if call.must_tail and callee.op == ir.GLOBAL and not far and target_info.jumps:
        if transfer is None or not _free_registers(out, transfer, inputs):
            # The linker refuses one that falls short.
            transfer = max(target_info.jumps, key=lambda jump: jump.reach)
    through = target_info.indirect_call
    if transfer is None or (
        transfer.through and transfer.shift != (through.shift if through else 0)
    ):
        return False
    if transfer.shift and callee.op == ir.GLOBAL:
        return False
    to: Value = Immediate(callee.value, callee.name)
    args = node.args[1:]
    if transfer.through is not None:
        free = _free_registers(out, transfer, inputs)
        if not free or (callee.op == ir.GLOBAL and not call.must_tail):
            return False
        to, inputs, args = free[0], [*inputs, free[0]], [*args, callee]
    out.set_all(inputs, args)
    instr = out.add(out.instr_info.transfer(transfer, to))
    instr.flags, instr.extra_uses = mir.CALL | mir.RETURN, inputs
    return True


def _free_registers(out: MachineBuilder, jump: Transfer, inputs: list[Register]) -> list[Register]:
    """Those in which the address to jump to outlives the epilogue."""
    target_info, busy = out.target_info, {unit for register in inputs for unit in register.units}
    return [
        register
        for register in ([] if jump.through is None else jump.through.registers)
        if register.index in target_info.abi.call_clobbers and register.index not in busy
        if register is not target_info.abi.link and not target_info.scratch >> register.index & 1
    ]


def emit_return(out: MachineBuilder, values: list[Node], registers: list[Register]) -> None:
    transfer = out.target_info.returns
    if transfer is None:
        raise out.target_info.lacks("no instruction that returns from a call", out.where())
    registers = registers[: len(values)]
    out.set_all(registers, values)
    instr = out.add(out.instr_info.transfer(transfer, Value()))
    instr.flags, instr.extra_uses = mir.RETURN, registers


def emit_trap(out: MachineBuilder, goes_on: bool) -> None:
    own = out.target_info.snippets.get("llvm.debugtrap" if goes_on else "llvm.trap")
    if own is not None:
        emit_snippet(out, own, [])
    elif out.target_info.trap is not None:
        out.add(out.target_info.trap.build([], 0))
    else:
        out.call(out.source.leaf(ir.GLOBAL, out.target_info.abi.stack.bits, "abort"), [], [])


def emit_asm(out: MachineBuilder, node: Node, results: list[Node]) -> None:
    asm: InlineAsm | None = node.asm
    assert asm is not None
    instr = mir.pseudo(mir.ASM, [])
    instr.asm, instr.asm_values, instr.extra_uses, instr.extra_defs = asm, [], [], []
    pinned: list[Register] = []
    sources: list[Node] = []
    copies: list[tuple[Register, Register]] = []
    for operand in asm.operands:
        fixed = operand.fixed
        instr.asm_values.append(operand.constant or mir.NOTHING)
        if operand.input >= 0:
            arg = out.cover.current(node.args[operand.input])
            if fixed is None:
                registers = operand.registers or out.class_of(arg)
                instr.extra_uses.append(out.fit(out.value(arg), registers, operand.result >= 0))
            else:
                instr.extra_uses.append(fixed)
                if arg.op != ir.UNDEF or fixed not in out.target_info.abi.reserved:
                    pinned.append(fixed)
                    sources.append(arg)
        if operand.result >= 0:
            registers = operand.registers or out.target_info.data[operand.width]
            register = fixed or out.function.virtual(registers)
            instr.extra_defs.append(register)
            copies += [
                (out.result(one), register) for one in results if one.index == operand.result
            ]
            instr.flags |= mir.EARLY if operand.early else 0
    instr.clobbers = _clobbered_units(out.target_info, asm.clobbers)
    out.set_all(pinned, sources)
    out.add(instr)
    for register, source in copies:
        out.copy(register, source)


def _clobbered_units(target_info: TargetInfo, names: list[str]) -> list[int]:
    """The name "cc" stands for all that a call destroys and that holds no values of C's."""
    units: list[int] = []
    for name in names:
        if name == "cc":
            held = {
                unit
                for bank in target_info.value_classes()
                for one in bank.registers
                for unit in one.units
            }
            units += [unit for unit in target_info.abi.call_clobbers if unit not in held]
        else:
            units += target_info.target.register_names[name].units
    return list(dict.fromkeys(units))
