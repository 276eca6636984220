"""Write a test's recorded checks from its commands' output, and leave every other byte as it was.

A check is recorded if it has just the form that is written here. Any other is a person's, and is
neither changed nor moved. The work goes in steps, and the commands run again after each, since new
lines move the line numbers that a program may print. A step renews in place the recorded checks
that are stale or, if there are none, records the blocks that no check looks at.
"""

from __future__ import annotations

import bisect
import difflib
import os
import re
from dataclasses import replace

from backend.tools.golden import blocks, filecheck
from backend.tools.golden.blocks import Block, Pin
from backend.tools.golden.case import Case
from backend.tools.golden.directives import Check
from backend.tools.golden.judge import Printed
from isa.source import InputError, error

_ANY_LINE = "{{[0-9]+}}"
_PLACEHOLDER = "{{.*}}"  # FileCheck refuses a prefix that has no check
_COMMENT_START = re.compile(r"[ \t]*(?:;+|//+|#+|@|/\*+|\*+)?[ \t]*$")
_IN_COMMENT = re.compile(r"""\s*|(?:[^"]|"(?:[^"\\]|\\.)*+")*?(?:[;#@*]|//)\s*""")
_FINDING = re.compile(r"(?:error|warning): .*")
_LINE_NUMBER = re.compile(r"(?<=line )\d+|(?<=\w:)\d+(?=:\d)")
_C_TOKEN = re.compile(
    r"""//.*|/\*[\s\S]*?\*/|^[ \t]*\#(?:\\\n|.)*|"(?:[^"\\\n]|\\.)*"|'(?:[^'\\\n]|\\.)*'"""
    r"|\w+(?=\s*[(=\[;,])|[{};]",
    re.MULTILINE,
)
_DEFINE = re.compile(r'\s*(?:define\b[^@]*)?@("[^"]*"|[-\w.$]+)')
_ASSEMBLY_LABEL = re.compile(r'\s*(?!\.L)("(?:[^"\\]|\\.)*"|[A-Za-z_.$][\w.$]*):(?!\d)')
_NO_CODE = re.compile(r"\s*(?:$|[;#@]|//|\.(?:globl|global|weak|type|p2align|text|data|section)\b)")

_Key = tuple[str, int]  # a block's name, and how many of that name come before it


class _Edit:
    """Changes to a file's lines, which are numbered from 1."""

    def __init__(self, case: Case, data: bytes) -> None:
        self.marker = case.marker
        self.mark = b"\xef\xbb\xbf" if data.startswith(b"\xef\xbb\xbf") else b""
        parts = re.split(r"(\r\n|\r|\n)", data[len(self.mark) :].decode())
        self.lines, self.ends = parts[0::2], [*parts[1::2], ""]
        self.removed: dict[int, str] = {}  # what is left of each line
        self.added: dict[int, list[str]] = {}  # after each line

    def remove(self, check: Check) -> None:
        line, column = self.lines[check.where.line - 1], check.where.column - 1
        head, rest = line[:column], line[column:].rstrip().removesuffix("*/")
        in_block = head.rstrip().endswith("*") or not head.strip()
        if _IN_COMMENT.fullmatch(head) is None or (in_block and "*/" in rest):
            raise error(check.where, "this check is not a whole comment, so it cannot be rewritten")
        self.removed[check.where.line] = _without(line, column)

    def add(self, after: int, checks: list[str], like: Check | None = None) -> None:
        """New lines are indented and commented `like` a neighbour, if they have one."""
        head = "" if like is None else self.lines[like.where.line - 1][: like.where.column - 1]
        if not re.fullmatch(r"\s*(?:;+|//+|#+|@)\s*", head):
            head = f"{self.marker} "
        while 0 < after < len(self.lines) and self.lines[after - 1].rstrip().endswith("\\"):
            after += 1  # the next line continues this one
        self.added.setdefault(after, []).extend(head + check for check in checks)

    def result(self) -> bytes:
        newline = self.ends[0] or "\n"
        kept = [(check, newline) for check in self.added.get(0, [])]
        for number, (line, end) in enumerate(zip(self.lines, self.ends, strict=True), 1):
            if number not in self.removed or self.removed[number].strip():
                kept.append((self.removed.get(number, line), end or newline))
            kept += [(check, end or newline) for check in self.added.get(number, [])]
        text = "".join(line + end for line, end in kept)
        return self.mark + text.removesuffix(kept[-1][1]).encode()


