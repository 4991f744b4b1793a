import pytest
from support.contracts import contract
from support.projects import Project
from support.releasing import World
from support.signing import authorities, make_keys


@pytest.fixture(scope="session")
def origin(tmp_path_factory):
    """A working tree whose change needs more scope than its contract gives."""
    world = World(tmp_path_factory.mktemp("authority"))
    make_keys(world.keys, "owner", "deputy", "ci", "stranger")
    rest = authorities(world.keys, {"maintainers": ["owner", "deputy"], "gate": ["ci"]})
    limits = "  budget: {wall_minutes: 10, max_actions: 2, model_usd: 1.5}\n  forbidden_actions: [message_send]\n"
    terms = contract(rest=rest, writes="[answer.txt]").replace("acceptance:", limits + "acceptance:")
    Project.create(world.project.path, {"task.yaml": terms, "answer.txt": "0\n"})
    world.project.write({"answer.txt": "42\n", "extra.txt": "more\n"})
    return world


@pytest.fixture
def world(origin, tmp_path):
    return origin.copy_to(tmp_path / "world")
