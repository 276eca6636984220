"""A loaded description, as plain classes that pickle quickly.

Every constructor can be called with no argument, which is what unpickling compiled classes needs.
"""

from __future__ import annotations

from typing import Final

from isa.expr import Expr, evaluate, ops, var
from isa.model.data_model import DataModel
from isa.model.kernel_code import KernelCode
from isa.source import Location


class Value:
    """What stands in an operand's place."""


# Who shares the cells of a space.
DEVICE_SCOPE: Final = "device"
GROUP_SCOPE: Final = "group"
LANE_SCOPE: Final = "lane"


class Space:
    """An address space. In an image each of its cells is padded to whole bytes."""

    def __init__(self, name: str = "mem", index: int = 0, unit: int = 8, address: int = 32) -> None:
        self.name = name
        self.index = index  # in `Target.spaces`
        self.unit = unit  # bits in a cell
        self.address = address  # bits in an address
        self.cell_bytes = (unit + 7) // 8
        self.scope = DEVICE_SCOPE
        # If there are any, it has no cells: it is these spaces from these addresses, else `mem`.
        self.windows: list[tuple[Space, int]] = []
        self.for_data = False  # it is among `address_spaces`


class Register(Value):
    """A physical register. The back end's virtual registers are a subclass."""

    def __init__(self, name: str = "", index: int = 0, bits: int = 0) -> None:
        self.name = name  # as printed
        self.index = index  # in `Target.registers`
        self.bits = bits
        self.parts: list[Register] = []  # a tuple's, low first; all have one width
        self.units: list[int] = []  # indices of the partless registers that hold it
        self.constant: int | None = None  # if hard-wired: reads give this, writes are lost
        self.pc_offset: int | None = None  # if it is the program counter: reads give pc + this
        self.virtual_class: RegisterClass | None = None  # None for a physical register
        self.uniform = False  # it is in a uniform class


class RegisterClass:
    """Registers of one width. Classes may share registers."""

    def __init__(self, name: str = "", index: int = 0, bits: int = 0) -> None:
        self.name = name
        self.index = index  # in `Target.classes`
        self.bits = bits
        self.registers: list[Register] = []
        self.codes: dict[int, int] = {}  # register index: its number in an encoding
        self.within = 0  # bit i: every register here is also in class i (so, its own bit too)
        self.uniform = False  # one value for all lanes, on a machine that has lanes


class Operator:
    """A relocation operator, such as the high part of an address."""

    def __init__(self, name: str = "", before: str = "", after: str = "") -> None:
        self.name = name
        self.before = before  # the text on either side of its argument
        self.after = after
        self.value: Expr | None = None  # of VAR 0 and perhaps PC, all of `Target.address_bits`
        self.unary = ""  # a mark that applies it to the one value after it
        self.addend_bits = 0  # what other assemblers can add to its symbol, if that is limited
        self.condition: Expr | None = None  # without which an address is out of its reach
        self.partner: Operator | None = None  # its argument labels an instruction that has this


class Immediate(Value):
    """`operator(symbol + value)`, where the operator and the symbol are optional.

    A plain value is kept signed, at its operand's width. A branch's operand is the address that it
    goes to, in `does` as here, however it is encoded.
    """

    def __init__(self, value: int = 0, symbol: str = "", operator: Operator | None = None) -> None:
        self.value = value
        self.symbol = symbol
        self.operator = operator
        self.slot = -1  # if not -1, `value` is relative to this frame slot, not yet placed


class Piece:
    """`count` bits of an operand's field, from its bit `low`, at bit `position` of a pattern."""

    def __init__(self, operand: int = 0, low: int = 0, position: int = 0) -> None:
        self.operand = operand
        self.low = low
        self.position = position
        self.count = 1
        self.inverted = False


