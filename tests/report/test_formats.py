import json
import os
from pathlib import Path

import jsonschema
import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace
from support.adopting import ADOPTED
from support.projects import Project
from support.reports import DIGEST, LOGS, SECRET, WEAKENED, check, evidence_of, guard, write_evidence

from pytest_sdd.cli import main
from pytest_sdd.report import markdown
from pytest_sdd.report.differences import side_by_side
from pytest_sdd.report.disclosure import MAX_LOG_BYTES, read_logs
from pytest_sdd.report.github import MAX_ANNOTATIONS, announce, render_annotations
from pytest_sdd.report.sarif import render_sarif

FORMATS = ("html", "sarif", "github", "markdown")


def test_annotations_stand_on_the_lines_at_fault():
    lines = render_annotations(evidence_of(), LOGS).splitlines()
    assert [line.split("::")[1] for line in lines] == [
        "error file=service/tests/test_queue.py,line=12,title=regression",
        "error title=sealed_slice",
        "error title=integrity",
        "error file=service/src/billing/state.py,title=scope_guard",
        "error file=service/tests/test_money.py,line=41,title=immutable_suite_guard",
        "error file=service/tests/test_queue.py,line=30,title=immutable_suite_guard",
        "warning title=lint",
    ]
    assert lines[0].endswith("TestQueue::test_due[a: b] failed: assert 1 == 2")
    assert DIGEST in lines[4]
    assert DIGEST not in lines[5], "what the witness saw cannot be approved"


def test_a_real_failure_is_annotated_on_its_line(tmp_path, capsys):
    test = "def test_first():\n    assert 0\n\nclass TestA:\n    def test_b(self):\n        int('x')\n"
    outcome = Project.create(tmp_path / "project", ADOPTED | {"tests/test_shop.py": test}).verify()
    assert main(["report", str(outcome.folder), "--format", "github"]) == 0
    assert [line.split("::")[1] for line in capsys.readouterr().out.splitlines()] == [
        f"error file=tests/test_shop.py,line={line},title=tests" for line in (2, 6)
    ]


def test_a_broken_import_or_fixture_is_annotated_on_its_line(tmp_path, capsys):
    files = {
        "task.yaml": ADOPTED["task.yaml"].replace("pytest tests", "pytest --continue-on-collection-errors"),
        "tests/test_a.py": "import os\nimport absent\n",
        "tests/test_shop.py": "import pytest\n@pytest.fixture\ndef shop():\n    int('x')\ndef test_b(shop): pass\n",
    }
    project = Project.create(
        tmp_path / "project", {f"service/{path}": text for path, text in (ADOPTED | files).items()}
    )
    assert main(["report", str(project.verify("--public", cwd="service").folder), "--format", "github"]) == 0
    assert [line.split("::")[1] for line in capsys.readouterr().out.splitlines()[:2]] == [
        "error file=service/tests/test_shop.py,line=4,title=tests",
        "error file=service/tests/test_a.py,line=2,title=tests",
    ]


@given(st.text(), st.text(min_size=1))
def test_a_finding_is_one_annotation_whatever_its_text(cause, path):
    finding = replace(WEAKENED, cause=f"{cause}\n::stop-commands::x", path=f"{path},line=1::")
    (line,) = render_annotations(evidence_of([guard(finding)]), {}).splitlines()
    assert [item.partition("=")[0] for item in line.split("::")[1].split(",")] == ["error file", "line", "title"]


def test_annotations_past_the_services_limit_are_counted():
    findings = [replace(WEAKENED, line=line) for line in range(1, MAX_ANNOTATIONS + 4)]
    *errors, notice = render_annotations(evidence_of([guard(*findings)]), {}).splitlines()
    assert len(errors) == MAX_ANNOTATIONS
    assert notice.startswith("::notice title=pytest-sdd::3 more")


def test_only_a_run_on_github_is_announced(tmp_path, capsys):
    summary = tmp_path / "summary.md"
    summary.write_text("earlier\n")
    announce(evidence_of(), {"GITHUB_STEP_SUMMARY": str(summary)})
    assert (capsys.readouterr().out, summary.read_text()) == ("", "earlier\n")
    announce(evidence_of(), {"GITHUB_STEP_SUMMARY": str(summary), "GITHUB_ACTIONS": "true"})
    assert capsys.readouterr().out.startswith("::error ")
    assert summary.read_text().startswith("earlier\n## ❌ FAIL: TASK-1 v1\n")


