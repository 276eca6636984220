"""Compile probes, run them in the simulator, and compare with the IR's own meaning."""

from __future__ import annotations

import io
import os
import tempfile
from random import Random

from backend import mir
from backend.driver.call import Exited, call_function
from backend.driver.compiler import Compiler
from backend.driver.program import ProgramBuilder
from backend.frontend.llvm import read_function
from backend.frontend.llvm.interpreter import load_module
from backend.target.sequences import constant_goal
from backend.tools.check.probes import CELL, CELL_BYTES, PRELUDE, Probe
from isa.binary.image import Image
from isa.expr import ops
from isa.model import Immediate
from isa.sim.simulator import Fault, Simulator
from isa.source import InputError

_RUNS = 12
_MOST_STEPS = 200_000
_GREETING = """\
@text = constant [3 x i8] c"ok\\0A"
declare W @__isaforge_write(INT, ptr, W)
define INT @main() {
  %n = call W @__isaforge_write(INT 1, ptr @text, W 3)
  ret INT 42
}
"""


class Outcome:
    """What became of one probe."""

    def __init__(self) -> None:
        self.refusal = ""
        self.instructions: list[str] = []  # the mnemonics that it selected, but for the return
        self.helpers: list[str] = []
        self.text = ""


class Trial:
    def __init__(self, compiler: Compiler, probes: list[Probe]) -> None:
        self.compiler = compiler
        self.target = target = compiler.target.host or compiler.target
        self.probes = probes
        for number, probe in enumerate(probes):
            probe.symbol = f"probe.{number}"
        text = PRELUDE + "".join(probe.text(target.data_model.pointer_bits) for probe in probes)
        self.module = compiler.parse(text, "a trial of the compiler")
        self.outcomes = {probe: self._compile(number) for number, probe in enumerate(probes)}
        self.runs = 0

    def _compile(self, number: int) -> Outcome:
        compiler, outcome = self.compiler, Outcome()
        try:
            source = read_function(self.module, self.module.bodies[number])
            function = compiler.pipeline.run_ir(source)
            for instr in (instr for block in function.blocks for instr in block.instrs):
                if instr.flags & mir.CALL:
                    outcome.helpers += [v.symbol for v in instr.ops if isinstance(v, Immediate)]
                elif instr.desc.index >= 0 and not instr.flags & mir.RETURN:
                    outcome.instructions.append(instr.desc.family)
                elif instr.desc.index == mir.PHI:
                    copies = [one for one in compiler.target_info.lemmas.sums if one.second is None]
                    outcome.instructions += [one.step.desc.family for one in copies[:1]]
                elif instr.desc.index == mir.CONST and instr.immediate(1).symbol.startswith("__"):
                    outcome.helpers.append(instr.immediate(1).symbol)  # for a call by register
                elif instr.desc.index == mir.CONST:
                    instr_info = compiler.context.instr_info
                    goal = constant_goal(compiler.target_info.abi.results[0], instr.immediate(1))
                    steps = instr_info.meet(goal, instr_info.all_but(goal))
                    outcome.instructions += [step.desc.family for step in steps]
            outcome.helpers = [name for name in outcome.helpers if name]
            outcome.text = compiler.finish(function, number)
        except InputError as failure:
            outcome.refusal = failure.diagnostics[0].message
        return outcome

    def _build(self, name: str, text: str, function: str) -> Image:
        builder = ProgramBuilder(self.target)
        builder.compiler = self.compiler
        with tempfile.TemporaryDirectory() as folder:
            path = os.path.join(folder, name)
            with open(path, "w", encoding="utf-8") as file:
                file.write(text)
            return builder.build([path], None, function)

    def _link(self, probes: list[Probe]) -> Image:
        texts = [self.outcomes[probe].text for probe in probes]
        return self._build(
            "probes.s", self.compiler.join(self.module, texts, self.module.data, []), CELL
        )

    def link(self) -> Image:
        """All probes that compile. One whose helper does not is given that refusal."""
        try:
            return self._link(self._compiled())
        except InputError:
            refusals: dict[str, str] = {}
            for probe in self._compiled():
                outcome = self.outcomes[probe]
                key = " ".join(outcome.helpers)
                if key and key not in refusals:
                    try:
                        self._link([probe])
                        refusals[key] = ""
                    except InputError as failure:
                        refusals[key] = failure.diagnostics[0].message
                outcome.refusal = refusals.get(key, "")
            return self._link(self._compiled())

    def _compiled(self) -> list[Probe]:
        return [probe for probe in self.probes if not self.outcomes[probe].refusal]

    def mistakes(self, image: Image) -> dict[Probe, str]:
        """The first wrong answer of each probe that gives one."""
        interpreter = load_module(self.module)
        simulator = Simulator(self.target, image, stdout=io.BytesIO(), engine="python")
        stack = self.compiler.target_info.abi.stack
        top, rng, found = simulator.get(stack), Random(0), dict[Probe, str]()
        cell = self.target.mem.cell_bytes
        theirs, ours = interpreter.symbols[CELL], image.symbols[CELL]
        for number, probe in enumerate(self.probes):
            signature = read_function(self.module, self.module.bodies[number]).signature
            width, pointer = signature.results[0].width, "%p" in probe.body
            for _ in range(
                0 if self.outcomes[probe].refusal else _RUNS if signature.parameters else 1
            ):
                values = _operands(probe, len(signature.parameters) - pointer, width, rng)
                memory = rng.randbytes(CELL_BYTES)
                step = int(probe.body.partition("align ")[2][:1] or 8)
                offset = rng.randrange(0, CELL_BYTES, step)
                interpreter.write(theirs, memory)
                wanted = interpreter.call(probe.symbol, [theirs + offset] * pointer + values)[0]
                simulator.write(ours, memory)
                simulator.set(stack, top)
                self.runs += 1
                try:
                    arguments = [ours * cell + offset] * pointer + values
                    got = call_function(simulator, probe.symbol, arguments, signature, _MOST_STEPS)[
                        0
                    ][0]
                    fault = f"gives {got:#x}, not {wanted:#x}"
                    if got == wanted or "ret W undef" in probe.body:
                        same = simulator.read(ours, CELL_BYTES // cell) == interpreter.read(
                            theirs, CELL_BYTES
                        )
                        fault = "" if same else "stores the wrong bytes"
                except (Fault, Exited) as stop:
                    fault = f"stops: {stop}"
                if fault:
                    found[probe] = f"on {', '.join(map(hex, values))} {fault}" if values else fault
                    break
        return found

    def greet(self) -> tuple[bytes, int | None]:
        """What a whole program prints, and its status. Raises InputError or Fault."""
        word = self.target.data_model.pointer_bits
        text = _GREETING.replace("INT", f"i{min(word, 32)}").replace("W", f"i{word}")
        output = io.BytesIO()
        image = self._build("greeting.ll", text, "")
        status = Simulator(self.target, image, stdout=output, engine="python").run(_MOST_STEPS)
        return output.getvalue(), status


def _operands(probe: Probe, count: int, width: int, rng: Random) -> list[int]:
    """Values for which a probe is defined, with the corners common."""
    top = 1 << (width - 1)
    values: list[int] = []
    for _ in range(count):
        corners = [0, 1, top - 1, top, 2 * top - 1, *values]
        drawn = [
            rng.choice(corners),
            rng.getrandbits(width),
            rng.getrandbits(rng.randint(1, width)),
        ]
        values.append(rng.choice(drawn))
    if count == 2 and ops.is_shift(probe.op):
        values[1] %= width
    elif count == 2 and ops.is_division(probe.op):
        values[1] = 3 if values[1] == 0 or values == [top, 2 * top - 1] else values[1]
    return values