class Pattern:
    """A `bits` line, as one number whose most significant parcel comes first in memory."""

    def __init__(self) -> None:
        self.parcels: list[int] = []  # in bytes; each is stored in the target's endianness
        self.size = 0  # their sum
        self.mask = 0  # the literal bits ...
        self.match = 0  # ... and their values
        self.ignored = 0  # the don't-care bits
        self.pieces: list[Piece] = []
        self.sums: list[tuple[int, int]] = []  # the first operand's field has the second's added
        self.twins: list[tuple[int, int]] = []  # these operands share their bits


# How an operand that reads what its own packet writes is encoded.
NEW_BY_REGISTER: Final = 1
NEW_BY_DISTANCE: Final = 2


class Issue:
    """Where in a packet some instructions may go."""

    def __init__(self, name: str = "", index: int = 0) -> None:
        self.name = name
        self.index = index
        self.slots: list[int] = []  # positions in `Packets.slots`, the preferred one first
        self.without = 0  # bit i: no other member may be of issue i
        self.alone = False
        self.most = 0  # members of this issue in one packet; 0 for no limit


class Packets:
    """How instructions that execute together lie in memory."""

    def __init__(self) -> None:
        self.slots: list[str] = []  # in memory order; a packet has at most as many words
        self.word_bytes = 0
        self.mark_mask = 0  # the bits of a word that tell ...
        self.more = 0  # ... that another follows
        self.last = 0  # ... or that none does


class Lanes:
    """Copies of the registers that are not uniform, on which one instruction works together."""

    def __init__(self, count: int = 1) -> None:
        self.count = count
        self.mask: Register | None = None  # bit i: lane i takes part
        self.number: Register | None = None  # what `lane` reads; it is in no class
        self.barriers: list[Instruction] = []  # each waits for all waves of its work-group
        self.aligned: dict[int, int] = {}  # by an instruction's index: what divides its addresses


class Counter:
    """How many memory accesses of some kinds have started and not completed."""

    def __init__(self, name: str = "", index: int = 0) -> None:
        self.name = name
        self.index = index  # in `Waits.counters`
        self.wait: Instruction | None = None  # stalls until the count is at most ...
        self.position = 0  # ... this operand
        self.most = 0  # the operand's highest value, which waits for nothing


class Hazard:
    """Wait states that must lie between two instructions that use one register."""

    def __init__(self, name: str = "", states: int = 0) -> None:
        self.name = name
        self.states = states
        self.first: set[int] = set()  # indices of instructions
        self.second: set[int] = set()
        self.overwrites = False  # the first reads and the second writes, not the other way round
        self.operand = ""  # if given, the reader's only operand that matters
        self.units = -1  # bit i: register unit i matters


class Waits:
    """What the hardware does not wait for by itself. See `isa.model.waits`."""

    def __init__(self) -> None:
        self.counters: list[Counter] = []
        self.hazards: list[Hazard] = []
        self.nop: Instruction | None = None  # its operand, if any, adds to its one wait state
        self.nop_most = 1  # the wait states of the longest
        self.replayed: list[str] = []  # the names of the bits of `Instruction.replayed`


