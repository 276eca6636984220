"""Outside tools that tests compare against."""

import importlib
import importlib.util
import os
import platform
import shutil
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parent.parent


def missing(what):
    """Skip the test for want of an oracle, except in CI, where that is a failure."""
    if os.environ.get("CI"):
        pytest.fail(f"{what} is not installed")
    pytest.skip(f"{what} is not installed")


def tool(name):
    """The path of an outside program."""
    return shutil.which(name) or missing(name)


def module(name):
    """An outside Python package."""
    return importlib.import_module(name) if importlib.util.find_spec(name) else missing(name)


def import_keystone():
    """It is installed only where it has a wheel."""
    if importlib.util.find_spec("keystone") is None and platform.machine() != "x86_64":
        pytest.skip("keystone has no wheel for this host")
    return module("keystone")


def call(name, *args, stdin=None, timeout=120):
    """Run an outside program that must succeed, and return its output."""
    command = [tool(name), *map(str, args)]
    done = subprocess.run(command, input=stdin, capture_output=True, text=True, timeout=timeout)
    assert done.returncode == 0, f"{name} exited {done.returncode}\n{done.stderr[:4000]}"
    return done.stdout
