"""Machine IR: the target's own instructions, on virtual or physical registers.

A block ends in at most one branch and then at most one jump. Where it can run off its end it goes
on to its last successor, wherever that lies: `layout` adds the jumps. Until allocation a
two-address instruction has separate operands for the value that it reads and the one it writes.
"""

from __future__ import annotations

from typing import Final

from backend.ir import InlineAsm, Kernel, Slot, Symbol
from isa.model import Immediate, Instruction, Register, RegisterClass, Value
from isa.source import Location

# Pseudo-instructions, by their `desc.index`. `masks` replaces DIVERGE, and `frame` the others but
# for ASM and WORD.
COPY: Final = -1  # to, from
PHI: Final = -2  # to; `extra_uses` has a register for each predecessor
UNDEF: Final = -3  # to
CONST: Final = -4  # to, a number or an address that takes several instructions
ADDRESS: Final = -5  # to, a place in a frame slot
PART: Final = -6  # to, a tuple, which part (the low one is 0)
GATHER: Final = -7  # a tuple, then each of its parts, low first
SPILL: Final = -8  # from, slot
RELOAD: Final = -9  # to, slot
ASM: Final = -10  # the values of its operands are in `asm_values`
WORD: Final = -11  # a number or an address in a literal pool, which is never executed
DIVERGE: Final = -12  # a lane mask, and the label to which the lanes that are in it go

# Flags of an instruction.
VOLATILE: Final = 1
CALL: Final = 2
RETURN: Final = 4  # with CALL, a tail call
EARLY: Final = 8  # no result may share a register with an input that it is not tied to
JOINED: Final = 16  # in one packet with the instruction before
UNNEEDED: Final = 32  # a mark that dead-code removal uses, and clears
TWICE: Final = 64  # a call that may return again, as `setjmp` does

# Stages of a function, in order. `backend.mir.verify` checks what each promises.
SSA: Final = "ssa"  # each virtual register has one definition, which dominates its uses
VIRTUAL: Final = "virtual"  # a virtual register may be written more than once
ALLOCATED: Final = "allocated"  # physical registers only, and no phis
FRAMED: Final = "framed"  # also prologue and epilogues, no slots, and no pseudo-instruction but ASM
LAID_OUT: Final = "laid_out"  # also a block runs off its end only into the next one
STAGES: Final = [SSA, VIRTUAL, ALLOCATED, FRAMED, LAID_OUT]

NO_REGISTERS: Final[list[Register]] = []  # shared, and never added to
NOTHING: Final = Register("undef", -1)  # a phi's operand where any value will do


def _pseudo(index: int, name: str, defs: list[int], uses: list[int]) -> Instruction:
    desc = Instruction(name)
    desc.index, desc.defs, desc.uses, desc.inputs = index, defs, uses, uses
    desc.loads = index in (RELOAD, ASM)
    desc.stores = index in (SPILL, ASM)
    desc.side_effects = index in (ASM, WORD)
    desc.jumps = desc.per_lane = index == DIVERGE
    return desc


PSEUDOS: Final = {
    desc.index: desc
    for desc in (
        _pseudo(COPY, "COPY", [0], [1]),
        _pseudo(PHI, "PHI", [0], []),
        _pseudo(UNDEF, "UNDEF", [0], []),
        _pseudo(CONST, "CONST", [0], []),
        _pseudo(ADDRESS, "ADDRESS", [0], []),
        _pseudo(PART, "PART", [0], [1]),
        _pseudo(GATHER, "GATHER", [0], [1, 2]),
        _pseudo(SPILL, "SPILL", [], [0]),
        _pseudo(RELOAD, "RELOAD", [0], []),
        _pseudo(ASM, "ASM", [], []),
        _pseudo(WORD, "WORD", [], []),
        _pseudo(DIVERGE, "DIVERGE", [], [0]),
    )
}


_GATHERS: Final = {2: PSEUDOS[GATHER]}


