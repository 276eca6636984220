"""The walk that makes every value, access and call legal.

Requires `cfg.analyse` to be up to date. A node that is already legal stays, with its operands
renewed. Any other is left as it is for its users to look at, while `Values` records the words that
replace it; a sweep at the end drops it. A branch may be left with a constant condition.
"""

from __future__ import annotations

from typing import Final

from backend import ir
from backend.ir import Function, Node, addresses
from backend.ir.dead_code import sweep
from backend.ir.limits import MOST_OPERATIONS, TOO_MANY_OPERATIONS
from backend.ir.walk import source_order
from backend.opt.lower import memory
from backend.opt.lower.atomics import lower_atomic
from backend.opt.lower.builder import ANY, SIGN, ZERO
from backend.opt.lower.calls import Entry, lower_block_operation, lower_call, realigns_stack
from backend.opt.lower.floats import lower_float
from backend.opt.lower.inline_asm import lower_inline_assembly
from backend.opt.lower.integers import lower_integer
from backend.opt.lower.intrinsics import lower_entry_state, lower_intrinsic
from backend.opt.lower.stack import lower_alloca
from backend.opt.lower.values import Values
from backend.target.context import Context
from isa.expr import ops
from isa.expr.ops import CONST, LOAD
from isa.model import Abi

_OPERATIONS_A_WORD: Final = 8  # of each operand, as a short multiplication takes


class _Phi:
    """A source phi and those that replace it, which get their operands after the walk."""

    def __init__(self, source: Node, phis: list[Node], form: int) -> None:
        self.source = source
        self.phis = phis
        self.form = form


def legalise(function: Function, context: Context, abi: Abi) -> None:
    lists = source_order(function)
    v = Values(function, context, abi)
    _check_size(v, lists)
    reads_unnamed = False
    for block in function.blocks:
        for effect in block.effects:
            reads_unnamed = reads_unnamed or effect.op == ir.VA_START
            v.dynamic_stack = v.dynamic_stack or effect.op == ir.ALLOCA or realigns_stack(v, effect)
            if effect.call is not None and effect.call.must_tail:
                _check_tail_position(v, effect, block.effects)
        block.effects = []
    v.order = min(lists[0][0].order, function.where.line)
    entry = Entry(v, reads_unnamed)
    if function.kernel is not None:
        lower_entry_state(v, function.kernel, lists[0])
    frame_is_private = not function.slots and not v.dynamic_stack

    pending: list[_Phi] = []
    spaces = context.target.data_model.address_spaces
    for block in function.blocks:
        v.block = block
        sources, block.phis = block.phis, []
        for source in sources:
            v.order = source.order
            pending.append(_start_phi(v, source))
        for node in lists[block.index]:
            v.order = node.order
            op = node.op
            if spaces:
                _enter_space(v, node)
            if op == LOAD or op == ir.SLOAD:
                _load(v, node)
            elif ir.is_computed(op):
                _pure(v, node)
            elif op != ir.RESULT:
                _effect(v, node, entry, frame_is_private, context)
    for phi in pending:
        _finish_phi(v, phi)
    if context.fired is not None:
        for number, words in enumerate(v.replacements):
            context.replacements.extend([(number, word.number) for word in words or []])
    sweep(function, relink=True)


def _enter_space(v: Values, node: Node) -> None:
    """What does not access memory itself may need the stack."""
    own = ir.is_access(node) or ir.is_block_operation(node.op) or node.op == ir.ATOMIC
    v.load_space = v.store_space = node.space if own else v.stack_space
    if node.op == ir.MEMCPY or node.op == ir.MEMMOVE:
        v.load_space = node.value


