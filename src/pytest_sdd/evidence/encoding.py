"""Documents as readable JSON."""

import json

import msgspec


def encode(document: object) -> bytes:
    """A file name that is not UTF-8 gets `?` for its stray bytes, since JSON cannot hold them."""
    text = json.dumps(msgspec.to_builtins(document, str_keys=True), indent=2, ensure_ascii=False)
    return text.encode(errors="replace") + b"\n"
