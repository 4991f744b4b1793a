"""Join the evidence of all shards into one verdict.

A shard that is missing, repeated, or for another candidate or contract makes it INCONCLUSIVE. Exit 0 is PASS alone.
"""

import os
from argparse import ArgumentParser, Namespace
from pathlib import Path

from pytest_sdd.errors import NotRun, UsageError
from pytest_sdd.evidence.contents import read_bound_files
from pytest_sdd.evidence.package import folder_of, open_folder, read_evidence, write_package
from pytest_sdd.judge.merging import Package, merge
from pytest_sdd.report.github import announce
from pytest_sdd.report.terminal import print_summary, wants_colour
from pytest_sdd.results import Verdict

EXAMPLE = """
sdd verify task.yaml --shard 1/2 --evidence shards/1
sdd verify task.yaml --shard 2/2 --evidence shards/2
sdd merge shards/* -o evidence
"""


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("shards", nargs="+", type=Path, metavar="DIR", help="a shard's evidence")
    parser.add_argument("-o", "--output", required=True, type=Path, metavar="DIR", help="the folder to write")


def run(arguments: Namespace) -> int:
    output = arguments.output.resolve()
    if any(folder_of(shard).resolve() == output for shard in arguments.shards):
        raise UsageError(f"{arguments.output} is one of the shards.", "Write the result to another folder.")
    open_folder(output)
    packages, unreadable = [], []
    for shard in arguments.shards:
        try:
            evidence = read_evidence(shard)
            packages.append(Package(evidence, read_bound_files(shard, evidence)))
        except UsageError as error:
            unreadable.append(error.cause)
    if not packages:
        raise NotRun(f"INCONCLUSIVE: no shard left evidence. {unreadable[0]}")
    evidence, files = merge(packages, unreadable)
    write_package(output, evidence, files)
    logs = {name: content.decode(errors="replace") for name, content in files.items() if name.startswith("logs/")}
    announce(evidence, os.environ, logs)
    print_summary(evidence, logs, output, verbosity=0, colour=wants_colour())
    return 0 if evidence.verification.status is Verdict.PASS else 1
