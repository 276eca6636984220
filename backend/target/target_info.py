"""All that the compiler derives from a description, as plain classes that pickle quickly."""

from __future__ import annotations

from typing import Final

from backend import ir
from backend.mir import MachineFunction
from backend.target.cell_machine import CellMachine
from backend.target.chains import Chains
from backend.target.costs import Costs
from backend.target.equivalents import Summary
from backend.target.lemmas import Lemmas, Place
from backend.target.masks import MaskInfo
from backend.target.pattern import Pattern, Step
from backend.target.peephole.rules import RuleSet
from backend.target.sched_info import SchedInfo
from backend.target.snippets import Snippet
from isa.expr import Expr
from isa.model import Abi, Instruction, Operator, Register, RegisterClass, Target
from isa.source import Diagnostic, InputError, Location, error

# How an operation is done, where no one pattern is the best way.
DIRECT: Final = 0
REWRITE: Final = 1
DIAMOND: Final = 2  # a select as a branch and a phi
HELPER: Final = 3

READ_CODE: Final = -1  # beside the kinds of statement: the service that reads a byte of code


class Plan:
    def __init__(self, how: int = DIRECT, cost: int = 0, tree: Expr | None = None) -> None:
        self.how = how
        self.cost = cost
        self.tree = tree  # what a REWRITE makes, of the operation's operands as VARs
        self.depth = 0  # how far the parts of that tree may be rewritten in turn
        self.name = ""  # of the rule or the helper
        self.where: Location | None = None


class Expansion:
    """A proved way to do one operation by others, at one width."""

    def __init__(self, name: str = "", lhs: Expr | None = None, rhs: Expr | None = None) -> None:
        self.name = name
        self.where = Location()
        self.lhs = lhs or Expr(0, 1, [])
        self.rhs = rhs or self.lhs
        self.condition: Expr | None = None
        self.constants: list[int] = []


class Link:
    """A pattern in a chain that builds an address, and what its immediate takes of that."""

    def __init__(self, pattern: Pattern | None = None, operator: Operator | None = None) -> None:
        self.pattern = pattern or Pattern()
        self.operator = operator


class Transfer:
    """A jump, call or return. Slot 0 of its step is where it goes."""

    def __init__(self, step: Step | None = None) -> None:
        self.step = step or Step()
        self.through: Place | None = None  # where its destination is, if that is in a register
        self.shift = 0  # the register holds the address without so many low bits
        self.reach = 0  # in bytes, if it is a label


class Macro:
    """An instruction that the target lacks, which stands for others until code is laid out.

    Its last operand is a destination or a constant. Its steps' slots are operands' positions.
    """

    def __init__(self, desc: Instruction | None = None) -> None:
        self.desc = desc or Instruction()
        self.steps: list[Step] = []
        self.through: Place | None = None  # if the steps want the label's address in a register
        self.links = False  # a call: the link register first gets the address after the steps


class Service:
    """An instruction that exits, reads or writes, with the registers that it works on."""

    def __init__(self, step: Step | None = None) -> None:
        self.step = step or Step()
        self.presets: list[tuple[Register, int]] = []  # such as a system call's number
        self.arguments: list[Register | None] = []  # None where it ignores one
        self.result: Register | None = None


class AtomicUpdate:
    """An instruction that updates memory in one step, as inline assembly."""

    def __init__(self, text: str = "", tied: int = -1, undo: int = -1) -> None:
        self.text = text
        self.tied = tied  # the number of the operand that its result replaces
        self.undo = undo  # if it gives the new value: the operation that gets the old one back


class Access:
    """A load or store of a whole register, at an address that has an offset."""

    def __init__(self, data: int = 0, offset: int = 0) -> None:
        self.data = data  # positions of operands
        self.offset = offset
        self.widths: dict[int, Instruction] = {}  # by bits: it, and those that differ only in that


