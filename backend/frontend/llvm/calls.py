"""Parse calls: of functions, of intrinsics and of inline assembly."""

from __future__ import annotations

import re
from typing import Final

from backend import ir
from backend.frontend.llvm import intrinsics, variadic
from backend.frontend.llvm.inline_asm import inline_assembly, register_variable
from backend.frontend.llvm.layout import FLOAT, INTEGER, POINTER, STRUCT, VECTOR, VOID, Type
from backend.frontend.llvm.slots import Lifetimes
from backend.frontend.llvm.tokens import quoted
from backend.frontend.llvm.values import ValueParser
from backend.ir import Node
from isa.expr import ops
from isa.model.data_model import Intrinsic

_TYPE_SUFFIX: Final = re.compile(r"(v[0-9]+)?([if][0-9]+|p[0-9]+(i8)?)")
# They only inform an optimiser or a debugger.
_IGNORED: Final = frozenset(
    "dbg.value dbg.declare dbg.label dbg.assign assume donothing sideeffect prefetch va_end "
    "experimental.noalias.scope.decl invariant.end var.annotation pseudoprobe fake.use".split()
)
# They give their first argument.
_TRANSPARENT: Final = frozenset(
    "expect expect.with.probability ssa.copy launder.invariant.group strip.invariant.group "
    "annotation ptr.annotation".split()
)
# The result's type, then the arguments'. I and F are integers and floats, or vectors of them;
# i, p and b are an integer, a pointer and an i1; c is a constant integer; - is void; = is the
# first argument's type; * is anything.
_TYPES: Final = {
    name: types
    for types, names in {
        "=I": "ctpop bswap bitreverse",
        "=Ib": "abs ctlz cttz",
        "=I=": "umin umax smin smax uadd.sat usub.sat sadd.sat ssub.sat ushl.sat sshl.sat",
        "=I==": "fshl fshr",
        "II=": "scmp ucmp",
        "*I=": " ".join([f"{s}{op}.with.overflow" for s in "su" for op in ("add", "sub", "mul")]),
        "=F": "sqrt fabs canonicalize arithmetic.fence " + " ".join(intrinsics.UNARY_MATH),
        "=F=": "minnum maxnum minimumnum maximumnum minimum maximum copysign pow atan2",
        "=F==": "fma fmuladd",
        "=FI": "powi ldexp",
        "FI": "convert.from.fp16",
        "IF": "fptosi.sat fptoui.sat convert.to.fp16 " + " ".join(intrinsics.ROUNDINGS),
        "IFc": "is.fpclass",
        "*F": "frexp modf sincos vector.reduce.fmin vector.reduce.fmax "
        "vector.reduce.fminimum vector.reduce.fmaximum",
        "=FF": "vector.reduce.fadd vector.reduce.fmul",
        "iI": " ".join([f"vector.reduce.{op}" for op in intrinsics.REDUCTIONS if op[0] != "f"]),
        "=pi": "ptrmask",
        "-ppib": "memcpy memcpy.inline memmove",
        "-piib": "memset memset.inline",
        "-p": "va_start stackrestore",
        "-pp": "va_copy clear_cache",
        "p": "stacksave",
        "pcp": "invariant.start",
        "ppi": "load.relative",
        "-": "trap debugtrap",
        "-c": "ubsantrap",
        "ipccc": "objectsize",
        "b*": "is.constant",
        "i": "get.rounding",
    }.items()
    for name in names.split()
}
_MEMORY: Final = {"memcpy": ir.MEMCPY, "memmove": ir.MEMMOVE, "memset": ir.MEMSET}
_KINDS: Final = {"I": INTEGER, "F": FLOAT, "i": INTEGER, "c": INTEGER, "p": POINTER, "-": VOID}


class Arguments:
    def __init__(self) -> None:
        self.types: list[Type] = []
        self.values: list[list[Node]] = []
        self.models: list[ir.Parameter] = []  # their attributes


