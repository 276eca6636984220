"""Select what has fixed registers: calls, returns, traps and inline assembly."""

from __future__ import annotations

from backend import ir, mir
from backend.ir import InlineAsm, Node
from backend.machine import Transfer, holds
from backend.select.builder import Builder
from isa import ops
from isa.model import Immediate, Register, Value
from isa.source import error, suggest


def emit_call(out: Builder, node: Node, results: list[Node]) -> None:
    call = node.call
    assert call is not None
    if node.op == ir.TAIL_CALL and _emit_tail_call(out, node, call.registers):
        return
    instr = out.call(node.args[0], node.args[1:], call.registers)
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


def _emit_tail_call(out: Builder, node: Node, inputs: list[Register]) -> bool:
    machine, callee = out.machine, out.cover.current(node.args[0])
    reach = machine.calls[0].reach if machine.calls else 1 << 64
    far = [jump for jump in machine.jumps if jump.reach >= reach]
    transfer: Transfer | None = far[0] if far and callee.op == ir.GLOBAL else machine.indirect_jump
    if transfer is None:
        return False
    to: Value = Immediate(callee.value, callee.name)
    args = node.args[1:]
    if transfer.registers is not None:
        # The address must outlive the epilogue, which may need a register of its own.
        abi, busy = machine.abi, {unit for register in inputs for unit in register.units}
        free = [
            register
            for register in machine.word_class().registers
            if register.index in machine.call_clobbers and register.index not in busy
            if holds(transfer.registers, register) and register is not abi.link
        ]
        if not free or callee.op == ir.GLOBAL:
            return False
        to, inputs, args = free[0], [*inputs, free[0]], [*args, callee]
    out.set_all(inputs, args)
    instr = out.add(out.toolkit.transfer(transfer, to))
    instr.flags, instr.extra_uses = mir.CALL | mir.RETURN, inputs
    return True


def emit_return(out: Builder, values: list[Node], registers: list[Register]) -> None:
    transfer = out.machine.returns
    if transfer is None:
        raise out.machine.lacks("no instruction that returns from a call", out.where())
    registers = registers[: len(values)]
    out.set_all(registers, values)
    instr = out.add(out.toolkit.transfer(transfer, Value()))
    instr.flags, instr.extra_uses = mir.RETURN, registers


def emit_trap(out: Builder) -> None:
    if out.machine.trap is not None:
        out.add(out.machine.trap.build([], 0))
    else:
        out.call(out.source.leaf(ir.GLOBAL, out.machine.target.word, "abort"), [], [])


def _named_register(out: Builder, name: str) -> Register:
    names = out.machine.target.register_names
    register = names.get(name.lower())
    if register is None:
        raise error(
            out.where(), f"inline assembly names no register '{name}'{suggest(name, names)}"
        )
    return register


def emit_asm(out: Builder, node: Node, results: list[Node]) -> None:
    asm: InlineAsm | None = node.asm
    assert asm is not None
    instr = mir.pseudo(mir.ASM, [])
    instr.asm, instr.asm_values, instr.extra_uses, instr.extra_defs = asm, [], [], []
    pinned: list[tuple[Register, Register]] = []
    copies: list[tuple[Register, Register]] = []
    for operand in asm.operands:
        constraint = operand.constraint
        fixed = _named_register(out, constraint[1:-1]) if constraint.startswith("{") else None
        value: Value = mir.NOTHING
        if operand.input >= 0:
            arg = out.cover.current(node.args[operand.input])
            if constraint != "i":
                register = out.fit(out.value(arg), out.class_of(arg), operand.result >= 0)
                if fixed is not None:
                    pinned.append((fixed, register))
                instr.extra_uses.append(fixed or register)
            elif arg.op in (ops.CONST, ir.GLOBAL):
                value = Immediate(ops.signed(arg.value, arg.width), arg.name)
            else:
                raise error(out.where(), "inline assembly wants a constant for its 'i' operand")
        instr.asm_values.append(value)
        if operand.result >= 0:
            width = max(operand.width, out.machine.target.word)
            register = fixed or out.function.virtual(out.machine.data[width])
            instr.extra_defs.append(register)
            copies += [
                (out.result(one), register) for one in results if one.index == operand.result
            ]
            instr.flags |= mir.EARLY if operand.early else 0
    # Names that are no register here, such as "memory" and "cc", ask for nothing more.
    clobbered = [out.machine.target.register_names.get(name.lower()) for name in asm.clobbers]
    instr.clobbers = [unit for register in clobbered if register for unit in register.units]
    for register, source in pinned:
        out.copy(register, source)
    out.add(instr)
    for register, source in copies:
        out.copy(register, source)