class Kind:
    """One thing that an operand may be: a register of a class, or some sort of immediate."""

    def __init__(self, name: str = "") -> None:
        self.name = name
        self.registers: RegisterClass | None = None
        self.register_list: RegisterClass | None = None  # bit i of the value: its register i
        self.low = 0  # an immediate is a multiple of `align` from `low` to `high` ...
        self.high = 0
        self.align = 1
        self.table: dict[int, int] | None = None  # ... or in here: unsigned value to encoding
        self.relative = False  # the range is of address - (pc + bias), and any label is taken
        self.bias = 0
        self.symbolic = False  # wide enough for any address, so it takes a bare symbol
        self.operators: list[Operator] = []  # those whose every result it takes
        self.before = ""  # text on either side of it in assembly, such as `#`
        self.after = ""
        self.means: Expr | None = None  # what a number written so stands for, as VAR 0
        self.hexadecimal = False  # how it is printed
        self.spellings: dict[str, int] = {}  # names for some unsigned values; the first is printed
        self.extra_bytes = 0  # of a word after the instruction, or of `prefix`
        self.shared = False  # operands of such kinds share one word, and so must be equal
        self.prefix: Pattern | None = None  # a word before it, with the bits that the field lacks
        self.code = 0  # added to the field; with a word after the instruction, the whole field
        self.field_bits = 0  # of the field before `code` is added; it holds value // align
        self.new = 0  # if it reads what its own packet writes: NEW_BY_...
        self.magnitude = False  # the field is a sign bit above an absolute value
        self.meanings: dict[int, int] = {}  # with `table`: every encoding's unsigned value
        self.types: list[str] = []  # the names of the operand types that it is part of

    def fits(self, value: int, width: int) -> bool:
        """Whether it takes a number, which is read modulo 2**width."""
        if self.registers is not None:
            return False
        table = self.table
        if table is not None:
            return value & ops.mask(width) in table
        if not self.low <= value <= self.high:
            value = self.low + ((value - self.low) & ops.mask(width))
        return value <= self.high and value % self.align == 0


class Operand:
    """A named place in an instruction. In `does` it is VAR number `index`, of `width` bits."""

    def __init__(self, name: str = "", index: int = 0, width: int = 0) -> None:
        self.name = name
        self.index = index
        self.width = width
        self.type_name = ""
        self.kinds: list[Kind] = []  # a value is of the first kind that takes it
        self.classes: list[RegisterClass] = []  # those of its register kinds
        self.immediate = False  # whether any kind is not a register
        self.field_bits = 0  # of its field in the encoding
        self.shift = 0  # `bits` calls the field's lowest bit by this number


# Kinds of statement, with what their `args` are.
SET: Final = 0  # (value): `dest` is a VAR or REG of the same width
STORE: Final = 1  # (address, value)
JUMP: Final = 2  # (address)
EXIT: Final = 3  # (status)
WRITE: Final = 4  # (file, address, count): `dest`, if any, gets the count written
READ: Final = 5  # (file, address, count): likewise
PUTCHAR: Final = 6  # (byte)
GETCHAR: Final = 7  # (): `dest` gets a byte, or -1 at the end of input
FAULT: Final = 8  # (): the program stops as at a bad opcode
BARRIER: Final = 9  # (): does nothing here, but is never moved or dropped
PRINT: Final = 10  # (address): the characters from there to a zero go to the console


class Statement:
    """One effect of an instruction. All of them read the old state, and then write in order.

    A SET or JUMP has no guard and is the only one for its destination: a conditional one selects
    between the new value and the old (NEXT, for a jump).
    """

    def __init__(
        self,
        kind: int = SET,
        dest: Expr | None = None,
        args: list[Expr] | None = None,
        guard: Expr | None = None,
    ) -> None:
        self.kind = kind
        self.dest = dest
        self.args: list[Expr] = args or []
        self.guard = guard  # width 1


class Budget:
    """A limit on how many distinct values of some sorts one instruction reads."""

    def __init__(self, name: str = "", limit: int = 0) -> None:
        self.name = name
        self.limit = limit
        self.registers: set[int] = set()  # indices of those that draw on it
        self.classes = 0  # bit i: class i has such a register
        self.kinds: list[Kind] = []  # the immediates that draw on it
        self.free: Register | None = None  # the lanes' mask, which draws only as an operand


class Requirement:
    """A condition on operands, in which a register stands for its index."""

    def __init__(self, text: str = "", condition: Expr | None = None) -> None:
        self.text = text
        self.condition = condition
        self.variables: list[Expr] = []


class Predicate:
    """One condition under which instructions can be executed."""

    def __init__(self, name: str = "", text: str = "", guard: Expr | None = None) -> None:
        self.name = name
        self.text = text  # in assembly
        self.guard = guard
        self.code = 0