def _without(line: str, column: int) -> str:
    """A line without the check at a column. The ends of a block comment stay."""
    head = line[:column]
    closed = line.rstrip().endswith("*/") and (head.rstrip().endswith("*") or not head.strip())
    if head.rstrip().endswith("/*") != closed:
        return head.rstrip() + "/" if closed and head.strip() == "*" else head + "*/" * closed
    return _COMMENT_START.sub("", head, count=1)


class _Output:
    """The blocks that one run's checks would record."""

    def __init__(self, printed: Printed) -> None:
        self.printed = printed
        self.findings = _findings(printed)
        self.blocks: dict[_Key, Block] = {}
        self.keys: dict[int, _Key] = {}  # by the block's first line
        counts: dict[str, int] = {}
        for block in self.findings or printed.blocks:
            name = block.lines[0] if self.findings else block.name
            counts[name] = counts.get(name, -1) + 1
            self.blocks[name, counts[name]], self.keys[block.start] = block, (name, counts[name])

    def check_lines(self, key: _Key, prefix: str) -> list[str]:
        if self.findings:
            return [f"{prefix}: {key[0]}"]
        return blocks.check_lines(self.blocks[key], prefix, self.printed.output)


def _findings(printed: Printed) -> list[Block]:
    """A failing command's errors and warnings, each as a pattern that fits at any line number."""
    if not printed.run.negated or printed.pinned:
        return []
    return [
        Block("", [_LINE_NUMBER.sub(_ANY_LINE, blocks.escape(found[0].rstrip()))], number)
        for number, line in enumerate(printed.output.split("\n"))
        if (found := _FINDING.search(line))
    ]


class Updater:
    def __init__(self) -> None:
        self.recording: set[int] = set()  # the runs, by number, that are not all by hand
        self.owed: set[tuple[int, _Key]] = set()  # their blocks that were recorded before
        self.first_step = True

    def step(self, case: Case, data: bytes, printed: list[Printed]) -> bytes:
        """The file after one more step, which is the same file when all is done."""
        step = _Step(case, data, printed, self)
        step.renew_blocks(share=self.first_step)
        step.renew_findings()
        self.first_step = False
        if not step.edit.removed and not step.edit.added:
            step.record()
        return step.edit.result()


