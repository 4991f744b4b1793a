"""The one module that talks to git. It never writes to the user's repository."""

import os
import subprocess
import tempfile
import threading
from collections.abc import Generator, Mapping, Sequence
from pathlib import Path
from typing import IO, Self

from pytest_sdd.candidate.tree import Entry, Tree
from pytest_sdd.errors import UsageError

# Settings under which git would run another program, or write beside the user's index.
_SETTINGS = ("core.fsmonitor=false", "core.hooksPath=/dev/null", "core.splitIndex=false", "core.quotePath=false")
# CI often checks out as another user. Whoever owns `.git` already decides what the trusted ref holds.
_ANY_OWNER = "safe.directory=*"
# What a git hook inherits, and would point us at the wrong repository or index.
_LOCATING_VARIABLES = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_PREFIX", "GIT_COMMON_DIR")


class GitError(UsageError):
    """A git command failed."""


class Repository:
    """A checkout. Objects that sealing makes go to `object_folder`, so the user's own are left alone."""

    def __init__(self, inside: Path, object_folder: Path) -> None:
        self._environment = {name: value for name, value in os.environ.items() if name not in _LOCATING_VARIABLES}
        self._environment |= {
            "GIT_OPTIONAL_LOCKS": "0",
            "GIT_NO_REPLACE_OBJECTS": "1",
            "GIT_LITERAL_PATHSPECS": "1",
            "GIT_TERMINAL_PROMPT": "0",
            "LC_ALL": "C",
        }
        self.top = inside
        try:
            found = self.text("rev-parse", "--path-format=absolute", "--show-toplevel", "--git-common-dir")
        except GitError as error:
            raise GitError(
                f"{inside} is not in a git checkout.", "Run this inside the project's repository."
            ) from error
        top, _, git_folder = found.partition("\n/")
        self.top, self.git_folder = Path(top), Path("/", git_folder)
        self._reader: subprocess.Popen[bytes] | None = None
        self._reader_lock = threading.Lock()
        self._alternates = object_folder / "info" / "alternates"
        self._alternates.parent.mkdir()
        self._environment["GIT_OBJECT_DIRECTORY"] = str(object_folder)
        self.borrow_objects(self.git_folder)

    @property
    def checkouts(self) -> tuple[Path, ...]:
        """List this work tree's top, then the repository's other work trees."""
        if not (self.git_folder / "worktrees").is_dir():
            return (self.top,)
        listed = self.records("worktree", "list", "--porcelain", "-z")
        others = (Path(line.removeprefix("worktree ")) for line in listed if line.startswith("worktree "))
        return (self.top, *(path for path in others if path != self.top and (path / ".git").exists()))

    def borrow_objects(self, git_folder: Path) -> None:
        """Make the objects of another git folder readable."""
        self.close()
        with self._alternates.open("ab") as alternates:
            alternates.write(os.fsencode(git_folder / "objects") + b"\n")

    def run(self, *arguments: str, stdin: bytes = b"", env: Mapping[str, str] | None = None) -> bytes:
        try:
            done = subprocess.run(
                _command(*arguments),
                cwd=self.top,
                env={**self._environment, **(env or {})},
                input=stdin,
                capture_output=True,
                check=False,
            )
        except FileNotFoundError as error:
            raise UsageError(f"git cannot be run in {self.top}: {error.strerror}.", "Install git.") from error
        if done.returncode:
            raise GitError(f"git failed: {os.fsdecode(done.stderr).strip()}")
        return done.stdout

    def text(self, *arguments: str, stdin: bytes = b"", env: Mapping[str, str] | None = None) -> str:
        return os.fsdecode(self.run(*arguments, stdin=stdin, env=env)).removesuffix("\n")

    def records(self, *arguments: str, env: Mapping[str, str] | None = None) -> list[str]:
        """Run a command that was given `-z`, and split what it prints."""
        return os.fsdecode(self.run(*arguments, env=env)).split("\0")[:-1]

    def answer(self, *arguments: str) -> str | None:
        """Ask a question to which git says no by failing."""
        try:
            return self.text(*arguments)
        except GitError:
            return None

    def tree(self, revision: str) -> Tree:
        entries = {}
        for record in self.records("ls-tree", "-r", "-z", "--full-tree", revision):
            head, _, path = record.partition("\t")
            mode, _, oid = head.split(" ")
            entries[path] = Entry(mode, oid)
        return Tree(entries, self.read_blob, self.stream_blobs)

    def read_blob(self, oid: str) -> bytes:
        """Give a blob's exact bytes, with no filter or line-end conversion."""
        with self._reader_lock:
            if self._reader is None:
                self._reader = self._start_reader(subprocess.PIPE)
            try:
                assert self._reader.stdin
                self._reader.stdin.write(oid.encode() + b"\n")
                self._reader.stdin.flush()
                return _next_blob(self._reader, oid)
            except BaseException:
                # Half an answer may be left in the pipe, and would be taken for the next blob.
                self._stop_reader()
                raise

    def stream_blobs(self, oids: Sequence[str]) -> Generator[bytes]:
        with tempfile.TemporaryFile() as wanted:
            wanted.write("".join(f"{oid}\n" for oid in oids).encode())
            wanted.seek(0)
            with self._start_reader(wanted, "--buffer") as reader:
                yield from (_next_blob(reader, oid) for oid in oids)

    def _start_reader(self, stdin: int | IO[bytes], *flags: str) -> subprocess.Popen[bytes]:
        return subprocess.Popen(
            _command("cat-file", "--batch", *flags),
            cwd=self.top,
            env=self._environment,
            stdin=stdin,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            start_new_session=True,  # Ctrl-C must not end it before the evidence is written.
        )

    def close(self) -> None:
        with self._reader_lock:
            self._stop_reader()

    def _stop_reader(self) -> None:
        if self._reader:
            self._reader.kill()
            self._reader.communicate()
            self._reader = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def _command(*arguments: str) -> list[str]:
    return ["git", *(word for setting in (*_SETTINGS, _ANY_OWNER) for word in ("-c", setting)), *arguments]


def _next_blob(reader: subprocess.Popen[bytes], oid: str) -> bytes:
    assert reader.stdout
    match reader.stdout.readline().split():
        case [_, b"blob", size]:
            content: bytes = reader.stdout.read(int(size) + 1)
            if len(content) > int(size):
                return content[:-1]
    raise GitError(f"The git object {oid} cannot be read.", "Fetch it, or clone again without --filter.")