class Instruction:
    """One encoding with one syntax and one meaning."""

    def __init__(self, name: str = "") -> None:
        self.name = name  # unique
        self.family = name  # the key in the file, which variants share
        self.index = 0  # in `Target.instructions`; a predicated copy has its base's
        self.where = Location()
        self.operands: list[Operand] = []
        self.syntax: list[str | int] = []  # its `asm`: text, and positions in `operands`
        self.other_syntaxes: list[list[str | int]] = []  # read, and never printed
        self.size = 0  # in an image's bytes, before what its operands add
        self.latency = 1  # the cycles that it always takes
        self.extra_cycles: Expr | None = None  # those that depend on its operands or the state ...
        self.taken_penalty = 0  # ... and how many of them every taken jump costs
        self.selectable = True  # False: the compiler never chooses it
        self.statements: list[Statement] = []
        self.described = False  # whether it has a `does`
        self.base: Instruction | None = None  # for a predicated copy: the unconditional one ...
        self.guard: Expr | None = None  # ... and what its statements are now conditional on
        self.pattern = Pattern()
        self.issue: Issue | None = None  # on a target with packets
        self.new: list[int] = []  # positions of the operands that read what its packet writes
        self.budgets: list[Budget] = []
        self.requirements: list[Requirement] = []
        self.distinct: list[tuple[int, int]] = []  # required to be different registers
        self.forms: list[str] = []  # all that it builds on
        self.per_lane = False  # `statements` are what each active lane does
        self.lane_masks: list[Expr] = []  # VARs and REGs whose bit 0 stands for the lane's own
        self.only_lane: Expr | None = None  # the one lane that it runs in, whatever the mask
        self.counters = 0  # bit i: it counts in counter i ...
        self.unordered = 0  # ... and may complete before those that started earlier
        self.replayed = 0  # bit i: a run of instructions with this bit may be executed again

        # For `isa.model.effects`, which makes copies on request.
        self.predicates: list[Predicate] = []
        self.predicate_bits: list[int] = []  # where `pattern` takes a code, lowest bit first
        self.predicate_syntax: list[str | int] = []  # `syntax`, with -1 for a predicate's text
        self.predicated: list[Instruction] = []
        self.specialised: dict[tuple[int, int], Instruction] = {}

        # What follows from `statements`. Numbers are positions in `operands`.
        self.defs: list[int] = []  # written
        self.uses: list[int] = []  # read, not written, and able to be a register
        self.tied: list[int] = []  # both read and written; these are in `defs` too
        self.inputs: list[int] = []  # `uses`, then a place after the operands for each of `tied`
        self.reads: list[Register] = []  # named in `does`, hard-wired ones and the pc aside
        self.writes: list[Register] = []
        self.loads = False
        self.stores = False
        self.jumps = False
        self.reads_pc = False
        self.skips = False  # it can jump over the next instruction, whatever that one's size
        self.spaces: list[Space] = []  # those that it loads from or stores to, `mem` aside
        self.traps = False  # on some inputs, which the compiler gives it only if the program does
        self.side_effects = False  # a statement after JUMP in the list above, or no `does` at all


class Alias:
    """Another spelling: a template, and what it stands for, both with `$name` for an operand."""

    def __init__(self, template: str = "") -> None:
        self.template = template
        self.where = Location()
        self.choices: list[str] = []  # the first legal one is taken; a line an instruction
        self.printed = True  # whether to prefer it in output, where it stands for one instruction
        self.shortest = False  # of the legal choices, the one with fewest instructions is taken
        self.pseudo: Alias | None = None  # what the assembler reads in its place


class Mode:
    """What a directive such as `.arch` asks of the statements after it."""

    def __init__(self) -> None:
        self.after: dict[str, list[str]] = {}  # by directive: shell patterns of its argument
        self.avoids: list[str] = []  # families that are used only where they are named
        self.instead: dict[str, str] = {}  # by a statement in lower case without spaces
        self.refused = ""


