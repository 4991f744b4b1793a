"""The rule for approving a digest in a comment."""

import re
from collections.abc import Callable, Iterable

from msgspec import Struct

_COMMAND = re.compile(r"/sdd +approve +`?(?P<digest>[0-9a-f]{16})`?(?: +(?P<contract>.+))?")


class Comment(Struct, frozen=True, kw_only=True):
    number: int
    """Later comments have higher ones."""
    author: str
    account: str
    """How the API names the author."""
    body: str
    edited: bool = False
    """Set where someone with fewer rights than the author could have done it."""


class Decision(Struct, frozen=True):
    digest: str | None
    approver: str | None
    passed_over: tuple[str, ...]
    """Why each later approval does not count."""


def find_approval(comments: Iterable[Comment], contract: str, may_approve: Callable[[str], bool]) -> Decision:
    """Take the latest comment that starts with `/sdd approve DIGEST [CONTRACT]`, from an account with the right."""
    passed_over = []
    for comment in sorted(comments, key=lambda comment: -comment.number):
        found = _COMMAND.fullmatch(comment.body.strip().partition("\n")[0].strip())
        if not found or found["contract"] not in (None, contract):
            continue
        if comment.edited:
            passed_over.append(f"The approval by {comment.author} was edited, so it does not count. Write a new one.")
        elif not may_approve(comment.account):
            passed_over.append(f"{comment.author} does not have the right to approve changes to the tests.")
        else:
            return Decision(found["digest"], comment.author, tuple(passed_over))
    return Decision(None, None, tuple(passed_over))
