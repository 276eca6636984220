"""However a command ends, it says why, and leaves no process and no temporary file."""

import contextlib
import os
import resource
import signal
import subprocess
import sys
import time

import psutil
import pytest

from tests.commands import succeed, write

ISAFORGE = [sys.executable, "-m", "backend"]
ONE = "define i32 @f(i32 %a) {\n  ret i32 %a\n}\n"
PATIENCE = 60  # seconds; only a failing test waits so long
# Two workers and their parent each say who they are, and start a task that never ends.
BUSY = """
import os, subprocess, sys, tempfile, time
from backend.cli import main as cli
from backend.driver import workers

def work(number):
    with tempfile.TemporaryDirectory():
        os.write(1, b"%d\\n" % os.getpid())
        {task}

cli._dispatch = lambda argv: workers.run_all(work, [1] * 1000, 3)
parent = os.getpid()
cli.console()
"""


@contextlib.contextmanager
def started(command, folder, **environment):
    (folder / "tmp").mkdir()
    with subprocess.Popen(
        command,
        cwd=folder,
        env=os.environ | environment | {"TMPDIR": str(folder / "tmp")},
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        start_new_session=True,
        preexec_fn=reset_signals,
    ) as process:
        try:
            yield process
        finally:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)


def reset_signals():
    for number in (signal.SIGINT, signal.SIGHUP):
        signal.signal(number, signal.SIG_DFL)


def wait_until(condition):
    due = time.monotonic() + PATIENCE
    while not condition():
        assert time.monotonic() < due
        time.sleep(0.01)


def running(leader):
    found = []
    for process in psutil.process_iter():
        with contextlib.suppress(psutil.Error, OSError):
            if os.getsid(process.pid) == leader.pid and process.status() != psutil.STATUS_ZOMBIE:
                found.append(process.pid)
    return found


@contextlib.contextmanager
def busy(folder, task):
    with started([sys.executable, "-c", BUSY.format(task=task)], folder) as process:
        seen = set()
        while len(seen) < 3:
            seen.add(int(process.stdout.readline()))
        yield process, sorted(seen - {process.pid})


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_a_signal_ends_workers_and_what_they_started(tmp_path, number):
    with busy(tmp_path, "subprocess.run(['sleep', '1000'])") as (process, _):
        wait_until(lambda: len(running(process)) == 6)
        process.send_signal(number)
        assert process.wait(PATIENCE) == 128 + number
        assert running(process) == [] and os.listdir(tmp_path / "tmp") == []
        assert process.stderr.read() == ""


def test_ctrl_c_raises_nothing_in_the_code_that_it_interrupts(tmp_path):
    """Compiled code would abort, if that code were multiplying long integers."""
    task = "try: time.sleep(1000)\n        finally: os.write(2, b'unwound')"
    with busy(tmp_path, task) as (process, _):
        os.killpg(process.pid, signal.SIGINT)
        assert process.communicate(timeout=PATIENCE)[1] == "" and process.returncode == 130


def test_workers_end_when_their_parent_is_killed(tmp_path):
    with busy(tmp_path, "time.sleep(1000)") as (process, _):
        process.kill()
        wait_until(lambda: not running(process))


@pytest.mark.parametrize(
    ("number", "cause"), [(signal.SIGKILL, "memory is short"), (signal.SIGUSR1, "User defined")]
)
def test_a_dead_worker_is_reported_before_the_work_is_done(tmp_path, number, cause):
    with busy(tmp_path, "time.sleep(0.2 if os.getpid() == parent else 1000)") as (process, workers):
        os.kill(workers[0], number)
        said = process.communicate(timeout=PATIENCE)[1]
        assert process.returncode == 1 and running(process) == []
        assert said.startswith("isaforge: error: a worker process") and cause in said


def test_sigterm_ends_clang_and_keeps_the_old_output(tmp_path):
    clang = write(tmp_path, "cc", '#!/bin/sh\n[ "$1" = --version ] || { : > began; sleep 1000; }\n')
    clang.chmod(0o755)
    write(tmp_path, "f.c", "int x;")
    old = write(tmp_path, "f.s", "old")
    command = [*ISAFORGE, "compile", "-t", "rv32im", "f.c", "-o", "f.s"]
    with started(command, tmp_path, ISAFORGE_CLANG=str(clang)) as process:
        wait_until(lambda: (tmp_path / "began").exists() and len(running(process)) == 3)
        process.terminate()
        assert process.wait(PATIENCE) == 143 and running(process) == []
    assert old.read_text() == "old" and os.listdir(tmp_path / "tmp") == []


def shell(folder, line, **options):
    write(folder, "f.ll", ONE)
    script = f'compile() {{ "$0" -m backend compile -t rv32im "$@"; }}; {line}'
    command = ["sh", "-c", script, sys.executable]
    return subprocess.run(command, cwd=folder, capture_output=True, text=True, **options)


@pytest.mark.parametrize(
    ("line", "status", "said"),
    [
        ("compile f.ll -o f.s <&- >&- 2>&- && grep -q f: f.s", 0, ""),
        ("compile f.ll >&-", 1, "isaforge: error: cannot write: Bad file descriptor\n"),
        ("compile f.ll > /dev/full", 1, "isaforge: error: cannot write: No space left on device\n"),
        ("compile none.ll 2>&-", 1, ""),
        ("compile none.ll 2> /dev/full", 1, ""),
    ],
)
def test_closed_and_full_streams(tmp_path, line, status, said):
    done = shell(tmp_path, line)
    assert (done.returncode, done.stdout, done.stderr) == (status, "", said)


def test_a_reader_that_has_left_is_no_cause_for_a_message(tmp_path):
    reader, writer = os.pipe()
    os.close(reader)
    done = subprocess.run([*ISAFORGE, "targets"], stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)
    assert (done.returncode, done.stderr) == (1, b"")


def test_a_stream_s_name_adds_to_the_stream(tmp_path):
    shell(tmp_path, "{ echo before; compile f.ll -o /dev/stdout; echo after; } > log", check=True)
    code = succeed("compile", "-t", "rv32im", tmp_path / "f.ll")
    assert (tmp_path / "log").read_text() == f"before\n{code}after\n"


def test_exhausted_memory_is_named(tmp_path):
    source = write(tmp_path, "big.s", ".fill 120000000, 1, 1\n")
    succeed("asm", "-t", "rv32im", write(tmp_path, "small.s", "nop\n"))
    done = subprocess.run(
        [*ISAFORGE, "asm", "-t", "rv32im", source, "-o", tmp_path / "out"],
        capture_output=True,
        text=True,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_AS, (110 << 20, 110 << 20)),
    )
    assert (done.returncode, done.stderr) == (1, "isaforge: error: out of memory\n")
    assert not (tmp_path / "out").exists()
