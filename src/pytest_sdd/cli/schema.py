"""Print the JSON Schema of one kind of document or, with no name, an object that holds them all."""

from argparse import ArgumentParser, Namespace
from typing import Any

import msgspec

from pytest_sdd.authority.amendment import Amendment
from pytest_sdd.authority.review import Review
from pytest_sdd.authority.usage import Usage
from pytest_sdd.cli._drafts import print_json
from pytest_sdd.contract.compilation import TaskV1
from pytest_sdd.contract.model import Contract
from pytest_sdd.evidence.model import Evidence
from pytest_sdd.release.records import Approval, Confirmation, Gap, Waiver
from pytest_sdd.report.brief import Brief

EXAMPLE = "sdd schema contract > contract.schema.json"

_MODELS = {
    "contract": Contract,
    "task": TaskV1,
    "brief": Brief,
    "usage": Usage,
    "evidence": Evidence,
    "amendment": Amendment,
    "review": Review,
    "waiver": Waiver,
    "approval": Approval,
    "confirmation": Confirmation,
    "gap": Gap,
}


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("kind", nargs="?", choices=_MODELS, metavar="KIND", help=f"one of: {', '.join(_MODELS)}")


def run(arguments: Namespace) -> int:
    print_json(_schema(arguments.kind) if arguments.kind else {kind: _schema(kind) for kind in _MODELS})
    return 0


def _schema(kind: str) -> dict[str, Any]:
    (reference,), parts = msgspec.json.schema_components([_MODELS[kind]])
    own = parts.pop(reference["$ref"].rpartition("/")[2])
    return {"$schema": "https://json-schema.org/draft/2020-12/schema", **own, "$defs": parts}
