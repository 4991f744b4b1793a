import pytest
from hypothesis import given
from hypothesis import strategies as st

from pytest_sdd.contract.patterns import Patterns, from_root, from_top


@pytest.mark.parametrize(
    ("patterns", "inside", "outside"),
    [
        (["tests"], "tests/a/b.py", "vendor/tests/a.py"),
        (["*.md"], "README.md", "docs/a.md"),
        (["src/**"], "src/a\nb.py", "src2/a.py"),
        (["./src/"], "src/a.py", "a/src/a.py"),
        (["src/**", "!src/keys.py"], "src/a.py", "src/keys.py"),
        (["**"], ".github/x", "../other/a.py"),
        (["../shared/**"], "../shared/a.py", "shared/a.py"),
        (["src/**"], "src/a.py", "src/../a.py"),
        (["caf\u00e9/**"], "cafe\u0301/a", "cafe/a"),
    ],
)
def test_patterns_are_anchored(patterns, inside, outside):
    assert Patterns(patterns).matches(inside)
    assert not Patterns(patterns).matches(outside)


paths = st.lists(st.sampled_from(["a", "b", "c d"]), min_size=1, max_size=4).map("/".join)


@given(paths, paths)
def test_a_path_comes_back_from_the_root(root, path):
    assert from_top(root, from_root(root, path)) == path


@given(paths, paths)
def test_a_wildcard_covers_the_root_and_no_more(root, folder):
    path = f"{folder}/file"
    assert Patterns(["**"]).matches(from_root(root, path)) is path.startswith(f"{root}/")
