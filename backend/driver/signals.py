"""End the process on Ctrl-C, SIGTERM or a hang-up, with no child or temporary file left.

The handler does that itself, and raises nothing. Python runs handlers inside its arithmetic on long
integers too, where code that mypyc compiled takes any exception for exhausted memory, and aborts.
"""

from __future__ import annotations

import atexit
import os
import signal
import sys
import time
from contextlib import suppress

from isa.source import discard_drafts

_ENDING = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
_SIGNALLED = 128  # with the signal's number, the status by which shells report it
_GRACE = 0.5  # seconds for a child to tidy up, before it is killed
_POLL = 0.005
_DEADLINE = 2  # seconds for all of the ending: nobody may be reading the output that it flushes


def install() -> None:
    """A signal that the caller ignores, as nohup does, stays ignored."""
    for number in _ENDING:
        if signal.getsignal(number) != signal.SIG_IGN:
            signal.signal(number, _end)


def _end(number: int, _frame: object) -> None:
    status = _SIGNALLED + number
    try:
        for other in _ENDING:
            signal.signal(other, signal.SIG_IGN)
        signal.signal(signal.SIGALRM, lambda *_: os._exit(status))
        signal.alarm(_DEADLINE)
        # Among the exit functions is the one that removes every TemporaryDirectory.
        for step in (_stop_children, discard_drafts, atexit._run_exitfuncs, _flush):
            with suppress(Exception):  # what was interrupted may be in any state
                step()
    finally:
        os._exit(status)


def _flush() -> None:
    for stream in (sys.__stdout__, sys.__stderr__):
        if stream is not None:
            stream.flush()


def _stop_children() -> None:
    import psutil

    stop([child.pid for child in psutil.Process().children()])


def stop(children: list[int]) -> None:
    """End these children, and all that they started. They are left to be waited for."""
    import psutil

    def is_running(process: psutil.Process) -> bool:
        with suppress(psutil.Error):
            return process.status() != psutil.STATUS_ZOMBIE
        return False

    family: list[psutil.Process] = []
    for child in children:
        with suppress(psutil.Error):
            family += [psutil.Process(child), *psutil.Process(child).children(recursive=True)]
    for number in (signal.SIGTERM, signal.SIGKILL):
        for process in filter(is_running, family):
            with suppress(psutil.Error):
                process.send_signal(number)
        due = time.monotonic() + _GRACE
        while any(map(is_running, family)) and time.monotonic() < due:
            time.sleep(_POLL)
