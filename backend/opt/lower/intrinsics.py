"""The target's own intrinsics: a kernel's entry state, and those that are instructions."""

from __future__ import annotations

from backend import ir
from backend.ir import Kernel, Node
from backend.opt.lower.builder import ZERO
from backend.opt.lower.values import Values
from backend.target.context import Context
from backend.target.snippets import ARGUMENTS, Snippet, entry_state
from isa.expr import ops
from isa.model import Register
from isa.model.kernel_code import HIDDEN


def _entry_of(v: Values, node: Node) -> str:
    """The part of the entry state that a node reads, if any."""
    kernel = v.function.kernel
    if node.op != ir.INTRINSIC or kernel is None:
        return ""
    code = v.target.conventions[kernel.convention].code
    if node.name == ir.ARGUMENTS and code is not None:
        return code.arguments
    known = v.target.data_model.intrinsics.get(node.name)
    return "" if known is None else known.entry


def _receive(v: Values, register: Register) -> Node:
    function = v.function
    if register in function.registers:
        return function.args[function.registers.index(register)]
    node = function.new(ir.ARG, register.bits, [], v.block, v.order)
    node.index = len(function.registers)
    function.args.append(node)
    function.registers.append(register)
    return node


def lower_entry_state(v: Values, kernel: Kernel, nodes: list[Node]) -> None:
    """Requires the nodes of the first block."""
    convention = v.target.conventions[kernel.convention]
    assert convention.code is not None
    readers = [node for node in nodes if _entry_of(v, node) and node.users]
    kernel.uses = sorted({_entry_of(v, node) for node in readers})
    kernel.uses += [name for name, one in convention.code.modes.items() if one in v.function.given]
    state = entry_state(convention, kernel.uses)
    for node in readers:
        name = _entry_of(v, node)
        registers = state.get(convention.code.arguments if name == HIDDEN else name, [])
        if sum(register.bits for register in registers) != node.width:
            raise v.refuse(f"'{kernel.convention}' has no entry '{name}' of {node.width} bits")
        pairs = [one for one in v.target.registers if one.parts == registers and one.bits == v.pair]
        words = [word for one in pairs[:1] or registers for word in v.split(_receive(v, one))]
        known = v.target.data_model.intrinsics.get(node.name)
        if known is not None and 0 < known.bits < v.word == node.width:
            words[0].bits = known.bits
            v.promise(words[0], known.bits, ZERO)
        if name == HIDDEN:
            end = kernel.arguments_end()
            words = v.split(v.offset(v.join(words), end + -end % (node.width // 8)))
        v.define(node, words)


def lower_intrinsic(v: Values, node: Node, context: Context) -> None:
    if _entry_of(v, node):
        return
    snippet = context.target_info.snippets.get(node.name)
    if snippet is None:
        raise v.refuse(f"target '{v.target.name}' has no intrinsic '{node.name}'")
    result = emit_snippet(v, node.name, snippet, node.args, node.width)
    if node.width:
        v.define(node, result)


def emit_snippet(
    v: Values, name: str, snippet: Snippet, args: list[Node], width: int
) -> list[Node]:
    """`args` are source values. Gives the words of a result of some width."""
    held = 0 if snippet.result is None else snippet.result.bits
    if held != v.word * v.count_words(width) or held not in (0, v.word, v.pair):
        raise v.refuse(f"the code for '{name}' gives {held} bits, and {width} are wanted")
    for letter, bits in snippet.inputs.items():
        arg = args[ARGUMENTS.index(letter)] if letter in ARGUMENTS[: len(args)] else None
        if arg is None or (
            v.word * v.count_words(arg.width) != bits if bits else arg.op != ops.CONST
        ):
            wanted = f"{bits} bits" if bits else "a constant"
            raise v.refuse(f"the code for '{name}' needs {wanted} as ${letter}")
    if any(arg.width > max(v.word, v.pair) for arg in args):
        raise v.refuse(f"an argument of '{name}' is wider than any register")
    node = v.effect(ir.INTRINSIC, held, [v.join(v.words(arg, ZERO)) for arg in args])
    node.name = name
    return v.split(node) if held else []
