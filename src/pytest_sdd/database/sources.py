"""Choosing where the server comes from."""

from contextlib import ExitStack

from msgspec import Struct

from pytest_sdd.database.local import LocalServer
from pytest_sdd.database.server import Server
from pytest_sdd.database.sql import needed_to
from pytest_sdd.errors import NotRun
from pytest_sdd.scratch import Scratch
lazy from pytest_sdd.database.container import ContainerServer
lazy from pytest_sdd.database.remote import UrlServer

_OWN_SOURCES = ("local", "container")


class SourceReport(Struct, frozen=True, kw_only=True):
    """What came of trying one source. It holds no password."""

    source: str
    works: bool
    detail: str
    """The server's version, or the cause of the failure."""
    remedy: str = ""


def source_name(source: str | None) -> str:
    """Name a source without showing a URL."""
    return "automatic" if source is None else source if source in _OWN_SOURCES else "url"


def start_server(source: str | None, scratch: Scratch) -> Server:
    """Start the server that `source` names. With None, take the first of our own sources that works."""
    if source is not None:
        return _start(source, scratch)
    failures = []
    for own in _OWN_SOURCES:
        try:
            return _start(own, scratch)
        except NotRun as failure:
            failures.append(failure)
    raise NotRun(
        " ".join(["No PostgreSQL server is available.", *(failure.cause for failure in failures)]),
        f"{failures[0].next_step} A running Docker engine serves too, or a scratch server: --sdd-postgres=URL.".strip(),
    )


def try_sources(url: str | None = None) -> list[SourceReport]:
    """Start and stop a server from each source, and from `url` if one is given."""
    reports = []
    with Scratch() as scratch:
        for source in (*_OWN_SOURCES, *([url] if url else [])):
            name = source_name(source)
            try:
                server = _start(source, scratch)
            except NotRun as failure:
                reports.append(SourceReport(source=name, works=False, detail=failure.cause, remedy=failure.next_step))
            else:
                server.stop()
                reports.append(
                    SourceReport(source=name, works=True, detail=f"PostgreSQL {server.description['version']}")
                )
    return reports


def _start(source: str, scratch: Scratch) -> Server:
    cleanup = ExitStack()
    try:
        with needed_to("start PostgreSQL"):
            if source == "local":
                return LocalServer(scratch, cleanup)
            return ContainerServer(scratch, cleanup) if source == "container" else UrlServer(source, scratch, cleanup)
    except BaseException:
        cleanup.close()
        raise
