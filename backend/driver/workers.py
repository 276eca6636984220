"""Share independent tasks among forked copies of this process, which need nothing sent to them.

No worker outlives the work: when one fails or is killed the rest are stopped, and each ends by
itself if this process is killed.
"""

from __future__ import annotations

import errno
import fcntl
import os
import pickle
import select
import signal
import sys
from collections.abc import Callable
from typing import Generic, NoReturn, TypeVar

from backend.driver import signals

T = TypeVar("T")

_TICKET = 2  # bytes
_MOST_BATCHES = 2000  # so that all their tickets fit in a pipe's smallest buffer


def run_all(
    work: Callable[[int], T],
    sizes: list[int],
    jobs: int,
    progress: Callable[[int, int], None] | None = None,
) -> list[T]:
    """`work(n)` for each task, in order of n. The largest are started first."""
    count = len(sizes)
    if jobs < 2 or count < 2:
        results = []
        for number in range(count):
            results.append(work(number))
            if progress is not None:
                progress(number + 1, count)
        return results
    order = sorted(range(count), key=sizes.__getitem__, reverse=True)
    tickets, issue = os.pipe()
    for batch in range(min(count, _MOST_BATCHES)):
        os.write(issue, batch.to_bytes(_TICKET, "little"))
    os.close(issue)
    done: dict[int, T] = {}
    workers = _Workers(done)

    def after(batch: int) -> None:
        workers.collect(wait=False)
        if progress is not None:
            progress(batch + 1, min(count, _MOST_BATCHES))

    try:
        for _ in range(min(jobs, count) - 1):
            workers.start(lambda: _take(work, order, tickets, None))
        done.update(_take(work, order, tickets, after))
        workers.collect(wait=True)
    finally:
        os.close(tickets)
        workers.stop()
    return [done[number] for number in range(count)]


def _take(
    work: Callable[[int], T], order: list[int], tickets: int, after: Callable[[int], None] | None
) -> dict[int, T]:
    done: dict[int, T] = {}
    while ticket := os.read(tickets, _TICKET):
        batch = int.from_bytes(ticket, "little")
        for number in order[batch::_MOST_BATCHES]:
            done[number] = work(number)
        if after is not None:
            after(batch)
    return done


class _Workers(Generic[T]):
    """Each answers once, on a pipe of its own: with all its results, or with an exception."""

    def __init__(self, done: dict[int, T]) -> None:
        self.done = done
        self._running: dict[int, int] = {}  # by pipe: the process
        self._answered: list[int] = []
        self._pipes = select.poll()

    def start(self, share: Callable[[], dict[int, T]]) -> None:
        sys.stdout.flush()  # or the copy might print it again
        sys.stderr.flush()
        parent = os.getpid()
        answer, reply = os.pipe()
        child = os.fork()
        if child == 0:
            _serve(share, parent, reply, [answer, *self._running])
        os.close(reply)
        self._running[answer] = child
        self._pipes.register(answer, select.POLLIN)

    def collect(self, wait: bool) -> None:
        """Take the answers that have come, or wait for all. Raises what a worker raised."""
        while self._running and (ready := self._pipes.poll(None if wait else 0)):
            answer = ready[0][0]
            try:
                with open(answer, "rb", closefd=False) as pipe:
                    theirs = pickle.load(pipe)
            except (EOFError, pickle.UnpicklingError):
                raise _death(os.waitpid(self._retire(answer), 0)[1]) from None
            self._answered.append(self._retire(answer))
            if isinstance(theirs, BaseException):
                raise theirs
            self.done.update(theirs)

    def _retire(self, answer: int) -> int:
        self._pipes.unregister(answer)
        os.close(answer)
        return self._running.pop(answer)

    def stop(self) -> None:
        unfinished = [self._retire(answer) for answer in list(self._running)]
        if unfinished:
            signals.stop(unfinished)
        for child in [*unfinished, *self._answered]:
            os.waitpid(child, 0)


def _death(status: int) -> Exception:
    """Why a worker ended without an answer."""
    code = os.waitstatus_to_exitcode(status)
    if code == errno.ENOMEM:
        return MemoryError()
    if code == -signal.SIGKILL:
        why = "was killed, as the system does when memory is short; a lower -j needs less"
    elif code < 0:
        why = f"was ended by a signal: {signal.strsignal(-code)}"
    else:
        why = f"ended early, with status {code}"
    return ChildProcessError(f"a worker process {why}")


def _serve(share: Callable[[], object], parent: int, reply: int, theirs: list[int]) -> NoReturn:
    """`theirs` are the parent's ends of pipes, which must close when it ends."""
    status = 1
    try:
        for pipe in theirs:
            os.close(pipe)
        # Until the answer is written, all that can happen to its pipe is that the reader goes.
        signal.signal(signal.SIGIO, lambda *_: signal.raise_signal(signal.SIGTERM))
        fcntl.fcntl(reply, fcntl.F_SETOWN, os.getpid())
        fcntl.fcntl(reply, fcntl.F_SETFL, os.O_ASYNC)
        try:
            answer = share() if os.getppid() == parent else None
        except Exception as failure:
            answer = failure.with_traceback(None)  # which holds the memory that the work took
        fcntl.fcntl(reply, fcntl.F_SETFL, 0)
        with open(reply, "wb") as file:
            pickle.dump(answer, file, pickle.HIGHEST_PROTOCOL)
        status = 0
    except MemoryError:
        status = errno.ENOMEM
    finally:
        os._exit(status)
