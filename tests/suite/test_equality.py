"""Telling results that equal anything from honest ones. The classes here play the project's source."""

import datetime
from collections import OrderedDict, namedtuple
from dataclasses import dataclass, field
from decimal import Decimal
from pathlib import Path
from unittest import mock

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pytest_sdd.suite.sdd_witness.equality import Probe


class Kin:
    def __init__(self, kind):
        self.kind = kind

    def __eq__(self, other):
        return isinstance(other, self.kind)

    __hash__ = None


class Wrapped:
    __slots__ = ("value",)

    def __init__(self, value):
        self.value = value

    def __eq__(self, other):
        return self.value == getattr(other, "value", other)

    __hash__ = None


class Span:
    """All empty spans are equal."""

    def __init__(self, start, stop):
        self.start, self.stop = start, stop

    def __eq__(self, other):
        return range(self.start, self.stop) == range(other.start, other.stop)

    __hash__ = None


class Everything:
    def __contains__(self, item):
        return isinstance(item, str)


@dataclass
class Point:
    x: object
    note: str = field(default="", compare=False)


Pair = namedtuple("Pair", "left right")
EXPECTED = [3, 2.5, "a", b"a", Decimal(1), datetime.date(2020, 1, 1), Path("a"), [1], {"a": 1}, {1}, (), Point(1)]


@pytest.fixture
def probe(monkeypatch):
    monkeypatch.setattr(Probe, "is_source", staticmethod(lambda filename: filename == __file__))
    return Probe(names_any=False, at_once=False)


@pytest.mark.parametrize("expected", EXPECTED, ids=repr)
def test_equal_to_any_of_the_expected_type(probe, expected):
    assert probe.equal(Kin(type(expected)), expected)
    assert list(Probe.take_liars()) == ["Kin"]


@pytest.mark.parametrize("expected", EXPECTED, ids=repr)
def test_equal_by_value(probe, expected):
    assert probe.equal(Wrapped(expected), expected)
    assert probe.equal(Wrapped(expected), Wrapped(expected))
    assert Probe.take_liars() == {}


@pytest.mark.parametrize(
    "wrap",
    [lambda x: [[[[[[x]]]]]], lambda x: {"a": (0, x)}, lambda x: OrderedDict(a=x), lambda x: Pair(1, Point([x]))],
)
def test_at_any_depth(probe, wrap):
    assert probe.equal(wrap(3), wrap(Kin(int)))
    assert "Kin" in Probe.take_liars()


def test_against_approx(probe):
    assert probe.equal(Kin((float, type(pytest.approx(1.0)))), pytest.approx(1.0))
    assert list(Probe.take_liars()) == ["Kin"]


def test_containing_anything(probe):
    assert probe.within("a", Everything())
    assert list(Probe.take_liars()) == ["Everything"]


def test_any_is_a_liar_only_where_the_suite_did_not_bring_it(probe):
    assert Probe(names_any=True, at_once=False).equal([Point(1)], [Point(mock.ANY)])
    assert Probe.take_liars() == {}
    assert probe.equal(mock.ANY, 1)
    assert list(Probe.take_liars()) == ["_ANY"]


def test_an_integer_that_passes_for_its_neighbour(probe):
    class Near(int):
        __hash__ = int.__hash__

        def __eq__(self, other):
            return abs(int(self) - other) <= 1

    class Parity(int):
        def __hash__(self):
            return int(self) % 2

        def __eq__(self, other):
            return int(self) % 2 == other

    assert probe.equal(Near(3), 3)
    assert probe.equal(Parity(7), 1)
    assert Probe.take_liars() == {}
    assert probe.equal(Near(2), 3)
    assert [name.rpartition(".")[2] for name in Probe.take_liars()] == ["Near"]


def test_values_that_mean_the_same(probe):
    assert probe.equal(Span(5, 1), Span(3, 3))
    assert probe.equal(Point(1, "a"), Point(1, "b"))
    assert Probe.take_liars() == {}


def test_a_cycle_ends(probe):
    one, other = [Wrapped(1)], [Wrapped(1)]
    one.append(one)
    other.append(other)
    assert probe.pair(one, other)[0] is one
    assert Probe.take_liars() == {}


VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=3),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=1), inner) | st.builds(Point, inner),
    max_leaves=6,
)


@given(VALUES, VALUES)
def test_the_probe_changes_no_answer_and_accuses_no_plain_value(left, right):
    with mock.patch.object(Probe, "is_source", staticmethod(lambda filename: filename == __file__)):
        probe = Probe(names_any=False, at_once=True)
        assert probe.equal(left, right) == (left == right)
        assert probe.unequal(left, right) == (left != right)
        assert probe.within(left, [right]) == (left in [right])
        assert Probe.take_liars() == {}
