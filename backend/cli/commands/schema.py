"""Print the JSON Schema of target files, for completion in editors."""

from __future__ import annotations

import argparse
import json


def configure(parser: argparse.ArgumentParser) -> None:
    """The command has no options."""


def main(args: argparse.Namespace) -> int:
    from isa.description.schema import FileSpec

    dialect = {"$schema": "https://json-schema.org/draft/2020-12/schema"}
    print(json.dumps(dialect | FileSpec.model_json_schema(), indent=2))
    return 0
