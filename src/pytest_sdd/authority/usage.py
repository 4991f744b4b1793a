"""The harness's record of what an attempt spent and did, held against the contract."""

import re
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Literal

from msgspec import Meta, Struct, field

from pytest_sdd.authority.json_files import read_typed
from pytest_sdd.authority.signed import Closed
from pytest_sdd.contract.model import Task, Text
from pytest_sdd.errors import UsageError

Amount = Annotated[float, Meta(ge=0)]


class Action(Closed, frozen=True, kw_only=True, omit_defaults=True):
    """One logical action. It counts once, however often it was tried."""

    action_id: Text
    kind: Text
    retries: Annotated[int, Meta(ge=0, le=10**9)] = 0


class Effect(Closed, frozen=True, kw_only=True, omit_defaults=True):
    """A change to the world outside the repository."""

    effect_id: Text
    kind: Text
    detail: str = ""
    action_id: Text | None = None


class Usage(Closed, frozen=True, kw_only=True):
    """What one attempt spent and did, as its harness recorded it."""

    schema_version: Literal["usage/v1"] = "usage/v1"
    task_id: Text
    contract_version: Text
    wall_seconds: Amount
    model_usd: Amount | None = None
    actions: tuple[Action, ...]
    effects: tuple[Effect, ...]
    reconciled: dict[str, Text] = field(default_factory=dict)
    """What became of each effect that an amendment lists, by its id."""


class Reckoning(Struct, frozen=True, kw_only=True):
    over_budget: tuple[str, ...]
    forbidden: tuple[str, ...]
    unaccounted: tuple[str, ...]
    unmeasured: tuple[str, ...]
    """Limits of the budget for which the record has no figure."""

    @property
    def breaches(self) -> tuple[str, ...]:
        return (*self.over_budget, *self.forbidden, *self.unaccounted)


def read_usage(file: Path, task: Task) -> Usage:
    usage = read_typed(file, Usage)
    if (usage.task_id, usage.contract_version) != (task.task_id, task.contract_version):
        raise UsageError(
            f"{file} records {usage.task_id} {usage.contract_version}, "
            f"but the contract in force is {task.task_id} {task.contract_version}.",
            "Pass the record of this attempt.",
        )
    if repeated := [name for name, times in Counter(each.action_id for each in usage.actions).items() if times > 1]:
        raise UsageError(f"{file} lists the action `{repeated[0]}` twice.", "List it once, with its `retries`.")
    return usage


def reckon(usage: Usage, task: Task, earlier_effects: Sequence[Effect]) -> Reckoning:
    figures = (
        ("wall_seconds", usage.wall_seconds, task.budget.seconds),
        ("max_actions", len(usage.actions), task.budget.max_actions),
        ("model_usd", usage.model_usd, task.budget.model_usd),
    )
    deeds = [
        *((f"action {each.action_id}", each.kind) for each in usage.actions),
        *((f"effect {each.effect_id}", each.kind) for each in usage.effects),
    ]
    forbidden = set(map(_plain, task.forbidden_actions))
    return Reckoning(
        over_budget=tuple(
            f"{name}: {used:.15g} used, {limit:.15g} allowed"
            for name, used, limit in figures
            if limit is not None and used is not None and used > limit
        ),
        forbidden=tuple(f"{deed}: {kind} is forbidden" for deed, kind in deeds if _plain(kind) in forbidden),
        unaccounted=tuple(
            f"effect {each.effect_id} ({each.kind}), which an amendment lists, is not in `reconciled`"
            for each in earlier_effects
            if not usage.reconciled.get(each.effect_id, "").strip()
        ),
        unmeasured=tuple(name for name, used, limit in figures if limit is not None and used is None),
    )


def _plain(kind: str) -> str:
    return re.sub(r"[\W_]+", "", kind.casefold())
