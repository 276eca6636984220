"""Run isaforge's commands in this process, as a user would from a shell."""

import contextlib
import io
from dataclasses import dataclass

from backend.cli.main import main


@dataclass
class Outcome:
    status: int
    out: str
    err: str


def isaforge(*args):
    out, err = (io.TextIOWrapper(io.BytesIO(), "utf-8", write_through=True) for _ in range(2))
    with contextlib.redirect_stdout(out), contextlib.redirect_stderr(err):
        status = main([str(arg) for arg in args])
    return Outcome(status, *(stream.buffer.getvalue().decode() for stream in (out, err)))


def succeed(*args):
    outcome = isaforge(*args)
    assert outcome.status == 0, outcome.err
    return outcome.out


def call(target, path, function, *arguments, options=()):
    given = [f"--arg={argument}" for argument in arguments]
    return int(succeed("run", "-t", target, path, "--verify", *options, "--call", function, *given))


def write(folder, name, text):
    path = folder / name
    path.write_text(text, encoding="utf-8")
    return path
