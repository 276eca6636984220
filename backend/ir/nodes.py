"""The compiler's IR: blocks of SSA nodes, whose operations are the expression language's.

Every value is an integer of some width: pointers and floats are bit patterns, and aggregates and
vectors are taken apart by the reader. Arithmetic never traps and has no poison: its meaning is
`isa.expr.ops`'s.

A block lists only its phis and its *effects* (memory accesses, calls, and last the terminator), in
order. A pure node is reached through its users. It belongs to a block that dominates them, and is
emitted there near its `order`, or sooner if needed. Constants and addresses belong to no block.
"""

from __future__ import annotations

from typing import Final

from isa.expr import ops
from isa.expr.ops import CONST, LOAD
from isa.model import Immediate, Register, RegisterClass
from isa.source import Location

# Pure, beside those of `ops`. The first three, like CONST, have no block and list no users.
GLOBAL: Final = ops.COUNT  # the address of symbol `name`, plus the signed `value`
FRAME: Final = ops.COUNT + 1  # the address of `function.slots[index]`, plus the signed `value`
UNDEF: Final = ops.COUNT + 2  # any value will do
# (count): a shift count that the source promises is less than the width. Its high bits count as
# known zeros, and it costs nothing. If the promise is broken, the shift's result was poison.
AMOUNT: Final = ops.COUNT + 3
# These three exist only within selection.
BALLOT: Final = ops.COUNT + 4  # (comparison): the mask of the active lanes in which it holds
LANE_BIT: Final = ops.COUNT + 5  # (mask): a condition, that the lane's own bit is set
# (words...): the operation `value` on numbers of several words. It is a comparison, or has RESULTs.
CHAIN: Final = ops.COUNT + 6
ARG: Final = ops.COUNT + 7  # parameter `index`; once lowered, `function.registers[index]`
PHI: Final = ops.COUNT + 8  # one operand for each of the block's predecessors
RESULT: Final = ops.COUNT + 9  # (call or asm): its result `index`; in the same block

# Effects. LOAD (address) is one too. Memory is accessed `bits` at a time, where that is less than
# the value's width: LOAD zero-extends, SLOAD sign-extends and STORE truncates.
SLOAD: Final = ops.COUNT + 10
STORE: Final = ops.COUNT + 11  # (address, value)
CALL: Final = ops.COUNT + 12  # (callee, arguments...), see `call`
ASM: Final = ops.COUNT + 13  # (inputs...), see `asm`
GET_STACK: Final = ops.COUNT + 14  # the stack pointer
SET_STACK: Final = ops.COUNT + 15  # (value)
BREAKPOINT: Final = ops.COUNT + 16  # a TRAP from which a debugger may go on
# (arguments...): what the target calls `name`. It may have a value.
INTRINSIC: Final = ops.COUNT + 17
# These last only until lowering.
ALLOCA: Final = ops.COUNT + 18  # (bytes): of run-time size, aligned to `align`
MEMCPY: Final = ops.COUNT + 19  # (to, from, bytes), both aligned to `align`; with `index`, no call
MEMMOVE: Final = ops.COUNT + 20
MEMSET: Final = ops.COUNT + 21  # (to, byte, bytes)
# (address, operands...): the atomic access `name` of `bits`, which is "load", "store", "exchange",
# "compare_exchange" or one of UPDATES, and gives what memory held; or with no operands, a "fence".
# `value` is its ordering. With `index` 1 it concerns only interrupts, not other observers, and
# from 2 up that is one of the data model's `scopes`.
ATOMIC: Final = ops.COUNT + 22
VA_START: Final = ops.COUNT + 23  # gives the address of the first unnamed argument

