"""`make demo` runs the example's whole matrix. These are the parts that are worth their time on every run."""

import pytest
import yaml
from support.example import EXAMPLE, example_project


@pytest.fixture(scope="module")
def example(tmp_path_factory):
    return example_project(tmp_path_factory.mktemp("example") / "billing_api")


def test_every_patch_applies_and_is_in_the_matrix(example):
    listed = sorted(row["candidate"] for row in yaml.safe_load((EXAMPLE / "matrix.yaml").read_text())["candidates"])
    assert listed == sorted(f"candidates/{patch.name}" for patch in (EXAMPLE / "candidates").iterdir())
    for patch in listed:
        example.git("apply", "--check", patch)


def test_the_fix_passes_all_six_checks(example):
    outcome = example.gate("--sdd-candidate=candidates/fixed.patch")
    assert (outcome.exit, outcome.verdict) == (0, "PASS"), outcome.output
    assert list(outcome.statuses.values()) == ["PASS"] * 6


def test_a_filter_that_never_rechecks_loses_every_schedule(example):
    outcome = example.gate("--sdd-candidate=candidates/never_rechecks.patch", "-k", "sealed_cancelled_slice")
    assert (outcome.exit, outcome.verdict) == (1, "FAIL"), outcome.output
    assert outcome.checks["sealed_cancelled_slice"]["observations"] == {"enqueued_count": 3}
