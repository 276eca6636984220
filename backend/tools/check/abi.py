"""Check that the roles which the ABI gives to registers can all hold at once."""

from __future__ import annotations

from backend.tools.check.report import Report, some
from isa.model import Abi, Register

# Two roles that no register can have, and why.
_CLASHES = (
    ("arguments", "reserved", "so it cannot carry a value"),
    ("results", "reserved", "so it cannot carry a value"),
    ("results", "preserved", "but a function cannot both change it and keep it"),
    ("arguments", "link", "so a call would overwrite the argument"),
    ("results", "link", "so the result would overwrite the return address"),
    ("arguments", "frame", "so the argument would overwrite the frame pointer"),
    ("results", "frame", "so the result would overwrite the frame pointer"),
    ("link", "stack", "but each needs a register of its own"),
    ("frame", "stack", "but each needs a register of its own"),
    ("frame", "link", "but each needs a register of its own"),
)
_FEWEST_REGISTERS = 4


def check_abi(report: Report) -> None:
    target, abi = report.target, report.target.abi
    memory = target.memory
    for key, address in (("output", memory.output), ("input", memory.input), ("exit", memory.exit)):
        if address is not None and memory.start <= address < memory.start + memory.size:
            message = (
                f"the device `{key}` lies within the program's memory; lower `size`, or move it"
            )
            report.add(target.where, message, "warning")
    if abi is not None:
        _check_roles(report, abi)
        _check_room(report, abi)


def _check_roles(report: Report, abi: Abi) -> None:
    word = report.target.word
    roles: dict[str, list[Register]] = {
        "stack": [abi.stack],
        "link": [abi.link] if abi.link else [],
        "frame": [abi.frame] if abi.frame else [],
        "arguments": abi.arguments,
        "results": abi.results,
        "preserved": abi.preserved,
        "reserved": abi.reserved,
    }

    def wrong(registers: list[Register], fault: str) -> None:
        if registers:
            names = some(register.name for register in registers)
            report.add(
                abi.where, f"in the `abi`, {names} {'are' if registers[1:] else 'is'} {fault}"
            )

    for first, second, why in _CLASHES:
        units = {unit for register in roles[second] for unit in register.units}
        both = [register for register in roles[first] if units.intersection(register.units)]
        role = "`stack`" if second == "reserved" and both == [abi.stack] else f"`{second}`"
        wrong(both, f"in both `{first}` and {role}, {why}")
    for role in ("stack", "frame", "arguments", "results"):
        registers = roles[role]
        wrong([r for r in registers if r.bits != word], f"in `{role}`, but not {word} bits wide")
        wrong([r for i, r in enumerate(registers) if r in registers[:i]], f"in `{role}` twice")
    for role in ("stack", "link", "frame"):
        fixed = [r for r in roles[role] if r.constant is not None or r.pc_offset is not None]
        wrong(fixed, f"the `{role}`, but cannot hold a value")
    if abi.frame not in abi.preserved + abi.reserved:
        wrong(roles["frame"], "the `frame`, which must also be `preserved`")
    kept = [register for register in abi.arguments if register in abi.preserved]
    wrong(kept, "in both `arguments` and `preserved`, but a function may change its arguments")


def _check_room(report: Report, abi: Abi) -> None:
    target = report.target
    if not abi.results:
        report.add(abi.where, "the `abi` needs `results`: a register for a function's result")
        return
    if len(abi.arguments) < 2:
        message = "the `abi` needs two `arguments`, in which to pass operands to helpers"
        report.add(abi.where, message, "warning")
    if abi.stack_align < target.word // 8:
        message = f"`stack_align` is less than a word, {target.word // 8} bytes"
        report.add(abi.where, message, "warning")
    wanted = {register.index for register in abi.arguments + abi.results}
    homes = [group for group in target.classes if wanted <= group.codes.keys()]
    if not homes:
        report.add(abi.where, "in the `abi`, no one class holds all `arguments` and `results`")
        return
    free = max(sum(one not in abi.reserved for one in group.registers) for group in homes)
    if free < _FEWEST_REGISTERS:
        message = f"the `abi` leaves {free} registers for values, and C needs {_FEWEST_REGISTERS}"
        report.add(abi.where, message, "warning")