# Terminators. A block's successors are distinct.
JUMP: Final = ops.COUNT + 24
BRANCH: Final = ops.COUNT + 25  # (condition): to the first successor if true, else the second
SWITCH: Final = ops.COUNT + 26  # (value), see `cases`; by default the first successor
TABLE_JUMP: Final = ops.COUNT + 27  # (address), loaded from the table `name`, see `cases`
RETURN: Final = ops.COUNT + 28  # (values...); once lowered, in `function.result_registers`
TAIL_CALL: Final = ops.COUNT + 29  # as CALL; made by lowering
TRAP: Final = ops.COUNT + 30  # stops the program with a fault
UNREACHABLE: Final = ops.COUNT + 31
COUNT: Final = ops.COUNT + 32

NAMES: Final = ops.NAMES + (
    "global frame undef amount ballot lane_bit chain arg phi result sload store call asm "
    "get_stack set_stack breakpoint intrinsic alloca memcpy memmove memset atomic va_start jump "
    "branch switch table_jump return tail_call trap unreachable"
).split(" ")
DEAD: Final = -1  # the operation of a node that was removed

# Flags. All but the first are facts from the source, which rewrites may drop and rules never see.
VOLATILE: Final = 1
NO_SIGNED_WRAP: Final = 2
NO_UNSIGNED_WRAP: Final = 4  # also on the addition of an in-bounds address
DISJOINT: Final = 8  # an OR whose operands share no set bit
EXACT: Final = 16  # a division or right shift that loses no set bit; a SWITCH that lists all values
NON_NEGATIVE: Final = 32  # a ZEXT whose operand's top bit is clear
INVARIANT: Final = 64  # a load of what nothing writes
NO_SIGNED_ZEROS: Final = 1024  # a float whose users take either zero

# What a function may allow of its floats. A pattern can ask for these, and for other attributes.
FLUSHED: Final = "flushed-f32"  # 32-bit operations take and give denormals as zero
UNSIGNED_ZEROS: Final = "no-signed-zeros"
ANY_NAN: Final = "any-nan"  # every function allows this: arithmetic may give a NaN either sign

ARGUMENTS: Final = "arguments"  # the INTRINSIC that gives the address of a kernel's

# Orderings of an ATOMIC, numbered as in C.
RELAXED: Final = 0
ACQUIRE: Final = 2
RELEASE: Final = 3
ACQUIRE_RELEASE: Final = 4
SEQUENTIAL: Final = 5
# How an ATOMIC combines memory with its operand. "nand" then inverts the result.
UPDATES: Final = {
    "add": ops.ADD,
    "sub": ops.SUB,
    "and": ops.AND,
    "nand": ops.AND,
    "or": ops.OR,
    "xor": ops.XOR,
    "max": ops.SMAX,
    "min": ops.SMIN,
    "umax": ops.UMAX,
    "umin": ops.UMIN,
    "fadd": ops.FADD,
    "fsub": ops.FSUB,
    "fmax": ops.FMAX,
    "fmin": ops.FMIN,
}

# Kinds of frame slot.
LOCAL: Final = 0
INCOMING: Final = (
    1  # at `offset` from the caller's stack pointer; below 0, saved variadic registers
)
OUTGOING: Final = 2  # the arguments of calls, at the stack pointer; `size` is their most
DYNAMIC: Final = 3  # just above those: where the latest run-time allocation starts
SLOT_KINDS: Final = ["local", "incoming", "outgoing", "dynamic"]  # as text has them

# Stages of a function, in order. `backend.ir.verify` checks what each promises.
GENERIC: Final = "generic"  # any width and any operation, as the front end reads it
LOWERED: Final = "lowered"  # only what the target's registers, memory and calls can hold
STAGES: Final = [GENERIC, LOWERED]

_SEARCHED_USERS: Final = 24  # keeps the search for an equal node from going quadratic


class Slot:
    def __init__(self, kind: int, size: int, align: int, offset: int = 0) -> None:
        self.kind = kind
        self.size = size
        self.align = align
        self.offset = offset


class Parameter:
    """How one scalar argument or result is passed."""

    def __init__(self, width: int) -> None:
        self.width = width
        self.sign_extend = False
        self.zero_extend = False
        self.inreg = False
        self.byval = -1  # if not -1, this points to so many bytes, which are the argument
        self.align = 1  # in bytes: of a `byval` copy, or of the vector or unnamed value it starts


