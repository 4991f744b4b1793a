"""Running the `console` blocks of a page of the docs, and comparing what they print with what the page shows."""

import os
import re
import subprocess
from pathlib import Path

from support.projects import BIN

DOCS = Path(__file__).parents[2] / "docs"

_BLOCK = re.compile(r"^```console\n(.*?)^```", re.MULTILINE | re.DOTALL)
_STEP = re.compile(r"^\$ (.*\n(?:> .*\n)*)((?:(?!\$ ).*\n)*)", re.MULTILINE)
_IDENTITY = {
    f"GIT_{who}_{what}": value
    for who in ("AUTHOR", "COMMITTER")
    for what, value in (("NAME", "Test"), ("EMAIL", "test@example.com"))
}


def play(markdown, folder):
    """In the expected output, `...` stands for any text. A command must succeed unless it shows a refusal."""
    steps = [step for block in _BLOCK.findall(markdown) for step in _STEP.findall(block)]
    assert steps
    environment = os.environ | _IDENTITY | {"PATH": f"{BIN}{os.pathsep}{os.environ['PATH']}"}
    for typed, shown in steps:
        command = ["sh", "-ec", typed.replace("\n> ", "\n")]
        done = subprocess.run(
            command,
            cwd=folder,
            env=environment,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            check=False,
        )
        pattern = ".*".join(map(re.escape, re.split(r"^\.\.\.\n|\.\.\.", shown, flags=re.MULTILINE)))
        assert re.fullmatch(pattern, done.stdout, re.DOTALL), f"$ {typed}{done.stdout}"
        refusal = re.search(r"^(verdict: FAIL|Not clean|release: no|state: NOT_)", shown, re.MULTILINE)
        assert done.returncode == (1 if refusal else 0), f"$ {typed}{done.stdout}"
