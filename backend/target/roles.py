"""Whether the roles that an ABI gives to registers can all hold at once."""

from __future__ import annotations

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


def role_faults(abi: Abi, word: int, pointer: int) -> list[str]:
    faults: list[str] = []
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
            names = ", ".join(register.name for register in registers)
            faults.append(f"in the `abi`, {names} {'are' if registers[1:] else 'is'} {fault}")

    for first, second, why in _CLASHES:
        units = {unit for register in roles[second] for unit in register.units}
        both = [register for register in roles[first] if units.intersection(register.units)]
        role = "`stack`" if second == "reserved" and both == [abi.stack] else f"`{second}`"
        wrong(both, f"in both `{first}` and {role}, {why}")
    for role in ("stack", "frame", "arguments", "results"):
        registers, bits = roles[role], pointer if role in ("stack", "frame") else word
        wrong([r for r in registers if r.bits != bits], f"in `{role}`, but not {bits} bits wide")
        wrong([r for i, r in enumerate(registers) if r in registers[:i]], f"in `{role}` twice")
    for role in ("stack", "link", "frame"):
        fixed = [r for r in roles[role] if r.constant is not None or r.pc_offset is not None]
        wrong(fixed, f"the `{role}`, but cannot hold a value")
    lasting = {unit for register in abi.preserved + abi.reserved for unit in register.units}
    if abi.frame is not None and not lasting.issuperset(abi.frame.units):
        wrong(roles["frame"], "the `frame`, which must also be `preserved`")
    kept = [register for register in abi.arguments if register in abi.preserved]
    wrong(kept, "in both `arguments` and `preserved`, but a function may change its arguments")
    if not abi.results:
        faults.append("the `abi` needs `results`: a register for a function's result")
    return faults