def call(p: ValueParser, marker: str, lifetimes: Lifetimes) -> list[Node]:
    """`marker` is "tail", "musttail" or "notail", or "callbr" in place of a call, or nothing."""
    p.flags()
    p.convention()
    model = p.passing()
    if p.peek() == "addrspace":
        p.code_space()
    start = p.at
    result = p.held(p.any_type(), start)
    named: list[Type] | None = None
    open_ended = False
    if p.accept("("):
        named = []
        while not p.accept(")"):
            if named:
                p.expect(",")
            if p.accept("..."):
                open_ended = True
                p.expect(")")
                break
            named.append(p.value_type())
    token = p.peek()
    if token.startswith("@llvm."):
        parts = _intrinsic(p, result, lifetimes)
        _attributes(p, token, start)
    elif token == "asm":
        parts = _assembly(p, result, marker == "callbr")
        _attributes(p, token, start)
    else:
        callee = p.operand(p.layout.address)[0]
        arguments = _arguments(p, len(named or []) if open_ended else -1)
        count = len(named or []) if open_ended else len(arguments.types)
        if named is not None and arguments.types[:count] != named:
            raise p.fault(start, "the arguments do not have the types that the call states")
        signature = ir.Signature([], [])
        details = ir.Call(signature)
        details.must_tail = marker == "musttail"
        details.tail = details.must_tail or marker == "tail"
        operands: list[Node] = []
        for index in range(count):
            p.spread(arguments.models[index], arguments.types[index], signature.parameters)
            operands += p.build.passed(arguments.types[index], arguments.values[index])
        signature.named = len(operands) if open_ended else -1
        for index in range(count, len(arguments.types)):
            whole, value = arguments.types[index], arguments.values[index]
            operands += variadic.pass_unnamed(p, arguments.models[index], whole, value, details)
        p.spread(model, result, signature.results)
        _inherit_passing(p, token, signature)
        details.returns_twice = "returns_twice" in _attributes(p, token, start)
        if details.returns_twice:
            lifetimes.keep_apart()
        parts = p.build.received(result, p.build.call(callee, operands, details))
    p.type = result
    return parts


def _attributes(p: ValueParser, callee: str, start: int) -> dict[str, str]:
    """Parse what follows the arguments. Gives the call's function attributes and its callee's."""
    prototype = p.prototype(callee)
    found = {} if prototype is None else prototype.attributes.copy()
    while p.function_attribute(found):
        pass
    if '"dontcall-error"' in found:
        reason = quoted(found['"dontcall-error"'])
        raise p.fault(start, f"{quoted(callee)} is declared with the attribute 'error': {reason}")
    if p.peek() == "[":
        if callee != "@llvm.assume":
            raise p.unsupported(p.at + 1, "operand bundles")
        p.skip()
    return found


def _arguments(p: ValueParser, named: int = -1) -> Arguments:
    arguments = Arguments()
    p.expect("(")
    while not p.accept(")"):
        if arguments.types:
            p.expect(",")
        whole = p.stored_type() if len(arguments.types) >= named >= 0 else p.value_type()
        arguments.models.append(p.passing())
        arguments.values.append(p.operand(whole))
        arguments.types.append(whole)
        p.scalars += whole.scalars
    return arguments


def _inherit_passing(p: ValueParser, token: str, signature: ir.Signature) -> None:
    """A direct call need not repeat how its callee's prototype says that values are passed."""
    prototype = p.prototype(token)
    if prototype is None:
        return
    declared = prototype.signature
    for own, other in (
        (signature.parameters, declared.parameters),
        (signature.results, declared.results),
    ):
        for index in range(min(len(own), len(other))):
            parameter, model = own[index], other[index]
            if parameter.width != model.width:
                break
            if not (parameter.sign_extend or parameter.zero_extend):
                parameter.sign_extend = model.sign_extend
                parameter.zero_extend = model.zero_extend
            parameter.inreg = parameter.inreg or model.inreg
            if parameter.byval < 0 <= model.byval:
                parameter.byval, parameter.align = model.byval, model.align


def _assembly(p: ValueParser, result: Type, jumps: bool) -> list[Node]:
    p.expect("asm")
    p.accept("sideeffect")
    p.accept("alignstack")
    start = p.at
    text = p.string()
    p.expect(",")
    constraints = p.string()
    arguments = _arguments(p)
    for whole in arguments.types + (result.members if result.kind == STRUCT else [result]):
        if whole.kind > POINTER:
            raise p.fault(start, f"an operand of inline assembly cannot be {whole.name}")
    if "*" in constraints and p.layout.model.address_spaces:
        raise p.fault(start, "an operand in memory is not supported where there are address spaces")
    inputs = [value[0] for value in arguments.values]
    widths = [leaf.width for leaf in result.leaves()]
    if "!" in constraints and not jumps:
        raise p.fault(start, "only 'callbr' can give labels to inline assembly")
    if p.build.line in p.module.assembly_given_labels:
        reach = "the address of a label (`&&label`) can reach this inline assembly"
        raise p.fault(start, f"{reach}, but is no address in code; name the label in `asm goto`")
    try:
        return inline_assembly(p.build, text, constraints, inputs, widths)
    except ValueError as failure:
        raise p.fault(start, str(failure)) from None