class Field:
    """A number in a record. In expressions it is the 64-bit VAR of its place in the record."""

    def __init__(self, name: str = "") -> None:
        self.name = name
        self.low = 0
        self.bits = 0  # 0 if it is not stored, and only others are computed from it
        self.most = 0
        self.default: Expr | None = None  # of earlier fields; None if it must be given
        self.computed = False  # it cannot be given


class Record:
    """A block of directives that names a symbol and gives numbers, which are packed in bytes."""

    def __init__(self, opening: str = "") -> None:
        self.opening = opening
        self.closing = ""
        self.prefix = ""  # with a field's name, its directive
        self.suffix = ""  # with the symbol's name, the record's own label
        self.size = 0
        self.fields: list[Field] = []
        self.distance = -1  # the byte at which 64 bits lead from the record to its symbol


class Dialect:
    """What the assembler alone reads or does, and machine IR and rules know nothing of."""

    def __init__(self) -> None:
        self.align_in_bytes = False  # whether `.align N` is to N bytes, and not to 2**N
        self.padding = "nop"  # the statement that fills gaps in code, if the target has it
        self.padding_ends: list[bytes] = []  # what follows it where 1, 2, ... bytes are left over
        self.optional = ""  # a mark before operands that may be left out
        self.skips_absent = False  # whether a branch to an undefined weak symbol falls through
        self.data: dict[str, int] = {}  # further directives of integers, with their sizes
        self.directives: dict[str, str] = {}  # other names for directives, with what they mean
        self.radixes: dict[str, int] = {}  # further prefixes of numbers, in lower case
        self.hex_prefix = "0x"  # that is printed
        self.symbols: dict[str, int] = {}  # that are predefined
        self.label: list[list[str]] = []  # the tokens before and after a label that has no colon
        self.semicolons = True  # whether they separate statements
        self.indirect_parentheses = False  # one after a mnemonic is never part of an expression
        self.here = 0  # what an instruction adds to `.`
        self.variables = False  # in a program with no entry, an undefined symbol is a new cell
        self.ignored: list[str] = []  # further directives that change no byte
        self.registers: dict[str, int] = {}  # names that yield to symbols, with registers' indices
        self.reserved: set[str] = set()  # the names of the registers that an operand can be
        self.modes: list[Mode] = []
        self.pseudos: list[Alias] = []
        self.formats: list[Instruction] = []  # encoded, and never decoded
        self.records: dict[str, Record] = {}  # by the directive that opens each
        self.notes: dict[str, str] = {}  # directives around text that is for other tools


class Abi:
    """How C functions call each other."""

    def __init__(self) -> None:
        self.where = Location()
        self.chosen = False  # by `abi: auto`
        self.stack = Register()
        # The compiler learns the next three, and `link` if it is not given, from the instructions.
        self.grows_up = False
        self.bias = 0  # from the stack pointer to the edge between used and free memory
        self.pushed_by_call = 0  # cells
        self.stack_align = 0  # in cells, before a call
        self.link: Register | None = None  # None where calls push the return address
        self.frame: Register | None = None  # the frame pointer, where one is needed
        self.arguments: list[Register] = []  # word wide
        self.uniform_arguments: list[Register] = []  # for `inreg` parameters, where they differ
        self.results: list[Register] = []
        self.preserved: list[Register] = []
        self.reserved: list[Register] = []  # never allocated; includes stack, pc and hard-wired
        self.call_clobbers: list[int] = []  # the register units that a call may destroy
        self.even_pairs = False  # a named double-word argument starts at an even register
        self.descending = False  # a value takes an even number of registers, the last one first
        self.split_arguments = True  # one argument may lie partly in registers
        self.variadic_on_stack = False
        self.variadic_align = 2  # the data model's
        self.structs_on_stack = False  # `byval` arguments never use registers
        self.indirect_above = 0  # a scalar of more words than this goes by reference; 0: never
        self.address = ""  # as inline assembly: puts in $0 the address, a pair, of the symbol $1
        self.mask: Register | None = None  # that of the lanes, which a callee leaves as it is
        self.wait: tuple[Instruction, list[Value]] | None = None  # completes memory accesses

    def stack_growth(self, size: int) -> int:
        """What is added to the stack pointer to make room for so many cells."""
        return size if self.grows_up else -size

    def stack_offset(self, depth: int, size: int) -> int:
        """From the stack pointer to `size` cells that have `depth` between them and the edge."""
        return self.bias - depth - size if self.grows_up else self.bias + depth