def _check_size(v: Values, lists: list[list[Node]]) -> None:
    """Refuse a function whose wide integers would make it too large, before the work is done."""
    total, pair = 0, 2 * v.word
    for nodes in lists:
        for node in nodes:
            total += 1
            for arg in node.args:
                if arg.width > pair or node.width > pair:
                    total += _OPERATIONS_A_WORD * v.count_words(max(arg.width, node.width))
            if total > MOST_OPERATIONS:
                v.order = node.order
                raise v.refuse(TOO_MANY_OPERATIONS)


def _check_tail_position(v: Values, call: Node, effects: list[Node]) -> None:
    after = [node for node in effects[effects.index(call) + 1 :] if node.op != ir.DEAD]
    returned = after[0].op == ir.RETURN
    for index, value in enumerate(after[0].args):
        own = value.op == ir.RESULT and value.args[0] is call and value.index == index
        returned = returned and (own or value.op == ir.UNDEF)
    if not returned:
        v.order = call.order
        raise v.refuse("a 'musttail' call must be followed by a 'ret' of its result")


def _renew_operands(v: Values, node: Node, first: int) -> None:
    args = node.args
    for position in range(first, len(args)):
        arg = args[position]
        if v.replacements[arg.number] is not None:
            arg = args[position] = v.single(arg)
            if arg.block is not None:
                arg.users.append(node)


def _pure(v: Values, node: Node) -> None:
    op, args = node.op, node.args
    if ops.is_float(op):
        v.define(node, lower_float(v, node))
    elif (
        args[-1].width != v.word
        or ops.is_resize_or_concat(op)
        or (op == ops.BITREV and v.word == 8)
    ):
        v.define(node, lower_integer(v, node))
    elif op == ops.SELECT:
        condition = v.condition(args[0])
        if condition.op == CONST:
            v.define(node, v.words(args[1 if condition.value else 2], ANY))
        else:
            args[0] = condition
            _renew_operands(v, node, 1)
            v.deduce(node)
    else:
        _renew_operands(v, node, 0)
        if args[0].op == CONST:  # perhaps only now: fold it, or put it second as `make` would
            if all(arg.op == CONST for arg in args):
                v.define(node, [args[0] if op == ir.AMOUNT else v.make(op, node.width, args)])
                return
            if ops.commutes(op):
                args.reverse()
        if node.width != 1:
            v.deduce(node)


def _address(v: Values, address: Node, bits: int) -> Node:
    """One that is a pair keeps an offset that the access adds for free."""
    if address.width <= v.word:
        return v.single(address)
    if v.costs.chains:
        return v.single(address)
    base, offset = addresses.split_sum(address)
    if base is not address and v.costs.offset_fits(bits, offset):
        parts = [_indexed(v, base), address.args[1]]
        return v.function.new(ops.ADD, address.width, parts, v.block, v.order)
    return _indexed(v, address)


def _indexed(v: Values, address: Node) -> Node:
    """And an index that is only a word, where an access can add one."""
    for position in (1, 0) if address.op == ops.ADD and v.costs.word_index else ():
        base, index = address.args[1 - position], address.args[position]
        words = v.words(index, ANY) if index.block is not None and base.op != CONST else []
        if words and words[1] is v.zero:
            return v.make(ops.ADD, address.width, [v.single(base), v.join(words)])
    return v.single(address)


