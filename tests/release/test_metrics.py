import shutil

import pytest
from support import archives
from support.archives import day, terms, write_attempt
from support.projects import Project
from support.signing import must, printed_json, sdd


def figures(folder, *arguments):
    done = sdd(Project(folder), "metrics", ".", "--json", *arguments)
    assert done.exit == 0, done.output
    return archives.figures_of(printed_json(done))


def patch_only(folder, name, *arguments):
    return figures(folder, *arguments)["patch-only", name]


def test_the_figures_match_those_counted_as_the_archive_was_written(tmp_path):
    expected = archives.write_archive(tmp_path, 300)
    assert all(0 < numerator < denominator for numerator, denominator in expected.values())
    assert figures(tmp_path) == expected


def test_a_window_takes_its_start_and_leaves_out_its_end(tmp_path):
    for number in range(4):
        write_attempt(tmp_path / f"a{number}", terms(f"T{number}"), number)
    assert patch_only(tmp_path, "completed_tasks", f"--since={day(1)}", "--until=2020-01-04") == (2, 2)
    assert patch_only(tmp_path, "completed_tasks", "--since=1d", "--until=2020-01-04T02:00+02:00") == (1, 1)
    assert sdd(Project(tmp_path), "metrics", ".", "--since=2021-01-01", "--until=2020-01-01").exit == 4


def test_parts_and_copies_of_an_attempt_do_not_count(tmp_path):
    write_attempt(tmp_path / "whole", terms("T"), 1)
    shutil.copytree(tmp_path / "whole", tmp_path / "backup" / "whole")
    write_attempt(tmp_path / "public", terms("T", writes="x"), 1, harness_profile="public")
    write_attempt(tmp_path / "shard", terms("T"), 1, shard="1/2")
    write_attempt(tmp_path / "whole" / "post-commit", terms("T", writes="y"), 2)
    (tmp_path / "other.json").write_text("[1]")
    assert patch_only(tmp_path, "checks_not_run") == (0, 3)
    assert patch_only(tmp_path, "material_amendments") == (0, 1)


def test_two_amendments_of_one_version_are_both_registered(tmp_path):
    for name in ("a", "b"):
        write_attempt(tmp_path / name, terms("T", "v2", writes=name), 1, amends=terms("T"))
    assert patch_only(tmp_path, "material_amendments") == (1, 1)
    assert patch_only(tmp_path, "unregistered_amendments") == (0, 1)


@pytest.mark.parametrize(("until", "expected"), [(3, (0, 1)), (6, (1, 1)), (8, (0, 1))])
def test_a_waiver_is_overdue_from_its_expiry_until_the_check_passes(tmp_path, until, expected):
    write_attempt(tmp_path / "failed", terms("T"), 1, ("PASS", "FAIL", "PASS"))
    archives.write_waiver(tmp_path / "signed.json", "T", 2, 5)
    archives.write_waiver(tmp_path / "draft.json", "T", 2, 4, signed=False)
    write_attempt(tmp_path / "mended", terms("T"), 7)
    assert patch_only(tmp_path, "overdue_waivers", f"--until={day(until)}") == expected


def test_a_gap_counts_only_after_completion(tmp_path):
    write_attempt(tmp_path / "a", terms("T"), 5)
    archives.write_gap(tmp_path / "early.json", "T", 4)
    assert patch_only(tmp_path, "invariant_gaps") == (0, 1)


def test_a_file_that_cannot_be_read_is_named_and_the_rest_is_counted(tmp_path):
    for name in ("good", "bad"):
        write_attempt(tmp_path / name, terms(name), 1)
    (tmp_path / "bad" / "evidence.json").write_text('{"schema_version": ')
    done = sdd(Project(tmp_path), "metrics", ".")
    assert (done.exit, "cannot read bad/evidence.json" in done.output, "1 of 1 tasks" in done.output) == (1, True, True)


def test_the_page(tmp_path):
    write_attempt(tmp_path / "a", terms("T"), 1, ("PASS", "NOT_RUN", "PASS"))
    must(Project(tmp_path), "metrics", ".", "--html=metrics.html")
    assert "Checks not run" in (tmp_path / "metrics.html").read_text()