class Signature:
    def __init__(self, parameters: list[Parameter], results: list[Parameter]) -> None:
        self.parameters = parameters  # at a call, one for each argument
        self.results = results
        self.named = -1  # if variadic, how many of the parameters are named


class Call:
    def __init__(self, signature: Signature) -> None:
        self.signature = signature
        self.tail = False  # the callee touches nothing in this frame
        self.must_tail = False  # the stack may not grow; a RETURN of its results follows
        self.returns_twice = False  # as `setjmp` does
        self.registers: list[Register] = []  # once lowered, of each argument ...
        self.result_registers: list[Register] = []  # ... and of each result


class InlineAsm:
    """`text` with each `$N` or `${N:modifier}` standing for `operands[N]`; `$$` is a dollar.

    It may read and write any memory. One with `labels` may jump to those: its last result then
    says to which, from 1, or is 0. Lowering adds the code for that to the text.
    """

    def __init__(self, text: str, where: Location) -> None:
        self.text = text
        self.where = where
        self.operands: list[AsmOperand] = []
        self.clobbers: list[str] = []  # register names, as written, and "cc"
        self.labels: list[str] = []
        self.is_variable = False  # it reads or writes a global register variable


class AsmOperand:
    def __init__(self, constraint: str) -> None:
        # As read, LLVM's letters, with `|` between alternatives. Once lowered, "r", "i" or "m".
        self.constraint = constraint
        self.indirect = False  # its input is the address of the value
        self.input = -1  # position in the node's operands
        self.result = -1  # with an input too, the two are tied
        self.width = 0  # of the result
        self.early = False
        # Once lowered: its one register, or its class if not the usual one, or its constant.
        self.fixed: Register | None = None
        self.registers: RegisterClass | None = None
        self.constant: Immediate | None = None


class Node:
    def __init__(self, op: int, width: int, args: list[Node], number: int) -> None:
        self.op = op
        self.width = width  # 0 if it has no value
        self.args = args
        self.number = number  # unique in the function, and below `function.node_count`
        self.users: list[Node] = []  # once for each use
        self.block: Block | None = None
        self.order = 0  # the source line, which rises along a block's effects
        self.value = 0
        self.index = 0
        self.name = ""
        self.flags = 0
        self.bits = 0
        self.align = 1
        self.space = 0  # the target's, of an access; a copy has that of its source in `value`
        self.call: Call | None = None
        self.asm: InlineAsm | None = None
        # SWITCH: (value, position among the successors). TABLE_JUMP: the same for each entry.
        self.cases: list[tuple[int, int]] | None = None

    @property
    def is_constant(self) -> bool:
        return self.op == CONST


class Block:
    def __init__(self, name: str) -> None:
        self.name = name
        self.index = 0  # in `function.blocks`; set by `backend.ir.cfg`, as are the last four
        self.phis: list[Node] = []
        self.effects: list[Node] = []  # may hold DEAD nodes
        self.preds: list[Block] = []
        self.succs: list[Block] = []
        self.weights: list[int] | None = None  # of the successors, if the source gives them
        self.idom: Block | None = None
        self.dom_depth = 0
        self.loop_header: Block | None = None  # of the innermost loop that holds it
        self.loop_depth = 0


def is_effect(op: int) -> bool:
    return op == LOAD or op >= SLOAD


def is_computed(op: int) -> bool:
    """Whether a node's value depends on its operands alone, so that it may move or be shared."""
    return ops.is_operation(op) or op == AMOUNT


def is_incoming(op: int) -> bool:
    """Whether a value arrives from elsewhere: from the caller, a predecessor or a call."""
    return ARG <= op <= RESULT


def is_load(op: int) -> bool:
    return op == LOAD or op == SLOAD


def is_barrier(op: int) -> bool:
    """An effect that is neither a plain access nor a terminator."""
    return STORE < op < JUMP


