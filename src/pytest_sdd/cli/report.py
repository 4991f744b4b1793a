"""Turn evidence into a page for reviewers, or into a format for other tools.

No format shows a sealed check's output, even from a run with --sdd-reveal.
"""

import sys
from argparse import ArgumentParser, Namespace
from pathlib import Path

from pytest_sdd.evidence.package import folder_of, read_contract, read_evidence
from pytest_sdd.report.disclosure import read_logs
from pytest_sdd.report.saving import save
lazy from pytest_sdd.report import github, markdown, sarif
lazy from pytest_sdd.report.pages import render_evidence

EXAMPLE = """
sdd report evidence -o report.html
sdd report evidence --format sarif -o results.sarif
"""

_FORMAT_OF_SUFFIX = {".sarif": "sarif", ".json": "sarif", ".md": "markdown"}


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("evidence", type=Path, metavar="EVIDENCE", help="an evidence folder, or its evidence.json")
    parser.add_argument(
        "-o",
        "--output",
        type=Path,
        metavar="FILE",
        help="the file to write, or - (default: report.html in the evidence folder; other formats are printed)",
    )
    parser.add_argument(
        "--format", choices=("html", "sarif", "github", "markdown"), help="default: by the ending of FILE, else html"
    )


def run(arguments: Namespace) -> int:
    output: Path | None = arguments.output
    kind = arguments.format or _FORMAT_OF_SUFFIX.get(output.suffix if output else "", "html")
    text = _render(kind, arguments.evidence)
    if output is None and kind == "html":
        output = folder_of(arguments.evidence) / "report.html"
    if output is None or output == Path("-"):
        sys.stdout.buffer.write(text.encode())
    else:
        save(output, text)
    return 0


def _render(kind: str, path: Path) -> str:
    evidence = read_evidence(path)
    logs = read_logs(evidence, folder_of(path))
    if kind == "html":
        return render_evidence(evidence, read_contract(path), logs)
    if kind == "markdown":
        return markdown.render_markdown(evidence)
    return sarif.render_sarif(evidence, logs) if kind == "sarif" else github.render_annotations(evidence, logs)
