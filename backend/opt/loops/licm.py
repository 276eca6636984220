"""Loop-invariant code motion (LICM), for as long as there are registers to keep the values in."""

from __future__ import annotations

from typing import Final

from backend import ir
from backend.ir import Node, addresses, is_access
from backend.ir.memory_order import READ, may_pass, of_node
from backend.opt.loops.nest import Nest
from backend.target.context import Context
from backend.target.costs import Costs
from isa.expr import ops
from isa.expr.ops import ADD, CONST

_SPECULATION_COST: Final = 2  # the most that is spent on a value that may not be needed
_SMALL_CONSTANT: Final = 256  # most machines have immediates up to here
_MOST_STORES: Final = 32
_TEMPORARIES: Final = 2  # registers that any body needs, for the operands of one operation ...
_NODES_A_TEMPORARY: Final = 24  # ... and one more for so many of its nodes, ...
_MOST_SHARE: Final = 3  # ... up to a third of all


def is_folded(node: Node, costs: Costs) -> bool:
    """Whether selection will make a pure node a part of each of its users."""
    op = node.op
    if op == ir.AMOUNT or op == ops.TRUNC or node.width == 1:
        return True
    if len(node.args) != 2:
        return False
    constant = node.args[1].op == CONST
    offset = addresses.split_sum(node)[1]
    for user in node.users:
        if op == ADD and constant and costs.folds_offset(user, node, offset):
            continue
        if op == ADD and not constant and costs.folds_index(user, node):
            continue
        if not constant or not costs.fuses(user.op, op, node.width):
            return False
    return True


def spare_registers(nest: Nest, nodes: list[Node], context: Context) -> int:
    """An estimate of how many more values could be kept in registers all through the loop."""
    loop, costs = nest.loop, context.costs
    held: set[int] = set()
    own = 0
    for node in nodes:
        if node.block is not None and node.block.loop_header is loop.header:
            own += 1
        if node.op == ir.PHI and node.block is loop.header:
            held.add(node.number)
            continue
        for arg in node.args:
            if _needs_register(arg, node) and not nest.holds(arg.block):
                held.add(arg.number)
    temporaries = min(_TEMPORARIES + own // _NODES_A_TEMPORARY, costs.registers // _MOST_SHARE)
    spare = costs.registers - len(held) - temporaries
    abi = context.target.abi
    if loop.has_calls and abi is not None:
        spare = min(spare, len(abi.preserved) - len(held) - 1)
    carried = len([phi for phi in loop.header.phis if phi.op != ir.DEAD])
    for inner in loop.inner:
        spare = min(spare, inner.spare - carried)
    return spare


def _needs_register(arg: Node, user: Node) -> bool:
    if arg.op == CONST:
        return user.op != ir.PHI and abs(ops.signed(arg.value, arg.width)) > _SMALL_CONSTANT
    return arg.block is not None or (arg.op == ir.GLOBAL and user.op != ir.CALL)


def hoist(nest: Nest, nodes: list[Node], context: Context, spare: int) -> int:
    """Give how many registers are left."""
    loop, costs = nest.loop, context.costs
    writes = [node for node in nodes if not may_pass(READ, of_node(node))]
    invariant: set[int] = set()
    for node in nodes:
        block, op = node.block, node.op
        if not ir.is_computed(op) and not ir.is_load(op):
            continue
        if any(nest.holds(arg.block) and arg.number not in invariant for arg in node.args):
            if op == ADD and spare > 0 and _regroup(nest, node, costs):
                spare -= 1
            continue
        assert block is not None
        if is_access(node):
            if not _is_constant_load(nest, node, writes):
                continue
        elif costs.division_traps and ops.is_division(op):
            continue
        elif is_folded(node, costs):
            invariant.add(node.number)  # it moves only with a user
            continue
        elif not nest.is_always_run(block) and costs.cost(op, node.width) > _SPECULATION_COST:
            continue
        if block.loop_header is not loop.header:  # its own loop had no register for it
            continue
        frees = any(_is_last_use(nest, arg, node) for arg in node.args)
        if frees or spare > 0:
            spare -= 0 if frees else 1
            _move_out(nest, node)
            context.count("loops.hoisted")
    return spare


def _is_last_use(nest: Nest, arg: Node, node: Node) -> bool:
    return arg.block is not None and len(arg.users) == 1 and not nest.holds(arg.block)


def _move_out(nest: Nest, root: Node) -> None:
    preheader = nest.loop.preheader
    nest.fill(preheader)
    if is_access(root):
        assert root.block is not None
        root.block.effects.remove(root)
        preheader.effects.insert(len(preheader.effects) - 1, root)
    pending = [root]
    while pending:
        node = pending.pop()
        node.block, node.order = preheader, preheader.effects[-1].order
        pending.extend([arg for arg in node.args if nest.holds(arg.block)])


def _regroup(nest: Nest, node: Node, costs: Costs) -> bool:
    """Turn `(changing + a) + b` into `changing + (a + b)`, whose second part is invariant."""
    side = 0 if nest.holds(node.args[0].block) else 1
    inner, b = node.args[side], node.args[1 - side]
    if inner.op != ADD or len(inner.users) != 1 or nest.holds(b.block):
        return False
    changing, a = inner.args
    if nest.holds(a.block):
        changing, a = a, changing
    if nest.holds(a.block) or (b.op == CONST and is_folded(node, costs)):
        return False
    preheader, function = nest.loop.preheader, nest.function
    if a.op == CONST and addresses.is_symbolic(b):
        total = function.displaced(b, a.value)
    else:
        total = function.make(ADD, node.width, [a, b], preheader, preheader.effects[-1].order)
        nest.fill(preheader)
    ir.set_operand(node, 0, changing)
    ir.set_operand(node, 1, total)
    node.flags = 0
    ir.discard(inner)
    return True


def _is_constant_load(nest: Nest, load: Node, writes: list[Node]) -> bool:
    """Whether a load from an invariant address always gives one value, and may be done early."""
    loop, block = nest.loop, load.block
    assert block is not None
    if load.flags & ir.VOLATILE or len(writes) > _MOST_STORES or not nest.is_always_run(block):
        return False
    if not all(nest.dominates(block, leaving) for leaving in loop.exits):
        return False
    return all(may_pass(READ, of_node(write), addresses.are_apart(load, write)) for write in writes)
