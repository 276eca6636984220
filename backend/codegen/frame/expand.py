"""Replace pseudo-instructions and frame slots by real instructions and offsets.

Requires physical registers and a frame's layout. An offset that does not fit goes through a
scavenged register: a free one, or else one that is borrowed through the frame's emergency slot, or
where that is out of reach too, by pushing it.
"""

from __future__ import annotations

from backend import ir, mir
from backend.mir import MachineBlock, MachineFunction, MachineInstr
from backend.mir.liveness import Liveness, mask_of
from backend.target.context import Context
from backend.target.pattern import REGISTER
from backend.target.target_info import holds
from isa.expr import ops
from isa.model import Immediate, Register, Value
from isa.model.legality import is_legal


class Expander:
    def __init__(
        self,
        function: MachineFunction,
        context: Context,
        offsets: list[int],
        base: Register,
        emergency: int,
    ) -> None:
        self.function = function
        self.target = context.target
        self.target_info = context.target_info
        self.instr_info = context.instr_info
        self.offsets = offsets
        self.base = base
        self.emergency = emergency  # its offset, or -1
        self._liveness: Liveness | None = None
        self._live: list[int] | None = None  # along this block
        self._block = function.blocks[0]
        self._position = 0
        self._saved: list[Register] = []
        self._borrowed: Register | None = None
        self._uses_stack = False  # the instruction that borrows it reads the stack pointer's value
        self._sunk = 0  # how far the stack pointer was lowered to keep the borrowed register

    def expand(self, block: MachineBlock, saved: list[Register]) -> None:
        """`saved` are the preserved registers that are this block's to use."""
        self._block, self._saved, self._live = block, saved, None
        out: list[MachineInstr] = []
        for position, instr in enumerate(block.instrs):
            self._position, start = position, len(out)
            if instr.desc.index < 0:
                self._pseudo(instr, out)
            elif instr.desc.loads or instr.desc.stores:
                self._access(instr, out)
            else:
                out.append(instr)
            if self._borrowed is not None:
                out += self._emergency_access(False, self._borrowed)
                self._borrowed = None
            for added in range(start, len(out)):
                if out[added].desc.writes and out[added] is not instr:
                    self._check_flags(out[added].desc.writes, instr)
        block.instrs = out

    def _check_flags(self, written: list[Register], origin: MachineInstr) -> None:
        """Selection and allocation keep such code from between a comparison and its use."""
        for instr in self._block.instrs[self._position + 1 :]:
            if any(register in instr.desc.reads for register in written):
                what = (
                    f"no way to do this without changing the flags that '{instr.desc.name}' reads"
                )
                raise self.target_info.lacks(what, self.function.location(origin))
            if instr.desc.writes:
                return

    def _place(self, value: Immediate) -> tuple[Register, int]:
        kind = self.function.slots[value.slot].kind
        base = self.target_info.abi.stack if kind in (ir.OUTGOING, ir.DYNAMIC) else self.base
        return base, self.offsets[value.slot] + value.value

    def _pseudo(self, instr: MachineInstr, out: list[MachineInstr]) -> None:
        kind, instr_info, line = instr.desc.index, self.instr_info, instr.line
        if kind == mir.COPY:
            out += instr_info.copy(instr.register(0), instr.register(1), line)
        elif kind == mir.CONST:
            to, value = instr.register(0), instr.immediate(1)
            if value.operator is None:
                out += instr_info.constant(to, value, line)
            else:
                registers = instr_info.class_of(to)
                out += instr_info.constants.address(
                    registers, value.symbol, value.value, True
                ).build(to, line)
        elif kind == mir.ADDRESS:
            base, offset = self._place(instr.immediate(1))
            out += self._address(instr.register(0), base, offset)
        elif kind == mir.SPILL or kind == mir.RELOAD:
            self._spill(instr, out)
        elif kind == mir.PART:
            out += instr_info.copy(
                instr.register(0), instr.register(1).parts[instr.immediate(2).value]
            )
        elif kind == mir.GATHER:
            self._gather(instr, out)
        elif kind == mir.ASM:
            out.append(instr)

    def _address(self, to: Register, base: Register, offset: int) -> list[MachineInstr]:
        offset += self._sunk if base is self.target_info.abi.stack else 0
        instrs = self.instr_info.add_immediate(to, base, offset)
        if instrs is None:
            raise self.target_info.lacks(f"no way to compute a stack address in {to.name}")
        return instrs

    def _spill(self, instr: MachineInstr, out: list[MachineInstr]) -> None:
        store, register = instr.desc.index == mir.SPILL, instr.register(0)
        base, offset = self._place(instr.immediate(1))
        access = self.instr_info.access(store, register, base, offset)
        if access is None:
            own = not store and holds(self.target_info.word_class(), register)
            scratch = register if own else self._scavenge(instr, out)
            out += self._address(scratch, base, offset)
            access = self.instr_info.access(store, register, scratch, 0)
        if access is None:
            raise self.target_info.lacks(f"no way to spill {register.name}")
        out += access

    def _access(self, instr: MachineInstr, out: list[MachineInstr]) -> None:
        """Resolve a load's or a store's `stack pointer + slot`."""
        values, stack = instr.ops, self.target_info.abi.stack
        for position, value in enumerate(values):
            if isinstance(value, Immediate) and value.slot >= 0:
                base, offset = self._place(value)
                holder = values.index(stack)
                values[holder], values[position] = base, Immediate(offset)
                if not is_legal(self.target, instr.desc, values):
                    defs = instr.desc.defs
                    own = len(defs) == 1 and not instr.desc.tied and len(instr.uses()) == 1
                    own = own and holds(self.target_info.word_class(), values[defs[0]])
                    as_base = int(base is stack)
                    scratch = (
                        instr.register(defs[0]) if own else self._scavenge(instr, out, as_base)
                    )
                    out += self._address(scratch, base, offset)
                    values[holder], values[position] = scratch, Immediate(0)
        out.append(instr)

    def _gather(self, instr: MachineInstr, out: list[MachineInstr]) -> None:
        pair, low, high = instr.register(0), instr.register(1), instr.register(2)
        copy, (to_low, to_high) = self.instr_info.copy, pair.parts
        if to_low is not low and to_high is not high:
            for pattern in self.target_info.patterns[ops.CONCAT]:
                leaves = [pattern.leaves[a.value] for a in pattern.tree.args if a.op == ops.VAR]
                if [leaf.kind for leaf in leaves] == [
                    REGISTER,
                    REGISTER,
                ] and not pattern.temporaries:
                    values: list[Value] = pattern.blank()
                    values[0], values[leaves[0].slots[0]], values[leaves[1].slots[0]] = (
                        pair,
                        high,
                        low,
                    )
                    out += pattern.build(values, instr.line)
                    return
        if to_low is not high:
            out += copy(to_low, low) + copy(to_high, high)
        elif to_high is not low:
            out += copy(to_high, high) + copy(to_low, low)
        else:
            scratch = self._scavenge(instr, out)
            out += copy(scratch, low) + copy(to_high, high) + copy(to_low, scratch)

    def _scavenge(self, instr: MachineInstr, out: list[MachineInstr], as_base: int = 0) -> Register:
        """A register that may be overwritten just before an instruction. `as_base` counts the uses
        of the stack pointer that it will replace."""
        if self._liveness is None:
            self._liveness = Liveness(self.function, self.target_info.abi)
        if self._live is None:
            self._live = self._liveness.along(self._block)
        target_info = self.target_info
        own = mask_of([*instr.uses(), *instr.defs(), self.base]) | self._liveness.always
        ours = mask_of(self._saved) | sum(1 << unit for unit in target_info.abi.call_clobbers)
        if target_info.abi.link is not None and target_info.abi.link not in self._saved:
            ours &= ~mask_of([target_info.abi.link])
        candidates = [r for r in target_info.word_class().registers if not own >> r.index & 1]
        for register in candidates:
            if (ours & ~self._live[self._position]) >> register.index & 1:
                return register
        self._borrowed = candidates[0]
        self._uses_stack = instr.ops.count(target_info.abi.stack) > as_base
        out += self._emergency_access(True, candidates[0])
        return candidates[0]

    def _emergency_access(self, store: bool, register: Register) -> list[MachineInstr]:
        access = self.instr_info.access(store, register, self.base, self.emergency)
        if access is not None and self.emergency >= 0:
            return access
        stack, size = self.target_info.abi.stack, self.target.word // 8
        access = self.instr_info.access(store, register, stack, 0)
        step = self.instr_info.add_immediate(stack, stack, -size if store else size)
        if access is None or step is None or self._uses_stack:
            name = self.function.name
            raise self.target_info.lacks(
                f"no register free to reach the frame of '{name}'", self.function.where
            )
        self._sunk = size if store else 0
        return step + access if store else access + step
