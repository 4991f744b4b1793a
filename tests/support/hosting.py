"""A stand-in for a CI service: its REST API on loopback, and a runner for the shell steps of an action."""

import json
import os
import re
import subprocess
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from urllib.parse import parse_qs, urlsplit

import yaml

from support.projects import BIN, Outcome, Project

ROOT = Path(__file__).parents[2]
TOKEN = "token-of-the-job"
ROLES = {"owner": ("admin", "admin"), "keeper": ("write", "maintain"), "agent": ("write", "write")}


@contextmanager
def serving(documents):
    """Answer each path of `documents` to a caller that has the token, lists page by page. Gives the base URL."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            url = urlsplit(self.path)
            known = TOKEN in self.headers.get("Authorization", "") + self.headers.get("PRIVATE-TOKEN", "")
            document = documents.get(url.path)
            if isinstance(document, list):
                size, page = (int(parse_qs(url.query)[name][0]) for name in ("per_page", "page"))
                document = document[(page - 1) * size : page * size]
            self.send_response(401 if not known else 404 if document is None else 200)
            self.end_headers()
            self.wfile.write(json.dumps(document).encode())

        def log_message(self, *_):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


class GitHub:
    """One repository with pull request 7."""

    def __init__(self, folder, files):
        self.folder, self.comments, self._jobs = folder, [], 0
        self.origin = Project.create(folder / "origin", files)
        self.documents = {"/repos/o/r/issues/7/comments": self.comments} | {
            f"/repos/o/r/collaborators/{login}/permission": {"permission": base, "role_name": role}
            for login, (base, role) in ROLES.items()
        }

    def comment(self, login, body, edited=False):
        times = {"created_at": "2030-01-01T10:00:00Z", "updated_at": f"2030-01-01T10:0{int(edited)}:00Z"}
        self.comments.append({"id": len(self.comments), "user": {"login": login}, "body": body} | times)

    def _commit_to(self, ref, start, files):
        self.origin.git("switch", "--detach", start)
        commit = self.origin.commit(files)
        self.origin.git("update-ref", ref, commit)
        self.origin.git("switch", "main")
        return commit

    def pull_request(self, files):
        """As from a fork: no branch of the repository holds the commit."""
        head = self._commit_to("refs/pull/7/head", "main", files)
        return "pull_request_target", {"pull_request": {"number": 7, "head": {"sha": head}}}

    def merge_group(self, ahead, files):
        base = self._commit_to("refs/heads/gh-readonly-queue/main/pr-6-0", "main", ahead)
        ref = f"refs/heads/gh-readonly-queue/main/pr-7-{base}"
        head = self._commit_to(ref, base, files)
        return "merge_group", {"merge_group": {"head_sha": head, "head_ref": ref, "base_sha": base}}

    def variables(self, event, api, temporary):
        name, payload = event
        (temporary / "event.json").write_text(json.dumps(payload | {"repository": {"default_branch": "main"}}))
        return {
            "GITHUB_ACTIONS": "true",
            "GITHUB_EVENT_NAME": name,
            "GITHUB_EVENT_PATH": str(temporary / "event.json"),
            "GITHUB_REPOSITORY": "o/r",
            "GITHUB_API_URL": api,
            "GITHUB_SERVER_URL": api,
            "GITHUB_STEP_SUMMARY": str(temporary / "summary.md"),
            "RUNNER_TEMP": str(temporary),
            "RUNNER_ENVIRONMENT": "self-hosted",
        }

    def run_action(self, event, inputs, *, action=ROOT, shards=(), judge=BIN):
        """Run an action's shell steps in a shallow checkout of main. With no `judge`, the action installs one."""
        self._jobs += 1
        temporary, workspace = (self.folder / f"{name}-{self._jobs}" for name in ("temp", "workspace"))
        self.origin.git("clone", "--depth=1", self.origin.path.as_uri(), str(workspace))
        (temporary / "sdd-shards").mkdir(parents=True)
        if judge:
            (temporary / "sdd-judge").symlink_to(judge.parent)
        for shard in shards:
            (temporary / "sdd-shards" / shard.folder.name).symlink_to(shard.folder)
        definition = yaml.safe_load((action / "action.yml").read_text())
        context = {"github.token": TOKEN, "runner.temp": str(temporary)}

        def expand(text):
            return re.sub(r"\$\{\{ (\S+) \}\}", lambda found: context[found[1]], text)

        for name, declared in definition["inputs"].items():
            context[f"inputs.{name}"] = inputs.get(name) or expand(declared.get("default", ""))
        outcome = Outcome(0, "", temporary / context["inputs.artifact"])
        with serving(self.documents) as api:
            variables = os.environ | self.variables(event, api, temporary) | {"GITHUB_ACTION_PATH": str(action)}
            for step in definition["runs"]["steps"]:
                if "run" in step and not outcome.exit:
                    own = {name: expand(value) for name, value in step.get("env", {}).items()}
                    run_shell(step["run"], workspace, variables | own, outcome)
        return outcome


def run_shell(script, folder, variables, outcome):
    command = ["bash", "--noprofile", "--norc", "-eo", "pipefail", "-c", script]
    done = subprocess.run(command, cwd=folder, env=variables, capture_output=True, text=True, check=False)
    outcome.exit, outcome.output = done.returncode, outcome.output + done.stdout + done.stderr
    return outcome
