"""Packets in assembly: instructions between braces, on one line or several."""

from __future__ import annotations

from isa.asm.sizing import MAX_OPTIONS, Option, Sized
from isa.asm.tokens import Sentence
from isa.model import Target, packets


def cut_at_braces(sentences: list[Sentence]) -> list[Sentence]:
    """The same statements, with each brace as a statement of its own."""
    found: list[Sentence] = []
    for sentence in sentences:
        tokens = sentence.tokens
        start = 0
        for end in range(len(tokens) + 1):
            if end == len(tokens) or tokens[end] == "{" or tokens[end] == "}":
                if end > start:
                    found.append(Sentence(tokens[start:end], sentence.line, sentence.first + start))
                if end < len(tokens):
                    found.append(Sentence([tokens[end]], sentence.line, sentence.first + end))
                start = end + 1
    return found


def _size(option: Option) -> int:
    return option.size


def packet_options(target: Target, choices: list[list[Option]], opening: Sentence) -> list[Option]:
    """The legal encodings of a packet, shortest first, given those of each statement in it."""
    mixes: list[list[Sized]] = [[]]
    for options in choices:
        mixes = [mix + option.members for mix in mixes for option in options][:MAX_OPTIONS]
    found: list[Option] = []
    first_reason = ""
    for mix in mixes:
        if any([member.instr.issue is None for member in mix]):
            raise opening.error(0, "a packet holds only instructions that the target describes")
        members = [(member.instr, member.values) for member in mix]
        reason = packets.refusal(target, members, sum([member.size for member in mix]))
        first_reason = first_reason or reason
        if not reason:
            found.append(Option([mix[number] for number in packets.order(target, members)]))
            found[-1].packet = True
    if not found:
        raise opening.error(0, first_reason)
    found.sort(key=_size)
    return found