def _register_variable(p: ValueParser, result: Type, writes: bool) -> list[Node]:
    p.expect("(")
    p.expect("metadata")
    name = p.module.register_names.get(p.peek())
    if name is None:
        raise p.expected("metadata that names a register, as '!0' does after '!0 = !{!\"sp\"}'")
    p.at += 1
    value: Node | None = None
    if writes:
        p.expect(",")
        value = p.scalar_of(INTEGER)
    if result.kind != (VOID if writes else INTEGER):
        raise p.fault(p.at, f"a register cannot be accessed with the result {result.name}")
    p.expect(")")
    return register_variable(p.build, name, value, result.width)


def _intrinsic(p: ValueParser, result: Type, lifetimes: Lifetimes) -> list[Node]:
    start = p.at
    words = p.take("a function").split(".")[1:]
    while len(words) > 1 and _TYPE_SUFFIX.fullmatch(words[-1]):
        words.pop()
    name = ".".join(words)
    marker = name == "lifetime.start" or name == "lifetime.end"
    if name.startswith("eh."):
        raise p.unsupported(start, "exceptions")
    if name.startswith("threadlocal."):
        raise p.unsupported(start, "threads")
    if name in ("read_register", "read_volatile_register", "write_register"):
        return _register_variable(p, result, name == "write_register")
    if name in _IGNORED and result.kind == VOID and p.peek() == "(":
        p.skip()
        return []
    own = p.layout.model.intrinsics.get(f"llvm.{name}")
    if own is not None and not name.endswith("trap"):  # a trap is still the end of its block
        return _of_target(p, own, result, start)
    if name not in _TYPES and name not in _TRANSPARENT and not marker:
        raise p.fault(start, f"the intrinsic {quoted(p.tokens[start])} is not supported")
    arguments = _arguments(p)
    types = arguments.types
    parts: list[Node] | None = None
    if marker:
        if result.kind == VOID and types and types[-1].kind == POINTER:
            lifetimes.mark(p.build.block, arguments.values[-1][0], name == "lifetime.start")
            parts = []
    elif name in _TRANSPARENT:
        if types and types[0] is result:
            parts = arguments.values[0]
    elif _is_well_typed(_TYPES[name], result, arguments):
        if _TYPES[name][1:2] in ("I", "F"):
            parts = _arithmetic(p, name, result, arguments)
        else:
            parts = _primitive(p, name, result, arguments)
    if parts is None:
        given = ", ".join([whole.name for whole in types])
        raise p.fault(start, f"'llvm.{name}' cannot make {result.name} from ({given})")
    return parts


def _of_target(p: ValueParser, own: Intrinsic, result: Type, start: int) -> list[Node]:
    build, arguments = p.build, _arguments(p)
    if any(whole.kind > POINTER for whole in [result, *arguments.types]):
        raise p.fault(start, f"'{own.name}' takes and gives only scalars")
    if own.entry:
        if p.function.kernel is None:
            raise p.fault(start, f"'{own.name}' is known only in a kernel; pass it as an argument")
        if arguments.types or result.kind == VOID:
            raise p.fault(start, f"'{own.name}' takes nothing, and gives a value")
        return [build.at_entry(own.name, result.width)]
    node = build.effect(ir.INTRINSIC, result.width, [value[0] for value in arguments.values])
    node.name = own.name
    return [node] if result.width else []


def _is_well_typed(letters: str, result: Type, arguments: Arguments) -> bool:
    types = [result] + arguments.types
    if len(types) != len(letters):
        return False
    for index, whole in enumerate(types):
        letter = letters[index]
        if letter == "=":
            good = whole is types[1]
        elif letter == "b":
            good = whole.name == "i1"
        else:
            kind = whole.lane.kind if letter.isupper() else whole.kind
            good = letter == "*" or kind == _KINDS[letter]
        if not good or (letter == "c" and arguments.values[index - 1][0].op != ops.CONST):
            return False
    return True


