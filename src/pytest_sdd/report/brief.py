"""An agent's brief, and its form as Markdown."""

from msgspec import Struct

from pytest_sdd.report.text import fence_for, printable


class Part(Struct, frozen=True, kw_only=True):
    title: str
    items: tuple[str, ...]
    source: str
    version: str


class Brief(Struct, frozen=True, kw_only=True):
    """What the agent that carries out a task needs to know, and nothing sealed."""

    task_id: str
    contract_version: str
    contract_digest: str
    draft: bool
    parts: tuple[Part, ...]


def render_brief(brief: Brief) -> str:
    lines = [f"# Task {_code(brief.task_id)}", ""]
    lines.append(f"Contract version {_code(brief.contract_version)}, {_code(brief.contract_digest)}.")
    if brief.draft:
        lines.append("It is a draft, under which nothing can pass yet.")
    for part in brief.parts:
        lines += ["", f"## {printable(part.title)}", "", *(f"- {_code(item)}" for item in part.items)]
        lines += ["", f"Source: {_code(part.source)}, version {_code(part.version)}."]
    return "\n".join(lines) + "\n"


def _code(text: str) -> str:
    """Set text as code, so that `src/**` is not read as markup."""
    fence = fence_for(text)
    padding = " " if "`" in text else ""
    return f"{fence}{padding}{printable(text)}{padding}{fence}"
