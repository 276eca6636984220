"""Where a signature's arguments and results go, by a target's ABI.

A value takes whole words, in the order that they have in memory. Registers are given out in turn,
and one that was skipped is not returned to.
"""

from __future__ import annotations

from typing import Final

from backend.ir import Parameter, Signature
from isa.model import Abi, Register

_LEAST_STRUCTURE: Final = 2  # words that one takes, where structures go on the stack


class Place:
    """The first words are in `registers`, and the others on the stack, `offset` bytes from
    its edge at the call."""

    def __init__(self, words: int) -> None:
        self.words = words
        self.registers: list[Register] = []
        self.offset = 0
        self.indirect = False  # the one word is the address of a copy that the caller makes
        self.buffered = False  # `offset` is in the buffer of unnamed arguments


class Convention:
    def __init__(self, abi: Abi, word: int, signature: Signature) -> None:
        self._abi = abi
        self._word = word
        self._pointer = max(abi.stack.bits, word)
        self._step = word // 8
        self._next_uniform = 0
        self.next_register = 0
        self.stack_size = 0
        self.stack_align = abi.stack_align  # that the call needs; an argument may ask for more
        # Unnamed arguments in registers are saved to adjoin those on the stack, which a pushed
        # return address would part them from.
        self.saves_registers = not abi.variadic_on_stack and abi.link is not None

        self.results = [Place(self._count(result.width)) for result in signature.results]
        self.result_size = self._step * sum(place.words for place in self.results)
        # If the results do not fit in registers, this passes the address of `result_size` bytes.
        self.hidden: Place | None = None
        count = self.result_size // self._step
        results = abi.results
        if abi.descending:
            results = results[: max(2, 1 << (count - 1).bit_length())][::-1]
        if count > len(results):
            self.hidden = self._place(Parameter(self._pointer), True)
        used = 0
        for place in self.results:
            if self.hidden is None:
                place.registers = results[used : used + place.words]
            place.offset = used * self._step
            used += place.words

        named = signature.named if signature.named >= 0 else len(signature.parameters)
        self.parameters = [self._place(each, True) for each in signature.parameters[:named]]
        self.stack_size += -self.stack_size % (self._pointer // 8)
        # `va_arg` rounds addresses up, and steps upwards. A stack that is aligned less, or that
        # grows upwards, cannot hold the unnamed arguments. This passes a buffer's address instead.
        self.buffer: Place | None = None
        self.buffer_size = 0
        self.buffer_align = abi.variadic_align * self._step
        misaligned = abi.variadic_align > 1 and abi.stack_align < self.buffer_align
        if signature.named >= 0 and (misaligned or abi.grows_up):
            self.buffer = self._place(Parameter(self._pointer), True)
        self.parameters += [self._place(each, False) for each in signature.parameters[named:]]

    def _count(self, width: int) -> int:
        return (width + self._word - 1) // self._word

    def _place(self, parameter: Parameter, named: bool) -> Place:
        abi, step = self._abi, self._step
        byval = parameter.byval >= 0
        place = Place(self._count(8 * parameter.byval if byval else parameter.width))
        align = parameter.align
        if named and not byval and 0 < abi.indirect_above < place.words:
            place.words, place.indirect, align = self._count(self._pointer), True, step
        elif named and not byval:
            align = 2 * step if place.words > 1 or align > step else step
        elif not named:
            align = max(align, self._pointer // 8)  # `va_arg` steps by a pointer's size

        if not named and self.buffer is not None:
            place.buffered = True
            place.offset = self.buffer_size + -self.buffer_size % align
            self.buffer_size = place.offset + place.words * step
            self.buffer_align = max(self.buffer_align, align)
            return place
        if not named:  # `va_arg` rounds up an address, and not an offset
            self.stack_align = max(self.stack_align, align)
        uniform = self._next_uniform
        if parameter.inreg and not byval and uniform + place.words <= len(abi.uniform_arguments):
            place.registers = abi.uniform_arguments[uniform : uniform + place.words]
            self._next_uniform += place.words
            return place
        if parameter.inreg and not byval and uniform < len(abi.uniform_arguments):
            place.registers = abi.uniform_arguments[uniform:]  # and its other words where they fall
            self._next_uniform += place.words
            rest = self._place(Parameter(self._word * (place.words - len(place.registers))), named)
            place.registers, place.offset = place.registers + rest.registers, rest.offset
            return place
        if named and byval and abi.structs_on_stack:
            if abi.frame is not None:  # without one, the callee copies what it finds misaligned
                self.stack_align = max(self.stack_align, align)
            return self._on_stack(place, align, max(parameter.byval, _LEAST_STRUCTURE * step))
        if not named and not self.saves_registers:
            return self._on_stack(place, align, place.words * step)

        total = len(abi.arguments)
        if align > step and self.next_register < total:
            # `va_arg` aligns an address in the save area, which ends at an aligned one.
            if not named:
                self.next_register += (total - self.next_register) % (align // step)
            elif abi.even_pairs:
                self.next_register += self.next_register % 2
        first = self.next_register
        if abi.descending:
            self.next_register = min(first + place.words + place.words % 2, total)
            if first + place.words > total:
                return self._on_stack(place, step, place.words * step)
            place.registers = abi.arguments[first : self.next_register][::-1][: place.words]
            return place
        if first + place.words <= total or abi.split_arguments or not named:
            place.registers = abi.arguments[first : first + place.words]
        self.next_register = min(first + place.words, total)
        if len(place.registers) == place.words:
            return place
        if named:
            align = min(align, abi.stack_align)
        size = (place.words - len(place.registers)) * step
        return self._on_stack(place, step if place.registers else max(align, step), size)

    def _on_stack(self, place: Place, align: int, size: int) -> Place:
        if self._abi.grows_up:  # the first argument is still the nearest to the stack's edge
            self.stack_size += size + -(self.stack_size + size) % max(align, self._step)
            place.offset = -self.stack_size
        else:
            place.offset = self.stack_size + -self.stack_size % align
            self.stack_size = place.offset + size
        return place
