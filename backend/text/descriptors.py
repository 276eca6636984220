"""Print what describes a module's kernels, from the target's templates.

A kernel's registers and stack are those of everything that it may call, so this follows all the
functions. Where a callee is unknown or recursive, the kernel gets every register and a fixed stack.
"""

from __future__ import annotations

import json
from typing import Final

from backend import mir
from backend.ir import Kernel
from backend.mir import MachineFunction
from backend.mir.liveness import mask_of
from backend.target.snippets import BORROWED_BYTES, entry_fields, entry_state, stack_symbol
from isa.asm.printer import Printer
from isa.model import Convention, Immediate, Target
from isa.model.kernel_code import HIDDEN

_ASSUMED_STACK: Final = 16384  # bytes for each lane


class Usage:
    """What one finished function takes of the machine."""

    def __init__(self, name: str = "") -> None:
        self.name = name
        self.kernel: Kernel | None = None
        self.units = 0  # of registers
        self.frame = 0  # in bytes
        self.callees: list[str] = []
        self.unbounded = False  # it calls through a register, or its stack grows as it runs
        self.replaceable = False  # another file may define it instead


def usage_of(function: MachineFunction) -> Usage:
    usage = Usage(function.name)
    usage.kernel, usage.frame = function.kernel, function.frame_size
    usage.unbounded, usage.replaceable = function.dynamic_stack, function.linkage == "weak"
    for instr in [instr for block in function.blocks for instr in block.instrs]:
        usage.units |= mask_of(instr.uses() + instr.defs())
        if instr.desc.index == mir.ASM:
            usage.units |= sum(1 << unit for unit in set(instr.clobbers or []))
        if instr.flags & mir.CALL:
            names = [one.symbol for one in instr.ops if isinstance(one, Immediate) and one.symbol]
            usage.callees += names
            usage.unbounded = usage.unbounded or not names
    return usage


def _with_callees(root: Usage, usages: dict[str, Usage]) -> tuple[int, int]:
    """The register units, and the bytes of stack, on any way down the call graph."""
    units, depths, path = 0, dict[str, int](), [root]
    while path:
        usage = path[-1]
        units |= usage.units
        waiting = [name for name in usage.callees if name not in depths]
        callee = usages.get(waiting[0]) if waiting else None
        if usage.unbounded or (waiting and (not callee or callee.replaceable or callee in path)):
            return -1, root.frame + _ASSUMED_STACK
        if callee is not None:
            path.append(callee)
        else:
            depths[usage.name] = usage.frame + max([depths[n] for n in usage.callees], default=0)
            path.pop()
    return units, depths[root.name]


def _facts(target: Target, kernel: Kernel, units: int, stack: int) -> dict[str, int]:
    convention, model = target.conventions[kernel.convention], target.data_model
    facts = dict.fromkeys([space.name for space in target.spaces], 0)
    facts[target.spaces[model.memory_of(model.stack_space)].name] = stack
    for space in model.address_spaces.values():
        if space.shared:
            facts[target.spaces[space.space].name] = kernel.shared
    units |= mask_of(
        [one for part in entry_state(convention, kernel.uses).values() for one in part]
    )
    counted = mask_of([one for span, _ in convention.allotted for one in span]) or -1
    for one in target.classes:
        used = [n for n, r in enumerate(one.registers) if mask_of([r]) & units & counted]
        facts[one.name] = used[-1] + 1 if used else 0
    for name in [] if convention.code is None else convention.code.modes:
        facts[name] = int(name in kernel.uses)
    facts["arguments"], facts["arguments_align"] = kernel.arguments_end(), kernel.align
    if HIDDEN in kernel.uses:
        facts["arguments"] = _hidden_start(convention, kernel) + convention.hidden_size
        facts["arguments_align"] = max(kernel.align, _pointer_bytes(convention))
    return facts


def _pointer_bytes(convention: Convention) -> int:
    assert convention.code is not None
    return next(one.bits for one in convention.entry if one.name == convention.code.arguments) // 8


def _hidden_start(convention: Convention, kernel: Kernel) -> int:
    return kernel.arguments_end() + -kernel.arguments_end() % _pointer_bytes(convention)


def _lines(text: str) -> str:
    return text if not text or text.endswith("\n") else text + "\n"


def format_kernels(usages: list[Usage], target: Target, printer: Printer) -> str:
    by_name, parts = {usage.name: usage for usage in usages}, list[str]()
    summaries: dict[str, str] = {}
    for usage in usages:
        kernel = usage.kernel
        if kernel is None:
            continue
        convention = target.conventions[kernel.convention]
        code, record = convention.code, convention.descriptor
        assert code is not None
        units, stack = _with_callees(usage, by_name)
        stack += BORROWED_BYTES if stack or usage.callees else 0
        if usage.callees or usage.unbounded:
            parts.append(f"\t.set\t{printer.symbol(stack_symbol(usage.name))}, {stack}\n")
        facts, fields = _facts(target, kernel, units, stack), entry_fields(convention, kernel.uses)
        entry = [f"{record.prefix}{name} {value}" for name, value in fields.items() if record]
        texts = {"name": printer.symbol(usage.name), "entry": "\n".join(entry)}
        parts += [f"\t{line.strip()}\n" for line in code.after.fill(texts, facts).splitlines()]
        each = [
            template.fill({}, {"offset": one.offset, "size": one.size})
            for one in kernel.arguments
            if (template := code.argument.get(one.address_space, code.argument.get(-1)))
        ]
        if HIDDEN in kernel.uses:
            each.append(code.hidden.fill({}, {"offset": _hidden_start(convention, kernel)}))
        texts = {"escaped": json.dumps(usage.name, ensure_ascii=False)[1:-1], "each": "".join(each)}
        summary = _lines(code.kernel.fill(texts, facts))
        summaries[kernel.convention] = summaries.get(kernel.convention, "") + summary
    for name, kernels in summaries.items():
        code = target.conventions[name].code
        assert code is not None
        parts.append(_lines(code.module.fill({"kernels": kernels.removesuffix("\n")}, {})))
    return "".join(parts)
