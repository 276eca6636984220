"""Encode, decode, print and parse every instruction with random operands.

Another instruction may come back, such as a shorter encoding, as long as it does the same.
"""

from __future__ import annotations

from random import Random

from backend.tools.check.report import Report, counted
from backend.tools.check.samples import Sample, draw, draw_several, members_of
from isa.asm.operands import STRICT
from isa.asm.printer import Printer
from isa.asm.syntax import Parser, branches, same_value
from isa.asm.tokens import Sentence, tokenise
from isa.model import Immediate, Instruction, Target, packets
from isa.model.encoding import Decoded, Decoder, EncodingError, encode
from isa.model.equivalence import same_meaning
from isa.model.packets import Member
from isa.model.spaces import code_area
from isa.source import InputError, Location

_RETRIES = 60


def read_back(parser: Parser, text: str, address: int, level: int = STRICT) -> list[Member]:
    """What the assembler makes of a statement with no symbols. Raises InputError if nothing."""
    sentence = Sentence(tokenise(text), Location(), -1)
    readings = parser.readings(sentence, level)
    legal = [reading for reading in readings if parser.is_legal(reading)]
    if not legal:
        raise parser.refusal(sentence, readings)
    reaching = (it for it in legal if not branches(it) or _reaches(parser.target, it, address))
    return next(reaching, legal[0])


def _reaches(target: Target, reading: list[Member], address: int) -> bool:
    try:
        return all(instr.new or encode(target, instr, values, address) for instr, values in reading)
    except EncodingError:
        return False


def _same_words(sample: Sample, decoded: Decoded) -> bool:
    """A trailing word may be written as either signed or unsigned."""
    for ours, theirs, kind in zip(sample.values, decoded.values, decoded.kinds, strict=True):
        if isinstance(ours, Immediate) and isinstance(theirs, Immediate) and kind.extra_bytes:
            if kind.prefix is not None or (ours.value - theirs.value) % (1 << kind.field_bits):
                return False
        elif not same_value(ours, theirs):
            return False
    return True


class _Trips:
    def __init__(self, report: Report) -> None:
        self.report = report
        self.target = target = report.target
        self.decoder, self.parser, self.printer = Decoder(target), Parser(target), Printer(target)
        self.rng = Random(0)
        self.count = 0

    def check(self, instr: Instruction) -> None:
        address = code_area(self.target).start
        samples = draw_several(self.target, instr, self.rng, address)
        self.count += len(samples)
        for sample in samples:
            self._decode(sample)
        readers = [self._parse(sample) for sample in samples]
        for _ in range(_RETRIES):
            if instr in readers or None in readers:
                return
            readers.append(self._parse(draw(self.target, instr, self.rng, address)))
        other = readers[0]
        assert other is not None
        alike = instr.described and other.described
        if other.size >= instr.size or not alike:
            message = f"the syntax of '{instr.name}' is ambiguous: the assembler always reads it as"
            message += f" '{other.name}' ({other.where})"
            severity = "warning" if alike else "error"
            self.report.blame(instr, ("hidden", instr.family), message, severity)

    def _decode(self, sample: Sample) -> None:
        decoded = packets.decode_group(self.decoder, sample.data, 0, sample.address)
        members, instr = members_of(decoded), sample.instr
        whole = sum(one.size for one in decoded) == len(sample.data)
        if whole and (sample.means(members) or self._unknown(instr, members)):
            return
        if whole and members[-1][0] is instr and _same_words(sample, decoded[-1]):
            return
        back = "; ".join(self.printer.instruction(*member) for member in members)
        message = f"`{sample.text(self.printer)}` is encoded as {sample.data.hex(' ')}, which"
        message += f" decodes as `{back}`" if members else " does not decode"
        self.report.blame(instr, ("decode", instr.family), message)

    def _unknown(self, instr: Instruction, members: list[Member]) -> bool:
        """Whether another instruction came back, of which nothing says that it differs."""
        if len(members) != 1 or members[0][0] is instr:
            return False
        return not (instr.described and members[0][0].described)

    def _parse(self, sample: Sample) -> Instruction | None:
        """The instruction that a sample's text is read as, or None after reporting why not."""
        instr, values = sample.instr, sample.values
        try:
            text = self.printer.statement(instr, values)
        except InputError:  # what follows says why
            text = self.printer.instruction(instr, values)
        statement = text.partition(self.target.comment)[0]
        try:
            reading = read_back(self.parser, statement, sample.address)
        except InputError as failure:
            message = f"'{instr.name}' prints as `{text}`, which does not assemble: "
            hint = "; `comment` cuts it short" if statement != text else ""
            cause = failure.diagnostics[0].message + hint
            self.report.blame(instr, ("parse", hint or instr.family), message + cause)
            return None
        other = reading[0][0]
        if self._unknown(instr, reading) or same_meaning(
            self.target, [(instr, values)], reading, sample.address
        ):
            return other
        message = f"the syntax of '{instr.name}' is ambiguous: `{text}` is read "
        if other is instr:
            message += f"as `{self.printer.instruction(*reading[0])}`"
        else:
            message += f"as '{other.name}' ({other.where}), which does something else"
        self.report.blame(instr, ("parse", instr.family), message)
        return None


def check_round_trips(report: Report) -> None:
    trips, instrs = _Trips(report), report.target.instructions
    for instr in instrs:
        try:
            trips.check(instr)
        except InputError as failure:
            report.adopt(failure)
    if instrs and not report.failed():
        report.say(
            "encodings",
            f"{counted(len(instrs), 'instruction')}; {counted(trips.count, 'random sample')}"
            " encode, decode, print and parse back",
        )
