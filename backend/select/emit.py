"""Turn covered IR into machine SSA.

Effects keep their order. A pure node is emitted at its place in the source, which keeps the
source's register pressure, or sooner if something needs it. A loop's step waits for the end of its
block, so that the old value is dead by then and the two can share a register.
"""

from __future__ import annotations

from typing import Final

from backend import ir, mir
from backend.ir import Block, Function, Node, cfg
from backend.mir import JumpTable, MachineBlock, MachineInstr
from backend.select.builder import MachineBuilder
from backend.select.calls import emit_asm, emit_call, emit_return, emit_trap
from backend.select.cover import Cover
from backend.select.match import Match
from backend.select.plan import is_high_half
from backend.select.snippets import emit_intrinsic, emit_snippet
from backend.target.context import Context
from backend.target.pattern import CONDITION, REGISTER, Pattern
from backend.target.target_info import DIAMOND, HELPER
from isa.expr import ops
from isa.model import Immediate, Register, Value
from isa.model.legality import meets_requirements

_WAITING: Final = 0
_OPENED: Final = 1
_DONE: Final = 2
_READY_SEARCH: Final = 12
_UNLIKELY: Final = 0.4
_COLD: Final = 1e-4


def _place(node: Node) -> int:
    return node.order * (1 << 28) + node.number


def _is_step(node: Node) -> bool:
    """Whether a node adds something invariant to a phi, and is that phi's next value."""
    if node.op == ir.CHAIN:
        half = len(node.args) // 2
        steady = all(arg.block is not node.block for arg in node.args[half:])
        return steady and any(node.args[0] in result.users for result in node.users)
    if len(node.args) != 2 or len(node.users) > 16:
        return False
    phi, other = node.args[0], node.args[1]
    if phi.op != ir.PHI:
        phi, other = other, phi
    return phi.op == ir.PHI and other.block is not node.block and phi in node.users


