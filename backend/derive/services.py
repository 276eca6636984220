"""Find how to exit, read, write and trap: an instruction, and the state in which it does so."""

from __future__ import annotations

import itertools
from typing import Final

from backend import solver
from backend.derive.forms import variable
from backend.target.lemmas import holds
from backend.target.pattern import Step, taking
from backend.target.target_info import READ_CODE, Service, TargetInfo
from isa import model
from isa.expr import Expr, const, evaluate, leaves, ops, resize, substitute, walk
from isa.model import Immediate, Instruction, Register, Statement
from isa.model.spaces import untagged

_KINDS: Final = (model.EXIT, model.WRITE, model.READ, model.PUTCHAR, model.GETCHAR, model.FAULT)
_STANDARD_FILES: Final = {model.READ: 0, model.WRITE: 1}
_MOST_SELECTORS: Final = 3  # registers and operands that together choose a service


def derive_services(target_info: TargetInfo) -> None:
    target = target_info.target
    for desc in target.instructions if target.code is not target.mem and target.word == 8 else []:
        reader = _code_reader(target_info, desc) if target.code in desc.spaces else None
        if reader is not None:
            target_info.services.setdefault(READ_CODE, reader)
    # A buffer has a character to a cell, and C's are packed.
    packed = target_info.target.mem.cell_bytes > 1
    kinds = [kind for kind in _KINDS if not (packed and kind in _STANDARD_FILES)]
    for desc in sorted(target_info.target.instructions, key=lambda desc: desc.size):
        for statement in desc.statements if desc.selectable and desc.side_effects else []:
            if statement.kind in kinds and statement.kind not in target_info.services:
                service = _service(target_info, desc, statement)
                if service is not None and statement.kind != model.FAULT:
                    target_info.services[statement.kind] = service
                elif service is not None and statement.guard is None and not desc.defs:
                    target_info.trap = target_info.trap or service.step


def _code_reader(target_info: TargetInfo, desc: Instruction) -> Service | None:
    """A load of one byte of the code space, from the address in a pair that it names."""
    target, statement = target_info.target, desc.statements[0]
    if len(desc.statements) > 1 or statement.dest is None or statement.guard is not None:
        return None
    load = statement.args[0]
    if load.op != ops.LOAD or load.width != 8 or statement.dest.width != target.word:
        return None
    space, address = untagged(target, load.args[0])
    source = _source(address, space.address) if space is target.code else None
    service = _with_operands(target_info, desc, {})
    if source is None or source.op != ops.REG or service is None:
        return None
    service.arguments = [*target.registers[source.value].parts]
    service.result = service.step.build([], 0).defs()[0]
    return service if len(service.arguments) == 2 else None


def _service(target_info: TargetInfo, desc: Instruction, statement: Statement) -> Service | None:
    """Operands and registers that make a statement happen, with the goal's own arguments."""
    settings = _satisfy(statement.guard)
    service = None if settings is None else _with_operands(target_info, desc, settings)
    if settings is None or service is None:
        return None
    names = {leaf: const(number, leaf.width) for leaf, number in settings.items()}
    for operand, value in zip(desc.operands, service.step.fixed, strict=False):
        if isinstance(value, Immediate):
            names[variable(operand)] = const(value.value, operand.width)

    def register_of(leaf: Expr) -> Register | None:
        if leaf.op == ops.REG:
            return target_info.target.registers[leaf.value]
        value = service.step.fixed[leaf.value] if leaf.op == ops.VAR else None
        return value if isinstance(value, Register) else None

    for leaf, number in settings.items():
        service.presets += [(register, number) for register in filter(None, [register_of(leaf)])]
    for position, written in enumerate(statement.args):
        arg = substitute(written, names)
        if position == 0 and arg == const(_STANDARD_FILES.get(statement.kind, -1), arg.width):
            if statement.kind in _STANDARD_FILES:
                service.arguments.append(None)
                continue
        source = _source(arg, 8 if statement.kind in (model.EXIT, model.PUTCHAR) else arg.width)
        register = None if source is None else register_of(source)
        if register is None or register in service.arguments:
            return None
        service.arguments.append(register)
    service.result = None if statement.dest is None else register_of(statement.dest)
    if statement.kind == model.GETCHAR and service.result is None:
        return None
    involved = filter(None, [*service.arguments, service.result, *dict(service.presets)])
    word, reserved = target_info.target.data_model.pointer_bits, target_info.abi.reserved
    if any(register.bits != word or register in reserved for register in involved):
        return None
    others = [other for other in desc.statements if other is not statement]
    return service if all(_is_harmless(other, names) for other in others) else None


def _with_operands(
    target_info: TargetInfo, desc: Instruction, settings: dict[Expr, int]
) -> Service | None:
    abi, service = target_info.abi, Service(Step(desc))
    taken = abi.reserved + desc.reads + desc.writes
    spare = abi.arguments + abi.results + target_info.target.registers
    spare = [register for register in dict.fromkeys(spare) if register not in taken]
    for operand in desc.operands:
        usual = 0 if taking(operand, 0) is not None else operand.kinds[0].low
        number = settings.get(variable(operand), usual)
        fitting = [r for r in spare if any(holds(one, r) for one in operand.classes)]
        if fitting:
            spare.remove(fitting[0])
            service.step.add(-1, fitting[0])
        elif taking(operand, number) is not None:
            service.step.add(-1, Immediate(number))
        else:
            return None
    for position in desc.tied:
        service.step.add(-1, service.step.fixed[position])
    return service


def _source(arg: Expr, bits: int) -> Expr | None:
    """The one register whose low bits an argument is proved to have."""
    names = leaves(arg)
    if len(names) != 1 or arg.loads:
        return None
    verdict = solver.prove_equal(resize(arg, bits), resize(names[0], bits))
    return names[0] if verdict.status == solver.PROVED else None


def _is_harmless(statement: Statement, names: dict[Expr, Expr]) -> bool:
    """Whether another statement of the instruction at most writes a register."""
    if statement.kind in (model.SET, model.BARRIER):
        return True
    if statement.kind == model.JUMP:
        return substitute(statement.args[0], names).op == ops.NEXT
    return statement.guard is not None and substitute(statement.guard, names) == const(0, 1)


def _satisfy(guard: Expr | None) -> dict[Expr, int] | None:
    """Values for a guard's leaves that make it true, from among the constants that it names."""
    if guard is None:
        return {}
    names, parts = leaves(guard), walk(guard)
    if len(names) > _MOST_SELECTORS or guard.loads:
        return None
    numbers = sorted({0, *(part.value for part in parts if part.op == ops.CONST)})
    for choice in itertools.product(numbers, repeat=len(names)):
        settings = {n: v & ops.mask(n.width) for n, v in zip(names, choice, strict=True)}
        if evaluate(guard, settings):
            return settings
    return None
