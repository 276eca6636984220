"""Check that the ABI is consistent, and leaves room for C."""

from __future__ import annotations

from backend.target.roles import role_faults
from backend.target.support import obstacle
from backend.tools.check.report import Report
from isa.model import Abi

_FEWEST_REGISTERS = 3


def check_abi(report: Report) -> None:
    target, abi = report.target, report.target.abi
    memory = target.memory
    for key, address in (("output", memory.output), ("input", memory.input), ("exit", memory.exit)):
        if address is not None and memory.start <= address < memory.start + memory.size:
            message = (
                f"the device `{key}` lies within the program's memory; lower `size`, or move it"
            )
            report.add(target.where, message, "warning")
    if abi is not None and not obstacle(target):
        for fault in role_faults(abi, target.word, target.data_model.pointer_bits):
            report.add(abi.where, fault)
        if abi.chosen:
            report.say("abi", _roles(abi))
        if abi.results and not target.cell_registers:
            _check_room(report, abi)


def _roles(abi: Abi) -> str:
    """As a target file would give them."""
    roles = {"stack": [abi.stack], "link": [abi.link] if abi.link else []}
    roles |= {"arguments": abi.arguments, "results": abi.results, "preserved": abi.preserved}
    named = [f"{role}: {' '.join(r.name for r in given)}" for role, given in roles.items() if given]
    return "{" + ", ".join(named) + "}"


def _check_room(report: Report, abi: Abi) -> None:
    target = report.target
    if abi.stack_align < target.cells(target.word):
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
