"""The installed command, under a name that no user's project has.

A project about a CPU may well have an `isa.py` or a `backend/` on PYTHONPATH. So before anything
else is imported, those folders go behind the ones where isaforge and its libraries are installed.
"""

import os
import sys


def main() -> None:
    listed = os.environ.get("PYTHONPATH")
    theirs = set(map(os.path.abspath, listed.split(os.pathsep))) if listed else set()
    theirs -= {os.path.dirname(os.path.abspath(__file__)), os.path.dirname(os.__file__)}
    sys.path.sort(key=theirs.__contains__)
    try:
        from backend.cli.main import console

        console()
    except KeyboardInterrupt:  # before the command has its own handler
        sys.exit(130)