class Area:
    """Consecutive cells."""

    def __init__(self, start: int = 0, size: int = 0) -> None:
        self.start = start
        self.size = size


class Preloaded:
    """Something that a kernel finds in registers when it starts."""

    def __init__(self, name: str = "", group: RegisterClass | None = None) -> None:
        self.name = name
        self.group = group or RegisterClass()
        self.bits = 0
        self.condition: Expr | None = None  # of the descriptor's fields; None for always
        self.value: Expr | None = None  # of `LAUNCH_FACTS`


# What an entry state may be made of. In expressions each is the 64-bit VAR of its place here.
LAUNCH_FACTS: Final = (
    "arguments dispatch wave item_x item_y item_z group_x group_y group_z "
    "size_x size_y size_z groups_x groups_y groups_z"
).split()


class Convention:
    """A calling convention that has a name in LLVM IR."""

    def __init__(self, name: str = "") -> None:
        self.name = name
        self.where = Location()
        self.descriptor: Record | None = None
        self.entry: list[Preloaded] = []
        self.sizes: dict[str, Expr] = {}  # of the descriptor's fields: `arguments`, and by space
        self.allotted: list[tuple[list[Register], Expr]] = []  # how many of these a kernel has
        self.dispatch: Expr | None = None  # of `LAUNCH_FACTS`: the bytes at `dispatch` ...
        self.hidden: Expr | None = None  # ... and those after the arguments
        self.hidden_size = 0
        self.code: KernelCode | None = None  # if the compiler can write its kernels

    def field_values(self, fields: dict[str, int]) -> dict[Expr, int]:
        """For `evaluate`. A field that is not given has its default, or else 0."""
        values: dict[Expr, int] = {}
        for index, field in enumerate([] if self.descriptor is None else self.descriptor.fields):
            default = 0 if field.default is None else evaluate(field.default, values)
            values[var(index, 64)] = fields.get(field.name, default)
        return values

    def placed(self, fields: dict[str, int]) -> dict[str, list[Register]]:
        """The registers, low first, of each part of the entry state that a descriptor asks for."""
        values = self.field_values(fields)
        used: dict[str, int] = {}
        found: dict[str, list[Register]] = {}
        for part in self.entry:
            if part.condition is None or evaluate(part.condition, values):
                group = part.group
                first = used.get(group.name, 0)
                used[group.name] = first + part.bits // group.bits
                found[part.name] = group.registers[first : used[group.name]]
        return found


class Memory:
    """What lies where in `mem`, and the ROM. All numbers count cells."""

    def __init__(self) -> None:
        self.start = 0  # where a program is linked
        self.size = 0  # of RAM from `start`; the heap and stack fill what the program leaves
        self.rom: Area | None = None  # in the space that holds code
        self.areas: dict[str, Area] = {}  # further RAM, which only sections of their names go in
        self.stack_size = 0
        self.output: int | None = None  # storing here prints the value's low byte
        self.input: int | None = None  # loading gives a byte, or -1 at the end of input
        self.exit: int | None = None  # storing here ends the program with that status


class Attributes:
    """The build attributes of an ELF file, from which other tools learn the architecture."""

    def __init__(self, section: str = "", vendor: str = "") -> None:
        self.section = section
        self.vendor = vendor
        self.tags: dict[int, int | str] = {}