class TargetInfo:
    def __init__(self, target: Target | None = None) -> None:
        self.cell_machine: CellMachine | None = None  # if the target's registers are cells
        self.target = target or Target()
        self.abi = self.target.abi or Abi()
        self.costs = Costs(self.target.word)
        self.data: dict[int, RegisterClass] = {}  # by width: where values live
        self.uniform: dict[int, RegisterClass] = {}  # and uniform ones, on a machine with lanes
        self.scalar: TargetInfo | None = None  # there, the same with the scalar unit's patterns
        self.masks: MaskInfo | None = None
        self.diverging: list[Pattern] = []  # those of the branches that make DIVERGE
        self.private_spaces: list[int] = []  # where one address may hold a value for each lane
        self.snippets: dict[str, Snippet] = {}  # by the name of an INTRINSIC
        self.exits: dict[str, Snippet] = {}  # by a kernel's convention, as are the next
        self.prologues: dict[str, Snippet] = {}
        self.accesses: dict[str, Access] = {}  # by name
        self.coherent: dict[str, Instruction] = {}  # by a load's name: its volatile variant
        self.summaries: list[Summary] = []  # by instruction
        self.has_modifiers = False  # some of them have, on a source or on the result
        self.hard_wired: dict[int, Register] = {}  # by value, those in the word's class
        self.banks: list[RegisterClass] = []  # other classes of words, reached by copies
        self.named: list[Register] = []  # those that lemmas work on or destroy by name
        self.accumulators: list[Register] = []  # special registers that get sums or loads
        self.spillable: dict[int, bool] = {}  # by class index, once that is settled
        self.frame: Register | None = None  # the frame pointer
        self.always_framed = False  # slots are reached through it, as the stack pointer is no base
        self.chains: Chains | None = None  # where pointers are pairs
        # Masks, as in `EffectTable`.
        self.special = 0  # the units that hold no values of C's, such as flags
        self.status_bits: dict[int, int] = {}  # by a partly written register: its bits' position
        self.scratch = 0  # not allocated, since even a push or a copy destroys them
        self.fragile = 0  # the flags that some copy, spill or constant cannot keep

        self.patterns: list[list[Pattern]] = [[] for _ in range(ir.COUNT)]  # by root operation
        self.comparisons: list[list[Pattern]] = [[] for _ in range(ir.COUNT)]  # that set a test
        self.expansions: list[list[Expansion]] = [[] for _ in range(ir.COUNT)]
        self.own_expansions: list[Expansion] = []  # those of them that are not the library's
        self.in_line: list[Expansion] = []  # and of those, the ones that stand in for a helper
        self.plans: dict[Expr, Plan] = {}  # for operations on registers alone
        self.attributes: set[str] = set()  # the names of those that patterns ask of a function
        self.unselected: dict[str, str] = {}  # by instruction name: why nothing chooses it
        self.primitives: set[str] = set()  # the instructions in copies, calls and the like
        self.unused_patterns: dict[str, str] = {}  # by name: why selection cannot use one

        self.peepholes = RuleSet()
        self.unproved_combines: dict[str, list[int]] = {}  # by name: the widths to leave out
        self.warnings: list[Diagnostic] = []  # of the rules that are left out for want of a proof

        self.lemmas = Lemmas()
        self.macros: dict[str, Macro] = {}  # by name
        self.literal: Pattern | None = None  # a seed that loads any constant from a pool
        self.constant_classes: list[RegisterClass] = []  # those in which chains are built
        self.seeds: list[Pattern] = []  # a constant from nothing
        self.builders: list[Pattern] = []  # a constant from another
        self.addresses: dict[int, list[Link]] = {}  # by class index
        self.highest_address = 0  # up to which those chains are proved
        self.low_part: Operator | None = None  # if the word's chain ends by adding this

        self.jumps: list[Transfer] = []  # to a label, the smallest first
        self.calls: list[Transfer] = []  # to a label, the farthest first
        self.indirect_jump: Transfer | None = None
        self.indirect_call: Transfer | None = None
        self.returns: Transfer | None = None
        self.return_address: Expr | None = None  # what a call leaves, with VAR 0 for NEXT
        self.code_align = 1  # of a function, where a jump through a register drops low bits
        self.trap: Step | None = None
        self.services: dict[int, Service] = {}  # by kind of statement
        self.atomic_updates: dict[tuple[str, int], AtomicUpdate] = {}  # by name and bits
        self.push_list: Instruction | None = None  # these take one operand, a register list
        self.pop_list: Instruction | None = None
        # By name, a branch on the opposite condition, with the position of each of its operands.
        self.inverses: dict[str, tuple[Instruction, list[int]]] = {}
        self.commutable: dict[str, tuple[int, int]] = {}  # a tied operand's input, and another

        self.sched_info: list[SchedInfo] = []  # by instruction, on a target with packets
        self.compare_branches: list[Instruction] = []  # those that compare a new value

    def exit_of(self, function: MachineFunction) -> list[Instruction]:
        """The instructions that end a kernel; none for any other function."""
        kernel = function.kernel
        return [] if kernel is None else [line[0] for line in self.exits[kernel.convention].lines]

    def plain_return_address(self) -> bool:
        return self.return_address is not None and not self.return_address.args

    def bank_of(self, registers: RegisterClass | None) -> RegisterClass | None:
        """The one of `banks` that a class lies in."""
        for bank in self.banks:
            if registers is not None and registers.within >> bank.index & 1:
                return bank
        return None

    def value_classes(self) -> list[RegisterClass]:
        return [*self.data.values(), *self.uniform.values(), *self.banks]

    def word_class(self) -> RegisterClass:
        return self.data[self.target.word]

    def lacks(self, what: str, where: Location | None = None) -> InputError:
        return error(where or self.target.where, f"target '{self.target.name}' has {what}")
