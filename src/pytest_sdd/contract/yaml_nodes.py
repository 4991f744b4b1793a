"""From bytes to YAML nodes, which keep each value as typed and the line that it stands on."""

import re

import yaml

from pytest_sdd.errors import UsageError

MAX_BYTES = 1024 * 1024
MAX_DEPTH = 32

_QUOTE_IT = "Put a value that starts with *, &, ! or @, or that holds `: `, in quotes."
_MISTYPED = {
    r"^ *\t": "The line is indented with a tab. Indent with spaces.",
    r"^\s*```": "The line is a Markdown fence. Remove it.",
    "[\N{NO-BREAK SPACE}\N{IDEOGRAPHIC SPACE}]": "There is a no-break or wide space. Type a plain one.",
    "\N{FULLWIDTH COLON}": "There is a full-width colon. Type `: `.",
}


def compose(data: bytes, name: str) -> yaml.Node:
    """Parse the one document in `data`."""
    if len(data) > MAX_BYTES:
        raise UsageError(f"{name}: the file is larger than {MAX_BYTES:,} bytes.", "Move long commands into scripts.")
    try:
        _refuse_deep_nesting(data, name)
        documents = [node for node in yaml.compose_all(data, yaml.CBaseLoader) if node.value]
    except yaml.reader.ReaderError as error:
        line = data.count(b"\n", 0, error.position) + 1
        raise UsageError(f"{name}:{line}: this is not UTF-8 text ({error.reason}).", "Save it as UTF-8.") from error
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        cause = " ".join(filter(None, (error.problem, error.context)))
        raise UsageError(f"{name}:{line}: this is not YAML: {cause}.", _remedy(data, line)) from error
    except UnicodeDecodeError as error:
        raise UsageError(f"{name}:1: a YAML tag holds an invalid escape.", _QUOTE_IT) from error
    if not documents:
        raise UsageError(f"{name}:1: the file is empty.", "`sdd init` writes a contract to start from.")
    if len(documents) > 1:
        raise UsageError(f"{name}:{line_of(documents[1])}: a second document starts here.", "Remove the `---` above.")
    first: yaml.Node = documents[0]
    return first


def line_of(node: yaml.Node) -> int:
    return int(node.start_mark.line) + 1


def _remedy(data: bytes, line: int) -> str:
    """Name a slip that is hard to see. YAML often notices one only on the next line."""
    near = data.decode(errors="replace").split("\n")[max(line - 2, 0) : line]
    slips = (remedy for text in reversed(near) for slip, remedy in _MISTYPED.items() if re.search(slip, text))
    return next(slips, f"Check the indentation. {_QUOTE_IT}")


def _refuse_deep_nesting(data: bytes, name: str) -> None:
    # libyaml composes by recursion in C, where running out of stack is a crash.
    depth = 0
    for event in yaml.parse(data, yaml.CBaseLoader):
        depth += isinstance(event, yaml.CollectionStartEvent) - isinstance(event, yaml.CollectionEndEvent)
        if depth > MAX_DEPTH:
            line = event.start_mark.line + 1 if event.start_mark else 1
            raise UsageError(f"{name}:{line}: values nest more than {MAX_DEPTH} deep.", "Flatten them.")
