"""The files that `sdd init` writes."""

import json
import re
import shlex
import sysconfig
from collections.abc import Sequence
from importlib.metadata import distribution
from pathlib import Path
from urllib.parse import urlsplit

import jinja2
from msgspec import Struct

from pytest_sdd.adoption.survey import CONTRACT, Survey
from pytest_sdd.contract.patterns import from_top
from pytest_sdd.errors import UsageError

VERIFIER = "acceptance/verifiers.py"
WORKFLOWS = {"github": ".github/workflows/sdd.yml", "gitlab": ".gitlab/sdd.yml"}
PLACEHOLDER = "YOUR_ORG/pytest-sdd"

_SOURCE = re.compile(r"(?:git\+)?(?P<url>(?:https|ssh|file)://[^\s'\"$`]+?)@(?P<revision>[\w./-]+)", re.ASCII)
_NOT_TEXT = ("null", "true", "false", "on", "off", "yes", "no")
"""Words that YAML reads as other values."""


class Wishes(Struct, frozen=True, kw_only=True):
    verifier: bool = False
    tables: Sequence[str] | None = None
    """The tables to protect. None asks for no database at all."""
    service: str | None = None
    source: str | None = None
    """Where CI installs this tool from, as URL@REVISION."""


def starter_files(survey: Survey, wishes: Wishes) -> dict[str, str]:
    """Give each file's text by its path from the top of the repository."""
    contract = from_top(survey.root, CONTRACT)
    values: dict[str, object] = {"survey": survey, "wishes": wishes, "contract": contract}
    templates = {contract: "task.yaml"}
    if wishes.verifier:
        templates[from_top(survey.root, VERIFIER)] = "verifiers.py"
    if wishes.service:
        templates[WORKFLOWS[wishes.service]] = f"{wishes.service}.yml"
        values |= _references(wishes.source or _installed_from()) | {"python": sysconfig.get_python_version()}
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).with_name("templates")),
        variable_start_string="<<",  # GitHub's own expressions use braces.
        variable_end_string=">>",
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters.update(yaml=_scalar, shell=shlex.quote)
    return {path: environment.get_template(f"{name}.jinja").render(values) for path, name in templates.items()}


def _references(source: str | None) -> dict[str, str]:
    """Name this tool as a GitHub action and as a requirement for pip."""
    placeholders = {"action": f"{PLACEHOLDER}@COMMIT", "requirement": f"git+https://example.com/{PLACEHOLDER}@COMMIT"}
    if source is None:
        return placeholders
    found = _SOURCE.fullmatch(source)
    if not found:
        raise UsageError("--source is not a git URL with a revision.", "Write https://HOST/OWNER/REPOSITORY@COMMIT.")
    url = urlsplit(found["url"])
    if url.scheme == "https":  # A token in the URL must not be committed.
        url = url._replace(netloc=url.netloc.rpartition("@")[2])
    references = placeholders | {"requirement": f"git+{url.geturl()}@{found['revision']}"}
    if url.scheme != "file":
        references["action"] = f"{url.path.strip('/').removesuffix('.git')}@{found['revision']}"
    return references


def _installed_from() -> str | None:
    origin = json.loads(distribution("pytest-sdd").read_text("direct_url.json") or "{}")
    source = f"{origin['url']}@{origin['vcs_info']['commit_id']}" if "vcs_info" in origin else ""
    return source if _SOURCE.fullmatch(source) and not source.startswith("file:") else None


def _scalar(text: str) -> str:
    plain = re.fullmatch(r"[A-Za-z][\w ./@=-]*\w", text) and text.lower() not in _NOT_TEXT
    return text if plain else json.dumps(text, ensure_ascii=False)
