"""Supply what a program leaves undefined from the C library, one function or variable at a time.

The library's IR depends only on the triple and on whether there is a right shift, so editing a
target seldom runs clang on it again. Each function's assembly is cached by the target, the options
and its file's IR.
"""

from __future__ import annotations

import os
from collections.abc import Callable

from backend import ir
from backend.driver import startup, workers
from backend.driver.compiler import Compiled, Compiler
from backend.frontend import clang
from backend.frontend.llvm import Body, Module
from isa import cache
from isa.binary.placement import PROVIDED
from isa.model import Target
from isa.source import InputError, read_text

FLOAT_PRINTING = "__isaforge_format_float"
_FLAGS = ["-O2", "-w", "-ffreestanding", "-fno-builtin", "-fno-unroll-loops"]
_CONSOLE = "console"
# With these clang would put the user's headers and options into the library.
_USERS_VARIABLES = ("CPATH", "C_INCLUDE_PATH", "CCC_OVERRIDE_OPTIONS")


def _library_ir(target: Target, jobs: int, shifts_right: bool = True) -> dict[str, str]:
    folder = os.path.join(clang.RUNTIME, "lib")
    paths = [
        os.path.join(clang.RUNTIME, part, name)
        for part in ("lib", "include")
        for name in sorted(os.listdir(os.path.join(clang.RUNTIME, part)))
        if name.endswith((".c", ".h"))
    ]
    command = [*clang.command(target), *_FLAGS, *([] if shifts_right else ["-DNO_RIGHT_SHIFT"])]
    key = cache.digest(*command, clang.identity(), *paths, *map(read_text, paths))
    stored = cache.load("runtime-ir", key)
    if isinstance(stored, dict):
        return stored
    sources = [path for path in paths if path.endswith(".c")]
    sizes = [os.path.getsize(path) for path in sources]
    environment = {name: os.environ[name] for name in os.environ if name not in _USERS_VARIABLES}
    texts = workers.run_all(
        lambda n: clang.compile_own(target, command, sources[n], environment), sizes, jobs
    )
    found = {os.path.relpath(path, folder): text for path, text in zip(sources, texts, strict=True)}
    cache.store("runtime-ir", key, found)
    return found


class _Member:
    """One file of the library, and the parts of it that are wanted."""

    def __init__(self, name: str, module: Module, digest: str) -> None:
        self.name = name
        self.digest = digest  # of its name and its IR
        self.module = module
        self.numbers = {body.name: number for number, body in enumerate(module.bodies)}
        self.symbols: dict[str, ir.Symbol] = {
            symbol.name: symbol for symbol in [*module.bodies, *module.data, *module.aliases]
        }
        self.wanted: set[str] = set()


class Library:
    def __init__(self, compiler: Compiler, defined: set[str]) -> None:
        self.compiler = compiler
        self.defined = defined
        self.members: list[_Member] = []
        self.exports: dict[str, _Member] = {}
        self.services: dict[str, str] = {}
        self._loaded = False
        self._add(_CONSOLE, startup.console_ir(compiler.target_info))
        how = compiler.options.code_key()
        self._key = cache.digest(cache.build_id(), compiler.target.digest, how)
        stored = cache.load("runtime", self._key)
        self._code: dict[tuple[str, str], tuple[str, list[str]]] = (
            stored if isinstance(stored, dict) else {}
        )
        self._known = len(self._code)

    def _add(self, name: str, text: str) -> None:
        module = self.compiler.parse(text, f"the C library's {name} (as IR)")
        member = _Member(name, module, cache.digest(name, text))
        self.members.append(member)
        for symbol in member.symbols.values():
            if symbol.linkage != "local":
                self.exports.setdefault(symbol.name, member)

    def _owner(self, name: str) -> _Member | None:
        if name not in self.exports and not self._loaded and name not in PROVIDED:
            self._loaded = True
            target, jobs = self.compiler.target, self.compiler.options.jobs
            shifts_right = self.compiler.target_info.costs.shifts_right()
            for file, text in _library_ir(target, jobs, shifts_right).items():
                self._add(file, text)
        return self.exports.get(name)

    def require(self, names: list[str]) -> None:
        pending: list[tuple[_Member | None, str]] = [(None, name) for name in names]
        while pending:
            bodies: list[tuple[_Member, Body]] = []
            while pending:
                member, symbol = self._resolve(*pending.pop())
                if member is None or symbol is None:
                    continue
                if isinstance(symbol, Body):
                    bodies.append((member, symbol))
                    pending += [(member, name) for name in symbol.references()]
                elif isinstance(symbol, ir.Alias):
                    pending.append((member, symbol.symbol))
                elif isinstance(symbol, ir.Data):
                    pending += [
                        (member, p.symbol) for p in symbol.pieces if isinstance(p, ir.Address)
                    ]
            self._compile(
                [(m, body) for m, body in bodies if (m.digest, body.name) not in self._code]
            )
            for member, body in bodies:
                pending += [(member, name) for name in self._code[member.digest, body.name][1]]

    def _resolve(self, user: _Member | None, name: str) -> tuple[_Member | None, ir.Symbol | None]:
        """The definition that a reference newly asks for, if any."""
        own = None if user is None else user.symbols.get(name)
        if own is None or own.linkage != "local":
            weak = user is not None and name in user.module.weak_references
            if weak or name in self.defined or name.startswith((".L", "llvm.")):
                return None, None
            if name not in self.services:
                text = startup.generated_assembly(self.compiler, name, len(self.services))
                self.services.update({name: text} if text else {})
            user = None if name in self.services else self._owner(name)
        if user is None or name in user.wanted:
            return None, None
        user.wanted.add(name)
        return user, user.symbols[name]

    def _compile(self, bodies: list[tuple[_Member, Body]]) -> None:
        def work(number: int) -> Compiled:
            member, body = bodies[number]
            return self.compiler.compile_body(member.module, member.numbers[body.name])

        sizes = [body.size for _, body in bodies]
        jobs = self.compiler.options.jobs if sum(sizes) - max(sizes, default=0) > 15_000 else 1
        results = workers.run_all(work, sizes, jobs)
        diagnostics = [one for result in results for one in result.diagnostics]
        if diagnostics:
            raise InputError(diagnostics)
        for (member, body), result in zip(bodies, results, strict=True):
            self._code[member.digest, body.name] = (result.text, result.symbols)

    def assembly(self) -> dict[str, str]:
        """By the name of each file that is needed, the text of its needed parts."""
        if len(self._code) > self._known:
            cache.store("runtime", self._key, self._code)
        texts = (
            {"system calls": "\t.text\n" + "".join(self.services.values())} if self.services else {}
        )
        for member in self.members:
            module, is_wanted = member.module, _among(member.wanted)
            if member.wanted:
                code = [
                    self._code[member.digest, body.name][0]
                    for body in filter(is_wanted, module.bodies)
                ]
                data, aliases = (
                    list(filter(is_wanted, module.data)),
                    list(filter(is_wanted, module.aliases)),
                )
                texts[member.name] = self.compiler.join(module, code, data, aliases)
        return texts


def _among(names: set[str]) -> Callable[[ir.Symbol], bool]:
    return lambda symbol: symbol.name in names
