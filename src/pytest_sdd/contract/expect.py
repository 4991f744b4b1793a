"""Applying `expect` to a verifier's observations. What cannot be compared soundly is NOT_RUN, never false."""

import operator
from collections.abc import Mapping, Set
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from typing import Any, NamedTuple
from uuid import UUID

import msgspec

from pytest_sdd.contract.expect_syntax import Compare, Expression, Items, Literal, Logic, Name, parse
from pytest_sdd.contract.model import Task
from pytest_sdd.contract.patterns import Patterns
from pytest_sdd.errors import NotRun

_ORDERINGS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
_ORDERED_TYPES = (bytes, datetime, date, time, timedelta, UUID)
_UNORDERED_KINDS = ("boolean", "list", "set", "mapping")
_FIX_IT = "Correct `expect` or the verifier."


class _Value(NamedTuple):
    """Plain data with its kind, so that True is not 1 and no object brings its own idea of equality."""

    kind: str
    data: Any


def holds(expect: str, observations: Mapping[str, object], task: Task) -> bool:
    return _Evaluation(observations, task).truth(parse(expect))


class _Evaluation:
    def __init__(self, observations: Mapping[str, object], task: Task) -> None:
        self._observations = observations
        self._task = task
        self._task_fields = msgspec.to_builtins(task)

    def truth(self, expression: Expression) -> bool:
        value = self._value(expression)
        if value.kind != "boolean":
            raise NotRun(f"{_label(expression)} is a {value.kind}, where True or False is needed.", _FIX_IT)
        return bool(value.data)

    def _value(self, expression: Expression) -> _Value:
        match expression:
            case Logic(word, operands):
                # No short cut: a misspelt name must not hide behind an operand that happens to hold.
                truths = [self.truth(operand) for operand in operands]
                return _Value("boolean", {"and": all(truths), "or": any(truths), "not": not truths[0]}[word])
            case Compare():
                return _Value("boolean", self._compare(expression))
            case Items(items):
                return _Value("list", tuple(map(self._value, items)))
            case Name(name):
                value = _plain(self._look_up(name))
            case Literal(literal):
                value = _plain(literal)
        if value.kind == "None":
            raise NotRun(f"{_label(expression)} is None, so nothing was observed.", _FIX_IT)
        return value

    def _look_up(self, name: str) -> object:
        first, *rest = [name] if name in self._observations else name.split(".")
        if first in self._observations and first in self._task_fields:
            raise NotRun(f"`{first}` is both an observation and a field of the task.", "Rename the observation.")
        found: object = self._observations if first in self._observations else self._task_fields
        for part in (first, *rest):
            if not isinstance(found, Mapping) or part not in found:
                raise NotRun(f"`{name}` is neither an observation nor a field of the task.", _FIX_IT)
            found = found[part]
        return found

    def _compare(self, comparison: Compare) -> bool:
        left, right = self._value(comparison.left), self._value(comparison.right)
        match comparison.operator:
            case "==" | "!=" if left.kind == right.kind:
                return (left == right) == (comparison.operator == "==")
            case "==" | "!=" if {left.kind, right.kind} == {"list", "set"}:
                return (set(left.data) == set(right.data)) == (comparison.operator == "==")
            case "<" | "<=" | ">" | ">=" if left.kind == right.kind and left.kind not in _UNORDERED_KINDS:
                return bool(_ORDERINGS[comparison.operator](left.data, right.data))
            case "in" | "not in" if left.kind == right.kind == "text":
                return (left.data in right.data) == (comparison.operator == "in")
            case "in" | "not in" if _may_hold(right, [left]):
                return (left in right.data) == (comparison.operator == "in")
            case "subset_of" if left.kind in ("list", "set") and _may_hold(right, left.data):
                if comparison.right != Name("allowed_writes"):
                    return set(left.data) <= set(right.data)
                allowed = Patterns(self._task.allowed_writes)
                return all(path.kind == "text" and allowed.matches(path.data) for path in left.data)
        raise NotRun(f"`{comparison.operator}` cannot compare this {left.kind} with that {right.kind}.", _FIX_IT)


def _may_hold(collection: _Value, members: Any) -> bool:
    if collection.kind not in ("list", "set"):
        return False
    return not collection.data or {member.kind for member in members} <= {item.kind for item in collection.data}


def _plain(value: object) -> _Value:
    match value:
        case None:
            return _Value("None", None)
        case bool():
            return _Value("boolean", value)
        case int() | float() | Decimal():
            # By its shortest spelling, so that the float 0.1 equals the literal 0.1.
            number = Decimal(repr(float(value))) if isinstance(value, float) else Decimal(value)
            if number.is_nan():
                raise NotRun("An observation is NaN, which compares with nothing.", _FIX_IT)
            return _Value("number", number)
        case str():
            return _Value("text", str.__str__(value))
        case Mapping():
            return _Value("mapping", frozenset((_plain(key), _plain(item)) for key, item in value.items()))
        case Set():
            return _Value("set", frozenset(map(_plain, value)))
        case bytes() | date() | time() | timedelta() | UUID() if type(value) in _ORDERED_TYPES:
            zone = " with a time zone" if getattr(value, "tzinfo", None) else ""
            return _Value(type(value).__name__ + zone, value)
        case [*items]:
            return _Value("list", tuple(map(_plain, items)))
    raise NotRun(f"An observation is a {type(value).__name__}, which `expect` cannot compare.", "Return plain data.")


def _label(expression: Expression) -> str:
    return f"`{expression.name}`" if isinstance(expression, Name) else "A literal"
