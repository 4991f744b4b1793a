"""What GitHub and GitLab say about a request's comments and their authors."""

import base64
import re
from collections.abc import Mapping
from functools import cache
from pathlib import Path
from urllib.parse import quote

import msgspec
from msgspec import Struct

from pytest_sdd.adoption.ci.api import Api
from pytest_sdd.adoption.ci.approvals import Comment, Decision, find_approval
from pytest_sdd.errors import NotRun

ROLES = ("write", "maintain", "admin")
"""By GitHub's names, the least first."""

_GITLAB_LEVELS = {"write": 30, "maintain": 40, "admin": 50}
_QUEUE_BRANCH = re.compile(r".*/pr-(\d+)-[0-9a-f]+")


class _GitHubUser(Struct):
    login: str


class _GitHubComment(Struct):
    id: int
    user: _GitHubUser | None
    created_at: str
    updated_at: str
    body: str = ""


class _GitHubPermission(Struct):
    permission: str
    """A base role. It says `write` for a maintainer, and stands in for a custom role."""
    role_name: str


class _GitLabUser(Struct):
    id: int
    username: str


class _GitLabNote(Struct):
    id: int
    author: _GitLabUser
    body: str
    system: bool


class _GitLabMember(Struct):
    access_level: int


def github_approval(environment: Mapping[str, str], token: str, contract: str, role: str) -> Decision:
    headers = {"Authorization": f"Bearer {token}", "Accept": "application/vnd.github+json"}
    api = Api(f"{environment['GITHUB_API_URL']}/repos/{environment['GITHUB_REPOSITORY']}", headers)

    @cache
    def may_approve(login: str) -> bool:
        found = api.get(f"/collaborators/{quote(login, safe='')}/permission", _GitHubPermission)
        return found is not None and not {found.permission, found.role_name}.isdisjoint(ROLES[ROLES.index(role) :])

    comments = [
        # Anyone with write access can edit anyone's comment.
        Comment(number=each.id, author=login, account=login, body=each.body, edited=each.updated_at != each.created_at)
        for each in api.each(f"/issues/{_github_number(environment)}/comments", list[_GitHubComment])
        if each.user and (login := each.user.login)
    ]
    return find_approval(comments, contract, may_approve)


def gitlab_approval(environment: Mapping[str, str], token: str, contract: str, role: str) -> Decision:
    project = environment["CI_MERGE_REQUEST_PROJECT_ID"]
    api = Api(f"{environment['CI_API_V4_URL']}/projects/{project}", {"PRIVATE-TOKEN": token})

    @cache
    def may_approve(account: str) -> bool:
        member = api.get(f"/members/all/{account}", _GitLabMember)
        return member is not None and member.access_level >= _GITLAB_LEVELS[role]

    comments = [
        Comment(number=note.id, author=note.author.username, account=str(note.author.id), body=note.body)
        for note in api.each(f"/merge_requests/{environment['CI_MERGE_REQUEST_IID']}/notes", list[_GitLabNote])
        if not note.system
    ]
    return find_approval(comments, contract, may_approve)


def github_git_settings(environment: Mapping[str, str], token: str) -> dict[str, str]:
    """Give variables that let one git command use the token, which then is in no file and on no command line."""
    secret = base64.b64encode(f"x-access-token:{token}".encode()).decode()
    key = f"http.{environment['GITHUB_SERVER_URL']}/.extraheader"
    # The empty value drops a header that the checkout may have left, since the server refuses two.
    values = ("", f"Authorization: Basic {secret}")
    return {"GIT_CONFIG_COUNT": str(len(values))} | {
        name: text
        for index, value in enumerate(values)
        for name, text in ((f"GIT_CONFIG_KEY_{index}", key), (f"GIT_CONFIG_VALUE_{index}", value))
    }


def _github_number(environment: Mapping[str, str]) -> int:
    event = msgspec.json.decode(Path(environment["GITHUB_EVENT_PATH"]).read_bytes())
    if "pull_request" in event:
        return int(event["pull_request"]["number"])
    # A merge group names its pull request only in its branch.
    if found := _QUEUE_BRANCH.fullmatch(event["merge_group"]["head_ref"]):
        return int(found[1])
    raise NotRun("The merge group's branch names no pull request.")
