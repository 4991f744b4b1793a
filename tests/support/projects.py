"""A real git repository, and the real commands run in it."""

import json
import os
import subprocess
import sys
import textwrap
from dataclasses import dataclass
from pathlib import Path

BIN = Path(sys.executable).parent


@dataclass
class Outcome:
    exit: int
    output: str
    folder: Path | None = None

    @property
    def evidence(self):
        assert (self.folder / "evidence.json").exists(), self.output
        return json.loads((self.folder / "evidence.json").read_bytes())

    @property
    def verdict(self):
        return self.evidence["verification"]["status"]

    @property
    def checks(self):
        return {check["id"]: check for check in self.evidence["verification"]["checks"]}

    @property
    def statuses(self):
        return {name: check["status"] for name, check in self.checks.items()}


class Project:
    def __init__(self, path):
        self.path = path
        self._runs = 0

    @classmethod
    def create(cls, path, files):
        """Make a repository with these files committed on `main`."""
        path.mkdir(parents=True, exist_ok=True)
        project = cls(path)
        project.git("init", "-b", "main")
        project.commit(files)
        return project

    def git(self, *arguments):
        identity = ["-c", "user.name=Test", "-c", "user.email=test@example.com"]
        done = subprocess.run(["git", *identity, *arguments], cwd=self.path, capture_output=True, check=False)
        assert done.returncode == 0, done.stderr
        return os.fsdecode(done.stdout).strip()

    def write(self, files):
        """Write {path: text or bytes}, dedenting text. None deletes."""
        for name, content in files.items():
            path = self.path / name
            if content is None:
                path.unlink()
            else:
                path.parent.mkdir(parents=True, exist_ok=True)
                path.write_bytes(textwrap.dedent(content).encode() if isinstance(content, str) else content)

    def replace(self, name, old, new):
        text = (self.path / name).read_text()
        assert text.count(old) == 1, f"{old!r} must occur once in {name}"
        (self.path / name).write_text(text.replace(old, new))

    def commit(self, files=None):
        self.write(files or {})
        self.git("add", "-A")
        self.git("commit", "--allow-empty", "-m", "Change")
        return self.git("rev-parse", "HEAD")

    def branch(self, files, name="candidate"):
        """Commit a change on a new branch, and come back."""
        self.git("switch", "-c", name)
        self.commit(files)
        self.git("switch", "-")
        return name

    def run(self, program, *arguments, env=None, cwd=".", folder=None):
        done = subprocess.run(
            [BIN / program, *map(str, arguments)],
            cwd=self.path / cwd,
            env=os.environ | (env or {}),
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            timeout=240,
            check=False,
        )
        return Outcome(done.returncode, done.stdout.decode(errors="replace"), folder)

    def evidence_folder(self):
        self._runs += 1
        return self.path.parent / f"{self.path.name}-evidence-{self._runs}"

    def gate(self, *arguments, contract="task.yaml", **options):
        """Run `pytest --sdd-contract`."""
        folder = self.evidence_folder()
        fixed = (f"--sdd-contract={contract}", f"--sdd-evidence={folder}")
        return self.run("pytest", *fixed, *arguments, folder=folder, **options)

    def verify(self, *arguments, contract="task.yaml", **options):
        """Run `sdd verify`."""
        folder = self.evidence_folder()
        return self.run("sdd", "verify", contract, f"--evidence={folder}", *arguments, folder=folder, **options)

    def sdd(self, *arguments, **options):
        return self.run("sdd", *arguments, **options)
