"""Cut a module into its statements and read all but the bodies of its functions.

This is the serial part of a compilation, so a body is passed over by searching for its end.
"""

from __future__ import annotations

import re
from typing import Final

from backend import ir
from backend.frontend.llvm.label_flow import assembly_given_labels
from backend.frontend.llvm.layout import Layout
from backend.frontend.llvm.module import GLOBAL_NAME, Body, Module
from backend.frontend.llvm.own_library import block_routines
from backend.frontend.llvm.syntax import Parser
from backend.frontend.llvm.tokens import PLAIN_NAME, Cursor, Excerpt, plain, quoted, unescape
from backend.frontend.llvm.variables import read_variable
from backend.frontend.llvm.vocabulary import (
    COMDAT_KINDS,
    LINKAGES,
    MODULE_FLAGS,
    REFUSED_NAMED_METADATA,
)
from isa.model.data_model import DataModel, default_model
from isa.source import Diagnostic, InputError, Location, error

_MOST_ERRORS: Final = 50
_NAME: Final = rf'(?:{PLAIN_NAME}|"[^"\n]*")'
_OPENING: Final = re.compile(
    rf"([@%$!^]{_NAME})\s*=|(define|declare|attributes|target|module|source_filename|uselistorder)\b"
)
_BRACKET: Final = re.compile(r'"[^"\n]*"|;[^\n]*|[(){}]|^[ \t]*define\b', re.MULTILINE)
_BLOCK_ADDRESS: Final = re.compile(rf"blockaddress\s*\(\s*(@{_NAME})\s*,\s*(%{_NAME})")
_LABEL: Final = re.compile(rf"(?:^|\s)({_NAME}:)")
_WEIGHT: Final = re.compile(r"i32 (-?[0-9]{1,10})\b")
_SPACE: Final = re.compile(r"=[\w\s]*\baddrspace\s*\(\s*([0-9]{1,8})\s*\)\s*(?:global|const|ext)")
_FLAG: Final = re.compile(r'!\{\s*i32\s+[0-9]+\s*,\s*!"([^"]*)"\s*,\s*(?:i[0-9]+\s+([0-9]+))?')
_ONE_STRING: Final = re.compile(r'(![0-9]+)\s*=\s*!\{\s*!"([^"\\]*)(?:\\00)?"\s*\}')
_UNSAFE: Final = re.compile(r"[^A-Za-z0-9_.]")


class _Statement:
    def __init__(self, head: str, line: int, start: int, end: int) -> None:
        self.head = head  # the keyword or name that opens it
        self.line = line
        self.start = start
        self.end = end
        self.code: Excerpt | None = None  # a function's body


def read_module(
    text: str, file_name: str, word: int, big_endian: bool, model: DataModel | None = None
) -> Module:
    """Read LLVM IR for a machine with words, and so pointers, of this many bits."""
    if not text or text.isspace():
        raise error(Location(file_name), "the file is empty")
    return _ModuleReader(text, file_name, word, big_endian, model or default_model(word)).read()


