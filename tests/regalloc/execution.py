"""Run a function, or its allocation, on numbers: a second opinion on the checker."""

import random

from regalloc import COPY, RELOAD, SPILL


def trace(file, function, seed, steps, allocation=None):
    """What each computation reads along a random path. Undefined lanes are None."""
    physical = len(file.units)
    tracked = {reg for cls in file.classes for reg in cls.order}
    state = {reg: hash((reg, 1)) for reg in range(physical)}
    slots = {}

    widest = max(map(len, file.units))

    def example(reg):
        return reg if reg < physical else file.classes[function.classes[reg - physical]].order[0]

    def lanes(reg):
        if reg < physical:
            return file.units[reg]
        return [(reg, lane) for lane in file.units[example(reg)]]

    def read(reg):
        return [state.get(lane) for lane in lanes(reg)]

    def write(reg, values):
        state.update(zip(lanes(reg), [*values, *[0] * widest], strict=False))

    rng = random.Random(seed)
    seen = []
    index, previous = 0, None
    for _ in range(steps):
        block = function.blocks[index]
        if allocation is None:
            args = [phi.args[block.preds.index(previous)] for phi in block.phis]
            values = [read(arg) if arg >= 0 else [None] * widest for arg in args]
            for phi, value in zip(block.phis, values, strict=True):
                write(phi.dest, value)
        for instr in allocation.blocks[index] if allocation else block.instrs:
            inputs = [read(reg) for reg in instr.uses]
            if instr.part >= 0:
                size = len(inputs[0]) // len(file.parts[example(instr.uses[0])])
                inputs = [inputs[0][size * instr.part :][:size]]
            if instr.kind == SPILL:
                slots[instr.slot] = inputs[0]
            elif instr.kind == RELOAD:
                write(instr.defs[0], slots.get(instr.slot, [0]))
            elif instr.remat_cost:
                write(instr.defs[0], [hash((instr.origin, lane)) for lane in range(widest)])
            elif (
                instr.kind == COPY
                and len(inputs[0]) == len(lanes(instr.defs[0]))
                and (instr.uses[0] >= physical or instr.uses[0] in tracked or instr.origin < 0)
            ):
                write(instr.defs[0], inputs[0])
            else:
                if instr.commuted:
                    inputs[0], inputs[1] = inputs[1], inputs[0]
                seen += [instr.origin, *(lane for value in inputs for lane in value)]
                state.update((unit, hash((unit, len(seen)))) for unit in instr.clobbers or [])
                for at, reg in enumerate(instr.defs):
                    write(reg, [hash((len(seen), at, lane)) for lane in range(widest)])
        if not block.succs:
            break
        index, previous = rng.choice(block.succs), index
    return seen


def behaves_alike(file, function, allocation, paths=3, steps=60):
    for seed in range(paths):
        wanted = trace(file, function, seed, steps)
        got = trace(file, function, seed, steps, allocation)
        if len(wanted) != len(got):
            return False
        if any(want is not None and want != have for want, have in zip(wanted, got, strict=True)):
            return False
    return True
