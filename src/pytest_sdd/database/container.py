"""A server in a container, by testcontainers."""

import os
import time
from contextlib import ExitStack, suppress
from typing import Any

lazy import psycopg
lazy from docker.errors import DockerException
lazy from testcontainers.core.container import DockerContainer

from pytest_sdd.database.remote import RemoteServer
from pytest_sdd.database.server import START_SECONDS, Login, connect, own_server_parameters
from pytest_sdd.database.sql import first_line
from pytest_sdd.errors import NotRun
from pytest_sdd.scratch import Scratch

DEFAULT_IMAGE = "postgres:17"
IMAGE_VARIABLE = "SDD_POSTGRES_IMAGE"

_COMMAND = "postgres -c fsync=off -c full_page_writes=off -c max_connections=200 -c restart_after_crash=off"


class ContainerServer(RemoteServer):
    source = "container"
    disposable = True

    def __init__(self, scratch: Scratch, cleanup: ExitStack) -> None:
        image = os.environ.get(IMAGE_VARIABLE) or DEFAULT_IMAGE
        judge = Login("postgres")
        try:
            parameters = _wait_for_server(_start(image, judge, cleanup), judge)
        except NotRun:
            raise
        except Exception as error:  # The Docker client and its transports share no base class.
            raise NotRun(
                f"The container {image} did not start: {first_line(error)}.",
                f"Pull that image, or name another in {IMAGE_VARIABLE}.",
            ) from error
        super().__init__(parameters, scratch, cleanup)
        self.description["image"] = image


def _start(image: str, judge: Login, cleanup: ExitStack) -> Any:
    try:
        container = DockerContainer(image, command=_COMMAND, env={"POSTGRES_PASSWORD": judge.password}, ports=[5432])
    except DockerException as error:
        raise NotRun("No Docker engine answers.", "Start Docker, or set DOCKER_HOST.") from error

    def stop() -> None:
        with suppress(DockerException, OSError):
            container.stop()

    cleanup.callback(stop)
    return container.start()


def _wait_for_server(container: Any, judge: Login) -> dict[str, str]:
    """Wait for a login. testcontainers' own wait would sit out its two minutes on a container that has died."""
    running = container.get_wrapped_container()
    deadline = time.monotonic() + START_SECONDS
    while time.monotonic() < deadline:
        running.reload()
        if running.status in ("exited", "dead"):
            break
        if running.status == "running":
            parameters = own_server_parameters(
                container.get_container_host_ip(), container.get_exposed_port(5432), judge
            )
            with suppress(psycopg.OperationalError), connect(parameters):
                return parameters
        time.sleep(0.05)
    said = running.logs(tail=1).decode(errors="replace").strip()
    raise NotRun(f"PostgreSQL did not start in its container: {said or 'it gave no reason'}.")
