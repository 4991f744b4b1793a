"""Reading JSON so that every reader sees the same document, however an editor saved it."""

import json
from pathlib import Path
from typing import Any

import msgspec

from pytest_sdd.digest import canonical_json
from pytest_sdd.errors import UsageError

MAX_DOCUMENT_BYTES = 64 * 1024 * 1024


def read_bytes(file: Path) -> bytes:
    try:
        with file.open("rb") as stream:
            data = stream.read(MAX_DOCUMENT_BYTES + 1)
    except OSError as error:
        raise UsageError(f"{file}: {error.strerror}.", "Correct the file's name.") from error
    if len(data) > MAX_DOCUMENT_BYTES:
        raise UsageError(f"{file} is larger than {MAX_DOCUMENT_BYTES:,} bytes.", "Check that it is the right file.")
    return data


def parse_object(data: bytes, name: str) -> dict[str, Any]:
    try:
        content = json.loads(data, object_pairs_hook=_without_duplicates)
        canonical_json(content)  # What has no canonical form, such as NaN, can be neither hashed nor signed.
    except (ValueError, RecursionError) as error:
        raise UsageError(f"{name} is not sound JSON: {error}.", "Correct it, or write it again.") from error
    if not isinstance(content, dict):
        raise UsageError(f"{name} is not a JSON object.", "`sdd schema` shows each document's form.")
    return content


def typed[Model](content: dict[str, Any], model: type[Model], name: str) -> Model:
    try:
        return msgspec.convert(content, model)
    except msgspec.ValidationError as error:
        kind = model.__name__.lower()
        raise UsageError(f"{name} is not a valid {kind}: {error}.", f"`sdd schema {kind}` shows the form.") from error


def read_typed[Model](file: Path, model: type[Model]) -> Model:
    return typed(parse_object(read_bytes(file), str(file)), model, str(file))


def _without_duplicates(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    # A person would read the first of two values, and a program the last.
    mapping: dict[str, Any] = {}
    for key, value in pairs:
        if key in mapping:
            raise ValueError(f"duplicate key `{key}`")
        mapping[key] = value
    return mapping
