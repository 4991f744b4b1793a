"""Making a candidate's output and file names safe to print: no terminal or CI service may obey them."""

import re
import unicodedata

# GitHub obeys `::name::` at the start of a line. It, Azure and TeamCity obey `##...[` anywhere.
_LEADING_COMMAND = re.compile(r"^(\s*):(?=:)")
_INLINE_COMMAND = re.compile(r"(##\w{0,8})\[")
_COLOUR = re.compile(r"\x1b\[[0-9;]*m")


def printable(text: str) -> str:
    """Give one line, with anything invisible written as an escape."""
    if not text.isprintable():
        text = "".join(map(_visible, text))
    return _INLINE_COMMAND.sub(r"\1\\[", _LEADING_COMMAND.sub(r"\1:\\", text))


def printable_lines(text: str) -> str:
    return "\n".join(map(printable, _COLOUR.sub("", text).replace("\r\n", "\n").split("\n")))


def fence_for(text: str, shortest: int = 1) -> str:
    """Give a run of backticks that nothing in `text` can close, for Markdown."""
    return "`" * max([shortest, *(len(run) + 1 for run in re.findall("`+", text))])


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def _visible(character: str) -> str:
    if character.isprintable() or character == "\t" or unicodedata.category(character) == "Zs":
        return character
    return ascii(character)[1:-1]
