"""Write small functions for the allocator by hand, and price what comes back."""

from regalloc import (
    COPY,
    PLAIN,
    Block,
    Function,
    Instr,
    Phi,
    RegisterClass,
    RegisterFile,
    allocate_checked,
)

GENERAL, PAIR, FLOAT, PREDICATE = range(4)


class Builder:
    """A machine of `count` general registers, of which the last `preserved` survive calls."""

    def __init__(self, count=8, preserved=0):
        general = list(range(count))
        self.floats = [count, count + 1]
        self.predicates = [count + 2, count + 3]
        self.zero = count + 4
        halves = [[low, low + 1] for low in range(0, count - 1, 2)]
        singles = range(count + 5)
        self.pairs = [len(singles) + index for index in range(len(halves))]
        self.file = RegisterFile(
            [[reg] for reg in singles] + halves,
            [[] for _ in singles] + halves,
            [
                RegisterClass("general", general, 4),
                RegisterClass("pair", self.pairs, 8),
                RegisterClass("float", self.floats, 4),
                RegisterClass("predicate", self.predicates, 0),
            ],
            general[count - preserved :],
        )
        self.clobbers = general[: count - preserved] + self.floats + self.predicates
        self.function = Function([], [])
        self.origin = 0
        self.block()

    def block(self, *preds, frequency=1.0):
        blocks = self.function.blocks
        blocks.append(Block(frequency, 0))
        for pred in preds:
            self.edge(pred, len(blocks) - 1)
        return len(blocks) - 1

    def edge(self, source, target):
        self.function.blocks[source].succs.append(target)
        self.function.blocks[target].preds.append(source)

    def close_loop(self, header):
        """End the last block with a branch back to `header`, and open the exit."""
        latch = len(self.function.blocks) - 1
        self.edge(self.block(latch, frequency=self.function.blocks[latch].frequency - 1), header)
        return self.block(latch)

    def new(self, cls=GENERAL):
        self.function.classes.append(cls)
        return len(self.file.units) + len(self.function.classes) - 1

    def emit(self, kind, defs, uses, **fields):
        instr = Instr(kind, defs, list(uses), self.origin)
        self.origin += 1
        for name, value in fields.items():
            setattr(instr, name, value)
        self.function.blocks[-1].instrs.append(instr)
        return defs[0] if defs else None

    def op(self, *uses, cls=GENERAL, **fields):
        return self.emit(PLAIN, [self.new(cls)], uses, **fields)

    def use(self, *uses, **fields):
        self.emit(PLAIN, [], uses, **fields)

    def constant(self):
        return self.op(self.zero, remat_cost=1)

    def copy(self, source, cls=GENERAL, **fields):
        return self.emit(COPY, [self.new(cls)], [source], **fields)

    def phi(self, *args):
        phi = Phi(self.new(), list(args))
        self.function.blocks[-1].phis.append(phi)
        return phi

    def call(self, *args):
        for reg, arg in enumerate(args):
            self.emit(COPY, [reg], [arg])
        self.emit(PLAIN, [0], range(len(args)), clobbers=self.clobbers)
        return self.copy(0)

    def ret(self, value):
        self.emit(COPY, [0], [value])
        self.use(0, terminator=True)

    def allocate(self):
        self.allocation = allocate_checked(self.file, self.function)
        return self.allocation

    def added(self, block=None):
        """The kinds of the moves in one allocated block, or in all."""
        blocks = self.allocation.blocks
        chosen = blocks if block is None else [blocks[block]]
        return [instr.kind for instrs in chosen for instr in instrs if instr.kind != PLAIN]

    def saved(self, block=None):
        """The preserved registers that one allocated block writes, or that any does."""
        blocks = self.allocation.blocks
        chosen = blocks if block is None else [blocks[block]]
        written = {reg for instrs in chosen for instr in instrs for reg in instr.defs}
        return written & set(self.file.preserved)
