"""Reads what a project declares that it needs: pyproject.toml, setup.cfg, setup.py and requirements files."""

import ast
import configparser
import re
import tomllib
from collections.abc import Iterator
from typing import Any

from pytest_sdd.candidate.distributions import canonical

MAIN = ""
"""The group that every install has."""
CONSTRAINTS = "constraints"
"""Limits on versions, which ask for nothing to be installed."""
PYTHON = "python"
OR = " || "
"""Joins requirements of which any one will do. Poetry has this, and PEP 508 has not."""

Groups = dict[str, list[str]]
"""Requirements in PEP 508 form, by extra or dependency group."""


def from_pyproject(text: str) -> Groups:
    document = tomllib.loads(text)
    project, tool = document.get("project", {}), document.get("tool", {})
    uv, poetry = tool.get("uv", {}), tool.get("poetry", {})
    python = [PYTHON + project["requires-python"]] if project.get("requires-python") else []
    tables = [
        {MAIN: [*project.get("dependencies", []), *python]},
        project.get("optional-dependencies", {}),
        document.get("dependency-groups", {}),
        tool.get("pdm", {}).get("dev-dependencies", {}),
        {"dev": uv.get("dev-dependencies", [])},
        {CONSTRAINTS: [*uv.get("constraint-dependencies", []), *uv.get("override-dependencies", [])]},
        *(
            {name: [*env.get("dependencies", []), *env.get("extra-dependencies", [])]}
            for name, env in tool.get("hatch", {}).get("envs", {}).items()
        ),
        *_from_poetry(MAIN, poetry.get("dependencies", {})),
        *_from_poetry("dev", poetry.get("dev-dependencies", {})),
    ]
    for name, group in poetry.get("group", {}).items():
        tables += _from_poetry(name, group.get("dependencies", {}))
    groups: Groups = {}
    for table in tables:
        for name, lines in table.items():
            groups.setdefault(name, []).extend(_plain(line) for line in lines if isinstance(line, str))
    sources = {canonical(name): source for name, source in uv.get("sources", {}).items() if isinstance(source, dict)}
    groups[CONSTRAINTS] += [f"{name} @ {url}" for name, source in sources.items() if (url := _url_of(source))]
    return groups


def _from_poetry(group: str, dependencies: dict[str, Any]) -> Iterator[Groups]:
    for name, declared in dependencies.items():
        for choice in declared if isinstance(declared, list) else [declared]:
            table = choice if isinstance(choice, dict) else {"version": choice}
            extras = f"[{','.join(table['extras'])}]" if table.get("extras") else ""
            spans = [_poetry_bounds(span) for span in re.split(r"\|+", table.get("version", "*"))]
            wanted = [f" @ {url}"] if (url := _url_of(table)) else [",".join(map("".join, span)) for span in spans]
            marker = f" ; {condition}" if (condition := poetry_marker(table)) else ""
            line = OR.join(name + extras + versions + marker for versions in wanted)
            yield {CONSTRAINTS if table.get("optional") else group: [line]}


def poetry_marker(table: dict[str, Any]) -> str:
    pythons = [
        " and ".join(f"python_full_version {sign} '{version}'" for sign, version in _poetry_bounds(alternative))
        for alternative in re.split(r"\|+", table.get("python", "*"))
    ]
    platform = table.get("platform") and f"sys_platform == '{table['platform']}'"
    conditions = (table.get("markers"), all(pythons) and " or ".join(pythons), platform)
    return " and ".join(f"({condition})" for condition in conditions if condition)


def _poetry_bounds(text: str) -> list[tuple[str, str]]:
    bounds = []
    for sign, version in re.findall(r"(\^|~=?|[<>=!]=?|) *(\d[\w.*+!]*)", text):
        if sign in ("^", "~"):
            numbers = [int(number) for number in re.split(r"[^\d.]", version)[0].split(".") if number]
            last = len(numbers) - 1
            raised = min(1, last) if sign == "~" else next((i for i, number in enumerate(numbers) if number), last)
            bounds += [(">=", version), ("<", ".".join(map(str, [*numbers[:raised], numbers[raised] + 1])))]
        else:
            bounds.append(("==" if sign in ("", "=") else sign, version))
    return bounds


def _url_of(source: dict[str, Any]) -> str | None:
    if "git" not in source:
        return source.get("url")
    revision = source.get("rev") or source.get("tag") or source.get("branch")
    return f"git+{source['git'].removeprefix('git+')}" + (f"@{revision}" if revision else "")


def from_setup_cfg(text: str) -> Groups:
    parser = configparser.RawConfigParser(strict=False)
    parser.read_string(text)
    extras = dict(parser.items("options.extras_require")) if parser.has_section("options.extras_require") else {}
    listed = {MAIN: parser.get("options", "install_requires", fallback=""), **extras}
    return {name: from_requirements(lines) for name, lines in listed.items() if not lines.startswith("file:")}


def from_setup_py(text: str) -> Groups:
    """Read the lists that are written out, in the call or in a variable. The script is never run."""
    nodes = list(ast.walk(ast.parse(text)))
    variables = {ast.unparse(node.targets[0]): node.value for node in nodes if isinstance(node, ast.Assign)}

    def resolved(node: ast.AST) -> ast.AST:
        return variables.get(node.id, node) if isinstance(node, ast.Name) else node

    def strings(node: ast.AST) -> list[str]:
        if isinstance(node, ast.BinOp):
            return strings(node.left) + strings(node.right)
        items = getattr(resolved(node), "elts", [])
        return [item.value for item in items if isinstance(item, ast.Constant) and isinstance(item.value, str)]

    groups: Groups = {}
    for node in nodes:
        if isinstance(node, ast.keyword) and node.arg == "install_requires":
            groups[MAIN] = strings(node.value)
        elif isinstance(node, ast.keyword) and node.arg == "extras_require":
            table = resolved(node.value)
            pairs = zip(table.keys, table.values, strict=True) if isinstance(table, ast.Dict) else ()
            groups |= {str(key.value): strings(value) for key, value in pairs if isinstance(key, ast.Constant)}
    return groups


def from_requirements(text: str) -> list[str]:
    """List a pip requirements file's requirements, without its options and local paths."""
    lines = (_plain(line) for line in _logical_lines(text))
    return [line for line in lines if line and not re.match(r"[-.$]|file:|[\w.-]*/", line)]


def includes(text: str) -> list[tuple[str, bool]]:
    """List the files that a requirements file includes, each with whether it holds constraints."""
    found = (re.fullmatch(r"(-r|--requirement|-c|--constraint)[ =]*(.+)", line) for line in _logical_lines(text))
    return [(match[2].strip("'\""), match[1] in ("-c", "--constraint")) for match in found if match]


def _logical_lines(text: str) -> list[str]:
    without_comments = re.sub(r"(?m)(^|[ \t])#.*", "", "\n".join(text.splitlines()) + "\n")
    return [line.strip() for line in without_comments.replace("\\\n", " ").split("\n")]


def _plain(line: str) -> str:
    """Drop pip's own options from a requirement, and give a bare URL its name."""
    line = re.sub(r"^(-e|--editable)[ =]*|\s--[a-z].*", "", line).strip()
    named = re.match(
        r"[a-z+]+://\S*?(?:[#&]egg=([\w.-]+)|/([\w.]+)-[^/]+\.whl|/([\w.-]+?)(?:\.git)?(?:@[^#]+)?$)", line
    )
    return f"{named[1] or named[2] or named[3]} @ {line}" if named and not line.startswith("file:") else line
