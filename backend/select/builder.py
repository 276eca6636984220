"""Give nodes their registers, and append instructions to the block being selected."""

from __future__ import annotations

from backend import ir, mir
from backend.ir import Function, Node, Parameter, Signature
from backend.mir import MachineBlock, MachineFunction, MachineInstr
from backend.select.chains import ADDRESS_WORD, address_word
from backend.select.cover import Cover
from backend.select.homes import choose_banks
from backend.select.match import HIGH
from backend.target.constants import UNREACHABLE
from backend.target.context import Context
from backend.target.convention import Convention
from backend.target.lemmas import holds
from backend.target.target_info import Transfer
from isa.expr import ops
from isa.model import Immediate, Register, RegisterClass, Value
from isa.source import Location


class MachineBuilder:
    def __init__(self, source: Function, context: Context, cover: Cover) -> None:
        self.source = source
        self.target_info = context.target_info
        self.instr_info = context.instr_info
        self.cover = cover
        self.function = MachineFunction(source.name, source.where, len(context.target.registers))
        self.block = MachineBlock()
        self.line = 0
        self._explaining = context.fired is not None
        self._registers: list[Register | None] = [None] * source.node_count
        self._constants: dict[int, Register] = {}  # those made in this block of the IR
        self._scalars = cover.matcher.scalars
        self._banks = choose_banks(cover) if self.target_info.banks else {}
        self.arguments_stored = False  # some of the next call's are on the stack already
        self._copies: dict[int, Register] = {}  # of scalars in vector registers, likewise
        self.scalar = False  # whether constants are wanted by the scalar unit

    def begin(self, block: MachineBlock) -> None:
        self._constants = {}
        if self._copies:
            self._copies = {}
        self.resume(block)

    def resume(self, block: MachineBlock) -> None:
        self.block = block
        self.function.blocks.append(block)

    def where(self) -> Location:
        return Location(self.source.where.file, self.line, 1)

    def add(self, instr: MachineInstr) -> MachineInstr:
        instr.line = self.line
        self.block.instrs.append(instr)
        return instr

    def copy(self, to: Register, source: Register) -> None:
        self.add(mir.pseudo(mir.COPY, [to, source]))

    def has_just_copied(self, to: Register, source: Register) -> bool:
        last = self.block.instrs[-1] if self.block.instrs else None
        return last is not None and last.desc.index == mir.COPY and last.ops == [to, source]

    def class_of(self, node: Node) -> RegisterClass:
        if self._scalars and (self.scalar if node.block is None else node.number in self._scalars):
            return self.target_info.uniform[node.width]
        chains = self.target_info.chains
        if chains is not None and node.block is None and node.width == chains.constants.bits:
            return chains.constants
        bank = self._banks.get(node.number) if self._banks else None
        return bank or self.target_info.data[node.width]

    def work_for(self, node: Node) -> None:
        """Put the constants that follow in the registers of the unit that computes a node."""
        self.scalar = node.number in self._scalars

    def in_own_unit(self, register: Register) -> Register:
        """A value in the registers of the unit that wants it."""
        home = (self.target_info.uniform if self.scalar else self.target_info.data).get(
            register.bits
        )
        return register if home is None or not self._scalars else self.fit(register, home, False)

    def result(self, node: Node) -> Register:
        register = self._registers[node.number]
        if register is None:
            name = f"%v{node.number}" if self._explaining else ""
            register = self.function.virtual(self.class_of(node), name)
            self._registers[node.number] = register
        return register

    def value(self, node: Node) -> Register:
        """A register that holds a node's value, which may be hard-wired or the stack pointer."""
        node = self.cover.current(node)
        if node.block is None:
            if node.op == ir.GET_STACK:
                return self.target_info.abi.stack
            if node.op == ops.CONST and node.width == self.target_info.target.word:
                wired = self.target_info.hard_wired.get(node.value)
                if wired is not None:
                    return wired
        return self.virtual_value(node)

    def value_in(self, node: Node, registers: RegisterClass, overwritten: bool) -> Register:
        """An input in the class that an instruction wants. A constant is made in its bank."""
        node, bank = self.cover.current(node), self.target_info.bank_of(registers)
        if bank is not None and node.block is None and node.op != ir.GET_STACK:
            register = self.function.virtual(bank)
            self.materialise(register, node, bank)
            return self.fit(register, registers, overwritten)
        scalar, self.scalar = self.scalar, self.scalar or registers.uniform
        register, self.scalar = self.value(node), scalar
        return self.fit(register, registers, overwritten)

    def virtual_value(self, node: Node) -> Register:
        if node.block is not None:
            return self.result(node)
        key = 2 * node.number + self.scalar
        register = self._constants.get(key)
        if register is None:
            register = self._constants[key] = self.function.virtual(self.class_of(node))
            self.materialise(register, node, self.class_of(node))
        return register

    def set(self, register: Register, node: Node) -> None:
        """Put a node's value in a given register."""
        node = self.cover.current(node)
        if node.block is None and holds(self.class_of(node), register):
            self.materialise(register, node, self.class_of(node))
        else:
            self.copy(register, self.value(node))

    def materialise(self, register: Register, node: Node, registers: RegisterClass) -> None:
        """By one instruction, or one pseudo-instruction, so that the allocator can repeat it."""
        constants = self.instr_info.constants
        if node.op == ir.UNDEF:
            self.add(mir.pseudo(mir.UNDEF, [register]))
            return
        if node.op == ir.FRAME:
            self.add(mir.pseudo(mir.ADDRESS, [register, mir.slot_offset(node.index, node.value)]))
            return
        chains = self.target_info.chains
        if chains is not None and node.op == ir.GLOBAL and node.index >= ADDRESS_WORD:
            self.add(constants.word(address_word(chains, node)).build(register, self.line)[0])
            return
        value = Immediate(ops.signed(node.value, node.width), node.name)
        value.operator = self.target_info.low_part if node.name and node.index == HIGH else None
        chain, word = constants.of(registers, value), self.target_info.target.word
        if chain.is_one_instruction():
            self.add(chain.build(register, self.line)[0])
        elif node.width > word and node.op == ops.CONST and chains is None:
            halves = [self.value(self.source.const(node.value >> n, word)) for n in (0, word)]
            self.add(mir.pseudo(mir.GATHER, [register, *halves]))
        elif constants.cost(registers, value) < UNREACHABLE:
            self.add(mir.pseudo(mir.CONST, [register, value]))
        else:
            what = "an address" if node.name else f"the constant {value.value}"
            raise self.target_info.lacks(f"no way to put {what} in a register", self.where())

    def narrowest(self, registers: RegisterClass) -> RegisterClass:
        """The class for a value that must be in `registers`: the usual one, if that will do."""
        home = (self.target_info.uniform if registers.uniform else self.target_info.data).get(
            registers.bits
        )
        return home if home is not None and home.within >> registers.index & 1 else registers

    def fit(self, register: Register, registers: RegisterClass, overwritten: bool) -> Register:
        """An input in the class that an instruction wants."""
        if holds(registers, register) and not (overwritten and register.virtual_class is None):
            return register
        if registers.bits > register.bits:  # of which the instruction wants only the low half
            low = self.in_own_unit(register)
            high = self.function.virtual(self.instr_info.class_of(low))
            pair = self.function.virtual(self.narrowest(registers))
            self.add(mir.pseudo(mir.UNDEF, [high]))
            self.add(mir.pseudo(mir.GATHER, [pair, low, high]))
            return pair
        earlier = self._copies.get(register.index)
        if earlier is not None and holds(registers, earlier):
            return earlier
        stand_in = self.function.virtual(self.narrowest(registers))
        self.copy(stand_in, register)
        if register.virtual_class is not None and register.virtual_class.uniform:
            self._copies[register.index] = stand_in
        return stand_in

    def place(
        self, result: Register, registers: RegisterClass, after: list[MachineInstr]
    ) -> Register:
        """Where an instruction that writes some class should put a result."""
        if holds(registers, result):
            return result
        stand_in = self.function.virtual(self.narrowest(registers))
        if stand_in.bits > result.bits:
            after.append(mir.pseudo(mir.PART, [result, stand_in, Immediate(0)], self.line))
        else:
            after.append(mir.pseudo(mir.COPY, [result, stand_in], self.line))
        return stand_in

    def destination(self, callee: Node, direct: bool) -> Value:
        """A call's operand: the callee's name, if it has one and there is a call to a label."""
        callee = self.cover.current(callee)
        if callee.op == ir.GLOBAL and direct:
            return Immediate(callee.value, callee.name)
        return self.value(callee)

    def destination_in(self, transfer: Transfer, address: Register) -> Register:
        """Where a jump or a call through a register wants it."""
        place = transfer.through
        assert place is not None
        if place.named is None:
            return self.fit(address, place.classes[0], False)
        self.copy(place.named, address)
        return place.named

    def call(self, callee: Node, args: list[Node], inputs: list[Register]) -> MachineInstr:
        target_info = self.target_info
        to = self.destination(callee, bool(target_info.calls))
        transfer = target_info.calls[0] if isinstance(to, Immediate) else target_info.indirect_call
        if transfer is None:
            whom = f"'{callee.name}'" if callee.op == ir.GLOBAL else "through a register"
            needs = f"which '{self.source.name}' needs to call {whom}"
            raise target_info.lacks(f"no suitable call instruction, {needs}", self.where())
        if isinstance(to, Register):
            to = self.destination_in(transfer, to)
        self.set_all(inputs, args)
        instr = self.add(self.instr_info.transfer(transfer, to))
        instr.flags, instr.extra_uses, instr.clobbers = (
            mir.CALL,
            inputs,
            target_info.abi.call_clobbers,
        )
        if callee.op == ir.GLOBAL and not callee.value and not self.source.section:
            instr.clobbers = self.cover.context.clobbers.get(
                callee.name, target_info.abi.call_clobbers
            )
        return instr

    def set_all(self, registers: list[Register], nodes: list[Node]) -> None:
        """Constants come last: their registers are then free for as long as can be."""
        for constant in (False, True):
            for position in range(len(registers)):
                if (self.cover.current(nodes[position]).block is None) == constant:
                    self.set(registers[position], nodes[position])

    def call_helper(self, name: str, args: list[Node], result: Register) -> None:
        """Operands that go on the stack may displace those of a call that is half prepared."""
        abi, word = self.target_info.abi, self.target_info.target.word
        places = Convention(abi, word, Signature([Parameter(word)] * len(args), [Parameter(word)]))
        displaced: list[MachineInstr] = []
        for arg, place in list(zip(args, places.parameters, strict=True))[len(abi.arguments) :]:
            cell = self.target_info.target.mem.cell_bytes
            where = mir.slot_offset(self._outgoing(places.stack_size // cell), place.offset // cell)
            if self.arguments_stored:
                kept = self.function.virtual(self.target_info.word_class())
                self.add(mir.pseudo(mir.RELOAD, [kept, where]))
                displaced.append(mir.pseudo(mir.SPILL, [kept, where], self.line))
            self.add(mir.pseudo(mir.SPILL, [self.value(arg), where]))
        inputs = [register for place in places.parameters for register in place.registers]
        callee, results = (
            self.source.leaf(ir.GLOBAL, abi.stack.bits, name),
            places.results[0].registers,
        )
        self.call(callee, args, inputs).extra_defs = results
        self.copy(result, results[0])
        self.block.instrs += displaced

    def _outgoing(self, size: int) -> int:
        slots = self.source.slots
        if not any(slot.kind == ir.OUTGOING for slot in slots):
            slots.append(ir.Slot(ir.OUTGOING, 0, self.target_info.abi.stack_align))
        index = [slot.kind for slot in slots].index(ir.OUTGOING)
        slots[index].size = max(slots[index].size, size)
        return index
