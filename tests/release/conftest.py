import pytest
from support.contracts import contract
from support.projects import Project
from support.releasing import World
from support.signing import authorities, make_keys

LINES = "".join(f"line {number}\n" for number in range(12))


@pytest.fixture(scope="session")
def small_origin(tmp_path_factory):
    """A released candidate of two commits, under a contract whose checks are one-line commands."""
    world = World(tmp_path_factory.mktemp("small"))
    make_keys(world.keys, "owner", "ci", "agent", "stranger")
    rest = authorities(world.keys, {"maintainers": ["owner"], "gate": ["ci"]})
    rest += "post_commit_checks:\n  - {id: healthy, command: 'grep -qx 42 answer.txt && test ! -e outage'}\n"
    checks = (
        "{id: answer, command: 'grep -qx 42 answer.txt'}",
        "{id: tidy, command: 'test ! -e mess', waivable: true}",
    )
    files = {"task.yaml": contract(*checks, rest=rest), "answer.txt": "0\n", "notes.txt": LINES, "old.txt": "old\n"}
    project = Project.create(world.project.path, files)
    world.publish()
    project.git("switch", "-c", "fix")
    project.commit({"answer.txt": "42\n", "scaffold.txt": "for now\n", "old.txt": None})
    project.commit({"notes.txt": LINES.replace("line 1\n", "first\n"), "scaffold.txt": None, "é 1.bin": b"\0\xff"})
    project.git("push", "origin", "fix")
    project.git("switch", "main")
    assert world.judge("passed", "--candidate=fix").verdict == "PASS"
    world.approve("passed")
    return world


@pytest.fixture
def small(small_origin, tmp_path):
    return small_origin.copy_to(tmp_path / "world")
