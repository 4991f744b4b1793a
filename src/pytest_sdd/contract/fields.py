"""A contract as a flat mapping of fields, such as `task.budget` or `acceptance.compile`, to plain values."""

import json
import re
from collections.abc import Mapping
from typing import Any

import msgspec

from pytest_sdd.contract.loader import load_contract
from pytest_sdd.contract.model import Contract

CHECK_LISTS = ("acceptance", "post_commit_checks")
_SPLIT = ("specification", "task")
_FRAGILE = re.compile(r"[\x7f-\x9f\u2028\u2029\ufeff-\uffff]")


def fields_of(contract: Contract) -> dict[str, Any]:
    fields: dict[str, Any] = {}
    for section, value in msgspec.json.decode(msgspec.json.encode(contract)).items():
        if section in CHECK_LISTS:
            fields |= {f"{section}.{check['id']}": check for check in value}
        elif section in _SPLIT:
            fields |= {f"{section}.{key}": item for key, item in value.items()}
        else:
            fields[section] = value
    return fields


def contract_of(fields: Mapping[str, Any], name: str) -> Contract:
    """Put fields together under all the rules of a contract's file. A field that is None is left out."""
    sections: dict[str, Any] = {}
    for field, value in fields.items():
        section, _, key = field.partition(".")
        if value is None:
            continue
        if section in CHECK_LISTS:
            sections.setdefault(section, []).append(value)
        elif section in _SPLIT:
            sections.setdefault(section, {})[key] = value
        else:
            sections[field] = value
    return load_contract(contract_bytes(sections), name)


def contract_bytes(contract: object) -> bytes:
    """Write a contract as JSON that YAML reads alike, though it refuses or folds some characters that JSON takes."""
    text = json.dumps(msgspec.to_builtins(contract), ensure_ascii=False)
    return _FRAGILE.sub(lambda found: f"\\u{ord(found[0]):04x}", text).encode(errors="replace")
