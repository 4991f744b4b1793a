"""What a CI service says about the run: its default branch, and the pull request if there is one."""

from collections.abc import Mapping
from pathlib import Path

import msgspec
from msgspec import Struct

from pytest_sdd.errors import UsageError


class PullRequest(Struct, frozen=True, kw_only=True):
    head: str
    """The last commit that its author pushed."""
    merged: str
    """The commit that would land, where the service has made one; else the head."""
    head_ref: str
    """What to fetch to get the head."""
    queued_on: str | None = None
    """In a merge queue, the commit that holds the requests ahead of this one."""


class Pipeline(Struct, frozen=True, kw_only=True):
    service: str = "local"
    default_branch: str | None = None
    pull_request: PullRequest | None = None
    upstream_url: str | None = None
    """Set where the run belongs to a fork, so that `origin` and its branches are the author's own."""


def detect_pipeline(environment: Mapping[str, str]) -> Pipeline:
    try:
        if environment.get("GITHUB_ACTIONS") == "true":
            return _github(environment)
        if environment.get("GITLAB_CI") == "true":
            return _gitlab(environment)
    except (OSError, LookupError, TypeError, msgspec.DecodeError) as error:
        raise UsageError(
            f"The CI service's description of this run cannot be read ({type(error).__name__}: {error}).",
            "Pass all of its variables and its event file on to this process.",
        ) from error
    return Pipeline()


def _github(environment: Mapping[str, str]) -> Pipeline:
    event = msgspec.json.decode(Path(environment["GITHUB_EVENT_PATH"]).read_bytes())
    name = environment["GITHUB_EVENT_NAME"]
    request = None
    if name == "merge_group":
        group = event["merge_group"]
        head = group["head_sha"]
        request = PullRequest(head=head, merged=head, head_ref=head, queued_on=group.get("base_sha"))
    elif name.startswith("pull_request"):
        head = event["pull_request"]["head"]["sha"]
        # Under pull_request_target, and once a request is merged, GITHUB_SHA is on the target branch.
        on_merge_ref = name != "pull_request_target" and environment.get("GITHUB_REF", "/merge").endswith("/merge")
        number = event["pull_request"].get("number")
        request = PullRequest(
            head=head,
            merged=environment.get("GITHUB_SHA", head) if on_merge_ref else head,
            head_ref=f"refs/pull/{number}/head" if number else head,
        )
    default_branch = event["repository"]["default_branch"] if "repository" in event else None
    return Pipeline(service="github", default_branch=default_branch, pull_request=request)


def _gitlab(environment: Mapping[str, str]) -> Pipeline:
    request = None
    if number := environment.get("CI_MERGE_REQUEST_IID"):
        commit = environment["CI_COMMIT_SHA"]
        # Only a merged-results pipeline names the source commit; elsewhere it is the pipeline's own.
        head = environment.get("CI_MERGE_REQUEST_SOURCE_BRANCH_SHA") or commit
        request = PullRequest(head=head, merged=commit, head_ref=f"refs/merge-requests/{number}/head")
    projects = {environment.get("CI_MERGE_REQUEST_PROJECT_ID"), environment.get("CI_PROJECT_ID")} - {None}
    return Pipeline(
        service="gitlab",
        default_branch=environment.get("CI_DEFAULT_BRANCH"),
        pull_request=request,
        upstream_url=environment.get("CI_MERGE_REQUEST_PROJECT_URL", "URL") if len(projects) > 1 else None,
    )
