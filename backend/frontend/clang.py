"""Turn C into LLVM IR, with the clang on PATH or else the one that the `clang` extra installs."""

from __future__ import annotations

import os
import re
import shutil
import signal
import subprocess
import sys
import tempfile
from collections.abc import Mapping
from importlib.util import find_spec

from backend.frontend import byte_order, register_names
from backend.frontend.jump_buffer import jump_buffer
from backend.frontend.lock_free import lock_free_flags
from isa import cache
from isa.model import Target
from isa.source import Diagnostic, InputError, Location, error, note_input, read_text

RUNTIME = os.path.join(os.path.dirname(os.path.dirname(os.path.abspath(__file__))), "runtime")
_OLDEST_READ = 15  # earlier releases write typed pointers
_OLDEST_TESTED = 19
_MEND = f"install clang {_OLDEST_TESTED} or later, or isaforge's extra `clang`"
_FLAGS = (
    "-S -emit-llvm -nostdlibinc -fno-pic -fno-vectorize -fno-slp-vectorize -fomit-frame-pointer "
    "-fno-unwind-tables -fno-asynchronous-unwind-tables -fno-stack-protector -fno-math-errno "
    "-ffp-contract=off -fno-color-diagnostics -fno-crash-diagnostics -D__isaforge__"
).split()
_MESSAGE = re.compile(r"(?:(.+?):(\d+):(\d+)|.+?): (?:fatal )?(error|warning|note): (.*)")

# Macros that tell of C's types, though not every triple defines them.
_DATA_MODEL = re.compile(
    r"_+(SIZEOF_|FLT|I?LP\d\d|(BIG|LITTLE)_ENDIAN|ELF_|GCC_HAVE_)|.*_UNSIGNED__"
)
_NO_MACHINE = "spir"  # a triple that describes no hardware

_found: dict[tuple[str, ...], list[str]] = {}


def find_clang() -> list[str]:
    """The command. `ISAFORGE_CLANG` names another, or is `ziglang` for the extra's."""
    chosen = os.environ.get("ISAFORGE_CLANG", "")
    key = (chosen, *os.get_exec_path())
    if key not in _found:
        _found[key] = _named(chosen) if chosen else _best()
    return _found[key]


def _named(name: str) -> list[str]:
    path = shutil.which(name)
    found = _readable(path) if path else _bundled() if name == "ziglang" else None
    if found is None:
        missing = f"'{name}', which ISAFORGE_CLANG names,"
        raise error(Location(), f"compiling C needs {missing} and it was not found; {_MEND}")
    return found


def _best() -> list[str]:
    numbered = _numbered()
    newest = max(numbered, default=0)
    if newest >= _OLDEST_TESTED:
        return [numbered[newest]]
    plain = shutil.which("clang")
    if plain and not _too_old(plain):
        return [plain]
    bundled = _bundled()
    if bundled:
        return bundled
    last = numbered.get(newest, plain)
    if last is None:
        raise error(Location(), f"compiling C needs clang and it was not found; {_MEND}")
    return _readable(last)


def _numbered() -> dict[int, str]:
    """Each `clang-N` on PATH, by N."""
    folders = [one for one in os.get_exec_path() if os.access(one, os.R_OK) and os.path.isdir(one)]
    names = {name for one in folders for name in os.listdir(one) if name.startswith("clang-")}
    paths = {int(name[6:]): shutil.which(name) for name in sorted(names) if name[6:].isdecimal()}
    return {number: path for number, path in paths.items() if path}


def _bundled() -> list[str] | None:
    package = find_spec("ziglang")
    if package is None or package.origin is None:
        return None
    folder = os.path.dirname(package.origin)
    headers = os.path.join(folder, "lib", "include")
    return [os.path.join(folder, "zig"), "clang", "-isystem", headers]


def _readable(path: str) -> list[str]:
    old = _too_old(path)
    if old:
        raise error(Location(), f"{path} is clang {old}, whose IR is too old to read; {_MEND}")
    return [path]


def _too_old(path: str) -> int | None:
    """The major version, if it is one whose IR cannot be read."""
    found = re.search(r"clang version (\d+)", _release([path]))
    return int(found[1]) if found and int(found[1]) < _OLDEST_READ else None


def _release(clang: list[str]) -> str:
    """The state of the program's file, and what it says of its version. Asking takes as long as
    compiling a small file, so the answer is cached, unless the file is a wrapper (a script,
    ccache) and so stays the same when the clang behind it is replaced."""
    real = os.path.realpath(clang[0])
    status = os.stat(real)
    stamp = cache.digest(real, f"{status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}")
    said = cache.load("clang", stamp)
    if not isinstance(said, str):
        done = subprocess.run([*clang[:2], "--version"], capture_output=True)
        said = done.stdout.decode(errors="replace")
        with open(real, "rb") as file:
            is_itself = file.read(4) == b"\x7fELF" and re.search(r"/(clang[^/]*|zig)$", real)
        if is_itself and not done.returncode:
            cache.store("clang", stamp, said)
    return stamp + said


