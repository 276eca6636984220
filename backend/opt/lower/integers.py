"""Integer operations of any width but the word's, as operations on words.

A narrow value is a list of one word, so promotion and splitting are the same code: each operation
asks for its operands in the form that makes the wider operation give the right low bits.
"""

from __future__ import annotations

from typing import Final

from backend import ir
from backend.ir import Node, Parameter, Slot
from backend.opt.lower import memory, multiword
from backend.opt.lower.builder import ANY, SIGN, ZERO
from backend.opt.lower.calls import call_helper, int_parameter, libgcc_mode
from backend.opt.lower.values import Values
from isa.expr import ops
from isa.expr.ops import ADD, AND, ASHR, CONST, LSHR, MUL, OR, SDIV, SHL, SREM, SUB, UDIV, UREM, XOR

_INLINE_SHIFTS: Final = 8  # the most that a word's two shifts may cost, or a pair's calls a helper
_MOST_CHAINED: Final = 4  # words of each factor, where a carry chain adds each row
_MOST_MULTIPLIED_IN_LINE: Final = 8  # words; the code grows with their square


def lower_integer(v: Values, node: Node) -> list[Node]:
    op, args, width = node.op, node.args, node.width
    count = v.count_words(width)
    if op == ops.ZEXT or op == ops.SEXT:
        form = SIGN if op == ops.SEXT else ZERO
        if node.flags & ir.NON_NEGATIVE and args[0].width < v.word:
            form = v.common_form(args[0], args[0]) if count == 1 else ZERO
        return v.resized(args[0], form, count)
    if op == ops.TRUNC:
        return v.words(args[0], ANY)[:count]
    if op == ops.CONCAT:
        high = multiword.shift_by(v, SHL, v.resized(args[0], ANY, count), args[1].width)
        return multiword.bitwise(v, OR, high, v.resized(args[1], ZERO, count))
    if op == ir.AMOUNT:
        return _amount(v, args[0])
    if args[-1].width == v.pair and _suits_pair(v, node):
        return _on_pairs(v, node)
    if ops.is_integer_compare(op):
        form = SIGN if ops.is_signed_compare(op) else v.common_form(args[0], args[1])
        return [multiword.compare(v, op, v.words(args[0], form), v.words(args[1], form))]
    if op == ADD or op == SUB or op == MUL:
        return _arithmetic(v, node)
    if ops.is_bitwise(op):
        return multiword.bitwise(v, op, _operand(v, node, 0), _operand(v, node, 1))
    if op == ops.SELECT:
        return _select(v, node)
    if ops.is_shift(op):
        return _shift(v, node)
    if ops.is_division(op):
        return _division(v, node)
    if op == ops.MULHU or op == ops.MULHS:
        return _multiply_high(v, node)
    if ops.is_min_max(op):
        return _extreme(v, node)
    if op == ops.ROTL or op == ops.ROTR or op == ops.FSHL or op == ops.FSHR:
        left = op == ops.ROTL or op == ops.FSHL
        return _funnel(v, left, args[0], args[-2], args[-1])
    return _unary(v, op, args[0])


def _suits_pair(v: Values, node: Node) -> bool:
    """Whether the target has the operation, and half of it does not simply fall away."""
    op, args = node.op, node.args
    if not v.costs.native(op, v.pair):
        return False
    if ops.is_shift(op):
        count = args[1]
        if count.op != CONST:
            return count.op == ir.AMOUNT or v.costs.native(AND, v.pair)
        return count.value < v.word and not _is_one_funnel(v, node)
    if ops.is_bitwise(op):
        halves = v.words(args[0], ANY) + v.words(args[1], ANY)
        return v.zero not in halves and (op == XOR or v.ones not in halves)
    return True


def _is_one_funnel(v: Values, shift: Node) -> bool:
    """Whether a pair's shift is as short on words: it is of one word, or only one is wanted."""
    if not (v.costs.native(ops.FSHR, v.word) or v.costs.native(ops.FSHL, v.word)):
        return False
    low, high = v.words(shift.args[0], ANY)
    narrow = high is v.zero or v.is_sign_of(high, low)
    return narrow or low.op == CONST or all(_takes_a_word(v, user) for user in shift.users)


