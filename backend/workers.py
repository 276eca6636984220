"""Share independent tasks among forked copies of this process, which need nothing sent to them."""

from __future__ import annotations

import os
import pickle
import signal
from collections.abc import Callable
from typing import TypeVar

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
    if jobs < 2 or count < 2 or not hasattr(os, "fork"):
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
    children: dict[int, int] = {}  # by process: the pipe that it answers on
    try:
        for _ in range(min(jobs, count) - 1):
            answer, reply = os.pipe()
            child = os.fork()
            if child == 0:
                _serve(work, order, tickets, reply)
            os.close(reply)
            children[child] = answer
        done = _take(work, order, tickets, progress)
        for answer in children.values():
            with open(answer, "rb", closefd=False) as pipe:
                theirs = pickle.load(pipe)
            if isinstance(theirs, BaseException):
                raise theirs
            done.update(theirs)
    finally:
        os.close(tickets)
        for child, answer in children.items():
            os.close(answer)
            os.kill(child, signal.SIGKILL)
            os.waitpid(child, 0)
    return [done[number] for number in range(count)]


def _take(
    work: Callable[[int], T],
    order: list[int],
    tickets: int,
    progress: Callable[[int, int], None] | None,
) -> dict[int, T]:
    done: dict[int, T] = {}
    while ticket := os.read(tickets, _TICKET):
        batch = int.from_bytes(ticket, "little")
        for number in order[batch::_MOST_BATCHES]:
            done[number] = work(number)
        if progress is not None:
            progress(batch + 1, min(len(order), _MOST_BATCHES))
    return done


def _serve(work: Callable[[int], T], order: list[int], tickets: int, reply: int) -> None:
    try:
        answer: object
        try:
            answer = _take(work, order, tickets, None)
        except Exception as failure:
            answer = failure
        with open(reply, "wb") as pipe:
            pickle.dump(answer, pipe, pickle.HIGHEST_PROTOCOL)
    finally:
        os._exit(0)
