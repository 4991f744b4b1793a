"""The reader takes any bytes, and the listener any amount."""

import json
import socket

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.trees import tree_of

from pytest_sdd.candidate.launch import Exit
from pytest_sdd.suite import listener
from pytest_sdd.suite.doubts import Expected, Kind, find_doubts
from pytest_sdd.suite.excuses import Baseline
from pytest_sdd.suite.observed import Observed
from pytest_sdd.suite.stream import MAX_STRINGS, is_part_of, read_streams
from pytest_sdd.suite.wording import findings_of

TEST = "t.py::test_a"
START = {"type": "start", "session": "s", "worker": False}
COLLECTED = {"type": "collected", "tests": [TEST], "defined": [TEST], "parameters": {}}
PASSED = {"type": "result", "test": TEST, "outcome": "passed"}
END = {"type": "end", "status": 0}


def stream(*records):
    return b"".join(json.dumps(record).encode() + b"\n" for record in records)


def heard(*streams):
    return Observed(exit=Exit(returncode=0), heard=read_streams(streams))


def test_a_whole_stream_passes():
    assert heard(stream(START, COLLECTED, PASSED, END)).all_passed


def test_no_part_of_a_stream_passes():
    whole = stream(START, COLLECTED, PASSED, END)
    assert not any(heard(whole[:length]).all_passed for length in range(len(whole)))


def test_a_forged_session_erases_no_failure():
    real = stream(START, COLLECTED, PASSED | {"outcome": "failed"}, END)
    assert heard(real, stream(START, COLLECTED, PASSED, END)).failed == (TEST,)


def test_workers_share_one_session():
    worker = START | {"worker": True}
    run = heard(stream(START, END), stream(worker, COLLECTED, PASSED, END), stream(worker, COLLECTED, END))
    assert run.all_passed
    assert (run.heard.sessions, run.heard.tests, run.heard.statuses) == (1, {TEST: 1}, [0])


def test_a_test_owes_a_result_to_each_session():
    second = stream(START | {"session": "other"}, COLLECTED, END)
    assert not heard(stream(START, COLLECTED, PASSED, END), second).all_passed


@pytest.mark.parametrize("line", [b"[" * 100_000, b'{"type":"end","status":"\xff"}', b'{"type":"end","x":1}', b"\0"])
def test_a_bad_line_is_a_fault(line):
    assert "garbled" in heard(stream(START, COLLECTED, PASSED) + line + b"\n" + stream(END)).heard.fault


@given(st.binary(), st.integers(0, 200))
def test_no_bytes_crash_the_reader(noise, position):
    whole = stream(START, COLLECTED, END)
    assert not heard(whole[:position] + noise + whole[position:]).all_passed


PLACES = st.sampled_from(["", ":", "t.py", "t.py:0", "t.py:1", "t.py:99", "t.py:-1", "t.py:²", "t.py:" + "9" * 5000])
RESULTS = st.fixed_dictionaries(
    {
        "type": st.just("result"),
        "test": st.sampled_from([TEST, "", "::", "[", TEST + "[1]"]),
        "outcome": st.sampled_from(["passed", "failed", "skipped", "xpassed", "unfinished"]),
    },
    optional={
        "origin": PLACES,
        "missed": st.dictionaries(PLACES, st.booleans()),
        "liars": st.dictionaries(st.text(), PLACES),
        "swallowed": st.lists(PLACES),
        "skipped_subtests": st.integers(-(2**63), 2**63 - 1),
        "idle": st.booleans(),
    },
)


@given(st.lists(RESULTS, max_size=4), st.booleans())
def test_odd_records_become_findings(results, loose):
    run = heard(stream(START, COLLECTED, *results, END))
    doubts = find_doubts(run, Expected(tests={TEST: 1}, loose=frozenset([TEST] * loose)))
    assert bool(findings_of(doubts, tree_of({"t.py": "x\n"}), replayed=False)) == bool(doubts)
    assert all(Baseline(run).excuses(doubt) for doubt in doubts if doubt.kind is Kind.SKIPPED)


@pytest.mark.parametrize(
    ("node", "holds"),
    [("a", True), ("a/t.py", True), ("a/t.py::T", True), ("a/t.py::T::test_x", True), ("a/t.py::T::test", False)],
)
def test_is_part_of(node, holds):
    assert is_part_of("a/t.py::T::test_x[1]", node) is holds


def test_a_stream_of_countless_small_things_is_refused():
    assert "limit" in heard(stream(START, COLLECTED | {"defined": [""] * MAX_STRINGS}, PASSED, END)).heard.fault


def test_the_listener_keeps_what_came_just_before_the_end(tmp_path):
    with listener.Listener(tmp_path / "s") as listening:
        for number in range(3):
            with socket.socket(socket.AF_UNIX) as client:
                client.connect(str(tmp_path / "s"))
                client.sendall(b"%d" % number)
    assert listening.streams == [b"0", b"1", b"2"]


def test_the_listener_hangs_up_on_a_flood(tmp_path, monkeypatch):
    monkeypatch.setattr(listener, "MAX_STREAM_BYTES", 1_000_000)
    with listener.Listener(tmp_path / "s") as listening, socket.socket(socket.AF_UNIX) as client:
        client.connect(str(tmp_path / "s"))
        with pytest.raises(ConnectionError):
            client.sendall(bytes(20_000_000))
    assert listening.overflowed
    assert len(listening.streams[0]) < 2_000_000