def _takes_a_word(v: Values, user: Node) -> bool:
    if user.op == AND and user.args[1].op == CONST:
        return not user.args[1].value >> v.word
    return user.op == ops.TRUNC and user.width <= v.word


def _on_pairs(v: Values, node: Node) -> list[Node]:
    args: list[Node] = []
    for arg in node.args:
        if arg.width == 1:
            args.append(v.condition(arg))
        elif arg.op == ir.AMOUNT:
            args.append(v.make(ir.AMOUNT, v.pair, [v.single(arg)]))
        else:
            args.append(v.single(arg))
    if node.op == ops.SELECT and args[0].op == CONST:
        return v.words(node.args[1 if args[0].value else 2], ANY)
    result = v.make(node.op, node.width, args)
    return [result] if node.width == 1 else v.split(result)


def _amount(v: Values, count: Node) -> list[Node]:
    width, words = count.width, v.words(count, ANY)
    low = words[0]
    if width > v.word:
        return v.padded([low], ZERO, len(words))
    # The 32-bit shifts of a 64-bit machine apply this mask themselves.
    if width == 32 or not (v.has_form(low, width, ZERO) or v.has_form(low, width, SIGN)):
        return [v.immediate(AND, low, ops.mask((width - 1).bit_length()))]
    if low.op == CONST:
        return [v.extend(low, width, ZERO)]
    promised = v.unary(ir.AMOUNT, low)
    v.promise(promised, (v.word - 1).bit_length(), ZERO)
    return [promised]


def _operand(v: Values, node: Node, position: int) -> list[Node]:
    """For an operation that keeps a form common to its operands. A constant takes any for free."""
    arg = node.args[position]
    if arg.op == CONST and arg.value >> (arg.width - 1) and v.wished_form(node) == ZERO:
        return v.words(arg, ZERO)
    return v.words(arg, ANY)


def _select(v: Values, node: Node) -> list[Node]:
    condition = v.condition(node.args[0])
    x, y = _operand(v, node, 1), _operand(v, node, 2)
    if node.width == 1 and y[0] is v.zero:
        return [v.binary(AND, v.flag(condition), x[0])]
    if node.width == 1 and x[0].op == CONST and x[0].value & 1:
        return [v.binary(OR, v.flag(condition), y[0])]
    return multiword.choose(v, condition, x, y)


def _without_wrap(v: Values, node: Node) -> Node | None:
    """A narrow operation that the source says cannot wrap keeps its operands' form."""
    op, args, width = node.op, node.args, node.width
    if width > v.word or not node.flags or args[0].op == CONST and args[1].op == CONST:
        return None
    for form in [ZERO, SIGN] if v.wished_form(node) == ZERO else [SIGN, ZERO]:
        if node.flags & (ir.NO_SIGNED_WRAP if form == SIGN else ir.NO_UNSIGNED_WRAP):
            x = v.words(args[0], form if args[0].op == CONST else ANY)[0]
            y = v.words(args[1], form if args[1].op == CONST else ANY)[0]
            if v.has_form(x, width, form) and v.has_form(y, width, form):
                result = v.unshared(op, x, y)
                result.flags = ir.NO_SIGNED_WRAP
                v.promise(result, width, form)
                return result
    return None


def _arithmetic(v: Values, node: Node) -> list[Node]:
    exact = _without_wrap(v, node)
    if exact is not None:
        return [exact]
    x, y = v.words(node.args[0], ANY), v.words(node.args[1], ANY)
    if node.op == ADD:
        return multiword.add(v, x, y)
    if node.op == SUB:
        return multiword.subtract(v, x, y)
    long = (
        v.costs.chains
        and min(multiword.significant_words(v, one) for one in (x, y)) > _MOST_CHAINED
    )
    if len(x) > 1 and (long or not v.costs.native(MUL, v.word)):
        product = _binary_helper(v, "mul", x, y, ANY)
        if product is not None:
            return product
    return _multiply(v, x, y)