class _ModuleReader:
    def __init__(
        self, text: str, file_name: str, word: int, big_endian: bool, model: DataModel
    ) -> None:
        self.text = text
        self.file_name = file_name
        self.module = Module(file_name, word, Layout(word, big_endian, model, ""))
        self.big_endian = big_endian
        self.errors: list[Diagnostic] = []
        self.private: list[str] = []
        self.names: set[str] = set()
        self.bodies: dict[str, Body] = {}
        self.metadata: dict[str, Excerpt] = {}

    def read(self) -> Module:
        statements = self._statements()
        for statement in statements:
            try:
                self._declare(statement)
            except InputError as failure:
                self._note(failure)
        if self.errors:
            raise InputError(self.errors)
        self._name_private_data()
        if "_register." in self.text:
            self.module.register_names = dict(_ONE_STRING.findall(self.text))
        if "blockaddress" in self.text:
            self._number_blocks()
            if " asm " in self.text:
                self.module.assembly_given_labels = assembly_given_labels(self.text)
        for statement in statements:
            if statement.head[0] == "@":
                try:
                    read_variable(self.module, self._excerpt(statement))
                except InputError as failure:
                    self._note(failure)
        self._check_aliases()
        self._check_module_flags()
        self.module.block_routines = block_routines(self.module)
        if self.errors:
            raise InputError(self.errors)
        return self.module

    def _note(self, failure: InputError) -> None:
        self.errors.extend(failure.diagnostics)
        if len(self.errors) >= _MOST_ERRORS:
            raise InputError(self.errors)

    def _excerpt(self, statement: _Statement) -> Excerpt:
        return Excerpt(self.file_name, self.text[statement.start : statement.end], statement.line)

    def _statements(self) -> list[_Statement]:
        """A line that opens no statement continues the one before."""
        text = self.text
        statements: list[_Statement] = []
        current: _Statement | None = None
        start, number = 0, 1
        while start < len(text):
            end = text.find("\n", start)
            if end < 0:
                end = len(text)
            line = text[start:end].strip()
            if line[:1] == "!" and line[1:2].isdecimal() and not _is_read(line):
                current = _Statement("!", number, start, end)
            elif line and line[0] != ";":
                opening = _OPENING.match(line)
                if opening is not None:
                    head: str = opening[2] or plain(opening[1])
                    current = _Statement(head, number, start, end)
                    statements.append(current)
                    if head == "define":
                        end = self._find_body(current, line)
                        number += text.count("\n", start, end) - 1
                        current, end = None, end - 1  # the rest of the last line is still to read
                elif current is not None and (
                    current.head[0] in "@%!" or current.head == "declare"
                ):
                    current.end = end
                else:
                    message = "expected LLVM IR, such as 'define', 'declare' or '@name =', found "
                    where = Location(self.file_name, number, 1, line)
                    raise error(where, message + quoted(line.split()[0]))
            start, number = end + 1, number + 1
        return statements

    def _find_body(self, statement: _Statement, line: str) -> int:
        """Cut a definition into its header and its body; give the position after it."""
        text = self.text
        opening = closing = -1
        if line.endswith("{") and ";" not in line and line.count("(") == line.count(")") > 0:
            opening = text.rfind("{", statement.start, statement.end)
            following = text.find("define", opening)
            closing = text.find("\n}", opening, following if following >= 0 else len(text))
        if closing >= 0:
            closing += 1
        else:
            opening, closing = self._match_braces(statement)
        statement.end = opening
        first = statement.line + text.count("\n", statement.start, opening)
        indent = opening - text.rfind("\n", 0, opening)
        statement.code = Excerpt(self.file_name, text[opening + 1 : closing], first, indent)
        return closing + 1

    def _match_braces(self, statement: _Statement) -> tuple[int, int]:
        text = self.text
        name = GLOBAL_NAME.search(text, statement.start)
        opening, depth = -1, 0
        for found in _BRACKET.finditer(text, name.end() if name else len(text)):
            mark = found[0]
            if mark == "{" or (mark == "(" and opening < 0):
                if mark == "{" and not depth:
                    opening = found.start()
                depth += 1
            elif mark == "}" or (mark == ")" and opening < 0):
                depth -= 1
                if not depth and opening >= 0:
                    return opening, found.start()
            elif mark.strip() == "define":
                break
        where = Location(self.file_name, statement.line, 1)
        if opening < 0:
            raise error(where, "expected a function's name, its parameters in '()' and then '{'")
        raise error(where, "this function's body is never closed by a '}'")

    def _declare(self, statement: _Statement) -> None:
        module, head = self.module, statement.head
        excerpt = self._excerpt(statement)
        if head == "define" or head == "declare" or head[0] == "@":
            self._declare_symbol(statement, excerpt)
        elif head[0] == "%":
            if head in module.type_definitions:
                raise Cursor(excerpt).fault(0, f"the type {quoted(head)} is defined twice")
            module.type_definitions[head] = excerpt
        elif head[0] == "$":
            parser = Parser(module, excerpt)
            kind = parser.tokens[3]
            if kind not in COMDAT_KINDS:
                raise parser.fault(3, f"the comdat kind {quoted(kind)} is not supported")
        elif head in REFUSED_NAMED_METADATA:
            if "!" in excerpt.text.partition("{")[2]:
                raise Cursor(excerpt).fault(0, f"the metadata '{head}' is not supported")
        elif head[0] == "!":
            self.metadata[head] = excerpt
            if '"branch_weights"' in excerpt.text:
                weights: list[str] = _WEIGHT.findall(excerpt.text)
                module.branch_weights[head] = [int(weight) & 0xFFFFFFFF for weight in weights]
        elif head == "attributes":
            module.attribute_groups[excerpt.text.partition("=")[0].split()[-1]] = excerpt
        elif head == "module":
            parser = Parser(module, excerpt)
            parser.at = 1
            parser.expect("asm")
            module.assembly += parser.string() + "\n"
            parser.expect_end()
        elif head == "target":
            parser = Parser(module, excerpt)
            parser.at = 1
            if not parser.accept("triple"):
                self._data_layout(parser)

    def _data_layout(self, parser: Parser) -> None:
        parser.expect("datalayout")
        parser.expect("=")
        word = self.module.word
        try:
            layout = Layout(word, self.big_endian, self.module.layout.model, parser.string())
        except ValueError as failure:
            message = f"the data layout has a malformed item {quoted(str(failure))}"
            raise parser.fault(3, message) from None
        parser.expect_end()
        width = layout.pointer(layout.stack_space).width
        mend = "; compile the source for a matching machine"
        if width != word:
            message = f"this IR has {width}-bit pointers, but the target's pointer size is {word}"
            raise parser.fault(3, message + mend)
        for number, space in layout.model.address_spaces.items():
            width = layout.pointer(number).width
            if width != space.bits:
                sizes = f"{width} bits in this IR, and {space.bits} on the target"
                raise parser.fault(3, f"a pointer to 'addrspace({number})' has {sizes}{mend}")
        if layout.big_endian != self.big_endian:
            own, other = ("big", "little") if layout.big_endian else ("little", "big")
            message = f"this IR is {own}-endian, but the target is {other}-endian"
            raise parser.fault(3, message + mend)
        self.module.layout = layout

    def _declare_symbol(self, statement: _Statement, excerpt: Excerpt) -> None:
        module, text = self.module, excerpt.text
        where = Location(self.file_name, statement.line, 1)
        found = GLOBAL_NAME.search(text)
        if found is None:
            raise error(where, "expected a name that starts with '@'")
        where.column = found.start() + 1
        token = plain(found[0])
        variable = statement.head[0] == "@"
        words = (text[found.end() :].partition("=")[2] if variable else text).split(None, 4)
        linkage = words[0] if variable and words else ""
        for word in [] if variable else words[1:4]:
            linkage = word if word in LINKAGES else linkage
        if token in module.symbols:
            raise error(where, f"{quoted(token)} is defined or declared twice")
        if variable and "addrspace" in text:
            space = _SPACE.match(text[found.end() :].lstrip())
            if space is not None:
                module.spaces[token] = int(space[1])
        module.symbols[token] = ""
        if token.startswith("@llvm."):
            return
        if variable and linkage == "private":
            self.private.append(token)
            return
        name = module.symbols[token] = _symbol_name(token, where)
        self.names.add(name)
        if linkage == "extern_weak":
            module.weak_references.append(name)
        if not variable:
            module.prototypes[token] = excerpt
        if statement.code is not None and linkage != "available_externally":
            body = self.bodies[token] = Body(name, where, module.symbols)
            body.linkage = LINKAGES.get(linkage, "global")
            body.header, body.code = excerpt, statement.code
            module.bodies.append(body)

    def _name_private_data(self) -> None:
        for token in self.private:
            name = ".L." + _UNSAFE.sub("_", token[1:].lstrip("."))
            while name in self.names:
                name = f"{name}.{len(self.names)}"
            self.names.add(name)
            self.module.symbols[token] = name

    def _number_blocks(self) -> None:
        labels: dict[str, set[str]] = {}
        counts: dict[str, int] = {}
        for found in _BLOCK_ADDRESS.finditer(self.text):
            owner, block = key = plain(found[1]), plain(found[2])
            if owner not in self.bodies or key in self.module.block_numbers:
                continue
            if owner not in labels:
                written: list[str] = _LABEL.findall(self.bodies[owner].code.text)
                labels[owner] = {"%" + plain(label)[:-1] for label in written}
            if block in labels[owner]:
                self.module.block_numbers[key] = counts[owner] = counts.get(owner, 0) + 1

    def _check_module_flags(self) -> None:
        listed = self.metadata.get("!llvm.module.flags")
        for node in [] if listed is None else Cursor(listed).tokens[2:]:
            flag = _FLAG.search(self.metadata[node].text) if node in self.metadata else None
            if flag is not None and flag[2] != "0" and not MODULE_FLAGS.has(flag[1]):
                message = f"the module flag {quoted(flag[1])} is not supported"
                self._note(Cursor(self.metadata[node]).fault(0, message))

    def _check_aliases(self) -> None:
        module = self.module
        defined = {symbol.name for symbol in [*module.data, *module.bodies]}
        aliases = {alias.name: alias for alias in module.aliases}
        followed: set[str] = set()
        for alias in module.aliases:
            chain: list[ir.Alias] = []
            last = alias
            while last.symbol in aliases and last.name not in followed:
                followed.add(last.name)
                chain.append(last)
                last = aliases[last.symbol]
            for link in chain[::-1]:
                inner = aliases[link.symbol]
                link.symbol, link.offset = inner.symbol, link.offset + inner.offset
            if alias.symbol not in defined and not self.errors:
                message = "an alias must lead to a function or variable that is defined here"
                self.errors.append(Diagnostic(alias.where, message))


def _is_read(line: str) -> bool:
    """Whether a numbered node of metadata may be branch weights or a module flag."""
    return "branch_weights" in line or ('!"' in line and _FLAG.search(line) is not None)


def _symbol_name(token: str, where: Location) -> str:
    if token[1:].isdecimal():
        return f"__unnamed_{token[1:]}"
    if token[1] != '"':
        return token[1:]
    try:
        name = unescape(token).decode().removeprefix("\x01")
    except UnicodeDecodeError:
        raise error(where, "this name is not UTF-8") from None
    if not name or not name.isprintable():
        raise error(where, "a symbol's name must be printable, and not empty")
    return name
