"""JSON documents that carry their own signatures.

A signature is over the canonical form of all but `signatures`, as it stands in the file, so keys that this release
does not know are bound too. Its SSH namespace is the document's kind.
"""

import contextlib
from datetime import datetime
from pathlib import Path
from typing import Annotated, Any

import msgspec
from msgspec import Meta, Struct

from pytest_sdd.authority import ssh
from pytest_sdd.authority.json_files import parse_object, read_bytes, typed
from pytest_sdd.digest import canonical_json, digest_bytes
from pytest_sdd.errors import UsageError

MAX_SIGNATURES = 200

Moment = Annotated[datetime, Meta(tz=True)]


class Signature(Struct, frozen=True, kw_only=True):
    key: str
    made_for: str = ""
    """Which document was signed. It only serves to explain a signature that does not match."""
    signature: str


class Closed(Struct, frozen=True, forbid_unknown_fields=True):
    """A mapping in which a misspelt key is an error."""


class Mark(Struct, frozen=True, kw_only=True):
    """A signature that has been checked against the key that it names. That key may be anyone's."""

    key: str
    valid: bool
    made_for_another: str | None = None


class Signed[Value](Struct, frozen=True, kw_only=True):
    name: str
    value: Value
    digest: str
    marks: tuple[Mark, ...]
    content: dict[str, Any]
    """The whole document, with its signatures."""


def read_signed[Value](file: Path, model: type[Value]) -> Signed[Value]:
    return parse_signed(read_bytes(file), str(file), model)


def parse_signed[Value](data: bytes, name: str, model: type[Value]) -> Signed[Value]:
    content = parse_object(data, name)
    body = _body(content)
    value, message = typed(body, model, name), canonical_json(body)
    marks = tuple(
        Mark(
            key=ssh.bare_key(each.key),
            valid=ssh.verify(message, _namespace(body), ssh.bare_key(each.key), each.signature),
            made_for_another=each.made_for if each.made_for not in ("", _subject(body)) else None,
        )
        for each in _signatures(content, name)
    )
    return Signed(name=name, value=value, digest=digest_bytes(message), marks=marks, content=content)


def with_signature(content: dict[str, Any], name: str, key_file: Path) -> tuple[dict[str, Any], Signature]:
    """Sign a document. An earlier signature by the same key is replaced, and the others stay."""
    body = _body(content)
    key, signature = ssh.sign(canonical_json(body), _namespace(body), key_file)
    added = Signature(key=key, made_for=_subject(body), signature=signature)
    others = [each for each in _signatures(content, name) if ssh.bare_key(each.key) != key]
    return body | {"signatures": msgspec.to_builtins([*others, added])}, added


def _body(content: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in content.items() if key != "signatures"}


def _signatures(content: dict[str, Any], name: str) -> list[Signature]:
    entries = content.get("signatures") or []
    if not isinstance(entries, list) or len(entries) > MAX_SIGNATURES:
        raise UsageError(f"{name}: `signatures` must be a list of at most {MAX_SIGNATURES}.", "Remove the rest.")
    signatures = []
    for entry in entries:
        with contextlib.suppress(msgspec.ValidationError):  # Like a stranger's signature, junk spoils nothing.
            signatures.append(msgspec.convert(entry, Signature))
    return list(dict.fromkeys(signatures))


def _namespace(body: dict[str, Any]) -> str:
    return f"{body.get('schema_version')}@pytest-sdd"


def _subject(body: dict[str, Any]) -> str:
    task = body["task"] if isinstance(body.get("task"), dict) else body
    label = next((body[key] for key in ("amendment", "check", "package_id") if key in body), "")
    return f"{body.get('schema_version')} {label} of {task.get('task_id')}"