def _multiply(v: Values, x: list[Node], y: list[Node]) -> list[Node]:
    if len(x) <= _MOST_MULTIPLIED_IN_LINE or multiword.significant_words(v, y) <= 2:
        return multiword.multiply(v, x, y)
    return _in_memory(v, "__isaforge_multiply", x, y, 1, 0)


def _helper_name(v: Values, stem: str, count: int) -> str:
    """libgcc's routine for so many words, if there is one and it is not what is being compiled."""
    mode = libgcc_mode(v, count * v.word)
    name = f"__{stem}{mode}3"
    return name if mode and name != v.function.name else ""


def _round_up(count: int) -> int:
    return 1 << (count - 1).bit_length()


def _binary_helper(
    v: Values, stem: str, x: list[Node], y: list[Node], form: int
) -> list[Node] | None:
    count = _round_up(len(x))
    name = _helper_name(v, stem, count)
    if not name:
        return None
    whole = Parameter(count * v.word)
    arguments = [v.padded(x, form, count), v.padded(y, form, count)]
    return call_helper(v, name, [whole, whole], arguments, whole)[: len(x)]


def _multiply_high(v: Values, node: Node) -> list[Node]:
    signed, width = node.op == ops.MULHS, node.width
    form = SIGN if signed else ZERO
    y = v.words(node.args[1], form)
    if 2 * width <= v.word:
        product = v.binary(MUL, v.words(node.args[0], form)[0], y[0])
        return [v.immediate(ASHR if signed else LSHR, product, width)]
    x = multiword.shift_by(v, SHL, v.words(node.args[0], ANY), -width % v.word)
    count = len(x)
    if count == 1:
        return [v.binary(node.op, x[0], y[0])]
    zeros = [v.zero] * count
    high = _multiply(v, x + zeros, y + zeros)[count:]
    if signed:
        for factor, other in ((y, x), (x, y)):
            excess = multiword.bitwise(v, AND, factor, [v.sign_of(other[-1])] * count)
            high = multiword.subtract(v, high, excess)
    return high


def _extreme(v: Values, node: Node) -> list[Node]:
    op, args = node.op, node.args
    signed = op == ops.SMIN or op == ops.SMAX
    form = SIGN if signed else v.common_form(args[0], args[1])
    x, y = v.words(args[0], form), v.words(args[1], form)
    if len(x) == 1:
        return [v.binary(op, x[0], y[0])]
    test = ops.SLT if signed else ops.ULT
    if node.width == v.pair and v.costs.native(test, v.pair):
        less = v.make(test, 1, [v.join(x), v.join(y)])
    else:
        less = multiword.compare(v, test, x, y)
    if op == ops.UMIN or op == ops.SMIN:
        return multiword.choose(v, less, x, y)
    return multiword.choose(v, less, y, x)


def _shift(v: Values, node: Node) -> list[Node]:
    op, amount = node.op, node.args[1]
    if op == SHL and amount.op == CONST:
        exact = _without_wrap(v, node)
        if exact is not None:
            return [exact]
    x = v.words(node.args[0], ANY if op == SHL else ZERO if op == LSHR else SIGN)
    counts = v.words(amount, ANY if amount.op == ir.AMOUNT else ZERO)
    known = multiword.constant_value(counts)
    if known >= 0:
        return multiword.shift_by(v, op, x, min(known, len(x) * v.word))
    shifted = _shift_in_range(v, op, x, counts[0])
    limit = len(x) * v.word
    if len(x) == 1 or amount.op == ir.AMOUNT:
        return shifted
    if multiword.significant_words(v, counts) == 1 and v.ones.value >> v.zeros(counts[0]) < limit:
        return shifted
    in_range = multiword.compare(v, ops.ULT, counts, v.constant_words(limit, len(x)))
    return multiword.choose(v, in_range, shifted, [multiword.filler(v, op, x)] * len(x))


