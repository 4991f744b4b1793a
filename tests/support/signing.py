"""Real SSH keys, a contract that lists them, and a quick way to run the commands that need no sandbox."""

import contextlib
import io
import json
import subprocess

from pytest_sdd.cli import main
from support.projects import Outcome


def make_keys(folder, *names, kind="ed25519"):
    folder.mkdir(exist_ok=True)
    for name in names:
        subprocess.run(["ssh-keygen", "-q", "-t", kind, "-N", "", "-C", name, "-f", folder / name], check=True)
    return folder


def public_key(keys, name):
    return (keys / f"{name}.pub").read_text().strip()


def authorities(keys, roles):
    """Give a contract's section for {role: [names]}, with one key on each line."""
    lines = ["authorities:"]
    for role, names in roles.items():
        lines += [f"  {role}:", *(f"    {name}: {public_key(keys, name)}" for name in names)]
    return "\n".join(lines) + "\n"


def sdd(project, *arguments):
    """Run a subcommand in this process. What it writes to stderr comes last."""
    out, errors = io.TextIOWrapper(io.BytesIO(), write_through=True, encoding="utf-8"), io.StringIO()
    with contextlib.chdir(project.path), contextlib.redirect_stdout(out), contextlib.redirect_stderr(errors):
        status = main([str(word) for word in arguments])
    return Outcome(status, out.buffer.getvalue().decode() + errors.getvalue())


def must(project, *arguments):
    done = sdd(project, *arguments)
    assert done.exit == 0, done.output
    return done.output


def printed_json(outcome):
    return json.JSONDecoder().raw_decode(outcome.output)[0]


def load(file):
    return json.loads(file.read_bytes())


def rewrite(file, **changes):
    file.write_text(json.dumps(load(file) | changes, indent=2))