class _Step:
    def __init__(self, case: Case, data: bytes, runs: list[Printed], updater: Updater) -> None:
        self.case = case
        self.edit = _Edit(case, data)
        self.outputs = [_Output(printed) for printed in runs]
        self.recording, self.owed = updater.recording, updater.owed
        self.users = {
            prefix: {n for n, printed in enumerate(runs) if prefix in printed.options.prefixes}
            for prefix in case.prefixes
        }
        self.by_prefix: dict[str, list[Check]] = {prefix: [] for prefix in case.prefixes}
        for check in case.checks:
            self.by_prefix[check.prefix].append(check)
        self.placeholders = {
            prefix: checks[0]
            for prefix, checks in self.by_prefix.items()
            if [(it.kind, it.text.strip()) for it in checks] == [("", _PLACEHOLDER)]
        }
        for number, printed in enumerate(runs):
            if filecheck.unused_prefixes(printed.checks, printed.options):
                self.recording.add(number)

    def _agreed(self, prefix: str, key: _Key) -> list[str] | None:
        """A block's checks, if it is the same in all the runs that have a prefix."""
        outputs = [self.outputs[number] for number in self.users[prefix]]
        texts = [it.check_lines(key, prefix) for it in outputs if key in it.blocks]
        return texts[0] if texts and texts == [texts[0]] * len(outputs) else None

    def renew_blocks(self, share: bool) -> None:
        """One that is out of order, or under the wrong prefix, goes: it is recorded anew later."""
        seen: dict[int, list[tuple[Pin, _Key | None]]] = {}  # by the END's line: in each run
        recorded: dict[_Key | None, set[int]] = {}  # the runs in which a block is
        for number, output in enumerate(self.outputs):
            pinned = [(pin, block) for pin, block in output.printed.pinned if pin.is_recorded()]
            ordered = _increasing([block.start for _, block in pinned if block is not None])
            for pin, block in pinned:
                key = output.keys[block.start] if block and block.start in ordered else None
                seen.setdefault(pin.end.where.line, []).append((pin, key))
                recorded.setdefault(key, set()).add(number)
                if block is not None:
                    self.owed.add((number, output.keys[block.start]))
        for views in seen.values():
            pin, key = views[0]
            users = self.users[pin.end.prefix]
            if len(views) < len(users) or any(it.checks != pin.checks for it, _ in views):
                continue  # another prefix's checks are part of it
            self.recording |= users
            agreed = key is not None and all(key == other for _, other in views)
            new = self._agreed(pin.end.prefix, key) if key and agreed else None
            absent = [check for it, _ in views for check in it.absent]
            if absent and new is None:
                message = "this check is written by hand, in a block that must go or move"
                raise error(absent[0].where, f"{message}; move it or delete it")
            if key and share and not absent:
                wider = [it for it, runs in self.users.items() if users < runs <= recorded[key]]
                new = None if any(self._agreed(prefix, key) for prefix in wider) else new
            self._replace(pin.checks, new or [])

    def _replace(self, old: list[Check], new: list[str]) -> None:
        """Line by line, so that remarks stay beside the checks that have not changed."""
        before = [blocks.squeezed(f"{check.name}: {check.text}") for check in old]
        matcher = difflib.SequenceMatcher(None, before, [*map(blocks.squeezed, new)])
        for action, first, stop, low, high in matcher.get_opcodes():
            if action != "equal":
                for check in old[first:stop]:
                    self.edit.remove(check)
                if low < high:
                    near = old[max(stop - 1, 0)]
                    self.edit.add(near.where.line - (stop == 0), new[low:high], near)

    def renew_findings(self) -> None:
        """Replace each recorded error or warning that is not printed by one that is, if any."""
        for output in self.outputs:
            printed = output.printed
            if not printed.run.negated or printed.pinned:
                continue
            findings, stale = [check for check in printed.checks if _is_finding(check)], set()
            while failures := self._match(printed, findings).failures if findings else []:
                stale.add(failures[0].where.line)
                findings = [check for check in findings if check.where.line not in stale]
            if stale:
                self._replace_findings(output, stale)

    def _replace_findings(self, output: _Output, stale: set[int]) -> None:
        checks = [check for check in output.printed.checks if check.kind != "NOT"]
        others = [check for check in checks if check.where.line not in stale]
        matched = self._match(output.printed, others).lines if others else {}
        taken = {line for lines in matched.values() for line in lines}
        reached = 0
        for check in checks:
            line = check.where.line
            if line in matched:
                reached = matched[line].stop
            elif line in stale and line not in self.edit.removed:
                self.edit.remove(check)
                self.recording |= self.users[check.prefix]
                start = min((it for it in output.keys if it >= reached), default=None)
                if output.findings and start is not None and start not in taken:
                    self.edit.add(line, self._agreed(check.prefix, output.keys[start]) or [], check)
                    reached = start + 1

    def _match(self, printed: Printed, checks: list[Check]) -> filecheck.Matches:
        prefixes = sorted({check.prefix for check in checks})
        options = replace(printed.options, prefixes=prefixes, forbidden=[], allow_empty=True)
        return filecheck.match(checks, printed.output, options, printed.run.where)

    def _survey(self, number: int) -> dict[_Key, tuple[int, int]]:
        """The blocks that no check looks at, and the first and last line that each may follow."""
        output = self.outputs[number]
        printed = output.printed
        checks = [it for it in printed.checks if it.prefix not in self.placeholders]
        matches = self._match(printed, [it for it in checks if it.kind not in ("NOT", "END")])
        if matches.failures:
            raise InputError(matches.failures)
        covered: set[int] = set()  # the lines of the output that checks match
        spanned: set[int] = set()  # by a NOT, which a new label would cut short
        starts: list[int] = []  # where the output stands at each check that matches
        bounds: list[tuple[int, int]] = []
        reached = previous = 0
        guarded = False
        for check in checks:
            lines = matches.lines.get(check.where.line)
            guarded |= check.kind == "NOT"
            if lines is not None:
                covered.update(lines)
                spanned.update(range(reached, lines.start) if guarded else ())
                reached, guarded = max(reached, lines.stop), False
                starts.append(reached - 1)
                bounds.append((previous, check.where.line - 1))
            previous = check.where.line
        bounds.append((previous, len(self.case.lines)))
        spanned.update(range(reached, printed.output.count("\n") + 1) if guarded else ())
        return {
            key: bounds[bisect.bisect_left(starts, block.start)]
            for key, block in output.blocks.items()
            if covered.isdisjoint(block.span)
            and (spanned.isdisjoint(block.span) or (number, key) in self.owed)
        }

    def record(self) -> None:
        """Put each new block under its source, as far as the order of the checks allows."""
        free = {number: self._survey(number) for number in sorted(self.recording)}
        places = _places(self.case.path, self.case.lines)
        last = max(number for number, line in enumerate(self.case.lines, 1) if line.strip())
        floors = dict.fromkeys(free, 0)
        written = set()
        for key in _merged([list(each) for each in free.values()]):
            waiting = {number for number, each in free.items() if key in each}
            name = self.outputs[min(waiting)].blocks[key].name
            wanted = places.get(name.strip('"'), min(places.values(), default=last - 1)) + 1
            for prefix, users in sorted(self.users.items(), key=lambda pair: -len(pair[1])):
                lines = self._agreed(prefix, key) if users <= waiting else None
                if lines is None:
                    continue
                low = max(max(free[number][key][0], floors[number]) for number in users)
                high = min(free[number][key][1] for number in users)
                if low <= high:
                    place = min(max(wanted, low), high)
                    self.edit.add(place, lines)
                    floors |= dict.fromkeys(users, place)
                    waiting -= users
                    written.add(prefix)
            if waiting:
                what = f"for '{name}' " if name else ""
                message = f"its output {what}differs from another run's"
                where = self.outputs[max(waiting)].printed.run.where
                raise error(where, f"{message}: give it its own --check-prefix")
        for number in free:
            printed = self.outputs[number].printed
            if not printed.checks and not free[number]:
                raise error(printed.run.where, "the command printed nothing to record")
        for prefix, checks in self.by_prefix.items():
            if prefix in written and prefix in self.placeholders:
                self.edit.remove(self.placeholders[prefix])
            elif prefix not in written and not checks and self.users[prefix] & self.recording:
                self.edit.add(max(last, *floors.values()), [f"{prefix}: {_PLACEHOLDER}"])