def is_block_operation(op: int) -> bool:
    return MEMCPY <= op <= MEMSET


def needs_lowering(op: int) -> bool:
    return ALLOCA <= op <= VA_START


def is_terminator(op: int) -> bool:
    return op >= JUMP


def is_access(node: Node) -> bool:
    return node.op == LOAD or node.op == SLOAD or node.op == STORE


class Symbol:
    """What functions, data and aliases share."""

    def __init__(self, name: str, where: Location) -> None:
        self.name = name
        self.where = where
        self.linkage = "global"  # or "local", "weak", "common"
        self.section = ""  # if the source names one
        self.align = 1


class KernelArgument:
    def __init__(self, offset: int = 0, size: int = 0, address_space: int = -1) -> None:
        self.offset = offset
        self.size = size
        self.address_space = address_space  # that it points into, by LLVM's number; or -1


class Kernel:
    """What a function that is launched, and never called, asks of its launch."""

    def __init__(self, convention: str = "") -> None:
        self.convention = convention
        self.arguments: list[KernelArgument] = []
        self.align = 1  # of the memory that holds them
        self.shared = 0  # bytes of variables in its work-group's memory
        self.uses: list[str] = []  # the parts of the entry state that it reads, and its modes

    def arguments_end(self) -> int:
        return self.arguments[-1].offset + self.arguments[-1].size if self.arguments else 0


class Function(Symbol):
    """The entry block comes first and has no predecessor."""

    def __init__(self, name: str, where: Location, signature: Signature) -> None:
        super().__init__(name, where)
        self.signature = signature
        self.stage = GENERIC
        self.after = ""  # the pass of the pipeline that it has come through last
        self.blocks: list[Block] = []
        self.args: list[Node] = []
        self.slots: list[Slot] = []
        self.optimize_size = False
        self.given: list[str] = []  # FLUSHED, UNSIGNED_ZEROS, and attributes as `name=value`
        self.naked = False  # it has no prologue or epilogue
        self.kernel: Kernel | None = None
        self.registers: list[Register] = []  # once lowered: where each ARG arrives ...
        self.result_registers: list[Register] = []  # ... and what a RETURN fills
        self.node_count = 0
        self._constants: dict[int, dict[int, Node]] = {}
        self._addresses: dict[tuple[int, str, int, int], Node] = {}

    def new(self, op: int, width: int, args: list[Node], block: Block | None, order: int) -> Node:
        """A node of its own. The caller lists a phi or an effect in its block."""
        node = Node(op, width, args, self.node_count)
        self.node_count += 1
        node.block = block
        node.order = order
        for arg in args:
            if arg.block is not None:
                arg.users.append(node)
        return node

    def const(self, value: int, width: int) -> Node:
        value &= ops.mask(width)
        table = self._constants.get(width)
        if table is None:
            table = self._constants[width] = {}
        node = table.get(value)
        if node is None:
            node = table[value] = self.new(CONST, width, [], None, 0)
            node.value = value
        return node

    def leaf(self, op: int, width: int, name: str = "", index: int = 0, value: int = 0) -> Node:
        """The one GLOBAL, FRAME or UNDEF node with these fields."""
        value = ops.signed(value, width)
        key = (op + COUNT * width, name, index, value)
        node = self._addresses.get(key)
        if node is None:
            node = self._addresses[key] = self.new(op, width, [], None, 0)
            node.name, node.index, node.value = name, index, value
        return node

    def displaced(self, address: Node, offset: int) -> Node:
        """A GLOBAL or a FRAME, so many bytes further on."""
        value = address.value + offset
        return self.leaf(address.op, address.width, address.name, address.index, value)

    def addresses(self) -> list[Node]:
        """All that `leaf` has made, oldest first."""
        return sorted(self._addresses.values(), key=lambda node: node.number)

    def find(self, op: int, width: int, args: list[Node], block: Block | None) -> Node | None:
        """An equal pure node that is available in a block, if one is near at hand."""
        anchor: Node | None = None
        for arg in args:
            if arg.block is not None and (anchor is None or len(arg.users) < len(anchor.users)):
                anchor = arg
        if anchor is None:
            return None
        users = anchor.users
        for position in range(max(len(users) - _SEARCHED_USERS, 0), len(users)):
            user = users[position]
            if user.op == op and user.width == width and same_operands(user, args):
                if user.block is block or user.block is anchor.block:
                    return user
        return None

    def make(self, op: int, width: int, args: list[Node], block: Block | None, order: int) -> Node:
        """A pure operation: folded if constant, shared if it exists, a constant operand second."""
        constant = op < ops.COUNT
        for arg in args:
            constant = constant and arg.op == CONST
        if constant:
            values = [arg.value for arg in args]
            return self.const(ops.apply(op, width, values, args[-1].width), width)
        if args[0].op == CONST and ops.commutes(op):
            args[0], args[1] = args[1], args[0]
        node = self.find(op, width, args, block)
        if node is None:
            return self.new(op, width, args, block, order)
        node.flags = 0  # they were facts about its earlier uses only
        return node

    def add_slot(self, slot: Slot, width: int) -> Node:
        self.slots.append(slot)
        return self.leaf(FRAME, width, "", len(self.slots) - 1)