def identity() -> str:
    """Differs whenever clang does; part of the key of whatever is kept of its output."""
    return _release(find_clang())


def command(target: Target) -> list[str]:
    clang = find_clang()
    headers = ["-isystem", os.path.join(RUNTIME, "include")]
    return [
        *clang[:2],
        *headers,
        *clang[2:],
        f"--target={target.c_triple}",
        *_FLAGS,
        *[f"-U{name}" for name in (_machine_macros(target) if target.c_borrowed else [])],
        *lock_free_flags(target),
        *(byte_order.MACROS if target.c_turned else []),
        *[f"-U{name}" for name in target.c_macros],
        *[f"-D{name}={value}" for name, value in target.c_macros.items() if value],
        *target.c_flags,
    ]


def _machine_macros(target: Target) -> list[str]:
    """The macros by which the triple tells what machine it is."""
    key = cache.digest(identity(), target.c_triple, _DATA_MODEL.pattern)
    names = cache.load("clang-macros", key)
    if not isinstance(names, list):
        own, common = (_predefined(triple) for triple in (target.c_triple, _NO_MACHINE))
        names = sorted(name for name in own - common if not _DATA_MODEL.match(name))
        cache.store("clang-macros", key, names)
    return names


def _predefined(triple: str) -> set[str]:
    listing = run_clang([*find_clang()[:2], f"--target={triple}", "-E", "-dM"], os.devnull)
    return set(re.findall(r"^#define (\w+)", listing, re.MULTILINE))


def run_clang(arguments: list[str], path: str, environment: Mapping[str, str] | None = None) -> str:
    return _output(_run([*arguments, "-x", "c", _as_argument(path)], None, environment), path)


def compile_own(
    target: Target, arguments: list[str], path: str, environment: Mapping[str, str]
) -> str:
    """The IR of a file of the library."""
    if not target.c_turned:
        return run_clang(arguments, path, environment)
    arguments = [*arguments, *byte_order.UNOPTIMISED]
    return _turned(target, arguments, run_clang(arguments, path, environment), path, environment)


def _turned(
    target: Target,
    arguments: list[str],
    text: str,
    path: str,
    environment: Mapping[str, str] | None = None,
) -> str:
    """Optimised big-endian IR, from the front end's."""
    quiet = [*arguments, "-w", "-Qunused-arguments"]

    def front_end(source: str, options: list[str]) -> str:
        done = _run([*quiet, *options, "-x", "cpp-output", "-"], source, environment)
        if done.returncode and _refuses_names(done.stderr, _letters(target)):
            return _with_own_names(quiet, source, path, _letters(target), options)
        return _output(done, path)

    def optimiser(unoptimised: str) -> str:
        levels = [one for one in arguments if re.fullmatch(r"-O\w?|-f(no-)?unroll-loops", one)]
        options = [f"--target={_NO_MACHINE}", *_FLAGS, "-O0", *levels, "-w", "-Qunused-arguments"]
        done = _run([*find_clang()[:2], *options, "-x", "ir", "-"], unoptimised, environment)
        return _output(done, path)

    source = run_clang([*quiet, "-E"], path, environment)
    text = byte_order.turn(text, source, path, front_end)
    return byte_order.optimise(text, _NO_MACHINE, path, optimiser)


def _letters(target: Target) -> dict[str, bool]:
    return {letter: bool(operand.classes) for letter, operand in target.constraints.items()}


def _refuses_names(said: bytes, letters: dict[str, bool]) -> bool:
    words = [b"regist", b"clobber", *([b"constraint"] if letters else [])]
    return any(word in said for word in words)


def _as_argument(path: str) -> str:
    return os.path.join(".", path) if path.startswith(("-", "@")) else path


def _run(
    arguments: list[str], text: str | None = None, environment: Mapping[str, str] | None = None
) -> subprocess.CompletedProcess[bytes]:
    given = None if text is None else text.encode(errors="surrogateescape")
    return subprocess.run(
        [*arguments, "-o", "-"], input=given, capture_output=True, env=environment
    )


def _output(done: subprocess.CompletedProcess[bytes], path: str) -> str:
    said = done.stderr.decode(errors="replace")
    if done.returncode:
        raise InputError(_diagnostics(said, path, done.returncode))
    sys.stderr.write(said)
    return done.stdout.decode(errors="surrogateescape")


