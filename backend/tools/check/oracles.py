"""Compare a real ISA's encodings with those of a tool that we did not write.

Bytes that differ still agree if they decode to the same meaning, since an assembler is free to
choose among encodings. What a tool refuses is a warning: it may be the author's own extension.
"""

from __future__ import annotations

import importlib
import io
import re
import shutil
import subprocess
from collections.abc import Iterator
from random import Random
from types import ModuleType

from backend.tools.check.report import Report, counted
from backend.tools.check.round_trip import read_back
from backend.tools.check.samples import Sample, draw_several, members_of
from isa.asm.printer import Printer
from isa.asm.syntax import Parser
from isa.model import Oracle, Target, packets
from isa.model.encoding import Decoder
from isa.source import InputError, error, suggest

_EXAMPLES = {
    "llvm-mc": "{triple: riscv32, flags: -mattr=+m}",
    "keystone": "{arch: arm, mode: arm v8}",
    "capstone": "{arch: riscv, mode: riscv32}",
}
_SECONDS = 120
# A target's `asm` is data, and must not reach another assembler as a directive or a file's name.
_DIRECTIVE = re.compile(r"\"|(?<![\w)\]])\.[A-Za-z_]")


class _Unknown(Exception):
    """The tool has no opinion of a sample."""


def compare(report: Report, tool: str) -> None:
    target = report.target
    oracle = target.oracles.get(tool)
    if oracle is None:
        example = f"oracles: {{{tool}: {_EXAMPLES[tool]}}}"
        report.add(target.where, f"say how to ask {tool} about this ISA, as in `{example}`")
        return
    try:
        samples = list(_samples(target, oracle))
        judge = {"llvm-mc": _LlvmMc, "keystone": _Keystone, "capstone": _Capstone}[tool]
        _judge(report, tool, judge(target, oracle, samples), samples)
    except InputError as failure:
        report.adopt(failure)


def _samples(target: Target, oracle: Oracle) -> Iterator[Sample]:
    """At address 0, where a branch's distance and its destination are alike."""
    rng, printer, skipped = Random(1), Printer(target), set(oracle.skip)
    decoder = Decoder(target)
    for instr in target.instructions:
        for sample in draw_several(target, instr, rng, 0):
            names = set()
            for one in packets.decode_group(decoder, sample.data, 0, 0):
                names.update([one.instr.family, (one.instr.base or one.instr).name])
                names.update(name for kind in one.kinds for name in kind.types)
            if _DIRECTIVE.search(sample.text(printer)):
                raise error(instr.where, f"the `asm` of '{instr.name}' looks like a directive")
            if skipped.isdisjoint(names):
                yield sample


def _judge(report: Report, tool: str, judge: _Tool, samples: list[Sample]) -> None:
    agreed: list[str] = []
    doubts = 0
    for sample in samples:
        instr, text = sample.instr, sample.text(judge.printer)
        try:
            difference = judge.difference(sample)
        except _Unknown as why:
            if str(why):
                message = f"{tool} does not know `{text}`: {why}"
                report.blame(instr, (tool, "unknown"), message, "warning")
            doubts += 1
            continue
        if difference:
            message = f"`{text}` is {sample.data.hex(' ')}, but {tool} {difference}"
            report.blame(instr, (tool, instr.family), message)
        else:
            agreed.append(instr.name if instr.base is None else instr.base.name)
    summary = f"agrees on {len(agreed):,} of {counted(len(samples) - doubts, 'sample')}"
    summary += (
        f", of {len(set(agreed)):,} of {counted(len(judge.target.instructions), 'instruction')}"
    )
    report.say(tool, summary + (f"; it has no answer for {doubts:,} more" if doubts else ""))
    if not agreed:
        report.add(judge.target.oracles[tool].where, f"{tool} confirms nothing of this ISA")


class _Tool:
    def __init__(self, target: Target, oracle: Oracle, samples: list[Sample]) -> None:
        self.target = target
        self.oracle = oracle
        self.printer = Printer(target)
        self.decoder = Decoder(target)

    def difference(self, sample: Sample) -> str:
        """What the tool makes of a sample instead, or "" if it agrees."""
        raise NotImplementedError

    def _other_bytes(self, sample: Sample, data: bytes) -> str:
        if data == sample.data:
            return ""
        decoded = packets.decode_group(self.decoder, data, 0, sample.address)
        if sum(one.size for one in decoded) == len(data) and sample.means(members_of(decoded)):
            return ""
        return f"gives {data.hex(' ')}"

    def _constants(self, module: ModuleType, prefix: str) -> tuple[int, int]:
        """The numbers of the architecture and of the modes together."""
        numbers = []
        for sort, words in (("ARCH", [self.oracle.arch]), ("MODE", self.oracle.options)):
            start = f"{prefix}_{sort}_"
            known = [name[len(start) :].lower() for name in dir(module) if name.startswith(start)]
            number = 0
            for word in words:
                if word.lower() not in known:
                    hint = suggest(word, known) or f"; it has {', '.join(known)}"
                    message = f"{module.__name__} has no {sort.lower()} '{word}'{hint}"
                    raise error(self.oracle.where, message)
                number |= getattr(module, start + word.upper())
            numbers.append(number)
        return numbers[0], numbers[1]


