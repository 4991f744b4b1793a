"""The `sdd amend` command that would ask for what a candidate lacks."""

import re
import shlex
from collections.abc import Sequence

from pytest_sdd.contract.patterns import from_root
from pytest_sdd.judge.case import Case


def advice_on_scope(case: Case) -> list[str]:
    # No write scope makes an edit to a trusted file count, so those are left to `approval_advice`.
    trusted = {from_root(case.root, finding.path) for finding in case.trusted_findings}
    wanted = [f"--allow-write={literal_pattern(path)}" for path in case.paths_out_of_scope if path not in trusted]
    return [f"If the task needs these paths, propose them: {_line(case, wanted)}"] if wanted else []


def approval_advice(case: Case) -> str:
    line = _line(case, [f"--approve={case.approval_digest}"])
    return f"The contract names `authorities`, so only a signed amendment approves edits to trusted files: {line}"


def literal_pattern(path: str) -> str:
    """Write a path as a pattern. Only a character that no pattern can spell becomes a wildcard, `?`."""
    escapes = {"[": r"\[", "*": "[*]", "?": "[?]", ",": "[,]", "\\": "?"}
    pattern = "".join(escapes.get(character, character if character.isprintable() else "?") for character in path)
    pattern = re.sub(r"^ | $", "[ ]", pattern)
    pattern = re.sub(r"\{(?=.*,.*\})", "?", pattern)  # A contract refuses what looks like a shell's {a,b}.
    return f"./{pattern}" if pattern.startswith("!") else pattern


def _line(case: Case, wanted: Sequence[str]) -> str:
    options = case.options
    context = [f"--amendment={file}" for file in options.amendment]
    context += [f"--trusted={options.trusted}"] if options.trusted else []
    context += [f"--usage={options.usage}"] if options.usage else []
    output = f".sdd/amendment-{len(options.amendment) + 1}.json"
    rest = ["--reason", "TEXT", "--author", "NAME", "-o", output]
    return shlex.join(["sdd", "amend", case.terms.name, *context, *wanted, *rest])