def same_operands(node: Node, args: list[Node]) -> bool:
    own = node.args
    if len(own) != len(args) or (len(own) > 2 and own[2] is not args[2]):
        return False
    if own[0] is args[0]:
        return len(own) == 1 or own[1] is args[1]
    return len(own) > 1 and own[0] is args[1] and own[1] is args[0] and ops.commutes(node.op)


def add_operand(node: Node, arg: Node) -> None:
    node.args.append(arg)
    if arg.block is not None:
        arg.users.append(node)


def set_operand(node: Node, position: int, arg: Node) -> None:
    """Change one use. The old operand stays, even if unused: see `discard`."""
    old = node.args[position]
    node.args[position] = arg
    if old.block is not None:
        old.users.remove(node)
    if arg.block is not None:
        arg.users.append(node)


def replace_uses(old: Node, new: Node) -> None:
    """Make every user of `old` use `new`, which must not depend on it."""
    for user in old.users:
        args = user.args
        for position, arg in enumerate(args):
            if arg is old:
                args[position] = new
                break
    if new.block is not None:
        new.users.extend(old.users)
    old.users = []


def has_side_effect(node: Node) -> bool:
    """Whether a node must run even if its value is not used."""
    return bool(node.flags & VOLATILE) if is_load(node.op) else is_effect(node.op)


def is_removable(node: Node) -> bool:
    """Whether a node is unused, and nothing but its value matters."""
    op = node.op
    if node.users or node.block is None or op in (ARG, DEAD):
        return False
    return not has_side_effect(node)


def remove(node: Node) -> None:
    """Delete a node, and whatever only it was using. Blocks may go on listing the DEAD."""
    pending = [node]
    while pending:
        dying = pending.pop()
        dying.op = DEAD
        args, dying.args = dying.args, []
        for arg in args:
            if arg.block is not None:
                arg.users.remove(dying)
                if is_removable(arg):
                    pending.append(arg)


def discard(node: Node) -> None:
    if is_removable(node):
        remove(node)


class Data(Symbol):
    """A variable. `pieces` are bytes, counts of zero bytes, and addresses."""

    def __init__(self, name: str, where: Location) -> None:
        super().__init__(name, where)
        self.size = 0
        self.constant = False
        self.pieces: list[bytes | int | Address] = []


class Address:
    """`symbol - minus + offset`, in `size` bytes of data."""

    def __init__(self, symbol: str, offset: int, size: int, minus: str = "") -> None:
        self.symbol = symbol
        self.offset = offset
        self.size = size
        self.minus = minus


class Alias(Symbol):
    def __init__(self, name: str, where: Location, symbol: str, offset: int) -> None:
        super().__init__(name, where)
        self.symbol = symbol
        self.offset = offset