class _LlvmMc(_Tool):
    """One run assembles all samples, each into a section of its own."""

    def __init__(self, target: Target, oracle: Oracle, samples: list[Sample]) -> None:
        super().__init__(target, oracle, samples)
        from elftools.elf.elffile import ELFFile

        self.refusals: dict[Sample, str] = {}
        self.lines: list[tuple[str, Sample]] = []
        for number, sample in enumerate(samples):
            self._add(number, sample)
        done = self._run()
        while done.returncode:
            said, known = done.stderr.decode(errors="replace"), len(self.refusals)
            owners = [sample for _, sample in self.lines if sample not in self.refusals]
            for line, reason in re.findall(r"^<stdin>:(\d+):\d+: error: (.*)", said, re.M):
                self.refusals.setdefault(owners[min(int(line), len(owners)) - 1], reason)
            if len(self.refusals) == known:
                raise error(oracle.where, f"llvm-mc failed: {said.strip()[:300]}")
            done = self._run()
        sections = {one.name: one for one in ELFFile(io.BytesIO(done.stdout)).iter_sections()}
        self.results: dict[Sample, bytes] = {}
        for number, sample in enumerate(samples):
            name = f".s{number}"
            if name in sections and sections.keys().isdisjoint([f".rel{name}", f".rela{name}"]):
                self.results[sample] = sections[name].data()

    def _add(self, number: int, sample: Sample) -> None:
        def label(distance: int) -> str:
            name = f".Lto{len(self.lines)}"
            self.lines.append((f".set {name}, .Lhere{number} + {distance}", sample))
            return name

        self.lines += [(f'.section .s{number},"ax"', sample), (f".Lhere{number}:", sample)]
        self.lines.append((sample.text(self.printer, label), sample))

    def _run(self) -> subprocess.CompletedProcess[bytes]:
        names = ["llvm-mc", *(f"llvm-mc-{version}" for version in range(30, 13, -1))]
        program = next(filter(None, map(shutil.which, names)), None)
        if program is None:
            raise error(self.oracle.where, "llvm-mc is not on PATH; install LLVM's tools")
        source = "".join(f"{line}\n" for line, sample in self.lines if sample not in self.refusals)
        command = [program, f"-triple={self.oracle.arch}", *self.oracle.options, "-filetype=obj"]
        try:
            done = subprocess.run(
                command, input=source.encode(), capture_output=True, timeout=_SECONDS
            )
        except subprocess.TimeoutExpired:
            raise error(self.oracle.where, f"llvm-mc took more than {_SECONDS} s") from None
        if not done.returncode and not done.stdout.startswith(b"\x7fELF"):
            raise error(self.oracle.where, "llvm-mc writes no ELF for this triple")
        return done

    def difference(self, sample: Sample) -> str:
        if sample in self.refusals or sample not in self.results:  # or left to a linker
            raise _Unknown(self.refusals.get(sample, ""))
        return self._other_bytes(sample, self.results[sample])


class _Keystone(_Tool):
    def __init__(self, target: Target, oracle: Oracle, samples: list[Sample]) -> None:
        super().__init__(target, oracle, samples)
        try:
            self.module = importlib.import_module("keystone")
        except ImportError:
            mend = "isaforge's extra `keystone` builds it from source"
            raise error(oracle.where, f"keystone is not installed; {mend}") from None
        try:
            self.assembler = self.module.Ks(*self._constants(self.module, "KS"))
        except self.module.KsError as failure:
            raise error(oracle.where, f"keystone cannot start: {failure}") from None

    def difference(self, sample: Sample) -> str:
        try:
            data = self.assembler.asm(sample.text(self.printer).encode(), sample.address)[0]
        except self.module.KsError as failure:
            raise _Unknown(failure) from None
        if not data:
            raise _Unknown("it gives no bytes")
        return self._other_bytes(sample, bytes(data))


class _Capstone(_Tool):
    """It reads our bytes, and we read its text."""

    def __init__(self, target: Target, oracle: Oracle, samples: list[Sample]) -> None:
        super().__init__(target, oracle, samples)
        module = importlib.import_module("capstone")
        self.parser = Parser(target)
        try:
            self.reader = module.Cs(*self._constants(module, "CS"))
        except module.CsError as failure:
            raise error(oracle.where, f"capstone cannot start: {failure}") from None

    def difference(self, sample: Sample) -> str:
        found = list(self.reader.disasm_lite(sample.data, sample.address, 1))
        if not found:
            raise _Unknown(f"to it, {sample.data.hex(' ')} is no instruction")
        _, size, mnemonic, operands = found[0]
        text = f"{mnemonic} {operands}".strip()
        for spelling in (text, f"{mnemonic} {operands.lstrip('#')}"):  # it marks addresses too
            try:
                reading = read_back(self.parser, spelling, sample.address)
            except InputError:
                continue
            same = size == len(sample.data) and sample.means(reading)
            return "" if same else f"reads that as `{text}`"
        if mnemonic.lower() not in self.parser.templates.words:
            return f"reads that as `{text}`"
        raise _Unknown(f"it prints `{text}`, which this description cannot read")
