"""A project with a bare remote and signing keys, side by side in one folder that can be copied."""

import shutil

from support.projects import Project
from support.signing import must, printed_json, rewrite, sdd


class World:
    def __init__(self, top, documents="."):
        self.top, self.keys, self.project = top, top / "keys", Project(top / "project")
        self.folder = top / documents
        """Where evidence and other documents are kept."""

    def publish(self):
        self.project.git("init", "--bare", "-b", "main", "../remote.git")
        self.project.git("remote", "add", "origin", "../remote.git")
        self.project.git("push", "origin", "main")

    def copy_to(self, top):
        shutil.copytree(self.top, top, ignore=shutil.ignore_patterns("*.sample"))
        return World(top, self.folder.relative_to(self.top))

    def elsewhere(self):
        """Another clone, whose pushes the project's own has not fetched."""
        if not (self.top / "elsewhere").exists():
            Project(self.top).git("clone", "remote.git", "elsewhere")
        return Project(self.top / "elsewhere")

    def judge(self, name, *arguments, **options):
        folder = self.folder / name
        return self.project.run(
            "sdd", "verify", "task.yaml", f"--evidence={folder}", *arguments, folder=folder, **options
        )

    def sign(self, file, *names, **changes):
        """Make these changes, and leave the file with just these signatures."""
        rewrite(self.folder / file, signatures=[], **changes)
        for name in names:
            must(self.project, "sign", self.folder / file, "--key", self.keys / name)

    def approve(self, evidence, signer="owner"):
        self.sign(f"{evidence}/evidence.json", "ci")
        (self.folder / evidence / "approval.json").unlink(missing_ok=True)
        must(self.project, "approve", self.folder / evidence, "--author", "agent")
        self.sign(f"{evidence}/approval.json", signer)

    def waive(self, evidence, check, expires="7d"):
        terms = ("--risk-owner", "team", "--remedy", "tidy up", "--scope", "nobody", "--author", "agent")
        return sdd(self.project, "waive", self.folder / evidence, "--check", check, "--expires", expires, *terms)

    def refusals(self, evidence, *arguments):
        """Ask for a release, and give the codes of the reasons against it."""
        done = sdd(self.project, "release", self.folder / evidence, "--json", *arguments)
        assert done.output.startswith("{"), done.output
        decision = printed_json(done)
        assert (done.exit, decision["release"]) == ((1, False) if decision["refusals"] else (0, True))
        return sorted({refusal["code"] for refusal in decision["refusals"]})

    def confirm(self, evidence, *arguments):
        done = sdd(self.project, "confirm", self.folder / evidence, "--json", *arguments)
        assert done.output.startswith("{"), done.output
        record = printed_json(done)
        assert done.exit == (0 if record["state"] in ("COMPLETED", "ACCEPTED") else 1)
        return record