def _diagnostics(said: str, path: str, status: int) -> list[Diagnostic]:
    found = [
        Diagnostic(Location(m[1] or path, int(m[2] or 0), int(m[3] or 0)), m[5], m[4])
        for m in map(_MESSAGE.fullmatch, said.split("\n"))
        if m is not None
    ]
    if status < 0 or all(one.severity != "error" for one in found):
        cause = [signal.strsignal(-status) or ""] if status < 0 else []
        cause += [said.strip()] if said.strip() and not found else []
        why = ": ".join(cause) or f"status {status}"
        found.append(Diagnostic(Location(path), f"clang failed: {why}"))
    return found


def compile_c(target: Target, path: str, flags: list[str]) -> str:
    """The IR of a user's file. What it includes counts among the command's inputs."""
    try:
        if not read_text(path).strip():
            raise error(Location(path), "the file is empty")
    except InputError as failure:
        if not failure.diagnostics[0].where.line:  # C may have any bytes in its strings
            raise
    arguments = [*command(target), *flags, *(byte_order.UNOPTIMISED if target.c_turned else [])]
    if target.abi is not None:
        size = jump_buffer(target.abi, target.data_model.pointer_bits)[1]
        arguments.append(f"-D__ISAFORGE_JMP_BUF_SIZE__={size}")
    if target.mem.cell_bytes > 1:
        arguments.append(f"-D__ISAFORGE_CELL_BYTES__={target.mem.cell_bytes}")
    done = _run_noting_headers([*arguments, "-x", "c"], path)
    letters = _letters(target)
    if done.returncode:
        uses_own = _refuses_names(done.stderr, letters)
    else:
        uses_own = register_names.needs_carrying(done.stdout.decode("latin-1"), letters)
    if uses_own:
        source = _output(_run_noting_headers([*arguments, "-E", "-x", "c"], path), path)
        text = _with_own_names(arguments, source, path, letters, [])
    else:
        text = _output(done, path)
    _check_features(target, arguments, path, text)
    return _turned(target, arguments, text, path) if target.c_turned else text


def _check_features(target: Target, arguments: list[str], path: str, text: str) -> None:
    """A feature that every function has only describes the triple."""
    for feature in target.c_lacks:
        asked = re.compile(rf'"target-features"="(?:[^"]*,)?\+{re.escape(feature)}[,"]')
        if f"+{feature}" in text and asked.search(text):
            plain = _run([*arguments, "-w", "-x", "c", "-"], "void probe(void) {}")
            if not asked.search(_output(plain, path)):
                what = f"a function's attribute `target` asks for '{feature}'"
                raise error(Location(path), f"{what}, which target '{target.name}' lacks")


def _with_own_names(
    arguments: list[str], source: str, path: str, letters: dict[str, bool], options: list[str]
) -> str:
    source = register_names.disguise_letters(source, letters)
    places = register_names.find_names(source)
    names = list(dict.fromkeys(name for _, _, name in places))
    from_text = [*arguments, "-Qunused-arguments", "-x", "cpp-output", "-"]

    def respelt(written: list[str]) -> list[str]:
        if not written:
            return []
        probed = _run([*from_text, "-w"], register_names.probe(written))
        if probed.returncode:
            message = f"the file names {len(names)} registers, more than clang's triple has"
            raise error(Location(path), f"{message}; split it")
        return register_names.probed_names(_output(probed, path))[: len(written)]

    stand_ins = respelt([str(number) for number in range(len(names))])
    done = _run([*from_text, *options], register_names.disguise(source, places, names, stand_ins))
    text = register_names.restore_letters(_output(done, path), letters)
    return register_names.restore(text, names, stand_ins, respelt(stand_ins))


def preprocess_assembly(target: Target, path: str, flags: list[str]) -> str:
    arguments = [*command(target), *flags, "-Qunused-arguments", "-E", "-x", "assembler-with-cpp"]
    return _output(_run_noting_headers(arguments, path), path)


def _run_noting_headers(arguments: list[str], path: str) -> subprocess.CompletedProcess[bytes]:
    with tempfile.TemporaryDirectory(prefix="isaforge-") as folder:
        rule = os.path.join(folder, "rule")
        done = _run([*arguments, _as_argument(path), "-MD", "-MT", "ir", "-MF", rule])
        for header in [] if done.returncode else _prerequisites(rule):
            note_input(header)
    return done


def _prerequisites(path: str) -> list[str]:
    """The files that a rule for make depends on."""
    with open(path, "rb") as file:
        rule = os.fsdecode(file.read()).replace("\\\n", " ")
    words = re.findall(r"(?:\\ |[^ \n])+", rule)[1:]
    return [re.sub(r"\\(?=[ #])|\$(?=\$)", "", word) for word in words]