def _shift_in_range(v: Values, op: int, x: list[Node], count: Node) -> list[Node]:
    if len(x) == 2 and v.costs.native(op, v.pair) and not v.costs.native(AND, v.pair):
        within = v.make(ops.ZEXT, v.pair, [v.immediate(AND, count, v.pair - 1)])
        return v.split(v.make(op, v.pair, [v.join(x), v.make(ir.AMOUNT, v.pair, [within])]))
    cheap = v.costs.cost(SHL, v.word) + v.costs.cost(LSHR, v.word) <= _INLINE_SHIFTS
    if len(x) > 2 or (len(x) == 2 and not cheap):
        size = _round_up(len(x))
        name = _helper_name(v, "ashl" if op == SHL else "lshr" if op == LSHR else "ashr", size)
        if name:
            whole = Parameter(size * v.word)
            arguments = [v.padded(x, SIGN if op == ASHR else ZERO, size), [count]]
            return call_helper(v, name, [whole, int_parameter(v)], arguments, whole)[: len(x)]
    return multiword.shift(v, op, x, count)


def _funnel(v: Values, left: bool, high: Node, low: Node, amount: Node) -> list[Node]:
    width, size = high.width, v.count_words(high.width)
    if amount.op == CONST:
        count = v.const(amount.value % width)
    elif width & (width - 1):
        count = _divide(v, UREM, v.words(amount, ZERO), v.constant_words(width, size))[0]
    else:
        count = v.immediate(AND, v.words(amount, ANY)[0], width - 1)
    x = v.words(high, ANY)
    if count is v.zero:
        return x if left else v.words(low, ANY)
    y = v.words(low, ZERO)
    if count.op == CONST:
        places = count.value if left else width - count.value
        if width % v.word == 0:
            return multiword.shift_by(v, LSHR, y + x, width - places)[:size]
        x = multiword.shift_by(v, SHL, x, places)
        return multiword.bitwise(v, OR, x, multiword.shift_by(v, LSHR, y, width - places))
    if width == 2 * v.word:
        far = v.is_set(v.immediate(AND, count, v.word))
        lower, upper = y + x[:1], y[1:] + x
        window = multiword.choose(v, far, lower if left else upper, upper if left else lower)
        near = v.immediate(AND, count, v.word - 1)
        return [multiword.funnel(v, left, window[i + 1], window[i], near) for i in range(2)]
    rest = v.binary(SUB if width & (width - 1) else XOR, v.const(width - 1), count)
    if left:
        y = multiword.shift_by(v, LSHR, y, 1)
    else:
        x, count, rest = multiword.shift_by(v, SHL, x, 1), rest, count
    x, y = _shift_in_range(v, SHL, x, count), _shift_in_range(v, LSHR, y, rest)
    return multiword.bitwise(v, OR, x, y)


def _division(v: Values, node: Node) -> list[Node]:
    op, args = node.op, node.args
    form = SIGN if op == SDIV or op == SREM else ZERO
    x, y = v.words(args[0], form), v.words(args[1], form)
    division = node
    if op == UREM or op == SREM:
        sibling = v.function.find(SDIV if op == SREM else UDIV, node.width, args, node.block)
        if sibling is None or sibling.block is not node.block:
            return _divide(v, op, x, y)
        if len(x) == 1 or not v.costs.native(MUL, v.word):
            return _divide(v, op, x, y)
        division = sibling
    quotient = v.quotients.get(division.number)
    if quotient is None:
        quotient = v.quotients[division.number] = _divide(v, division.op, x, y)
    if division is node:
        return quotient
    return multiword.subtract(v, x, _multiply(v, quotient, y))


