"""Seeded random register files, and functions that can be allocated on them."""

import random

from regalloc import COPY, PLAIN, Block, Function, Instr, Phi, RegisterClass, RegisterFile

GENERAL, LOW, OTHER, PAIR, PREDICATE, TUPLE = range(6)


class RandomMachine:
    """General registers with a subclass and pairs, a second bank, two registers that cannot be
    stored, and a stack pointer in no class. `shape` adds tuples: how many parts they have, the
    class of those, and how far apart the tuples start."""

    def __init__(self, rng, count=None, shape=None):
        self.count = count = count or rng.choice([5, 5, 6, 7, 8, 12, 14, 28, 90])
        general = list(range(count))
        other = list(range(count, count + 4))
        predicates = [count + 4, count + 5]
        self.sp = count + 6
        units = [[reg] for reg in range(count + 7)]
        parts = [[] for _ in units]
        self.pairs = []
        for low in range(0, count - 1, 2):
            self.pairs.append(len(units))
            units.append([low, low + 1])
            parts.append([low, low + 1])
        preserved = general[count - rng.randint(0, count - 3) :]
        classes = [
            RegisterClass("general", general, 4),
            RegisterClass("low", general[: max(3, count // 2)], 4),
            RegisterClass("other", other, 4),
            RegisterClass("pair", self.pairs, 8),
            RegisterClass("predicate", predicates, 0),
        ]
        self.parts = {PAIR: (2, GENERAL)}
        if shape is not None:
            length, cls, step = shape
            self.parts[TUPLE], members = (length, cls), classes[cls].order
            first = len(units)
            for low in range(0, len(members) - length + 1, step):
                parts.append(members[low : low + length])
                units.append([unit for part in parts[-1] for unit in units[part]])
            classes.append(RegisterClass("tuple", [*range(first, len(units))], 4 * len(units[-1])))
        self.file = RegisterFile(units, parts, classes, preserved)
        self.clobbers = [reg for reg in general + other + predicates if reg not in preserved]


def random_graph(rng, size):
    """Blocks in reverse postorder with loops, often irreducible, and no critical edge."""
    succs = [[] for _ in range(size)]
    for node in range(size - 1):
        succs[node].append(node + 1)
        for _ in range(rng.choice([0, 1, 1, 1, 3])):
            near = min(size - 1, max(1, node + rng.randint(-4, 4)))
            succs[node].append(near if rng.random() < 0.8 else rng.randrange(1, size))
        rng.shuffle(succs[node])
    arrivals = [sum(targets.count(node) for targets in succs) for node in range(size)]
    for targets in succs[:size]:
        for index, target in enumerate(targets):
            if len(targets) > 1 and arrivals[target] > 1:
                targets[index] = len(succs)
                succs.append([target])
    order, seen, stack = [], {0}, [(0, iter(succs[0]))]
    while stack:
        target = next((t for t in stack[-1][1] if t not in seen), None)
        if target is None:
            order.append(stack.pop()[0])
        else:
            seen.add(target)
            stack.append((target, iter(succs[target])))
    order.reverse()
    number = {node: index for index, node in enumerate(order)}
    blocks = [Block(rng.choice([0.05, 0.5, 1.0, 1.0, 8.0, 64.0]), 0) for _ in order]
    blocks[0].frequency = 1.0
    for node in order:
        for target in succs[node]:
            blocks[number[node]].succs.append(number[target])
            blocks[number[target]].preds.append(number[node])
    return blocks, [node >= size for node in order]


class _Writer:
    def __init__(self, rng, machine):
        self.rng = rng
        self.machine = machine
        self.first = len(machine.file.units)
        self.classes = []
        self.origin = 0
        self.kinds = rng.choice([[GENERAL], [GENERAL] * 4 + [LOW, OTHER, PAIR]])
        if TUPLE in machine.parts:
            self.kinds = [GENERAL, GENERAL, LOW, PAIR, TUPLE, TUPLE]
        self.reassigns = rng.choice([0, 0, 0.2])
        self.window = rng.choice([4, 10, 40])
        self.out = []
        self.known = []

    def class_of(self, reg):
        return self.classes[reg - self.first]

    def new(self, cls):
        self.classes.append(cls)
        return self.first + len(self.classes) - 1

    def result(self, cls):
        if self.rng.random() < self.reassigns:
            return self.operand(cls)
        return self.new(cls)

    def operand(self, cls):
        if self.rng.random() < self.reassigns / 4:  # perhaps undefined here
            pool = [self.first + i for i, c in enumerate(self.classes) if c == cls]
        else:
            pool = [reg for reg in self.known if self.class_of(reg) == cls][-self.window :]
        if not pool:
            return self.emit(PLAIN, [self.new(cls)], []).defs[0]
        return self.rng.choice(pool)

    def emit(self, kind, defs, uses, **fields):
        instr = Instr(kind, defs, uses, self.origin)
        self.origin += 1
        for name, value in fields.items():
            setattr(instr, name, value)
        self.out.append(instr)
        self.known += [r for r in defs if r >= self.first and self.class_of(r) != PREDICATE]
        return instr

    def call(self):
        rng = self.rng
        args = [self.operand(GENERAL) for _ in range(rng.randint(0, 2))]
        target = [self.operand(GENERAL)] if rng.random() < 0.2 else []
        for reg, arg in enumerate(args):
            self.emit(COPY, [reg], [arg])
        result = self.machine.pairs[0] if PAIR in self.kinds and rng.random() < 0.3 else 0
        self.emit(PLAIN, [result], [*range(len(args)), *target], clobbers=self.machine.clobbers)
        self.emit(COPY, [self.new(PAIR if result else GENERAL)], [result])

    def fixed_operands(self):
        first, second = self.operand(GENERAL), self.operand(GENERAL)
        match self.rng.randrange(5):
            case 0:
                self.emit(PLAIN, [self.result(GENERAL)], [self.machine.sp, first], ties=[(0, 0)])
            case 1:
                self.emit(PLAIN, [1], [first, second], ties=[(0, 0)], early=True)
                self.emit(COPY, [self.result(GENERAL)], [1])
            case 2:
                self.emit(COPY, [2], [first])
                self.emit(PLAIN, [self.result(GENERAL)], [second])
                self.emit(PLAIN, [self.result(GENERAL)], [2, first], ties=[(0, 0)], commutes=True)
            case 3:
                self.emit(COPY, [0], [self.operand(PAIR)], part=1)
                self.emit(PLAIN, [self.result(PAIR)], [self.machine.sp, 0], gathers=True)
            case _:
                self.emit(COPY, [self.machine.pairs[0]], [self.operand(PAIR)])
                self.emit(COPY, [self.result(GENERAL)], [self.machine.pairs[0]], part=1)

    def step(self):
        rng = self.rng
        cls = rng.choice(self.kinds)
        roll = rng.random()
        if roll < 0.07:
            self.call()
        elif roll < 0.17:
            uses = rng.choice([[], [self.machine.sp]])
            self.emit(PLAIN, [self.result(cls)], uses, remat_cost=rng.choice([1, 1, 2]))
        elif roll < 0.27:
            source = self.operand(rng.choice(self.kinds) if rng.random() < 0.3 else cls)
            self.emit(COPY, [self.result(cls)], [source])
        elif roll < 0.29:
            self.emit(COPY, [self.result(GENERAL)], [self.machine.sp])
        elif roll < 0.30:
            self.fixed_operands()
        elif roll < 0.32:
            uses = [self.operand(GENERAL), self.operand(GENERAL)]
            flag = self.emit(PLAIN, [self.new(PREDICATE)], uses).defs[0]
            self.emit(PLAIN, [self.result(GENERAL)], [flag, self.operand(GENERAL)])
        elif roll < 0.47:
            uses = [self.operand(cls), self.operand(cls)]
            ties = [(0, rng.randrange(2))]
            early = rng.random() < 0.1
            self.emit(PLAIN, [self.result(cls)], uses, ties=ties, commutes=roll < 0.4, early=early)
        elif roll < 0.49:
            uses = [self.operand(GENERAL), self.operand(GENERAL)]
            defs = [self.result(GENERAL), self.new(GENERAL)]
            self.emit(PLAIN, defs, uses, ties=rng.choice([None, [(0, 1)], [(0, 0), (1, 1)]]))
        elif cls in self.machine.parts and roll < 0.65:
            length, inner = self.machine.parts[cls]
            uses = [self.operand(inner) for _ in range(length)]
            self.emit(PLAIN, [self.result(cls)], uses, gathers=True)
        elif cls in self.machine.parts and roll < 0.85:
            (length, inner), whole = self.machine.parts[cls], self.operand(cls)
            for part in rng.sample(range(length), rng.randint(1, length)):
                self.emit(COPY, [self.result(inner)], [whole], part=part)
        else:
            uses = [self.operand(cls), self.operand(GENERAL)][: rng.randint(1, 2)]
            defs = [self.result(cls)] if rng.random() < 0.85 else []
            self.emit(PLAIN, defs, uses, early=rng.random() < 0.1)

    def finish(self, block, is_edge):
        rng = self.rng
        if not block.succs:
            self.emit(COPY, [0], [self.operand(GENERAL)])
            self.emit(PLAIN, [], [0], terminator=True)
        elif not is_edge and (len(block.succs) > 1 or rng.random() < 0.1):
            uses = [self.operand(GENERAL) for _ in range(3)]
            clobbers = [1] if rng.random() < 0.1 else None
            self.emit(PLAIN, [], uses[: rng.randint(0, 2)], terminator=True, clobbers=clobbers)
            self.emit(PLAIN, [], uses[2:] if rng.random() < 0.2 else [], terminator=True)
        elif rng.random() < 0.7:
            self.emit(PLAIN, [], [], terminator=True)


def random_function(rng, machine, size, length):
    """About `size` blocks of up to `length` operations each."""
    blocks, edges = random_graph(rng, size)
    writer = _Writer(rng, machine)
    known_after = []
    for index, block in enumerate(blocks):
        earlier = [known_after[pred] for pred in block.preds if pred < index]
        common = set.intersection(*map(set, earlier)) if earlier else set()
        writer.known = [reg for reg in earlier[0] if reg in common][-200:] if earlier else []
        writer.out = block.instrs
        if index == 0:
            for reg in range(3):
                writer.emit(COPY, [writer.new(GENERAL)], [reg])
        if len(block.preds) > 1 or (block.preds and rng.random() < 0.1):
            for _ in range(rng.randint(0, 5)):
                block.phis.append(Phi(writer.new(rng.choice(writer.kinds)), []))
                writer.known.append(block.phis[-1].dest)
        if not edges[index]:
            for _ in range(rng.randint(0, length)):
                writer.step()
        writer.finish(block, edges[index])
        known_after.append(writer.known)
    for block in blocks:
        for phi in block.phis:
            for pred in block.preds:
                cls = writer.class_of(phi.dest)
                pool = [reg for reg in known_after[pred] if writer.class_of(reg) == cls][-8:]
                pool += [machine.sp] if cls == GENERAL and rng.random() < 0.2 else []
                phi.args.append(rng.choice(pool) if pool and rng.random() < 0.95 else -1)
    return Function(blocks, writer.classes)


def random_case(seed):
    rng = random.Random(seed)
    machine = RandomMachine(rng)
    size, length = rng.choice([(1, 120), (3, 70), (4, 6), (8, 8), (16, 5)])
    return machine.file, random_function(rng, machine, size, length)
