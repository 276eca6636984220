"""Call one function of a program in the simulator, as the ABI says."""

from __future__ import annotations

from backend.driver.compiler import load_target_info
from backend.driver.first_values import first_values, needs_stores
from backend.ir import Parameter, Signature
from backend.opt.lower.cells import in_bytes
from backend.target.convention import Convention
from isa.expr import evaluate, ops, var
from isa.model.spaces import code_area, pack, stack_space, stack_top
from isa.sim.simulator import Simulator
from isa.source import Location, error, suggest

_RESULT_SPACE = 4096


class Exited(Exception):
    """The function ended the program instead of returning."""

    def __init__(self, status: int) -> None:
        super().__init__(status)
        self.status = status


def call_function(
    simulator: Simulator,
    name: str,
    arguments: list[int],
    signature: Signature | None = None,
    max_steps: int | None = None,
) -> list[tuple[int, int]]:
    """Each result, unsigned, with its width. With no signature, everything is a word."""
    target, symbols = simulator.target, simulator.image.symbols
    word, step, cell = target.word, target.cells(target.word), target.mem.cell_bytes
    pointer = target.data_model.pointer_bits
    if target.abi is None:
        raise error(target.where, f"target '{target.name}' has no 'abi', which calling needs")
    if name not in symbols:
        raise error(Location(), f"the program has no function '{name}'{suggest(name, symbols)}")
    target_info = load_target_info(target, warn=False)
    abi = target_info.abi
    signature = signature or Signature(
        [Parameter(pointer) for _ in arguments], [Parameter(pointer)]
    )
    if len(arguments) != len(signature.parameters):
        wanted = len(signature.parameters)
        raise error(Location(), f"'{name}' takes {wanted} arguments, not {len(arguments)}")
    convention = Convention(in_bytes(abi, cell), word, signature)
    stacked = convention.stack_size // cell
    if needs_stores(target) and not simulator.steps:  # as start-up would
        values = first_values(target, simulator.image)
        data = b"".join([pack(target.mem, value, 1, target.big_endian) for value in values])
        simulator.write(symbols["__data_start"], data)
    elif "__data_load" in symbols and target.memory.rom and not simulator.steps:
        size = symbols["__data_end"] - symbols["__data_start"]
        data = simulator.read(symbols["__data_load"], size, target.code.name)
        simulator.write(symbols["__data_start"], data)

    space = stack_space(target).name

    def store(address: int, words: list[int]) -> None:
        data = [
            part.to_bytes(word // 8, "big" if target.big_endian else "little") for part in words
        ]
        simulator.write(address, b"".join(data), space)

    before = simulator.get(abi.stack)
    top = before or stack_top(target)  # RAM may end where the addresses do
    room = min(_RESULT_SPACE, target.memory.size // 8 & -64)
    back = free = top - room
    end = target.memory.start + target.memory.size
    stop = back if space == target.mem.name else end - target.code_align  # no code is ever here
    if target.code is not target.mem:
        stop = code_area(target).start + code_area(target).size - target.code_align
    stack = back - 64 * len(arguments) - stacked - 64
    if abi.grows_up:
        stack = min(symbols.get("__heap_end", stack), stack - room) + stacked
    stack += -stack % max(abi.stack_align, step) - (0 if abi.grows_up else abi.stack_align)
    places = list(zip(convention.parameters, signature.parameters, arguments, strict=True))
    if convention.hidden is not None:
        places.append((convention.hidden, Parameter(pointer), back * cell))
    for place, parameter, value in places:
        width = parameter.width
        if not -(1 << width >> 1) <= value < 1 << width or parameter.byval >= 0:
            raise error(Location(), f"'{name}' cannot take {value} for a parameter of {width} bits")
        value = ops.signed(value, width) if parameter.sign_extend else value & ops.mask(width)
        words = [value >> low & ops.mask(word) for low in range(0, width, word)]
        words = words[::-1] if target.big_endian else words
        if place.indirect:
            free -= 64
            store(free, words)
            words = [free * cell >> low & ops.mask(word) for low in range(0, pointer, word)]
        for register, part in zip(place.registers, words, strict=False):
            simulator.set(register, part)
        store(stack + place.offset // cell, words[len(place.registers) :])
    following = var(0, target_info.target.code.address)
    left = evaluate(target_info.return_address or following, {following: stop})
    stack -= abi.bias
    if abi.link is None:
        stack += abi.stack_growth(target.cells(pointer))
        pushed = [left >> low & ops.mask(word) for low in range(0, pointer, word)]
        store(stack + abi.stack_offset(0, target.cells(pointer)), pushed)
    else:
        simulator.set(abi.link, left)
    simulator.set(abi.stack, stack)
    simulator.pc = symbols[name]
    status = simulator.run(max_steps, stop)
    if status is not None:
        raise Exited(status)
    simulator.set(abi.stack, before)  # or else each call would take more of the stack
    results = []
    for place, result in zip(convention.results, signature.results, strict=True):
        data = simulator.read(back + place.offset // cell, step * place.words, space)
        value = int.from_bytes(data, "big" if target.big_endian else "little")
        if convention.hidden is None:
            words = [simulator.get(register) for register in place.registers]
            words = words[::-1] if target.big_endian else words
            value = sum(part << (word * number) for number, part in enumerate(words))
        results.append((value & ops.mask(result.width), result.width))
    simulator.set(abi.stack, before)  # or else each call would take more of the stack
    return results
