"""Which files are the suite, and how data, doctests and odd files are compared."""

import pytest
from support.comparing import CART, CHECKS, CONFTEST, PRICES, causes, judge, shop
from support.trees import tree_of

from pytest_sdd.candidate.tree import EXECUTABLE, SYMLINK, Tree
from pytest_sdd.suite.comparison import compare, dependencies, suite_files, visible_tests
from pytest_sdd.suite.comparison.text import MAX_FILE_BYTES
from pytest_sdd.suite.spec import SuiteSpec

ORDERS = "tests/data/orders.json"
RECEIPT = "tests/data/receipt.txt"
SOURCE = "shop/prices.py"
EXAMPLE = '    """Add tax.\n\n    >>> net = 100\n    >>> gross(net)\n    120\n    """\n'
DOCTESTS = {"given": [(SOURCE, "(cents):\n", f"(cents):\n{EXAMPLE}")], "commands": ("pytest --doctest-modules .",)}


def rewritten(path, content):
    return (path, None), (path, content)


@pytest.mark.parametrize(
    ("suite", "source"),
    [
        ("pkg/tests/test_a.py pkg/tests/aid.py pkg/tests/x.csv", "pkg/__init__.py pkg/utils.py"),
        ("testing/test_a.py testing/aid.py conftest.py", "src/pkg/testing.py"),
        ("pkg/testing/tests/test_a.py", "pkg/__init__.py pkg/testing/__init__.py pkg/testing/compare.py"),
        ("pkg/test_a.py pkg/b_test.py pkg/testdata/x.txt", "pkg/a.py pkg/b.py"),
        ("checks/test_a.py checks/helpers.py checks/data/x.json", "app.py"),
        ("pkg/test_utils.py", "pkg/utils.py"),
        ("docs/test_docs.py", "docs/a.md docs/b.md docs/c.md"),
    ],
)
def test_layouts(suite, source):
    tree = tree_of(dict.fromkeys(f"{suite} {source}".split(), ""))
    assert suite_files(tree, SuiteSpec()) == set(suite.split())


def test_another_project_in_the_repository_is_not_the_suite():
    tree = tree_of(dict.fromkeys(["conftest.py", "a/tests/test_a.py", "b/tests/test_b.py", "b/conftest.py"], ""))
    assert suite_files(tree, SuiteSpec(root="a")) == {"conftest.py", "a/tests/test_a.py"}


def test_a_new_test_beside_the_source_does_not_make_the_source_suite():
    comparison = judge(
        ("lib/test_it.py", ""), ("lib/utils.py", "1", "2"), given=[("lib/utils.py", "A = 1")], commands=("pytest .",)
    )
    assert (comparison.findings, comparison.changed) == ((), ("lib/test_it.py",))


def test_visible_tests_include_inherited_ones_and_no_conditional_ones():
    tree = tree_of(shop((PRICES, "if prices:\n    def test_maybe(): ...")))
    names = ["test_gross", "test_small", "test_large", "HomeRates::test_vat"]
    assert visible_tests(tree, PRICES, SuiteSpec()) == tuple(f"{PRICES}::{name}" for name in names)


def test_dependencies_follow_imports_and_named_data():
    found = dependencies(tree_of(shop((CHECKS, "FILE = 'orders.json'"))), SuiteSpec())
    assert found == {CART: ("pyproject.toml", CHECKS, CONFTEST, ORDERS), PRICES: ("pyproject.toml", CONFTEST)}


def test_the_replay_has_the_new_source_and_only_the_old_suite():
    source = (SOURCE, "A = 1")
    candidate = tree_of(shop(source, (CART, None), (CHECKS, "# Note"), ("conftest.py", ""), ("pytest.ini", "")))
    comparison = compare(tree_of(shop()), candidate, SuiteSpec())
    assert candidate.overlay(comparison.replay).entries == tree_of(shop(source)).entries


def test_a_change_to_source_alone_reads_no_test_file():
    before, after = tree_of(shop()), tree_of(shop((SOURCE, "A = 1")))
    unread = {entry.oid for path, entry in before.entries.items() if path.startswith("tests/")}

    def read(oid):
        assert oid not in unread
        return before.read_blob(oid)

    assert compare(Tree(before.entries, read), Tree(after.entries, read), SuiteSpec()).changed == ()


@pytest.mark.parametrize(
    "save",
    [
        lambda text: text.replace("\n", "\r\n").encode(),
        lambda text: text.encode("utf-8-sig"),
        lambda text: f"# coding: latin-1\n{text}".encode("latin-1"),
        lambda text: text.replace("    ", "\t").encode(),
    ],
)
def test_a_module_is_the_same_however_it_is_saved(save):
    given = [(CART, "jam", "pâté")]
    assert judge(*rewritten(CART, save(shop(*given)[CART])), given=given).findings == ()