def _load(v: Values, node: Node) -> None:
    width, bits = node.width, node.bits or node.width
    form = SIGN if node.op == ir.SLOAD else ZERO
    if width == v.word == node.args[0].width and 8 * node.align >= bits:
        if bits in (v.costs.signed_loads if form == SIGN else v.costs.loads):
            node.bits = bits
            _renew_operands(v, node, 0)
            v.promise(node, bits, form)
            v.block.effects.append(node)
            return
    if node.flags & ir.INVARIANT and bits == width < v.word <= 8 * node.align and not v.big_endian:
        address = _address(v, node.args[0], v.word)  # a scalar unit may load only whole words
        v.define(node, memory.load(v, address, v.word_bytes, node.align, ir.INVARIANT, ANY))
        return
    if bits == width:
        form = v.wished_form(node) or v.usual_form(width)
    address, flags = _address(v, node.args[0], bits), node.flags & (ir.VOLATILE | ir.INVARIANT)
    words = memory.load(v, address, (bits + 7) // 8, node.align, flags, form)
    if bits < width:
        words = v.padded(v.in_form(words, bits, form), form, v.count_words(width))
    v.define(node, words)


def _store(v: Values, node: Node) -> None:
    value = node.args[1]
    bits = node.bits or value.width
    if (
        value.width == v.word == node.args[0].width
        and 8 * node.align >= bits
        and bits in v.costs.stores
    ):
        node.bits = bits
        _renew_operands(v, node, 0)
        v.block.effects.append(node)
        return
    words = v.words(value, ANY)[: v.count_words(bits)]
    if bits % 8:
        words = v.in_form(words, bits, ZERO)
    flags = node.flags & ir.VOLATILE
    memory.store(v, _address(v, node.args[0], bits), words, (bits + 7) // 8, node.align, flags)


def _effect(v: Values, node: Node, entry: Entry, frame_is_private: bool, context: Context) -> None:
    op = node.op
    if op == ir.STORE:
        _store(v, node)
    elif op == ir.CALL:
        lower_call(v, node, entry)
    elif op == ir.RETURN:
        entry.lower_return(v, node)
    elif op == ir.BRANCH:
        node.args[0] = v.condition(node.args[0])
        v.block.effects.append(node)
    elif ir.is_block_operation(op):
        lower_block_operation(v, node, frame_is_private)
    elif op == ir.ALLOCA:
        v.define(node, [lower_alloca(v, node)])
    elif op == ir.VA_START:
        v.define(node, [entry.unnamed])
    elif op == ir.ASM:
        lower_inline_assembly(v, node, context)
    elif op == ir.INTRINSIC:
        lower_intrinsic(v, node, context)
    elif op == ir.ATOMIC:
        lower_atomic(v, node, context)
    else:
        _renew_operands(v, node, 0)
        v.block.effects.append(node)


def _start_phi(v: Values, source: Node) -> _Phi:
    width, block = source.width, v.block
    if width == v.word:
        block.phis.append(source)
        return _Phi(source, [source], ANY)
    if width == v.pair and v.costs.native(ops.ADD, width):
        phi = v.function.new(ir.PHI, width, [], block, v.order)
        block.phis.append(phi)
        v.define(source, v.split(phi))
        return _Phi(source, [phi], ANY)
    phis = [v.function.new(ir.PHI, v.word, [], block, v.order) for _ in range(v.count_words(width))]
    form = ZERO if width == 1 else _phi_form(v, source) if width % v.word else ANY
    v.promise(phis[-1], v.top_bits(width), form)
    block.phis += phis
    v.define(source, phis)
    return _Phi(source, phis, form)


def _phi_form(v: Values, source: Node) -> int:
    """What its uses wish for, unless one extension after it is cheaper than those before it."""
    block, wished = v.block, v.wished_form(source)
    form, missing = wished or v.usual_form(source.width), 0
    for position, arg in enumerate(source.args):
        pred = block.preds[position]
        if pred.index >= block.index:
            return wished
        if arg.block is not None and not v.is_in_form(arg, form):
            missing += 2 if min(pred.loop_depth, arg.block.loop_depth) > block.loop_depth else 1
    return form if not missing else wished if missing == 1 else ANY


def _finish_phi(v: Values, pending: _Phi) -> None:
    source, phis = pending.source, pending.phis
    if phis[0] is source:
        _renew_operands(v, source, 0)
        return
    block = source.block
    assert block is not None
    for position, arg in enumerate(source.args):
        v.block = block.preds[position]
        v.order = v.block.effects[-1].order
        words = [v.single(arg)] if phis[0].width == v.pair else v.words(arg, pending.form)
        for index, phi in enumerate(phis):
            phi.args.append(words[index])
