"""The per-user cache. Losing or damaging an entry costs time and never changes a result."""

import contextlib
import hashlib
import os
from pathlib import Path

lazy import platformdirs

from pytest_sdd import __version__
from pytest_sdd.files import write_atomically

_CHECKSUM_BYTES = hashlib.sha256().digest_size


def cache_folder() -> Path:
    return Path(os.environ.get("SDD_CACHE_DIR") or platformdirs.user_cache_dir("pytest-sdd")).absolute() / __version__


def load(kind: str, key: str) -> bytes | None:
    """Give what was stored under `key`, or None if it is absent or damaged."""
    try:
        with (cache_folder() / kind / key).open("rb", buffering=0) as stored:
            checksum, data = stored.read(_CHECKSUM_BYTES), stored.readall()
    except OSError:
        return None
    return data if checksum == _checksum(key, data) else None


def store(kind: str, key: str, data: bytes) -> None:
    """Keep `data` if there is room. `key` must be a digest of all that the data depends on."""
    with contextlib.suppress(OSError):
        folder = cache_folder() / kind
        folder.mkdir(parents=True, exist_ok=True, mode=0o700)
        write_atomically(folder / key, _checksum(key, data) + data)


def _checksum(key: str, data: bytes) -> bytes:
    checksum = hashlib.sha256(key.encode())
    checksum.update(data)
    return checksum.digest()
