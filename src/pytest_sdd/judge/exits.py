"""What the way in which a candidate's process ended means for its check."""

from pytest_sdd.candidate.launch import Exit
from pytest_sdd.errors import CandidateFailed, NotRun

_NO_SUCH_PROGRAM = 127


def require_success(done: Exit, what: str, *, any_status: bool = False) -> Exit:
    if done.timed_out:
        raise CandidateFailed(f"{what} timed out after {done.seconds:.1f} s.", done.output)
    if done.returncode == _NO_SUCH_PROGRAM and "not found" in done.stderr:
        raise NotRun("A program that the check runs was not found in the sandbox.", "Install it.")
    if done.returncode and not any_status:
        raise CandidateFailed(f"{what} exited with status {done.returncode}.", done.output)
    return done
