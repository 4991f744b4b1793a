"""Hashes, in the one form that evidence uses."""

import hashlib

import msgspec
import rfc8785


def digest_bytes(data: bytes) -> str:
    return "sha256:" + hashlib.sha256(data).hexdigest()


def canonical_json(document: object) -> bytes:
    """Serialise a document by RFC 8785, so that equal documents give equal bytes."""
    return rfc8785.dumps(msgspec.to_builtins(document, order="deterministic", str_keys=True))


def digest_document(document: object) -> str:
    return digest_bytes(canonical_json(document))


def digest_key(*parts: object) -> str:
    """Hash plain values for use as an internal key. Unlike JSON, this takes any file name."""
    return hashlib.sha256(ascii(parts).encode()).hexdigest()