def _divide(v: Values, op: int, x: list[Node], y: list[Node]) -> list[Node]:
    size, signed = len(x), op == SDIV or op == SREM
    if size == 1:
        return [v.binary(op, x[0], y[0])]
    if signed and v.zeros(x[-1]) and v.zeros(y[-1]):
        op, signed = ops.unsigned(op), False
    used = _round_up(max(multiword.significant_words(v, x), multiword.significant_words(v, y)))
    if not signed and used < size:
        high = v.zero
        if op == UDIV:  # by zero, it gives all ones
            by_zero = multiword.compare(v, ops.EQ, y[:used], [v.zero] * used)
            high = v.binary(SUB, v.zero, v.flag(by_zero))
        return _divide(v, op, x[:used], y[:used]) + [high] * (size - used)
    stem = {UDIV: "udiv", SDIV: "div", UREM: "umod", SREM: "mod"}[op]
    result = _binary_helper(v, stem, x, y, SIGN if signed else ZERO)
    if result is not None:
        return result
    if not signed:
        return _divide_in_memory(v, x, y, op == UREM)
    x_sign, y_sign = v.sign_of(x[-1]), v.sign_of(y[-1])
    x, y = multiword.negate_if(v, x_sign, x), multiword.negate_if(v, y_sign, y)
    sign = x_sign if op == SREM else v.binary(XOR, x_sign, y_sign)
    return multiword.negate_if(v, sign, _divide_in_memory(v, x, y, op == SREM))


def _divide_in_memory(v: Values, x: list[Node], y: list[Node], remainder: bool) -> list[Node]:
    return _in_memory(v, "__isaforge_udivmod", x, y, 2, int(remainder))


def _in_memory(
    v: Values, name: str, x: list[Node], y: list[Node], results: int, wanted: int
) -> list[Node]:
    """Call a routine that takes a count of words, two operands and room for its results."""
    length, limb = len(x), v.pointer // v.word  # the routine's words are as wide as pointers
    size, step, arrays = length + -length % limb, v.word_bytes, 2 + results
    x, y = v.padded(x, ZERO, size), v.padded(y, ZERO, size)
    area = v.operand_area
    if area is None:
        area = v.operand_area = v.function.add_slot(Slot(ir.LOCAL, 0, limb * step), v.pointer)
    slot = v.function.slots[area.index]
    slot.size = max(slot.size, arrays * size * step)
    for index, word in enumerate(x + y):
        memory.store(v, v.offset(area, index * step), [word], step, step, 0)
    arguments = [v.constant_words(size // limb, limb)]
    arguments += [[v.offset(area, i * size * step)] for i in range(arrays)]
    call_helper(v, name, [Parameter(v.pointer)] * len(arguments), arguments, None, False)
    start = (2 + wanted) * size
    return [
        memory.load(v, v.offset(area, (start + index) * step), step, step, 0, ANY)[0]
        for index in range(length)
    ]


def _reversed_byte(v: Values, byte: Node) -> Node:
    for count, lower in ((4, 0x0F), (2, 0x33), (1, 0x55)):
        up = v.immediate(SHL, v.immediate(AND, byte, lower), count)
        byte = v.binary(OR, up, v.immediate(AND, v.immediate(LSHR, byte, count), lower))
    return byte


def _unary(v: Values, op: int, arg: Node) -> list[Node]:
    width = arg.width
    size, spare = v.count_words(width), -width % v.word
    if op == ops.ABS:
        x = v.words(arg, SIGN)
        return [v.unary(op, x[0])] if size == 1 else multiword.negate_if(v, v.sign_of(x[-1]), x)
    if op == ops.BSWAP and v.word == 8:
        return v.words(arg, ANY)[::-1]
    if op == ops.BITREV and v.word == 8:
        turned = [_reversed_byte(v, word) for word in v.words(arg, ANY)[::-1]]
        return multiword.shift_by(v, LSHR, turned, spare)
    if op == ops.BSWAP and width == 16 and not v.costs.native(op, v.word):
        return _funnel(v, True, arg, arg, v.function.const(8, width))
    if op == ops.BSWAP or op == ops.BITREV:
        turned = [v.unary(op, word) for word in v.words(arg, ANY)[::-1]]
        return multiword.shift_by(v, LSHR, turned, spare)
    if op == ops.CLZ:
        total = v.immediate(ADD, multiword.count_zeros(v, op, v.words(arg, ZERO)), -spare)
    elif op == ops.CTZ:
        stop = v.constant_words(1 << width, size)
        total = multiword.count_zeros(v, op, multiword.bitwise(v, OR, v.words(arg, ANY), stop))
    else:
        total = v.zero
        for word in v.words(arg, ZERO):
            total = v.binary(ADD, total, v.unary(op, word))
    return v.padded([total], ZERO, size)