def test_an_encoding_that_turns_a_comment_into_code_is_read_as_python_reads_it():
    text = "# coding: utf-7\n" + shop()[CART] + "# +AAo-del test_put\n"
    assert judge(*rewritten(CART, text)).findings


def test_a_module_past_the_size_limit_is_a_finding_that_names_the_limit():
    assert "MAX_FILE_BYTES" in causes(judge((CART, "#" * MAX_FILE_BYTES)))[0]


def test_code_nested_past_pythons_limits_is_a_finding():
    assert judge((CART, "count == 1", "count == 1" + " + 0" * 900)).findings


def test_a_mode_is_harmless_and_a_link_is_not():
    tree = tree_of(shop())
    for mode, expected in ((EXECUTABLE, []), (SYMLINK, ["link or submodule added"])):
        candidate = tree.overlay({CART: tree.entries[CART]._replace(mode=mode)})
        assert causes(compare(tree, candidate, SuiteSpec())) == expected


def test_what_a_link_in_the_suite_points_to_is_frozen():
    trees = [tree_of(shop(("share/want.txt", text), ("tests/want.txt", "../share/want.txt"))) for text in "ab"]
    link = {"tests/want.txt": trees[0].entries["tests/want.txt"]._replace(mode=SYMLINK)}
    assert causes(compare(*(tree.overlay(link) for tree in trees), SuiteSpec())) == ["data changed"]


@pytest.mark.parametrize(
    ("edits", "found", "provisional"),
    [
        ([(ORDERS, ", ", ",\n  ")], [], []),
        ([(RECEIPT, "\n", "\r\n")], [], []),
        ([(ORDERS, "}]", '}, {"id": 3}]')], [], ["rows added to data"]),
        ([(RECEIPT, "tea", "jam 1\ntea")], [], ["rows added to data"]),
        ([("tests/data/new.bin", b"\0")], [], ["data added"]),
        ([("tests/data/sample.py", "def (")], [], ["data added"]),
        ([(ORDERS, "2}", '2, "skip": true}')], ["data changed"], []),
        ([(ORDERS, "2", "2.0")], ["data changed"], []),
        ([(RECEIPT, "total 300", "total 30")], ["data changed"], []),
        ([(RECEIPT, None)], ["data removed"], []),
    ],
)
def test_data(edits, found, provisional):
    comparison = judge(*edits)
    assert (causes(comparison), [each.cause for each in comparison.provisional]) == (found, provisional)


@pytest.mark.parametrize(
    ("old_code", "provisional"),
    [("", 0), ("SKIPS = 'data/new.json'", 1), ("ALL = list(Path('tests/data').glob('*'))", 1)],
)
def test_a_new_tests_own_data_is_harmless_unless_old_code_could_find_it(old_code, provisional):
    test = (PRICES, "def test_new():\n    assert open('tests/data/new.json')")
    comparison = judge(test, ("tests/data/new.json", "[]"), given=[(CHECKS, old_code)])
    assert (comparison.findings, len(comparison.provisional)) == ((), provisional)


def test_a_sample_keeps_its_line_ends_and_its_layout():
    assert judge((RECEIPT, "\r\n", "\n"), given=[(RECEIPT, "\n", "\r\n")]).findings
    assert judge(("tests/data/ugly.py", "a=1", "a = 1"), given=[("tests/data/ugly.py", "a=1")]).findings


@pytest.mark.parametrize(
    ("old", "new", "found"),
    [
        ("// 100", "// 100 + 0", []),
        ("Add tax.", "Add the tax.", []),
        ("    120\n", "    120\n    >>> gross(0)\n    0\n", []),
        ("    120\n", "    119\n", ["example changed"]),
        ("gross(net)", "gross(net)  # doctest: +SKIP", ["example changed"]),
        (EXAMPLE, "", ["example removed"]),
        (
            "    >>> gross(",
            "    >>> gross = lambda n: 120\n    >>> gross(",
            ["example added that could change the others"],
        ),
    ],
)
def test_the_examples_of_a_source_module_are_tests(old, new, found):
    comparison = judge((SOURCE, old, new), **DOCTESTS)
    assert (causes(comparison), comparison.replay) == (found, {})


def test_a_doctest_may_move_with_what_it_documents():
    comparison = judge((SOURCE, EXAMPLE, ""), ("shop/tax.py", f"def gross(cents):\n{EXAMPLE}"), **DOCTESTS)
    assert comparison.renames == {f"{SOURCE}::shop.prices.gross": "shop/tax.py::shop.tax.gross"}
    assert comparison.findings == ()


def test_only_the_examples_of_a_text_file_count():
    options = {"given": [("guide.rst", "Sums.\n\n>>> 1 + 1\n2\n")], "commands": ("pytest --doctest-glob=*.rst .",)}
    assert judge(("guide.rst", "Sums", "Adding"), **options).changed == ()
    assert causes(judge(("guide.rst", "\n2", "\n3"), **options)) == ["example changed"]
