"""The folder that a witnessed run is given: the witness, its plan, and shims for commands that set PYTHONPATH."""

import json
import marshal
import sys
from functools import cache
from importlib.util import MAGIC_NUMBER, source_hash
from pathlib import Path

import msgspec

from pytest_sdd.cache import load, store
from pytest_sdd.digest import digest_key
from pytest_sdd.suite import sdd_witness
from pytest_sdd.suite.sdd_witness.plan import CODE_FILE, PLAN_FILE, PLAN_VARIABLE, PLUGIN

_CHECKED_HASH = (0b11).to_bytes(4, "little")  # The flags of PEP 552.
_SHIMMED = ("pytest", "python", "python3", "coverage")
_SHIM = """#!/bin/sh
folder=${0%/bin/*}
case ":$PYTHONPATH:" in *":$folder:"*) ;; *) export PYTHONPATH="${PYTHONPATH:+$PYTHONPATH:}$folder" ;; esac
program=$(PATH="${PATH%%"$folder/bin:"*}${PATH#*"$folder/bin:"}" command -v "${0##*/}") && exec "$program" "$@"
echo "${0##*/}: not found" >&2
exit 127
"""


def with_shims(command: str) -> str:
    """Let a command that sets PYTHONPATH still find the witness. It is for when `Observed.lost_witness` says so."""
    return f'PATH="${PLAN_VARIABLE}/bin:$PATH"\n{command}'


@cache
def witness_files() -> dict[str, bytes]:
    return {path.name: path.read_bytes() for path in sorted(Path(sdd_witness.__file__).parent.glob("*.py"))}


@cache
def _bytecode() -> dict[str, bytes]:
    """The witness cannot write its own, and compiling it would be most of what it costs a short run."""
    key = digest_key(witness_files(), MAGIC_NUMBER)
    if stored := load("witness", key):
        return msgspec.msgpack.decode(stored, type=dict[str, bytes])
    compiled = {
        f"{Path(name).stem}.{sys.implementation.cache_tag}.pyc": MAGIC_NUMBER
        + _CHECKED_HASH
        + source_hash(source)
        + marshal.dumps(compile(source, name, "exec", dont_inherit=True, optimize=0))
        for name, source in witness_files().items()
    }
    store("witness", key, msgspec.msgpack.encode(compiled))
    return compiled


def furnish(folder: Path, plan: object, code: bytes) -> None:
    # A copy, since the judge's own files may be hidden in the sandbox or, in this project, be the candidate's.
    package, shims = folder / PLUGIN.partition(".")[0], folder / "bin"
    (package / "__pycache__").mkdir(parents=True)
    for name, content in witness_files().items():
        (package / name).write_bytes(content)
    for name, content in _bytecode().items():
        (package / "__pycache__" / name).write_bytes(content)
    shims.mkdir()
    for name in _SHIMMED:
        (shims / name).touch(0o755)
        (shims / name).write_text(_SHIM)
    (folder / PLAN_FILE).write_text(json.dumps(msgspec.to_builtins(plan)))
    (folder / CODE_FILE).write_bytes(code)
