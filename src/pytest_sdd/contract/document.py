"""Reading a YAML file into a typed model.

The model decides what a value is, so `no`, `010` and `1.10` stay text wherever text is wanted.
"""

import re
from collections.abc import Iterable
from typing import Any
lazy import difflib

import msgspec
from msgspec import inspect as kinds
from yaml import MappingNode, Node, ScalarNode, SequenceNode

from pytest_sdd.contract.yaml_nodes import MAX_BYTES, MAX_DEPTH, compose, line_of
from pytest_sdd.errors import UsageError

MAX_EXPANDED_VALUES = 100_000
MAX_EXPANDED_CHARACTERS = 4 * MAX_BYTES

Key = tuple[str | int, ...]

_TRUTH = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}
_NULLS = ("", "~", "null", "Null", "NULL")
# What JSON can hold exactly. Longer digit strings are ids, not quantities.
_PLAIN_NUMBER = re.compile(r"-?(0|[1-9][0-9]{0,14})(\.[0-9]+)?([eE][-+]?[0-9]{1,2})?")
_CURLY_QUOTES = "\N{LEFT DOUBLE QUOTATION MARK}\N{LEFT SINGLE QUOTATION MARK}\N{DOUBLE LOW-9 QUOTATION MARK}"
_CLOSING_QUOTES = "\N{RIGHT DOUBLE QUOTATION MARK}\N{RIGHT SINGLE QUOTATION MARK}" + _CURLY_QUOTES


class Document[Model]:
    """A loaded file, which can point at the line of any key. `refused` explains keys that are wrong on purpose."""

    def __init__(self, data: bytes, name: str, model: type[Model], refused: dict[str, str] | None = None) -> None:
        self._name = name
        self._refused = refused or {}
        self._lines: dict[Key, int] = {}
        self._values = self._characters = 0
        self.value: Model = self._read(compose(data, name), kinds.type_info(model), ())

    def error(self, key: Key, cause: str, next_step: str) -> UsageError:
        known = next((key[:end] for end in range(len(key), 0, -1) if key[:end] in self._lines), ())
        return UsageError(f"{self._name}:{self._lines.get(known, 1)}: {cause}", next_step)

    def _read(self, node: Node, kind: kinds.Type, key: Key) -> Any:
        self._admit(node, key)
        if isinstance(kind, kinds.UnionType):
            if _is_null(node) and kind.includes_none:
                return None
            fitting = (member for member in kind.types if _is_list(member) == isinstance(node, SequenceNode))
            kind = next(fitting, kind.types[0])
        match kind:
            case kinds.StructType():
                return self._read_struct(node, kind, key)
            case kinds.DictType():
                pairs = self._pairs(node, key).items()
                return {name: self._read(child, kind.value_type, (*key, name)) for name, child in pairs}
            case kinds.VarTupleType():
                return tuple(self._read_items(node, kind.item_type, key))
            case kinds.AnyType():
                return self._read_untyped(node, key)
        return self._read_scalar(node, kind, key)

    def _admit(self, node: Node, key: Key, merges: int = 0) -> None:
        self._lines.setdefault(key, line_of(node))
        self._values += 1
        self._characters += len(node.value)
        too_large = self._values > MAX_EXPANDED_VALUES or self._characters > MAX_EXPANDED_CHARACTERS
        if too_large or len(key) + merges > MAX_DEPTH:
            raise self.error(key, "with its aliases expanded, the file is too large or too deep.", "Use fewer aliases.")
        if not node.tag.startswith("tag:yaml.org,2002:") or "python" in node.tag:
            raise self.error(key, f"YAML reads `{node.tag}` as a tag.", "Put a value that starts with ! in quotes.")

    def _read_struct(self, node: Node, kind: kinds.StructType, key: Key) -> Any:
        fields = {field.encode_name: field for field in kind.fields}
        pairs = self._pairs(node, key)
        for name in pairs:
            if name not in fields:
                remedy = self._refused.get(name) or suggestion(name, fields)
                raise self.error((*key, name), f"unknown key `{name}` in {_spell(key)}.", remedy)
        for name, field in fields.items():
            if field.required and name not in pairs:
                raise self.error(key, f"{_spell(key)} lacks `{name}`.", "Add it.")
        values = {
            fields[name].name: self._read(child, fields[name].type, (*key, name)) for name, child in pairs.items()
        }
        return kind.cls(**values)

    def _pairs(self, node: Node, key: Key, merges: int = 0) -> dict[str, Node]:
        if _is_null(node):
            return {}
        if not isinstance(node, MappingNode):
            raise self.error(key, f"{_spell(key)} must be a mapping.", "Write `key: value` lines, with that space.")
        own: dict[str, Node] = {}
        for name_node, child in node.value:
            if not isinstance(name_node, ScalarNode):
                raise self.error(key, f"a key in {_spell(key)} is not plain text.", "Put the value in quotes.")
            name = name_node.value
            self._admit(name_node, (*key, name), merges)
            if name in own:
                self._lines[(*key, name)] = line_of(name_node)
                raise self.error((*key, name), f"duplicate key `{name}` in {_spell(key)}.", "Keep one of them.")
            own[name] = child
        if merged := own.pop("<<", None):
            for source in merged.value if isinstance(merged, SequenceNode) else [merged]:
                self._admit(source, key, merges + 1)
                own = self._pairs(source, key, merges + 1) | own
        return own

    def _read_items(self, node: Node, kind: kinds.Type, key: Key) -> list[Any]:
        if _is_null(node):
            return []
        if not isinstance(node, SequenceNode):
            raise self.error(key, f"{_spell(key)} must be a list.", "Write [a, b], or one `- item` on each line.")
        return [self._read(child, kind, (*key, index)) for index, child in enumerate(node.value)]

    def _read_untyped(self, node: Node, key: Key) -> Any:
        if isinstance(node, MappingNode):
            return self._read(node, kinds.DictType(kinds.StrType(), kinds.AnyType()), key)
        if isinstance(node, SequenceNode):
            return self._read_items(node, kinds.AnyType(), key)
        if _is_null(node):
            return None
        literal = node.value.lower()
        if _is_plain(node) and (literal in ("true", "false") or _PLAIN_NUMBER.fullmatch(literal)):
            return msgspec.json.decode(literal)
        return node.value

    def _read_scalar(self, node: Node, kind: kinds.Type, key: Key) -> Any:
        if not isinstance(node, ScalarNode):
            raise self.error(key, f"{_spell(key)} must be one value.", "If it holds `: ` or brackets, quote it.")
        text: str = node.value.strip()
        if not text:
            raise self.error(key, f"{_spell(key)} has no value.", "Give it one. Quote a value that starts with #.")
        if _is_plain(node) and text[0] in _CURLY_QUOTES and text[-1] in _CLOSING_QUOTES:
            raise self.error(key, f"{_spell(key)} is in curly quotes, which YAML keeps as text.", 'Use straight ".')
        try:
            return _convert(text, kind)
        except ValueError:
            raise self.error(key, f"{_spell(key)} cannot be `{text}`.", f"Write {_wanted(kind)}.") from None