def test_markdown_keeps_a_candidates_text_as_text():
    hostile = "<img src=x> [a](https://example.com) @team | **b** _c_"
    text = markdown.render_markdown(evidence_of([check("a", reason=hostile, details=("```", "# heading"))]))
    assert r"| \<img src=x\> \[a\](https\://example.com) \@team \| \*\*b\*\* \_c\_ |" in text
    assert "````diff\n```\n# heading\n````" in text


def test_markdown_fits_a_job_summary():
    text = markdown.render_markdown(evidence_of([guard(*[replace(WEAKENED, new="é" * 3000)] * 200)]))
    assert len(text.encode()) < 2**20
    assert text.rstrip().endswith("It is in the evidence.")


def test_sarif_places_each_result():
    odd = replace(WEAKENED, path="a b/é#.py", new="{0}")
    (run,) = json.loads(render_sarif(evidence_of([guard(odd)], doubts=["A draft."]), {}))["runs"]
    places = [result["locations"][0]["physicalLocation"] for result in run["results"]]
    assert [(place["artifactLocation"]["uri"], place["region"]["startLine"]) for place in places] == [
        ("a%20b/%C3%A9%23.py", 41),
        ("service/task.yaml", 1),
    ]
    assert "+ {{0}}" in run["results"][0]["message"]["text"]
    assert {result["ruleId"] for result in run["results"]} == {rule["id"] for rule in run["tool"]["driver"]["rules"]}


@pytest.mark.skipif("SARIF_SCHEMA" not in os.environ, reason="set SARIF_SCHEMA to OASIS's sarif-schema-2.1.0.json")
@pytest.mark.parametrize("evidence", [evidence_of(doubts=["A draft."]), evidence_of([check("a", "PASS")])])
def test_sarif_passes_the_official_schema(evidence):
    schema = json.loads(Path(os.environ["SARIF_SCHEMA"]).read_bytes())
    jsonschema.validate(json.loads(render_sarif(evidence, LOGS)), schema, format_checker=jsonschema.FormatChecker())


@pytest.mark.parametrize("kind", FORMATS)
def test_a_revealed_run_is_sealed_again(kind, tmp_path, capsys):
    crashed = check("crashed", reason=f"`python -m {SECRET}` exited with status 1.", sealed=True, log="logs/03.log")
    folder = write_evidence(tmp_path, evidence_of([*evidence_of().verification.checks, crashed]))
    assert main(["report", str(folder), "--format", kind, "-o", "-"]) == 0
    text = capsys.readouterr().out
    assert "enqueued_count = 2" in text
    assert SECRET not in text


def test_logs_come_only_from_the_evidence_folder(tmp_path):
    (tmp_path / "private").write_text("private")
    names = ("../private", "logs/link", "logs/long")
    evidence = evidence_of([check(name, log=name) for name in names])
    folder = write_evidence(tmp_path / "evidence", evidence, {"logs/long": "x" * MAX_LOG_BYTES + "end"})
    (folder / "logs/link").symlink_to(tmp_path / "private")
    assert read_logs(evidence, folder) == {
        "logs/long": f"[3 earlier bytes are in logs/long]\n{'x' * (MAX_LOG_BYTES - 3)}end"
    }


def test_the_command_chooses_a_file_and_a_format(tmp_path, capsys):
    folder = write_evidence(tmp_path)
    assert main(["report", str(folder / "evidence.json")]) == 0
    assert (folder / "report.html").read_text().startswith("<!doctype html>")
    assert main(["report", str(folder), "-o", str(folder / "out.sarif")]) == 0
    assert json.loads((folder / "out.sarif").read_bytes())["version"] == "2.1.0"
    assert main(["report", str(folder), "-o", str(folder / "evidence.json")]) == 4
    assert main(["report", str(folder / "logs")]) == 4
    assert "is not evidence" in capsys.readouterr().err


@given(*[st.lists(st.text("ab =(", min_size=1).filter(str.strip), max_size=6)] * 2)
def test_each_side_of_a_diff_holds_its_whole_text(old, new):
    pairs = list(side_by_side("\n".join(old), "\n".join(new)))
    for lines, side in ((old, [pair.old for pair in pairs]), (new, [pair.new for pair in pairs])):
        assert ["".join(text for text, _ in pieces) for pieces in side if pieces is not None] == lines
