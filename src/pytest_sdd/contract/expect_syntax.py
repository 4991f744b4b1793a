"""The grammar of `expect`. The text is parsed here, and never handed to Python.

any        = all {"or" all}
all        = negation {"and" negation}
negation   = "not" negation | comparison
comparison = operand {operator operand}
operand    = name | literal | "[" operand, ... "]" | "(" any ")"
"""

import re
from collections.abc import Callable
from decimal import Decimal

from msgspec import Struct

MAX_LENGTH = 2000
MAX_NESTING = 32

_OPERATORS = ("==", "!=", "<=", ">=", "<", ">", "in", "not in", "subset_of")
_CONSTANTS = {"True": True, "true": True, "False": False, "false": False, "None": None, "null": None}
_NUMBER = r"-?[0-9]+(?:_[0-9]+)*(?:\.[0-9]+)?(?:[eE][-+]?[0-9]{1,3})?"
_NAME = r"[^\W\d]\w*(?:\.\w+)*"
_TOKEN = re.compile(rf"""{_NUMBER}(?![\w.])|"[^"]*"|'[^']*'|not\s+in\b|{_NAME}|[=!<>]=|\S""")


class ExpectSyntaxError(ValueError):
    """The text is not in the language."""


class Name(Struct, frozen=True):
    name: str


class Literal(Struct, frozen=True):
    value: object


class Items(Struct, frozen=True):
    items: tuple[Expression, ...]


class Compare(Struct, frozen=True):
    left: Expression
    operator: str
    right: Expression


class Logic(Struct, frozen=True):
    operator: str
    operands: tuple[Expression, ...]


Expression = Name | Literal | Items | Compare | Logic


def parse(text: str) -> Expression:
    if len(text) > MAX_LENGTH:
        raise ExpectSyntaxError(f"it is longer than {MAX_LENGTH} characters")
    parser = _Parser(text)
    expression = parser.any()
    parser.expect("")
    return expression


class _Parser:
    def __init__(self, text: str) -> None:
        tokens = [re.sub(r"^not\s+in$", "not in", token) for token in _TOKEN.findall(text)]
        self._rest = ["", *reversed(tokens)]
        self._depth = 0

    def any(self) -> Expression:
        return self._joined("or", self._all)

    def expect(self, token: str) -> None:
        if not self._take(token):
            raise self._unexpected()

    def _all(self) -> Expression:
        return self._joined("and", self._negation)

    def _negation(self) -> Expression:
        return Logic("not", (self._nested(self._negation),)) if self._take("not") else self._comparison()

    def _comparison(self) -> Expression:
        left = self._operand()
        links: list[Expression] = []
        while self._rest[-1] in _OPERATORS:
            operator, right = self._rest.pop(), self._operand()
            # A chain uses its middle operand twice, so nested chains would take exponential time.
            if links and not isinstance(left, Name | Literal):
                raise ExpectSyntaxError("the middle of a chained comparison must be a name or a literal")
            links.append(Compare(left, operator, right))
            left = right
        return Logic("and", tuple(links)) if len(links) > 1 else links[0] if links else left

    def _operand(self) -> Expression:
        if self._take("("):
            inner = self._nested(self.any)
            self.expect(")")
            return inner
        if self._take("["):
            return self._items()
        token = self._rest[-1]
        if token in _CONSTANTS:
            return Literal(_CONSTANTS[self._rest.pop()])
        if re.fullmatch(_NUMBER, token):
            return Literal(Decimal(self._rest.pop()))
        if len(token) > 1 and token[0] in "\"'":
            return Literal(self._rest.pop()[1:-1])
        if re.fullmatch(_NAME, token) and token not in ("and", "or", "not", *_OPERATORS):
            return Name(self._rest.pop())
        raise self._unexpected()

    def _items(self) -> Items:
        items = []
        while not self._take("]"):
            items.append(self._nested(self._operand))
            if self._rest[-1] != "]":
                self.expect(",")
        return Items(tuple(items))

    def _joined(self, word: str, part: Callable[[], Expression]) -> Expression:
        operands = [part()]
        while self._take(word):
            operands.append(part())
        return Logic(word, tuple(operands)) if len(operands) > 1 else operands[0]

    def _nested(self, part: Callable[[], Expression]) -> Expression:
        self._depth += 1
        if self._depth > MAX_NESTING:
            raise ExpectSyntaxError(f"it nests more than {MAX_NESTING} deep")
        expression = part()
        self._depth -= 1
        return expression

    def _take(self, token: str) -> bool:
        found = self._rest[-1] == token
        if found:
            self._rest.pop()
        return found

    def _unexpected(self) -> ExpectSyntaxError:
        return ExpectSyntaxError(f"`{self._rest[-1]}` is not expected there" if self._rest[-1] else "it ends too soon")