def suggestion(word: str, known: Iterable[str]) -> str:
    names = list(known)
    nearest = difflib.get_close_matches(word[:100].lower(), names, n=1)
    return f"Did you mean `{nearest[0]}`?" if nearest else f"Use one of: {', '.join(names)}."


def _convert(text: str, kind: kinds.Type) -> object:
    match kind:
        case kinds.BoolType() if text.lower() in _TRUTH:
            return _TRUTH[text.lower()]
        case kinds.IntType() | kinds.FloatType():
            number = int(text) if isinstance(kind, kinds.IntType) else float(text)
            if (kind.gt is None or number > kind.gt) and (kind.ge or 0) <= number <= (kind.le or 2**53):
                return number
        case kinds.EnumType():
            return kind.cls(text)
        case kinds.StrType() if "\0" not in text:
            return text
    raise ValueError(text)


def _wanted(kind: kinds.Type) -> str:
    match kind:
        case kinds.BoolType():
            return "true or false"
        case kinds.IntType() | kinds.FloatType():
            noun = "a whole number" if isinstance(kind, kinds.IntType) else "a number"
            lowest = f"from {kind.ge or 0}" if kind.gt is None else f"above {kind.gt}"
            return f"{noun} {lowest} up to {kind.le or 2**53:.0f}, with no unit or comma"
        case kinds.EnumType():
            return " or ".join(member.value for member in kind.cls)
    return "text with no NUL character"


def _is_list(kind: kinds.Type) -> bool:
    return isinstance(kind, kinds.VarTupleType)


def _is_plain(node: Node) -> bool:
    return isinstance(node, ScalarNode) and not node.style


def _is_null(node: Node) -> bool:
    return _is_plain(node) and node.value in _NULLS


def _spell(key: Key) -> str:
    path = "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in key)
    return f"`{path[1:]}`" if path else "the file"