class Oracle:
    """How to ask an outside tool about this instruction set."""

    def __init__(self) -> None:
        self.where = Location()
        self.arch = ""  # for llvm-mc, a triple
        self.options: list[str] = []  # its flags, or the others' modes
        self.skip: list[str] = []  # instructions and operand types that it gets wrong


class Modifier:
    """How inline assembly's `%z1` prints its operand."""

    def __init__(self) -> None:
        # By "register", "constant" or "memory": texts, placeholders such as `$x`, and formulas.
        # Each formula is there at several widths, the narrowest first.
        self.templates: dict[str, list[str | list[Expr]]] = {}
        self.names: dict[int, str] = {}  # what some constants are printed as


class Rule:
    """A rewrite as it was written, for the pass that gives it meaning."""

    def __init__(self, name: str = "") -> None:
        self.name = name
        self.where = Location()
        self.text: dict[str, str] = {}  # by key; a rule given as one string is under "rule"
        self.tables: dict[str, dict[str, str]] = {}  # the keys that hold mappings
        self.places: dict[str, Location] = {}  # where each key's text starts


class Target:
    """Everything that a description says."""

    def __init__(self, name: str = "") -> None:
        self.name = name
        self.where = Location()
        self.digest = ""  # of the content of every file that it was read from
        self.word = 32
        self.mem = Space()
        self.code = self.mem  # where instructions are
        self.spaces: list[Space] = [self.mem]
        self.address_bits = 32  # of a symbol's value: the most of the word, `mem` and `code`
        self.big_endian = False
        self.unaligned = False  # accesses of up to a word work at any address
        self.registers: list[Register] = []
        self.register_names: dict[str, Register] = {}  # every spelling, in lower case
        self.classes: list[RegisterClass] = []
        self.operators: list[Operator] = []
        self.instructions: list[Instruction] = []  # without predicated copies
        self.aliases: list[Alias] = []
        self.code_align = 1  # of an instruction, in cells
        self.comment = "#"  # what starts a comment in assembly that we print
        self.dialect = Dialect()
        self.packets: Packets | None = None
        self.lanes: Lanes | None = None
        self.waits = Waits()
        self.conventions: dict[str, Convention] = {}
        self.abi: Abi | None = None
        self.cell_registers: dict[str, int] = {}  # the addresses of cells that serve as registers
        self.host: Target | None = None  # if this is the register machine that such cells make
        self.memory = Memory()
        self.elf_machine = 0
        self.elf_flags = 0
        self.elf_attributes: Attributes | None = None
        self.c_triple = ""
        self.c_turned = False  # the triple has the other byte order
        self.data_model = DataModel()
        self.c_flags: list[str] = []
        self.c_borrowed = True  # the triple is another machine's, and only lends C its types
        self.c_macros: dict[str, str] = {}  # an empty value leaves one undefined
        self.constraints: dict[str, Operand] = {}  # of inline assembly, by letter
        self.constant_text = ""  # with `$x`: how an instruction needs a constant written
        self.c_lacks: list[str] = []  # clang's features that a function may not ask for
        self.modifiers: dict[str, Modifier] = {}
        self.fence = ""  # as inline assembly, as are the sequences of the next, by bits
        self.volatile_variant = ""  # the row that volatile loads take
        self.atomic_loads: dict[int, str] = {}
        self.compare_exchanges: dict[int, str] = {}
        self.oracles: dict[str, Oracle] = {}  # by tool
        self.combines: list[Rule] = []  # each list has the file's own rules first
        self.expansions: list[Rule] = []
        self.patterns: list[Rule] = []
        self.peepholes: list[Rule] = []

    def cells(self, bits: int) -> int:
        """How many cells of `mem` so many bits fill."""
        return bits // self.mem.unit

    def code_cells(self, size: int) -> int:
        """The same in the space of code, for an instruction's bytes in an image."""
        return size // self.code.cell_bytes
