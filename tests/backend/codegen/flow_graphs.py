"""Random reducible flow graphs with any mix of uniform and divergent branches, as kernels.

Each block computes from the values of its dominators and from its phis, and some store. A lane's
run of the same graph in Python gives the answer.
"""

from typing import NamedTuple

from backend.ir.graph import DominatorTree

MASK = 0xFFFFFFFF
OPERATIONS = {
    "add": lambda a, b: a + b,
    "sub": lambda a, b: a - b,
    "xor": lambda a, b: a ^ b,
    "mul": lambda a, b: a * b,
}
SLOTS = 4  # words of output for each lane
TRIPS = 3  # the most that a loop goes round


class Block(NamedTuple):
    phis: list  # (name, {predecessor: value})
    steps: list  # (name, operation, a, b)
    stores: list  # (slot, value)
    tests: list  # (value, bit): the branch is taken if any of these bits is set
    succs: list


def _edges(rng, count):
    """Blocks are in topological order, but for back edges, which go to dominators."""
    succs = [[] for _ in range(count)]
    for block in range(1, count):
        free = [b for b in range(max(block - 4, 0), block) if len(succs[b]) < 2]
        succs[rng.choice(free)].append(block)
    for block in range(count - 1):
        later = [b for b in range(block + 1, min(block + 6, count)) if b not in succs[block]]
        if later and len(succs[block]) < 2 and rng.random() < (0.35 if succs[block] else 0.9):
            succs[block].append(rng.choice(later))
    preds = [[p for p in range(count) if b in succs[p]] for b in range(count)]
    tree = DominatorTree(preds)
    for block in range(1, count):
        if len(succs[block]) == 1 and rng.random() < 0.45:
            heads = [b for b in range(1, block + 1) if tree.dominates(b, block)]
            succs[block].append(rng.choice(heads[-3:]))
    return succs, tree


def graph(rng, count, reach=5):
    """An operand is one of the last `reach` values, so more of them means more are live."""
    succs, tree = _edges(rng, count)
    blocks, made = [], {}

    def pick(block, kind):
        """Names that start with `u` are made of uniform values alone, though phis may part them."""
        names = [n for b in made if tree.dominates(b, block) for n in made[b] if n[0] in kind]
        return rng.choice(names[-reach:])

    for index in range(count):
        preds = [p for p in range(count) if index in succs[p]]
        kinds = rng.choices("ux", k=rng.randint(0, 3)) if len(preds) > 1 else []
        phis = [(f"{kind}{index}p{n}", {}) for n, kind in enumerate(kinds)]
        made[index] = [name for name, _ in phis] if index else ["useed", "xlane"]
        steps = []
        for number in range(rng.choice([0, 1, 2, 3, 9])):
            kind = rng.choice("ux")
            b = rng.choice([rng.getrandbits(rng.choice([4, 32])) | 1, pick(index, "u" + kind)])
            steps.append(
                (f"{kind}{index}s{number}", rng.choice([*OPERATIONS]), pick(index, kind), b)
            )
            made[index].append(steps[-1][0])
        stored = not succs[index] or rng.random() < 0.4
        stores = [(rng.randrange(SLOTS), pick(index, "ux"))] * stored
        kind = rng.choice("ux")
        tests = [(pick(index, kind), rng.randrange(4)) for _ in range(rng.choice([1, 1, 2]))]
        blocks.append(
            Block(phis, steps, stores, tests, rng.sample(succs[index], len(succs[index])))
        )
    for index, block in enumerate(blocks):
        for name, values in block.phis:
            for pred in [p for p in range(count) if index in succs[p]]:
                values[pred] = rng.choice([pick(pred, "u" + name[0])] * 3 + [rng.randrange(99)])
    return blocks


def _back(blocks, index):
    return next((succ for succ in blocks[index].succs if succ <= index), None)


def run(blocks, seed, lane):
    """One lane's words. Each store adds to its word."""
    values, words, trips, pred, index = {"useed": seed, "xlane": lane}, [0] * SLOTS, {}, None, 0
    while True:
        block = blocks[index]
        values |= {name: values.get(ways[pred], ways[pred]) for name, ways in block.phis}
        trips[index] = trips[index] + 1 if pred is not None and pred >= index else 0
        for name, operation, a, b in block.steps:
            values[name] = OPERATIONS[operation](values[a], values.get(b, b)) & MASK
        for slot, name in block.stores:
            words[slot] = words[slot] * 3 + values[name] & MASK
        if not block.succs:
            return words
        taken, head = (
            any(values[name] >> bit & 1 for name, bit in block.tests),
            _back(blocks, index),
        )
        if head is not None:
            taken = (taken and trips[head] < TRIPS) == (block.succs[0] == head)
        pred, index = index, block.succs[0 if taken else -1]


def _operand(value):
    return f"%{value}" if isinstance(value, str) else str(value)


def _ending(blocks, index):
    block, head = blocks[index], _back(blocks, index)
    if len(block.succs) < 2:
        return [f"br label %b{block.succs[0]}" if block.succs else "ret void"]
    lines, test = [], "false"
    for number, (name, bit) in enumerate(block.tests):
        own = f"%t{index}_{number}"
        lines += [f"{own}a = and i32 %{name}, {1 << bit}", f"{own}b = icmp ne i32 {own}a, 0"]
        lines.append(f"{own} = or i1 {own}b, {test}")
        test = own
    if head is not None:
        lines += [f"%few{index} = icmp ult i32 %trips{head}, {TRIPS}"]
        lines += [f"%again{index} = and i1 {test}, %few{index}"]
        lines += [f"%go{index} = xor i1 %again{index}, {str(block.succs[0] != head).lower()}"]
        test = f"%go{index}"
    return [*lines, f"br i1 {test}, label %b{block.succs[0]}, label %b{block.succs[1]}"]


def text(blocks, convention, lane):
    """The kernel `k(out, seed)`. `lane` is the intrinsic that numbers its lanes."""
    lines = [f"define {convention} void @k(ptr addrspace(1) %out, i32 %useed) {{"]
    for index, block in enumerate(blocks):
        lines.append(f"b{index}:")
        lines += [f"%xlane = call i32 @{lane}()"] * (not index)
        for name, ways in block.phis:
            listed = ", ".join(f"[{_operand(value)}, %b{pred}]" for pred, value in ways.items())
            lines.append(f"%{name} = phi i32 {listed}")
        preds = [pred for pred, other in enumerate(blocks) if index in other.succs]
        if any(pred >= index for pred in preds):
            ways = [f"[{f'%more{index}' if pred >= index else 0}, %b{pred}]" for pred in preds]
            lines.append(f"%trips{index} = phi i32 {', '.join(ways)}")
            lines.append(f"%more{index} = add i32 %trips{index}, 1")
        lines += [f"%{name} = {op} i32 %{a}, {_operand(b)}" for name, op, a, b in block.steps]
        for slot, name in block.stores:
            own = f"%m{index}"
            lines += [
                f"{own}r = getelementptr [{SLOTS} x i32], ptr addrspace(1) %out, i32 %xlane",
                f"{own}p = getelementptr i32, ptr addrspace(1) {own}r, i32 {slot}",
                f"{own}a = load i32, ptr addrspace(1) {own}p",
                f"{own}b = mul i32 {own}a, 3",
                f"{own}c = add i32 {own}b, %{name}",
                f"store i32 {own}c, ptr addrspace(1) {own}p",
            ]
        lines += _ending(blocks, index)
    return "\n".join([*lines, "}", f"declare i32 @{lane}()", ""])
