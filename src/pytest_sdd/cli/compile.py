"""Compile a contract into Task v1, for an agent platform.

The tenant and the risk are the caller's to give, never the contract's. With -o, the documents that the Task refers
to are written too, with a map of where each field of the contract went.
"""

import sys
from argparse import ArgumentParser, Namespace
from pathlib import Path

from pytest_sdd.cli._drafts import print_json, text, write_json
from pytest_sdd.contract.compilation import FIELD_MAP, compile_task
from pytest_sdd.digest import digest_bytes
from pytest_sdd.errors import UsageError
from pytest_sdd.flags import add_flags
from pytest_sdd.judge.options import Options
from pytest_sdd.judge.verifier_files import read_verifiers
from pytest_sdd.judge.version import open_version
from pytest_sdd.report.text import printable

EXAMPLE = "sdd compile task.yaml --tenant billing --risk R2 -o compiled"


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("sdd_contract", metavar="CONTRACT", help="the contract's file")
    add("--tenant", type=text, required=True, help="on whose behalf the task runs")
    add("--risk", type=text, required=True, help="its risk class, such as R2")
    add_flags(add, "", ("trusted", "amendment", "verifiers"))
    add("-o", "--output", type=Path, metavar="DIR", help="also write the Task and all that it refers to here")


def run(arguments: Namespace) -> int:
    options = Options.of(arguments)
    with open_version(options) as version:
        terms = version.terms
        inputs = {f"verifiers:{folder.name}": folder.digest for folder in read_verifiers(terms, options.verifiers)}
        inputs |= {
            f"setup:{path}": digest_bytes(terms.tree.read(path)) for path in terms.setup_files if path in terms.tree
        }
    compiled = compile_task(
        terms.contract, tenant=arguments.tenant, risk=arguments.risk, snapshot=version.snapshot, inputs=inputs
    )
    if folder := arguments.output:
        taken = [name for name in compiled.files if (folder / name).exists()]
        if taken and FIELD_MAP not in taken:
            raise UsageError(f"{folder / taken[0]} exists, and is not from an earlier compile.", "Name another folder.")
        for name, document in reversed(compiled.files.items()):
            write_json(folder / name, document)
    if version.warning:
        print(printable(version.warning), file=sys.stderr)
    print_json(compiled.task)
    return 0
