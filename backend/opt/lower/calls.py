"""Entries, calls and returns: values go to and come from the places that `Convention` gives."""

from __future__ import annotations

from backend import ir
from backend.ir import Call, Node, Parameter, Signature, Slot
from backend.ir.limits import MOST_OPERATIONS, TOO_MANY_OPERATIONS, endless_call
from backend.opt.lower import memory, multiword
from backend.opt.lower.builder import ANY, SIGN, ZERO
from backend.opt.lower.stack import align_stack, stack_edge, temporary
from backend.opt.lower.values import Values, form_of
from backend.target.convention import Convention, Place
from isa.expr import ops
from isa.model import Register


def int_parameter(v: Values) -> Parameter:
    return Parameter(min(v.pointer, 32))


def libgcc_mode(v: Values, width: int) -> str:
    """The name of an integer width for which the runtime has routines, or nothing."""
    if width == 16:
        return "hi" if v.word < width else ""
    if width == 128:
        return "ti" if v.word == 64 else ""
    return "si" if width == 32 else "di" if width == 64 else ""


def _memory_order(v: Values, words: list[Node]) -> list[Node]:
    """From low first to the order in memory, and back."""
    return words[::-1] if v.big_endian else words


def _pair_register(v: Values, place: Place, parameter: Parameter) -> Register | None:
    if not v.costs.native(ops.ADD, v.pair):  # then its halves are wanted apart
        return None
    if parameter.width == v.pair and parameter.byval < 0 and len(place.registers) == 2:
        parts = place.registers[::-1] if v.big_endian else place.registers
        for register in v.target.registers:
            if register.parts == parts:
                return register
    return None


def _stack_align(v: Values, offset: int) -> int:
    return memory.align_at(max(v.abi.stack_align, v.word_bytes), offset)


def _receive(
    v: Values, place: Place, parameter: Parameter, call: Node | None, registers: list[Register]
) -> list[Node]:
    """What is in a place's registers at the entry or after a call, in memory order."""
    pair = _pair_register(v, place, parameter)
    words: list[Node] = []
    for register in place.registers if pair is None else [pair]:
        width = v.word if pair is None else v.pair
        if call is None:
            node = v.function.new(ir.ARG, width, [], v.block, v.order)
            v.function.args.append(node)
        else:
            node = v.function.new(ir.RESULT, width, [call], v.block, v.order)
        node.index = len(registers)
        registers.append(register)
        words += _memory_order(v, v.split(node))
    return words


def _send(
    v: Values,
    place: Place,
    parameter: Parameter,
    words: list[Node],
    operands: list[Node],
    registers: list[Register],
) -> None:
    """Put words, which are in memory order, in a place's registers."""
    pair = _pair_register(v, place, parameter)
    if pair is None:
        operands += words[: len(place.registers)]
        registers += place.registers
    else:
        operands.append(v.join(_memory_order(v, words)))
        registers.append(pair)


def _load_words(v: Values, address: Node, count: int) -> list[Node]:
    step = v.word_bytes
    return [
        memory.load(v, v.offset(address, i * step), step, step, 0, ANY)[0] for i in range(count)
    ]


def _store_words(v: Values, address: Node, words: list[Node]) -> None:
    step = v.word_bytes
    for index, word in enumerate(words):
        memory.store(v, v.offset(address, index * step), [word], step, step, 0)


def _promised(v: Values, words: list[Node], parameter: Parameter) -> list[Node]:
    """A value that arrived in memory order."""
    words = _memory_order(v, words)
    v.promise(words[-1], v.top_bits(parameter.width), form_of(parameter))
    return words