class Emitter:
    def __init__(self, function: Function, context: Context, cover: Cover) -> None:
        self.function = function
        self.context = context
        self.cover = cover
        self.out = MachineBuilder(function, context, cover)
        self.firsts = [MachineBlock() for _ in function.blocks]
        self.lasts = self.firsts.copy()
        self.state = [_WAITING] * function.node_count
        self.block = function.blocks[0]
        self.previous: dict[int, Node] = {}  # by effect: the last before it that is emitted
        self.incoming: dict[tuple[int, int], Register] = {}  # by phi and predecessor
        self.positions = cfg.phi_positions(function)
        self._call_lines = {n.order for b in function.blocks for n in b.effects if n.op == ir.CALL}

    def run(self) -> mir.MachineFunction:
        out = self.out
        for block in self.function.blocks:
            self.block = block
            out.begin(self.firsts[block.index])
            if block.index == 0:
                self._arguments()
            self._body(block)
            self.lasts[block.index] = out.block
        for block in self.function.blocks:
            first = self.firsts[block.index]
            first.preds = [self.lasts[pred.index] for pred in block.preds]
            phis = []
            for phi in block.phis:
                if phi.number in self.cover.matches:
                    instr = mir.pseudo(mir.PHI, [out.result(phi)], phi.order)
                    instr.extra_uses = [
                        self.incoming[phi.number, pred.index] for pred in block.preds
                    ]
                    phis.append(instr)
            first.instrs[:0] = phis
        return out.function

    def _arguments(self) -> None:
        for node in self.function.args:
            if node.op == ir.ARG and node.number in self.cover.matches:
                self.out.copy(self.out.result(node), self.function.registers[node.index])

    def _body(self, block: Block) -> None:
        matches, providers = self.cover.matches, self.cover.providers
        pure = self.cover.pure[block.index]
        pure.sort(key=_place)
        effects = [node for node in block.effects if node.number in matches]
        before: Node | None = None
        for node in block.effects:
            if before is not None:
                self.previous[node.number] = before
            if node.number in matches:
                before = node
        late: list[Node] = []
        position = 0
        for effect in effects:
            last = effect is effects[-1]
            while position < len(pure) and (last or pure[position].order < effect.order):
                node = pure[position]
                position += 1
                if (node.number in providers or _is_step(node)) and not matches[node.number].loads:
                    late.append(node)
                else:
                    self._demand(node)
            if last:
                for node in self._needs(effect):
                    self._demand(node)
                for node in late:
                    if providers.get(node.number) is not effect:
                        self._demand(node)
                self._phi_inputs(block)
            self._demand(effect)

    def _needs(self, node: Node) -> list[Node]:
        """What must be emitted first, and has not been."""
        cover = self.cover
        match = cover.matches[node.number]
        inputs = match.inputs
        if match.how == DIAMOND:
            match = cover.matches[cover.branches[node.number].number]
            inputs = inputs + match.inputs
        if match.condition is not None:
            inputs = match.condition.inputs + inputs
        found: list[Node] = []
        before = self.previous.get(node.number)
        if before is not None and self.state[before.number] != _DONE:
            found.append(before)
        for load in match.loads:
            found.extend(self._writes_before(load))
        for arg in inputs:
            arg = cover.current(arg)
            if arg.op == ir.RESULT:
                arg = arg.args[0]
            if arg.block is self.block and self.state[arg.number] != _DONE:
                if arg.op != ir.PHI and arg.op != ir.ARG:
                    found.append(arg)
        return found

    def _writes_before(self, load: Node) -> list[Node]:
        """The effect that an absorbed load must follow, if that has not been emitted."""
        before = self.previous.get(load.number)
        return [] if before is None or self.state[before.number] == _DONE else [before]

    def _ready(self, node: Node, without: Node) -> bool:
        """Whether a pure node can be emitted now, before `without` and with no effect."""
        pending = [node]
        for _ in range(_READY_SEARCH):
            if not pending:
                return True
            other = pending.pop()
            if other is without or ir.is_effect(other.op) or self.state[other.number] != _WAITING:
                return False
            pending.extend(self._needs(other))
        return False

    def _demand(self, root: Node) -> None:
        state, stack = self.state, [root]
        while stack:
            node = stack[-1]
            if state[node.number] == _WAITING:
                provider = self.cover.providers.get(node.number)
                if provider is not None and self._ready(provider, node):
                    stack.append(provider)
                    node = provider
                state[node.number] = _OPENED
                needs = self._needs(node)
                if needs:
                    needs.reverse()
                    stack.extend(needs)
                    continue
            stack.pop()
            if state[node.number] != _DONE:
                state[node.number] = _DONE
                self._emit(node)

    def _phi_inputs(self, block: Block) -> None:
        for succ in block.succs:
            if succ.phis:
                position = self.positions[block.index, succ.index]
                for phi in succ.phis:
                    if phi.number in self.cover.matches:
                        self.out.work_for(phi)
                        self.incoming[phi.number, block.index] = self._phi_input(phi.args[position])

    def _phi_input(self, node: Node) -> Register:
        node = self.cover.current(node)
        if node.op == ir.UNDEF:
            return mir.NOTHING
        return self.out.in_own_unit(self.out.virtual_value(node))

    def _emit(self, node: Node) -> None:
        out, op, match = self.out, node.op, self.cover.matches[node.number]
        out.line = node.order
        out.work_for(node)
        if op == ir.STORE or op == ir.CALL:
            out.arguments_stored = op == ir.STORE and node.order in self._call_lines
        if op == ir.BRANCH:
            self._branch(node, match)
        elif op == ir.CHAIN:
            self._chain(node, match)
        elif match.pattern is not None:
            self._pattern(node, match, out.result(node) if node.width else None)
        elif match.how == DIAMOND:
            self._diamond(node)
        elif match.how == HELPER:
            out.call_helper(match.name, match.inputs, out.result(node))
        elif ir.is_access(node):
            self._slot_access(node)
        elif op == ops.TRUNC:
            half = Immediate(int(is_high_half(node, self.context.target.word)))
            out.add(mir.pseudo(mir.PART, [out.result(node), out.value(match.inputs[0]), half]))
        elif op == ops.CONCAT or op == ops.ZEXT:
            low = match.inputs[-1]
            high = match.inputs[0] if op == ops.CONCAT else self.function.const(0, low.width)
            halves = [out.in_own_unit(out.value(half)) for half in (low, high)]
            out.add(mir.pseudo(mir.GATHER, [out.result(node), *halves]))
        elif op == ir.CALL or op == ir.TAIL_CALL:
            emit_call(out, node, self.cover.results.get(node.number, []))
        elif op == ir.ASM:
            emit_asm(out, node, self.cover.results.get(node.number, []))
        elif op == ir.INTRINSIC:
            emit_intrinsic(out, node)
        elif op == ir.RETURN and self.function.kernel is not None:
            emit_snippet(out, out.target_info.exits[self.function.kernel.convention], [])
        elif op == ir.RETURN:
            emit_return(out, node.args, self.function.result_registers)
        elif op == ir.GET_STACK or op == ir.SET_STACK:
            self._stack(node)
        elif op == ir.TRAP or op == ir.BREAKPOINT:
            emit_trap(out, op == ir.BREAKPOINT)
        elif op == ir.TABLE_JUMP:
            self._table_jump(node)
        elif op == ir.JUMP:
            out.block.succs = [self.firsts[self.block.succs[0].index]]
        else:
            assert op == ir.UNREACHABLE, f"{ir.NAMES[op]} was not lowered"

    def _chain(self, node: Node, match: Match) -> None:
        out, pattern, after = self.out, match.pattern, list[MachineInstr]()
        assert pattern is not None
        values = self._operands(match, [])
        used = {result.index: result for result in self.cover.results[node.number]}
        for number, (slot, registers) in enumerate(pattern.temporaries):
            if number in used:
                values[slot] = out.place(out.result(used[number]), registers, after)
            else:
                values[slot] = out.function.virtual(out.narrowest(registers))
        out.block.instrs += pattern.build(values, out.line) + after

    def _stack(self, node: Node) -> None:
        out, stack = self.out, self.context.target_info.abi.stack
        if node.op == ir.SET_STACK:
            out.function.dynamic_stack = True
            out.copy(stack, out.value(node.args[0]))
        elif node.index:
            out.add(mir.pseudo(mir.ADDRESS, [out.result(node), mir.slot_offset(node.index - 1)]))
        else:
            out.copy(out.result(node), stack)
        out.block.instrs[-1].flags |= mir.VOLATILE

    def _operands(self, match: Match, pinned: list[tuple[Register, Register]]) -> list[Value]:
        """Put a match's inputs in registers, and return its slots."""
        out, pattern, values, position = self.out, match.pattern, match.values.copy(), 0
        assert pattern is not None
        for leaf in pattern.leaves:
            if leaf.kind == REGISTER:
                node = match.inputs[position]
                position += 1
                if leaf.pinned is not None:
                    pinned.append((leaf.pinned, out.value(node)))
                else:
                    assert leaf.registers is not None
                    values[leaf.slots[0]] = out.value_in(node, leaf.registers, leaf.tied)
        if any(step.desc.requirements for step in pattern.steps):
            self._meet_requirements(pattern, values)
        return values

    def _meet_requirements(self, pattern: Pattern, values: list[Value]) -> None:
        """They are proved of allocated registers, which zero and the stack pointer are not."""
        if all(meets_requirements(one.desc, one.build(values, 0).ops) for one in pattern.steps):
            return
        for leaf in pattern.leaves:
            if leaf.kind == REGISTER and leaf.registers is not None:
                value = values[leaf.slots[0]]
                if isinstance(value, Register):
                    values[leaf.slots[0]] = self.out.fit(value, leaf.registers, True)

    def _slot_access(self, node: Node) -> None:
        out, address = self.out, node.args[0]
        stores = node.op == ir.STORE
        register = out.value(node.args[1]) if stores else out.result(node)
        place = mir.slot_offset(address.index, address.value)
        instr = out.add(mir.pseudo(mir.SPILL if stores else mir.RELOAD, [register, place]))
        instr.flags = mir.VOLATILE if node.flags & ir.VOLATILE else 0

    def _results(self, match: Match, values: list[Value], after: list[MachineInstr]) -> None:
        """Give registers to a match's other results."""
        out, pattern = self.out, match.pattern
        assert pattern is not None
        for slot, registers in pattern.temporaries:
            values[slot] = out.function.virtual(out.narrowest(registers))
            for other_slot, other in match.others or []:
                if other_slot == slot and other.number in self.cover.matches:
                    if self.state[other.number] == _WAITING:
                        self.state[other.number] = _DONE
                        values[slot] = out.place(out.result(other), registers, after)

    def _pattern(self, node: Node, match: Match, result: Value | None) -> None:
        """Inputs come first, so that nothing stands between setting the flags and reading them."""
        out, pattern, setter = self.out, match.pattern, match.condition
        assert pattern is not None
        if pattern.rule is not None and self.context.fired is not None:
            self.context.fired.append((pattern.rule.name, pattern.rule.where))
        pinned: list[tuple[Register, Register]] = []
        after: list[MachineInstr] = []
        values = self._operands(match, pinned)
        before = [] if setter is None else self._operands(setter, pinned)
        for register, source in pinned:
            if not out.has_just_copied(source, register):
                out.copy(register, source)
        if setter is not None:
            assert setter.pattern is not None
            self._results(setter, before, after)
            if setter.pattern.registers is not None:
                before[0] = out.function.virtual(setter.pattern.registers)
                for leaf in pattern.leaves:
                    if leaf.kind == CONDITION:
                        values[leaf.slots[0]] = before[0]
            out.block.instrs.extend(setter.pattern.build(before, out.line))
        if pattern.temporaries:
            self._results(match, values, after)
        if isinstance(result, Register):
            if pattern.pinned is not None:
                after.append(mir.pseudo(mir.COPY, [result, pattern.pinned], out.line))
            elif pattern.registers is not None:
                values[0] = out.place(result, pattern.registers, after)
        elif result is not None:
            values[0] = result
        for step in pattern.steps:
            instr = step.build(values, out.line)
            instr.flags = mir.VOLATILE if node.flags & ir.VOLATILE else 0
            out.block.instrs.append(instr)
        if after:
            instrs = out.block.instrs
            end = len(instrs) - (node.op == ir.BRANCH)
            instrs[end:end] = after

    def _fork(
        self, node: Node, match: Match, yes: MachineBlock, no: MachineBlock, odds: float
    ) -> None:
        assert match.pattern is not None
        if match.pattern.inverted:
            yes, no, odds = no, yes, 1 - odds
        self._pattern(node, match, yes.label)
        self.out.block.succs, self.out.block.weights = [yes, no], [odds, 1 - odds]

    def _branch(self, node: Node, match: Match) -> None:
        yes, no = self.block.succs
        weights, odds = self.block.weights, _odds(node.args[0])
        if weights is not None and len(weights) == 2:
            odds = (weights[0] + 1) / (weights[0] + weights[1] + 2)
        elif _is_dead_end(yes) != _is_dead_end(no):
            odds = _COLD if _is_dead_end(yes) else 1 - _COLD
        self._fork(node, match, self.firsts[yes.index], self.firsts[no.index], odds)

    def _diamond(self, node: Node) -> None:
        """One branch for this select, and for those on its condition that are ready."""
        out, cover = self.out, self.cover
        branch, selects = cover.branches[node.number], [node]
        self.state[node.number] = _OPENED  # so that what needs its value is not taken for ready
        for user in node.args[0].users[:32]:
            if cover.branches.get(user.number) is branch and self._ready(user, node):
                for need in self._needs(user):
                    self._demand(need)
                if self.state[user.number] == _WAITING and not any(self._needs(user)):
                    selects.append(user)
        selects = [one for one in selects if one is node or self.state[one.number] == _WAITING]
        phis = []
        for select in selects:
            self.state[select.number] = _DONE
            phi = mir.pseudo(mir.PHI, [out.result(select)], select.order)
            phi.extra_uses = [self._phi_input(arm) for arm in cover.matches[select.number].inputs]
            phis.append(phi)
        head, yes, no, join = out.block, MachineBlock(), MachineBlock(), MachineBlock()
        self._fork(branch, cover.matches[branch.number], yes, no, _odds(node.args[0]))
        for arm in (yes, no):
            arm.preds, arm.succs = [head], [join]
            out.function.blocks.append(arm)
        join.preds, join.instrs = [yes, no], phis
        out.resume(join)

    def _table_jump(self, node: Node) -> None:
        out, jump = self.out, self.context.target_info.indirect_jump
        assert jump is not None and node.cases is not None
        address = out.destination_in(jump, out.value(node.args[0]))
        out.add(self.context.instr_info.transfer(jump, address))
        succs = out.block.succs = [self.firsts[succ.index] for succ in self.block.succs]
        out.block.table = JumpTable(node.name, [succs[position] for _, position in node.cases])


def _is_dead_end(block: Block) -> bool:
    return block.effects[-1].op in (ir.UNREACHABLE, ir.TRAP)


def _odds(compare: Node) -> float:
    """A guess at how often a comparison holds: seldom equal, and seldom negative."""
    if compare.op == ir.CHAIN and compare.value == ops.EQ:
        return 1 - _UNLIKELY if compare.index else _UNLIKELY
    if compare.op == ops.EQ or compare.op == ops.NE:
        return _UNLIKELY if compare.op == ops.EQ else 1 - _UNLIKELY
    if compare.op == ops.SLT or compare.op == ops.SLE:
        for position in (0, 1):
            bound = compare.args[position]
            if bound.op == ops.CONST and -1 <= ops.signed(bound.value, bound.width) <= 1:
                return _UNLIKELY if position else 1 - _UNLIKELY
    return 0.5
