"""Collect each file under tests/golden as one test."""

import os
import sys
from pathlib import Path

import pytest

GOLDEN = Path(__file__).resolve().parent / "golden"
sys.path.append(str(GOLDEN.parent.parent))  # last, so that an installed build is the one tested


def pytest_collect_file(parent, file_path):
    from backend.tools.golden.case import is_test

    if GOLDEN in file_path.resolve().parents and is_test(str(file_path)):
        return GoldenFile.from_parent(parent, path=file_path)
    return None


class GoldenFile(pytest.File):
    def collect(self):
        yield GoldenItem.from_parent(self, name="golden")


class GoldenItem(pytest.Item):
    def runtest(self):
        from backend.cli.main import main
        from backend.tools.golden.report import Report
        from backend.tools.golden.runner import run_test

        result = run_test(str(self.path), main)
        if not result.passed() or result.skips:
            hint = f"If this is intended: isaforge test --update {self.path}"
            pytest.fail("\n".join([*Report().lines([result])[:-1], hint]), pytrace=False)

    def reportinfo(self):
        return self.path, 0, self.path.name


def pytest_configure(config):
    """Child processes run the same build as the tests, wherever they are started."""
    import backend

    os.environ["PYTHONSAFEPATH"] = "1"
    os.environ["PYTHONPATH"] = str(Path(backend.__file__).parent.parent)