class Entry:
    """Lowers a function's parameters, and keeps what its returns and `va_start` need."""

    def __init__(self, v: Values, reads_unnamed: bool) -> None:
        function = v.function
        self.convention = convention = Convention(v.abi, v.word, function.signature)
        self.result_address = v.zero
        self.unnamed = v.zero  # the address of the first unnamed argument
        sources, function.args = function.args, []
        hidden = convention.hidden
        if hidden is not None:
            self.result_address = v.join(self._parameter(v, hidden, Parameter(v.pointer)))
        parameters = function.signature.parameters
        for source in sources:
            place = convention.parameters[source.index]
            v.define(source, self._parameter(v, place, parameters[source.index]))
        if reads_unnamed:
            self._save_unnamed(v)

    def incoming(self, v: Values, offset: int, count: int) -> Node:
        slot = Slot(ir.INCOMING, count * v.word_bytes, _stack_align(v, offset), offset)
        return v.function.add_slot(slot, v.pointer)

    def _parameter(self, v: Values, place: Place, parameter: Parameter) -> list[Node]:
        words = _receive(v, place, parameter, None, v.function.registers)
        stacked = place.words - len(words)
        incoming = self.incoming(v, place.offset, stacked) if stacked else v.zero
        if parameter.byval < 0:
            words += _load_words(v, incoming, stacked)
            if place.indirect:
                words = _load_words(v, v.join(words), v.count_words(parameter.width))
                return _memory_order(v, words)
            return _promised(v, words, parameter)
        if stacked and not words and parameter.align <= _stack_align(v, place.offset):
            return v.split(incoming)
        step = v.word_bytes
        whole = temporary(v, place.words * step, parameter.align)
        _store_words(v, whole, words)
        _copy(v, v.offset(whole, len(words) * step), incoming, stacked * step, step)
        return v.split(whole)

    def _save_unnamed(self, v: Values) -> None:
        convention = self.convention
        if convention.buffer is not None:
            self.unnamed = v.join(self._parameter(v, convention.buffer, Parameter(v.pointer)))
            return
        left = v.abi.arguments[convention.next_register :] if convention.saves_registers else []
        if not left:
            self.unnamed = self.incoming(v, convention.stack_size, 0)
            return
        place = Place(len(left))
        place.registers = left
        self.unnamed = self.incoming(v, -len(left) * v.word_bytes, len(left))
        words = _receive(v, place, Parameter(v.word), None, v.function.registers)
        _store_words(v, self.unnamed, words)

    def lower_return(self, v: Values, node: Node) -> None:
        if v.block.effects and v.block.effects[-1].op == ir.TAIL_CALL:
            return
        operands: list[Node] = []
        registers: list[Register] = []
        for index, arg in enumerate(node.args):
            place, result = self.convention.results[index], v.function.signature.results[index]
            words = _memory_order(v, v.words(arg, form_of(result)))
            if self.convention.hidden is None:
                _send(v, place, result, words, operands, registers)
            else:
                _store_words(v, v.offset(self.result_address, place.offset), words)
        v.function.result_registers = registers
        v.effect(ir.RETURN, 0, operands)


def lower_call(v: Values, node: Node, entry: Entry) -> None:
    call = node.call
    assert call is not None
    parameters = call.signature.parameters
    arguments = [v.words(arg, form_of(parameters[i])) for i, arg in enumerate(node.args[1:])]
    callee = v.single(node.args[0])
    if v.call_shift and callee.op != ir.GLOBAL:
        words = v.words(node.args[0], ANY)
        callee = v.join(multiword.shift_by(v, ops.LSHR, words, v.call_shift))
    if call.must_tail:
        _call_in_place(v, callee, call.signature, arguments, entry)
        return
    results = _call(v, callee, call.signature, arguments, call.tail, call.returns_twice)
    for user in node.users:
        v.define(user, results[user.index])