def _arithmetic(p: ValueParser, name: str, result: Type, arguments: Arguments) -> list[Node] | None:
    """The result, or None if the types do not fit together."""
    build, layout = p.build, p.layout
    first, values = arguments.types[0], arguments.values
    if name.startswith("vector.reduce."):
        last = arguments.types[-1]
        if last.kind != VECTOR or result is not last.lane:
            return None
        terms = [part for value in values for part in value]
        total, operation = terms[0], name.split(".")[-1]
        for term in terms[1:]:
            if operation in intrinsics.REDUCTIONS:
                total = build.binary(intrinsics.REDUCTIONS[operation], total, term)
            else:
                total = intrinsics.lane(build, operation[1:], [total, term], total.width)
        return [total]
    if name.endswith(".with.overflow"):
        if result.members != [first, layout.shaped_like(first, layout.boolean)]:
            return None
        pairs = [
            intrinsics.with_overflow(build, name, values[0][lane], values[1][lane])
            for lane in range(first.count)
        ]
        return [pair[0] for pair in pairs] + [pair[1] for pair in pairs]
    if name in ("frexp", "modf", "sincos"):
        second = result.members[-1] if result.members else first
        exponent = second.lane.kind == INTEGER and second is layout.shaped_like(first, second.lane)
        fits = exponent if name == "frexp" else second is first
        if not fits or result.members != [first, second]:
            return None
        pairs = [intrinsics.math_pair(build, name, lane, second.lane.width) for lane in values[0]]
        return [pair[0] for pair in pairs] + [pair[1] for pair in pairs]
    width = result.lane.width
    if (
        result is not layout.shaped_like(first, result.lane)
        or any(len(value) not in (1, first.count) for value in values)
        or (name == "bswap" and width % 16)
        or (name == "is.fpclass" and width != 1)
        or (name == "convert.to.fp16" and width != 16)
        or (name == "convert.from.fp16" and first.lane.width != 16)
    ):
        return None
    return [
        intrinsics.lane(build, name, [value[lane % len(value)] for value in values], width)
        for lane in range(first.count)
    ]


def _primitive(p: ValueParser, name: str, result: Type, arguments: Arguments) -> list[Node] | None:
    """As `_arithmetic`, for intrinsics about memory, the stack and the compiler itself."""
    build = p.build
    word = build.word
    args = [part for value in arguments.values for part in value]
    op = _MEMORY.get(name.removesuffix(".inline"), -1)
    if op >= 0:
        if op == ir.MEMSET and args[1].width != 8:
            return None
        node = build.effect(op, 0, [args[0], args[1], build.resize(args[2], word)])
        node.align = min([one.align for one in arguments.models[: 1 if op == ir.MEMSET else 2]])
        node.index = int(name.endswith(".inline") or p.function.name in p.module.block_routines)
        model = p.layout.model
        if model.address_spaces:  # no routine serves every pair of them
            node.index, node.space = 1, model.memory_of(arguments.types[0].space)
            node.value = 0 if op == ir.MEMSET else model.memory_of(arguments.types[1].space)
        node.flags = 0 if args[3] is build.const(0, 1) else ir.VOLATILE
    elif name == "va_start":
        if p.function.signature.named < 0:
            raise p.fault(p.at - 1, "'llvm.va_start' needs a function with variable arguments")
        variadic.check_list_type(p, p.at - 1)
        build.store_scalar(build.effect(ir.VA_START, word, []), args[0], word // 8, 0)
    elif name == "va_copy":
        build.store_scalar(build.load_scalar(word, args[1], word // 8, 0), args[0], word // 8, 0)
    elif name == "clear_cache":
        build.call_library("__clear_cache", args, 0)
    elif name == "stacksave":
        return [build.resize(build.effect(ir.GET_STACK, word, []), result.width)]
    elif name == "stackrestore":
        build.effect(ir.SET_STACK, 0, [build.resize(args[0], word)])
    elif name == "debugtrap":
        build.effect(ir.BREAKPOINT, 0, [])
    elif name.endswith("trap"):
        build.effect(ir.TRAP, 0, [])  # `function.py` makes it the end of its block
    elif name == "ptrmask":
        return [intrinsics.lane(build, name, args, result.width)]
    elif name == "load.relative":
        width = args[0].width
        entry = build.binary(ops.ADD, args[0], build.resize(args[1], width, ops.SEXT))
        offset = build.resize(build.load_scalar(32, entry, 4, 0), width, ops.SEXT)
        return [build.resize(build.binary(ops.ADD, args[0], offset), result.width)]
    elif name == "objectsize":  # unknown: the least or the greatest, as asked
        return [build.const(0 if args[1].value else -1, result.width)]
    elif name == "is.constant":
        return [build.const(int(all(arg.op == ops.CONST for arg in args)), 1)]
    elif name == "get.rounding":  # to nearest
        return [build.const(1, result.width)]
    elif name == "invariant.start":
        return [build.undefined(result.width)]
    return []