def gather_of(parts: int) -> Instruction:
    """The GATHER that has so many inputs."""
    desc = _GATHERS.get(parts)
    if desc is None:
        desc = _GATHERS[parts] = _pseudo(GATHER, "GATHER", [0], list(range(1, parts + 1)))
    return desc


def input_position(desc: Instruction, operand: int) -> int:
    """Where in `ops` the value that an operand reads is."""
    return len(desc.operands) + desc.tied.index(operand) if operand in desc.tied else operand


class MachineInstr:
    """`ops` has a value for each of `desc.operands`, then the input of each of `desc.tied`."""

    def __init__(self, desc: Instruction, ops: list[Value], line: int = 0) -> None:
        self.desc = desc
        self.ops = ops
        self.line = line
        self.flags = 0
        self.extra_uses = NO_REGISTERS  # such as a call's arguments
        self.extra_defs = NO_REGISTERS
        self.clobbers: list[int] | None = None  # register units that a call destroys
        self.asm: InlineAsm | None = None
        self.asm_values: list[Value] | None = None  # NOTHING for a register: `asm_register`

    def copy(self) -> MachineInstr:
        copy = MachineInstr(self.desc, self.ops.copy(), self.line)
        copy.flags, copy.clobbers = self.flags, self.clobbers
        copy.extra_uses, copy.extra_defs = self.extra_uses, self.extra_defs
        copy.asm, copy.asm_values = self.asm, self.asm_values
        return copy

    def register(self, position: int) -> Register:
        value = self.ops[position]
        assert isinstance(value, Register)
        return value

    def immediate(self, position: int) -> Immediate:
        value = self.ops[position]
        assert isinstance(value, Immediate)
        return value

    def uses(self) -> list[Register]:
        """Every register that it reads."""
        found: list[Register] = []
        for position in self.desc.inputs:
            value = self.ops[position]
            if isinstance(value, Register):
                found.append(value)
        if self.desc.reads:
            found.extend(self.desc.reads)
        if self.extra_uses:
            found.extend(self.extra_uses)
        return found

    def defs(self) -> list[Register]:
        """Every register that it writes, `clobbers` aside."""
        found = [self.register(position) for position in self.desc.defs]
        if self.desc.writes:
            found.extend(self.desc.writes)
        if self.extra_defs:
            found.extend(self.extra_defs)
        return found

    def is_terminator(self) -> bool:
        """A conditional return is none: like a call, it may stand anywhere in a block."""
        if self.flags & RETURN:
            return self.desc.guard is None
        return self.desc.jumps and not self.flags & CALL

    def is_pure(self) -> bool:
        """Whether it does nothing but compute registers from registers."""
        desc = self.desc
        if desc.traps:
            return False
        return not (desc.loads or desc.stores or desc.jumps or desc.side_effects or desc.reads_pc)

    def destination(self) -> MachineBlock | None:
        """The block that a branch or jump names."""
        if self.desc.jumps:
            for value in self.ops:
                if isinstance(value, Label):
                    return value.block
        return None

    def retarget(self, block: MachineBlock) -> None:
        self.ops = [block.label if isinstance(value, Label) else value for value in self.ops]


def pseudo(index: int, ops: list[Value], line: int = 0) -> MachineInstr:
    return MachineInstr(gather_of(len(ops) - 1) if index == GATHER else PSEUDOS[index], ops, line)


def slot_offset(slot: int, offset: int = 0) -> Immediate:
    value = Immediate(offset)
    value.slot = slot
    return value


class Label(Immediate):
    """A block's address. Blocks without a name get one when they are printed."""

    def __init__(self, block: MachineBlock) -> None:
        super().__init__(0, ".L")
        self.block = block


def relabel(value: Value, block: MachineBlock) -> Value:
    """An operand that was made from a block's label, perhaps with an operator, as a `Label`."""
    if not isinstance(value, Immediate) or not value.symbol:
        return value
    label = Label(block)
    label.operator = value.operator
    return label