def _call_in_place(
    v: Values, callee: Node, signature: Signature, arguments: list[list[Node]], entry: Entry
) -> None:
    """A tail call whose arguments on the stack replace this function's own."""
    convention, own = Convention(v.abi, v.word, signature), entry.convention
    places, parameters = convention.parameters, signature.parameters
    if signature.named >= 0 or v.function.signature.named >= 0:
        raise v.refuse("a 'musttail' call cannot be made to or from a variadic function")
    if any(place.indirect for place in places):
        raise v.refuse("a 'musttail' call cannot have an argument that is passed by reference")
    if convention.stack_size > own.stack_size or convention.result_size != own.result_size:
        raise v.refuse("a 'musttail' call needs the same signature as the function that makes it")
    if convention.hidden is not None:
        places, parameters = [convention.hidden] + places, [Parameter(v.pointer)] + parameters
        arguments = [[entry.result_address]] + arguments
    prepared = [_prepare(v, place, parameters[i], arguments[i]) for i, place in enumerate(places)]
    # A structure may lie among the arguments that it replaces, so it is copied twice.
    aside = v.zero
    if any(parameter.byval >= 0 for parameter in parameters):
        aside = temporary(v, convention.stack_size, v.abi.stack_align)
        aside = v.offset(aside, convention.stack_size if v.abi.grows_up else 0)
    for index, place in enumerate(places):
        if parameters[index].byval >= 0:
            _stack_structure(v, place, parameters[index], v.join(arguments[index]), aside)
    area = entry.incoming(v, 0, convention.stack_size // v.word_bytes)
    call, operands = Call(signature), [callee]
    call.must_tail = True
    for index, place in enumerate(places):
        words, stacked = prepared[index], place.words - len(place.registers)
        _send(v, place, parameters[index], words, operands, call.registers)
        if parameters[index].byval >= 0:
            words = words + _load_words(v, v.offset(aside, place.offset), stacked)
        _store_words(v, v.offset(area, place.offset), words[len(place.registers) :])
    v.effect(ir.TAIL_CALL, 0, operands).call = call


def call_helper(
    v: Values,
    name: str,
    parameters: list[Parameter],
    arguments: list[list[Node]],
    result: Parameter | None,
    tail: bool = True,
) -> list[Node]:
    """Call a runtime routine. Narrow arguments must already be in the form that it expects."""
    if name == v.function.name and not v.block.preds:
        raise v.refuse(endless_call(name))
    signature = Signature(parameters, [] if result is None else [result])
    results = _call(v, v.function.leaf(ir.GLOBAL, v.pointer, name), signature, arguments, tail)
    return results[0] if results else []


def _call(
    v: Values,
    callee: Node,
    signature: Signature,
    arguments: list[list[Node]],
    tail: bool,
    returns_twice: bool = False,
) -> list[list[Node]]:
    convention = Convention(v.abi, v.word, signature)
    places, parameters = convention.parameters, signature.parameters
    result_address = v.zero
    hidden = convention.hidden
    if hidden is not None:
        result_address = temporary(v, convention.result_size, _stack_align(v, 0))
        places, parameters = [hidden] + places, [Parameter(v.pointer)] + parameters
        arguments = [[result_address]] + arguments
    stack: Node | None = None
    if convention.stack_align > max(v.abi.stack_align, v.word_bytes):
        # The outgoing arguments follow the stack pointer down.
        stack, tail = v.effect(ir.GET_STACK, v.pointer, []), False
        align_stack(v, stack, convention.stack_align)
    outgoing, buffer = _outgoing(v, convention.stack_size), v.zero
    if convention.buffer is not None:
        buffer = temporary(v, convention.buffer_size, convention.buffer_align)
        places, parameters = places + [convention.buffer], parameters + [Parameter(v.pointer)]
        arguments, tail = arguments + [[buffer]], False

    # Copies may be calls themselves, so they all come before the stack's words are written.
    prepared = [_prepare(v, place, parameters[i], arguments[i]) for i, place in enumerate(places)]
    call = Call(signature)
    call.returns_twice = returns_twice
    call.tail = tail and hidden is None and not convention.stack_size
    operands = [callee]
    for index, place in enumerate(places):
        parameter = parameters[index]
        call.tail = call.tail and not place.indirect
        if parameter.byval >= 0:
            area = buffer if place.buffered else outgoing
            _stack_structure(v, place, parameter, v.join(arguments[index]), area)
    for index, place in enumerate(places):
        words = prepared[index]
        _send(v, place, parameters[index], words, operands, call.registers)
        if len(words) > len(place.registers):
            area = buffer if place.buffered else outgoing
            _store_words(v, v.offset(area, place.offset), words[len(place.registers) :])
    node = v.effect(ir.CALL, 0, operands)
    node.call = call

    results: list[list[Node]] = []
    for index, place in enumerate(convention.results):
        result = signature.results[index]
        if hidden is None:
            words = _receive(v, place, result, node, call.result_registers)
        else:
            words = _load_words(v, v.offset(result_address, place.offset), place.words)
        results.append(_promised(v, words, result))
    if stack is not None:
        v.effect(ir.SET_STACK, 0, [stack])
    return results


def realigns_stack(v: Values, node: Node) -> bool:
    """Whether a node is a call with an argument that is aligned more than the stack is."""
    call, usual = node.call, max(v.abi.stack_align, v.word_bytes)
    if call is None or all(each.align <= usual for each in call.signature.parameters):
        return False
    return Convention(v.abi, v.word, call.signature).stack_align > usual


def _outgoing(v: Values, size: int) -> Node:
    if not size:
        return v.zero
    address = v.outgoing
    if address is None:
        slot = Slot(ir.OUTGOING, 0, v.abi.stack_align)
        address = v.outgoing = v.function.add_slot(slot, v.pointer)
    slot = v.function.slots[address.index]
    slot.size = max(slot.size, size)
    # A slot's address counts as a constant, which may be shared across a move of the stack pointer.
    return stack_edge(v) if v.dynamic_stack else address


def _prepare(v: Values, place: Place, parameter: Parameter, value: list[Node]) -> list[Node]:
    """An argument's words in memory order; of a structure, those that go in registers."""
    step = v.word_bytes
    if parameter.byval < 0:
        if not place.indirect:  # a helper's argument may be an address, or a small count
            value = v.split(value[0]) if value[0].width > v.word else value
            return _memory_order(v, v.padded(value, ZERO, place.words))
        copy = temporary(v, len(value) * step, _stack_align(v, 0))
        _store_words(v, copy, _memory_order(v, value))
        return v.split(copy)
    words: list[Node] = []
    for at in range(0, len(place.registers) * step, step):
        size, align = min(step, parameter.byval - at), memory.align_at(parameter.align, at)
        word = memory.load(v, v.offset(v.join(value), at), size, align, 0, ANY)[0]
        words.append(v.immediate(ops.SHL, word, 8 * (step - size) if v.big_endian else 0))
    return words


def _stack_structure(
    v: Values, place: Place, parameter: Parameter, source: Node, area: Node
) -> None:
    done = len(place.registers) * v.word_bytes
    size = parameter.byval - done
    if size > 0:
        to, source = v.offset(area, place.offset), v.offset(source, done)
        align = min(memory.align_at(parameter.align, done), _stack_align(v, place.offset))
        # With few argument registers, memcpy's own arguments would overwrite the copy.
        _copy(v, to, source, size, align, len(v.abi.arguments) * v.word >= 3 * v.pointer)


def _copy(v: Values, to: Node, source: Node, size: int, align: int, may_call: bool = True) -> None:
    if may_call and v.function.name != "memcpy" and not memory.is_short(v, size, align):
        arguments = [[to], [source], [v.function.const(size, v.pointer)]]
        call_helper(v, "memcpy", [Parameter(v.pointer)] * 3, arguments, None, False)
        return
    loads = size // min(align, v.word_bytes)
    if v.function.node_count + 2 * loads > MOST_OPERATIONS:
        raise v.refuse(TOO_MANY_OPERATIONS)
    memory.copy(v, to, source, size, align, 0)


def lower_block_operation(v: Values, node: Node, frame_is_private: bool) -> None:
    """MEMCPY, MEMMOVE or MEMSET. Of those that may call nothing, only short ones are left."""
    op, args = node.op, node.args
    to = v.single(args[0])
    second = v.words(args[1], ANY)[0] if op == ir.MEMSET else v.single(args[1])
    if args[2].op == ops.CONST:
        size, flags = args[2].value, node.flags & ir.VOLATILE
        align = memory.known_align(v, to, node.align)
        if op != ir.MEMSET:
            align = min(align, memory.known_align(v, second, node.align))
        if node.index or memory.is_short(v, size, align):
            if op == ir.MEMSET:
                memory.fill(v, to, second, size, align, flags)
            elif op == ir.MEMCPY and v.target.lanes is None:  # or else `tuples` merges the loads
                memory.copy(v, to, second, size, align, flags)
            else:
                memory.move(v, to, second, size, align, flags)
            return
    if to.width != v.pointer or (op != ir.MEMSET and second.width != v.pointer):
        raise v.refuse(f"{ir.NAMES[op]} through a pointer of {to.width} bits is not supported")
    if op == ir.MEMSET:  # only its low byte is read, but it must be a well-formed `int`
        second = v.extend(second, min(int_parameter(v).width, v.word), SIGN)
    arguments = [[to], [second], v.resized(args[2], ZERO, v.count_words(v.pointer))]
    call_helper(v, ir.NAMES[op], [Parameter(v.pointer)] * 3, arguments, None, frame_is_private)
