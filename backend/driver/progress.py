"""One line on a terminal that says how long work is going. Short work shows nothing."""

from __future__ import annotations

import atexit
import sys
import time

_QUIET = 1.0  # seconds
_BETWEEN = 0.1


class Progress:
    def __init__(self, doing: str) -> None:
        self.doing = doing
        self._due = time.monotonic() + _QUIET if sys.stderr.isatty() else float("inf")
        self._shown = False

    def show(self, state: str) -> None:
        if time.monotonic() >= self._due:
            if not self._shown:
                atexit.register(self.clear)  # for an interrupt, which unwinds nothing
            self._due, self._shown = time.monotonic() + _BETWEEN, True
            print(f"\r{self.doing}: {state}\x1b[K", end="", file=sys.stderr, flush=True)

    def fraction(self, done: int, total: int) -> None:
        if done < total:
            self.show(f"{done} of {total}")
        else:
            self.clear()

    def clear(self) -> None:
        if self._shown:
            self._shown = False
            atexit.unregister(self.clear)
            print("\r\x1b[K", end="", file=sys.stderr, flush=True)

    def stop(self) -> None:
        self.clear()
        self._due = float("inf")