class MachineBlock:
    def __init__(self, name: str = "") -> None:
        self.name = name
        self.instrs: list[MachineInstr] = []  # phis first
        self.preds: list[MachineBlock] = []
        self.succs: list[MachineBlock] = []  # distinct; a branch's destination comes first
        self.weights: list[float] | None = None  # the odds of each successor, loops aside
        self.table: JumpTable | None = None  # what its last instruction jumps through
        self.index = 0  # in `function.blocks`; set by `cfg.analyse`, as are the next three
        self.loop_depth = 0
        self.frequency = 1.0
        self.odds: list[float] = []  # of each successor, summing to 1
        self.label: Label = Label(self)

    def is_data(self) -> bool:
        return bool(self.instrs) and self.instrs[0].desc.index == WORD

    def body_end(self) -> int:
        """The position of the first terminator, or the length."""
        end = len(self.instrs)
        while end and self.instrs[end - 1].is_terminator():
            end -= 1
        return end


class JumpTable:
    def __init__(self, name: str, entries: list[MachineBlock]) -> None:
        self.name = name
        self.entries = entries


class MachineFunction(Symbol):
    def __init__(self, name: str, where: Location, physical_count: int) -> None:
        super().__init__(name, where)
        self.stage = SSA
        self.after = ""  # the pass of the pipeline that it has come through last
        self.marked = True  # False if it was read from text that does not name its stage
        self.blocks: list[MachineBlock] = []
        self.reuses_labels = False  # an earlier function of its file has one of its blocks' names
        self.slots: list[Slot] = []
        self.virtuals: list[Register] = []  # their indices follow the physical registers'
        self.physical_count = physical_count
        self.dynamic_stack = False  # the body moves the stack pointer
        self.naked = False  # it is to have no prologue or epilogue
        self.kernel: Kernel | None = None
        self.optimize_size = False
        self.anchors: dict[str, tuple[str, int]] = {}  # if read from text: for `Context.anchors`
        self.saved: list[Register] = []  # by the prologue
        # What `frame` chose, for the verifier. Offsets are from the stack pointer in the body.
        self.frame_size = 0
        self.slot_offsets: list[int] = []
        self.keeps_convention = False  # the verifier saw `frame` take charge of that
        self.open_end: MachineBlock | None = None  # text may just stop; that counts as a return

    def is_allocated(self) -> bool:
        return self.stage != SSA and self.stage != VIRTUAL

    def has_frame(self) -> bool:
        return self.stage == FRAMED or self.stage == LAID_OUT

    def virtual(self, registers: RegisterClass, name: str = "") -> Register:
        """A new virtual register. One without a name gets one when it is printed."""
        register = Register(name, self.physical_count + len(self.virtuals), registers.bits)
        register.virtual_class = registers
        self.virtuals.append(register)
        return register

    def register_count(self) -> int:
        return self.physical_count + len(self.virtuals)

    def location(self, instr: MachineInstr) -> Location:
        return Location(self.where.file, instr.line, 1) if instr.line else self.where


def asm_register(instr: MachineInstr, number: int) -> Register:
    """The register of an inline assembly operand. Results are `extra_defs`, in operand order,
    and the inputs that are not immediates are `extra_uses`."""
    assert instr.asm is not None
    operands = instr.asm.operands
    if operands[number].result >= 0:
        return instr.extra_defs[sum(1 for earlier in operands[:number] if earlier.result >= 0)]
    return instr.extra_uses[asm_use(instr, number)]


def asm_use(instr: MachineInstr, number: int) -> int:
    """The position in `extra_uses` of an inline assembly operand's input."""
    assert instr.asm is not None and instr.asm_values is not None
    operands, values = instr.asm.operands, instr.asm_values
    return sum(1 for i in range(number) if operands[i].input >= 0 and values[i] is NOTHING)


def same_value(a: Value, b: Value) -> bool:
    if a is b or not isinstance(a, Immediate) or not isinstance(b, Immediate):
        return a is b
    if isinstance(a, Label) or isinstance(b, Label):
        return False
    return (
        a.value == b.value
        and a.symbol == b.symbol
        and a.operator is b.operator
        and a.slot == b.slot
    )
