"""The candidate as a verifier sees it: something to run, never to import."""

import json
from collections.abc import Mapping, Sequence
from typing import Any

from pytest_sdd.candidate.launch import Attachment, Exit
from pytest_sdd.candidate.process import Process
from pytest_sdd.errors import CandidateFailed
from pytest_sdd.judge.exits import require_success
from pytest_sdd.judge.trial import Trial

# Runs in the sandbox. The result gets the real stdout to itself, so that the function may print.
_CALL = """\
import json, os, pkgutil, sys
answer = os.fdopen(os.dup(1), "w")
os.dup2(2, 1)
target, arguments, keywords = json.load(sys.stdin)
result = pkgutil.resolve_name(target)(*arguments, **keywords)
if type(result).__name__ == "coroutine":
    import asyncio
    result = asyncio.run(result)
with answer:
    answer.write(json.dumps(result))
"""

Command = str | Sequence[str]


class Running:
    """A command that was started. It is stopped when its check ends."""

    def __init__(self, process: Process, name: str) -> None:
        self._process, self._name = process, name

    @property
    def running(self) -> bool:
        return self._process.running

    @property
    def output(self) -> str:
        """What it has printed so far."""
        return self._process.output_so_far

    def wait(self, check: bool = True) -> Exit:
        return require_success(self._process.wait(), self._name, any_status=not check)

    def stop(self) -> Exit:
        return self._process.stop()


class Candidate:
    """All commands of one check share a copy and a database, and start in the project root."""

    def __init__(self, trial: Trial) -> None:
        self._trial = trial

    @property
    def changed_paths(self) -> list[str]:
        """Relative to the project root. A rename gives both paths."""
        return list(self._trial.stage.case.changed_paths)

    def start(
        self,
        command: Command,
        *,
        env: Mapping[str, str] | None = None,
        input: str | bytes = b"",
        attachment: Attachment | None = None,
    ) -> Running:
        """Start a command in the sandbox. A string goes to `sh -c`; a list is run as it is."""
        given = Attachment(env={name: str(value) for name, value in (env or {}).items()})
        data = input.encode() if isinstance(input, str) else input
        words = command if isinstance(command, str) else [str(word) for word in command]
        process = self._trial.start(words, attachment | given if attachment else given, data)
        return Running(process, f"`{words if isinstance(words, str) else words[0]}`")

    def run(
        self, command: Command, env: Mapping[str, str] | None = None, input: str | bytes = b"", check: bool = True
    ) -> Exit:
        """Run a command to its end. A timeout raises CandidateFailed; with `check`, so does a failing status."""
        return self.start(command, env=env, input=input).wait(check)

    def call(self, target: str, /, *arguments: object, **keywords: object) -> Any:
        """Call `module:function` in a new process, with arguments and result as JSON."""
        done = self.run(["python", "-c", _CALL], input=json.dumps([target, arguments, keywords]), check=False)
        require_success(done, f"`{target}`")
        try:
            return json.loads(done.stdout)
        except (ValueError, RecursionError) as error:
            raise CandidateFailed(f"`{target}` gave no result, or one past the output limit.", done.stderr) from error

    def migrate(self) -> None:
        """Run `database.migrate`, unless it has run. It also runs by itself before the first command."""
        self._trial.migrate()
