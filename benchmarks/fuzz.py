"""Coverage-guided fuzzing of the three parsers. It needs atheris.

    python benchmarks/fuzz.py contract|expect|witness -max_total_time=600

A parser may refuse its input with its own error. Any other exception, or an input that takes over 10 s, is a find.
"""

import contextlib
import sys
import tempfile
from pathlib import Path

import atheris

with atheris.instrument_imports(include=["pytest_sdd"]):
    from pytest_sdd.candidate.launch import Exit
    from pytest_sdd.contract.expect import holds
    from pytest_sdd.contract.expect_syntax import ExpectSyntaxError
    from pytest_sdd.contract.loader import load_contract
    from pytest_sdd.contract.model import Check
    from pytest_sdd.digest import digest_document
    from pytest_sdd.errors import NotRun, UsageError
    from pytest_sdd.suite.observe import Observed, command_outcome
    from pytest_sdd.suite.stream import read_streams

EXAMPLE = (Path(__file__).parent.parent / "examples/billing_api/task.yaml").read_bytes()
TASK = load_contract(EXAMPLE, "task.yaml").task
OBSERVED = {"n": 1, "x": 0.5, "ok": True, "s": "a", "paths": ["src/a"], "set": {1}, "map": {"k": None}}
STREAM = b"""{"type":"start","session":"s","worker":false}
{"type":"uncollected","node":"u.py","skipped":true,"message":"m","origin":"u.py:1"}
{"type":"collected","tests":["t.py::a","t.py::b[1]"],"defined":["t.py::a","t.py::b"],"parameters":{}}
{"type":"result","test":"t.py::a","outcome":"passed"}
{"type":"patched","name":"n","origin":"o.py:1"}
{"type":"result","test":"t.py::b[1]","outcome":"failed","message":"m"}
{"type":"end","status":1}
"""


def contract(data):
    with contextlib.suppress(UsageError):
        digest_document(load_contract(data, "task.yaml"))


def expect(data):
    with contextlib.suppress(ExpectSyntaxError, NotRun):
        assert holds(data.decode(errors="replace"), OBSERVED, TASK) in (True, False)


def witness(data):
    observed = Observed(exit=Exit(returncode=0), heard=read_streams(data.split(b"\0")))
    command_outcome(Check(id="c", command="pytest", must_pass=("t.py::a",)), observed)
    assert not observed.all_passed or b"end" in data or b"\\u" in data


TARGETS = {
    "contract": (
        contract,
        [EXAMPLE, EXAMPLE.replace(b"expect: enq", b"with: &w {a: [1, *w], <<: {}}\n    expect: enq")],
    ),
    "expect": (
        expect,
        [b"not (0 < n <= 5 or ok) and s not in ['a', 1.5e3]", b"paths subset_of allowed_writes != map.k"],
    ),
    "witness": (witness, [STREAM, STREAM + b"\0" + STREAM.replace(b'"worker":false', b'"worker":true')]),
}

if __name__ == "__main__":
    target, seeds = TARGETS[sys.argv[1]]
    corpus = Path(tempfile.mkdtemp(prefix="fuzz-"))
    for number, seed in enumerate(seeds):
        (corpus / str(number)).write_bytes(seed)
    atheris.Setup([sys.argv[0], str(corpus), "-timeout=10", f"-artifact_prefix={corpus}/", *sys.argv[2:]], target)
    atheris.Fuzz()