def _is_finding(check: Check) -> bool:
    text = blocks.spelt(replace(check, text=check.text.replace(_ANY_LINE, "1")))
    plain = not check.kind and check.count == 1 and not check.literal
    return plain and _FINDING.match(text or "") is not None


def _increasing(numbers: list[int]) -> set[int]:
    """A longest increasing subsequence."""
    tails: list[int] = []
    before: dict[int, int | None] = {}
    for number in numbers:
        length = bisect.bisect_left(tails, number)
        before[number] = tails[length - 1] if length else None
        tails[length : length + 1] = [number]
    kept, current = set(), tails[-1] if tails else None
    while current is not None:
        kept.add(current)
        current = before[current]
    return kept


def _merged(sequences: list[list[_Key]]) -> list[_Key]:
    """All keys, in an order that keeps each sequence's where they do not conflict."""
    merged = list(sequences[0]) if sequences else []
    for sequence in sequences[1:]:
        position = 0
        for key in sequence:
            if key not in merged:
                merged.insert(position, key)
            position = merged.index(key) + 1
    return merged


def _places(path: str, lines: list[str]) -> dict[str, int]:
    """The line, from 0, that each function's or object's checks go under."""
    suffix = os.path.splitext(path)[1].lower()
    places: dict[str, int] = {}
    if suffix == ".c":
        return _c_places("\n".join(lines))
    name = ""
    for number, line in enumerate(lines):
        if suffix == ".ll":
            found = _DEFINE.match(line)
            if found is not None:
                places[found[1].strip('"')] = number
        elif suffix in (".s", ".ir", ".mir") and not _NO_CODE.match(line):
            found = _ASSEMBLY_LABEL.match(line)
            name = name if found is None else found[1].strip('"')
            places[name] = number
    return places


def _c_places(text: str) -> dict[str, int]:
    """Each name of the outermost level, with the line on which its last definition ends."""
    places: dict[str, int] = {}
    names: list[str] = []
    depth = line = done = 0
    for found in _C_TOKEN.finditer(text):
        token = found[0]
        line, done = line + text.count("\n", done, found.start()), found.start()
        depth += (token == "{") - (token == "}")
        if depth == 0 and token in ("}", ";"):
            for name in names:
                places[name] = line if token == "}" else places.get(name, line)
            names = []
        elif depth == 0 and token.isidentifier():
            names.append(token)
    return places
