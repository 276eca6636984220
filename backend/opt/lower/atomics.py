"""Fences and atomic accesses: the target's own sequences, or else calls that the user can replace.

A fence becomes inline assembly or a call, which no later pass moves an access across, and an
access that the machine does in one piece becomes a volatile one between such fences.
"""

from __future__ import annotations

from typing import Final

from backend import ir
from backend.ir import AsmOperand, InlineAsm, Node, Parameter
from backend.opt.lower import memory
from backend.opt.lower.builder import ANY, SIGN, ZERO
from backend.opt.lower.calls import call_helper, int_parameter
from backend.opt.lower.inline_asm import emit_sequence
from backend.opt.lower.scoped_atomics import lower_scoped_atomic
from backend.opt.lower.stack import temporary
from backend.opt.lower.values import Values
from backend.target.context import Context
from isa.source import Location

_ACQUIRES: Final = (ir.ACQUIRE, ir.ACQUIRE_RELEASE, ir.SEQUENTIAL)
_RELEASES: Final = (ir.RELEASE, ir.ACQUIRE_RELEASE, ir.SEQUENTIAL)
_ON_FAILURE: Final = {ir.RELEASE: ir.RELAXED, ir.ACQUIRE_RELEASE: ir.ACQUIRE}


def lower_atomic(v: Values, node: Node, context: Context) -> None:
    if v.target.lanes is not None:
        lower_scoped_atomic(v, node, context)
        return
    atomic = _Atomic(v, node, context)
    if node.name == "fence":
        atomic.fence()
        return
    old = atomic.access()
    if node.width:
        v.define(node, old)


class _Atomic:
    def __init__(self, v: Values, node: Node, context: Context) -> None:
        self.v = v
        self.node = node
        self.context = context
        self.size = node.bits // 8
        self.where = Location(v.function.where.file, node.order, 1)

    def fence(self) -> None:
        text = self.v.target.fence
        if self.node.index or text:
            asm = InlineAsm("" if self.node.index else text, self.where)
            emit_sequence(self.v, self.context, asm, [], [])
        else:
            call_helper(self.v, "__sync_synchronize", [], [], None, False)

    def access(self) -> list[Node]:
        v, node, bits = self.v, self.node, self.node.bits
        name, size = node.name, self.size
        if size not in (1, 2, 4, 8) and bits != 2 * v.word:
            raise v.refuse(f"an atomic access of {bits} bits is not supported")
        if node.align < min(size, v.word_bytes):
            raise v.refuse(f"an atomic access of {bits} bits needs more than `align {node.align}`")
        whole = node.align >= size
        exchange = v.target.compare_exchanges.get(bits, "") if whole else ""
        update = self.context.target_info.atomic_updates.get((name, bits)) if whole else None
        if name == "load" or name == "store":
            if name == "load" and whole and bits in v.target.atomic_loads:
                return self._ordered(v.target.atomic_loads[bits])
            plain = bits <= v.word or bits in v.costs.loads
            if whole and (plain if name == "load" else bits in v.costs.stores):
                return self._ordered("")
            if name == "load":
                if exchange:  # which heeds no lock, and would write to what may be read-only
                    raise v.refuse(f"an atomic load of {bits} bits needs an `atomics: load`")
                return self._call("load")
            return self._call("exchange" if exchange or self._widens() else "store")
        if name == "compare_exchange":
            return self._ordered(exchange) if exchange else self._call_exchange()
        if update is not None:
            result = self._ordered(update.text, update.tied)
            if update.undo < 0:
                return result
            return [v.binary(update.undo, result[0], v.words(node.args[1], ANY)[0])]
        return self._call(name if name == "exchange" else f"fetch_{name}")

    def _widens(self) -> bool:
        """Whether the access is best done by exchanging the whole word around it."""
        return self.node.bits < self.v.word and self.v.word in self.v.target.compare_exchanges

    def _ordered(self, sequence: str, tied: int = -1) -> list[Node]:
        """Do the access in line, between the fences that its ordering asks for."""
        v, node = self.v, self.node
        if node.value in _RELEASES and node.name != "load":
            self.fence()
        address, old = v.single(node.args[0]), list[Node]()
        if sequence:
            old = self._sequence(sequence, tied)
        elif node.name == "load":
            old = memory.load(v, address, self.size, node.align, ir.VOLATILE, ANY)
        else:
            words = v.words(node.args[1], ANY)
            memory.store(v, address, words, self.size, node.align, ir.VOLATILE)
        if node.value == ir.SEQUENTIAL or (node.value in _ACQUIRES and node.name != "store"):
            self.fence()
        return old

    def _sequence(self, text: str, tied: int) -> list[Node]:
        """Its operands are the old value, a scratch register, and then the node's own. The one
        numbered `tied` comes in the old value's register."""
        v, node = self.v, self.node
        sources = node.args.copy()
        asm = InlineAsm(text, self.where)
        asm.clobbers = ["cc"]
        for index, width in enumerate([node.bits, v.word]):
            output = AsmOperand("r")
            output.result, output.width, output.early = index, width, True
            asm.operands.append(output)
        first = len(asm.operands)
        for index in range(len(sources)):
            asm.operands.append(AsmOperand("r"))
            asm.operands[-1].input = index
        if tied >= 0:
            asm.operands[0].input = tied - first
        form = SIGN if v.usual_form(node.bits) == SIGN else ZERO
        inputs = [v.words(source, form) for source in sources]
        return emit_sequence(v, self.context, asm, sources, inputs)[0]

    def _value(self) -> Parameter:
        parameter = Parameter(self.node.bits)
        parameter.align = min(self.size, 2 * self.v.word_bytes)
        return parameter

    def _helper(
        self,
        name: str,
        parameters: list[Parameter],
        arguments: list[list[Node]],
        result: Parameter | None,
        ordering: int,
    ) -> list[Node]:
        """The address comes first, and an ordering last."""
        v, address = self.v, self.node.args[0]
        parameters = [Parameter(address.width), *parameters, int_parameter(v)]
        arguments = [v.words(address, ANY), *arguments, [v.const(ordering)]]
        return call_helper(v, f"{name}_{self.size}", parameters, arguments, result, False)

    def _operand(self, position: int) -> list[Node]:
        return self.v.words(self.node.args[position], self.v.usual_form(self.node.bits))

    def _call(self, name: str) -> list[Node]:
        arguments = [self._operand(1)] if len(self.node.args) > 1 else []
        result = None if name == "store" else self._value()
        parameters = [self._value()] * len(arguments)
        return self._helper(f"__atomic_{name}", parameters, arguments, result, self.node.value)

    def _call_exchange(self) -> list[Node]:
        """The routine leaves the old value in place of the expected one."""
        v, ordering = self.v, self.node.value
        expected = temporary(v, self.size, self.size)
        memory.store(v, expected, self._operand(1), self.size, self.size, 0)
        name = "__isaforge_exchange_in_word" if self._widens() else "__atomic_compare_exchange"
        parameters = [Parameter(v.pointer), self._value(), int_parameter(v)]
        arguments = [[expected], self._operand(2), [v.const(ordering)]]
        self._helper(name, parameters, arguments, None, _ON_FAILURE.get(ordering, ordering))
        return memory.load(v, expected, self.size, self.size, 0, ANY)
