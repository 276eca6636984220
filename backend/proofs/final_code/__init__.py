"""Translation validation of the passes that follow allocation, for `--verify`.

It shares no code with them, and knows an instruction only by its `does`. `frame` and `relax` are
each compared with a copy of their input (`lockstep`), and what they leave must keep the calling
convention (`convention`). Where a check cannot tell, it passes, as all do on a
machine whose stack pointer is a pair.
"""

from __future__ import annotations

from typing import Final

from backend.mir import MachineFunction
from backend.proofs.final_code.convention import check_convention, relies_on_frame
from backend.proofs.final_code.frames import FrameCheck
from backend.proofs.final_code.lockstep import Snapshot
from backend.proofs.final_code.machine import WrongCode
from backend.proofs.final_code.relaxation import RelaxationCheck
from backend.target.snippets import has_stack
from backend.target.target_info import TargetInfo

# Sampled addresses may coincide, so a fault must show with each of these.
_SEEDS: Final = (1, 2)


class Validation:
    """Made before `frame` or `relax` runs, and asked afterwards."""

    def __init__(self, function: MachineFunction, target_info: TargetInfo) -> None:
        self.function = function
        self.target_info = target_info
        self.before = Snapshot(function)
        self.framing = not function.has_frame()
        self.able = target_info.abi.stack.bits == target_info.target.word
        if self.framing and self.able:
            function.keeps_convention = not function.kernel and relies_on_frame(
                function, target_info
            )

    def problem(self) -> str:
        """The first fault that is found, or nothing."""
        found = ""
        for seed in _SEEDS if self.able else ():
            try:
                self._check(seed)
                return ""
            except WrongCode as fault:
                found = found or str(fault)
        return found

    def _check(self, seed: int) -> None:
        check = FrameCheck if self.framing else RelaxationCheck
        if self.framing and self.function.kernel and has_stack(self.function):
            return  # it sets the stack pointer from nothing
        if self.framing or self.before.differs(self.function):
            check(self.before, self.function, self.target_info, seed).run()
        if self.function.keeps_convention:
            check_convention(self.function, self.target_info, seed)
