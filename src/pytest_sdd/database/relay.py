"""A unix socket that leads into a server elsewhere, for one role only.

The sandbox has no network, and the server may trust every login or hold other databases. So the
relay reads each login, and passes on only those that it is told to admit.
"""

import asyncio
import ssl
import struct
import threading
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import asynccontextmanager, closing, contextmanager, suppress
from pathlib import Path
from socket import AF_UNIX, socket

from msgspec import Struct

STARTUP_BYTES = 10_000
"""PostgreSQL's own limit on a connection's first message."""

_CANCEL, _TLS_REQUEST, _GSS_REQUEST = (struct.pack("!HH", 1234, code) for code in (5678, 5679, 5680))
_OFFERS_SASL = struct.pack("!I", 10)

type Admit = Callable[[str, str], str | None]
"""From the role and database that a client asks for, gives the database that it gets, or None."""


class Upstream(Struct, frozen=True):
    address: str | tuple[str, int]
    """A socket's path, or a host and a port."""
    tls: ssl.SSLContext | None = None
    server_name: str | None = None


@contextmanager
def relay(path: Path, upstream: Upstream, admit: Admit) -> Iterator[None]:
    with socket(AF_UNIX) as listener, closing(asyncio.new_event_loop()) as loop:
        listener.bind(str(path))
        listener.listen()
        stop = asyncio.Event()
        thread = threading.Thread(target=loop.run_until_complete, args=[_serve(listener, upstream, admit, stop)])
        thread.daemon = True
        thread.start()
        try:
            yield
        finally:
            loop.call_soon_threadsafe(stop.set)
            thread.join()


def read_login(packet: bytes) -> dict[bytes, bytes] | None:
    """Give the parameters of a start-up packet, without its length, or None if it is not one."""
    *words, end, rest = packet[4:].split(b"\0") if packet.count(0, 4) else (b"?", b"?")
    if not packet.startswith(b"\0\3") or end or rest or len(words) % 2 or not all(words[::2]):
        return None
    return dict(zip(words[::2], words[1::2], strict=True))


def admitted(packet: bytes, admit: Admit) -> bytes | None:
    """Give the packet to send on. It is written anew, so that the server cannot read it otherwise than we did."""
    login = read_login(packet)
    if login is None:
        return None
    role = login.get(b"user", b"")
    database = admit(role.decode(errors="replace"), (login.get(b"database") or role).decode(errors="replace"))
    if database is None:
        return None
    login[b"database"] = database.encode()
    return packet[:4] + b"".join(b"%b\0%b\0" % pair for pair in login.items()) + b"\0"


async def _serve(listener: socket, upstream: Upstream, admit: Admit, stop: asyncio.Event) -> None:
    async def carry(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        with suppress(OSError, EOFError, asyncio.CancelledError):
            async with _closing(writer):
                await _carry(reader, writer, upstream, admit)

    server = await asyncio.start_unix_server(carry, sock=listener)
    await stop.wait()
    server.close()
    connections = asyncio.all_tasks() - {asyncio.current_task()}
    for connection in connections:
        connection.cancel()
    await asyncio.gather(*connections, return_exceptions=True)


async def _carry(
    from_client: asyncio.StreamReader, to_client: asyncio.StreamWriter, upstream: Upstream, admit: Admit
) -> None:
    while (packet := await _read_sized(from_client)) in (_TLS_REQUEST, _GSS_REQUEST):
        to_client.write(b"N")
        await to_client.drain()
    first = packet if packet.startswith(_CANCEL) else admitted(packet, admit)
    if first is None:
        to_client.write(
            b"E" + _sized(b"SFATAL\0C28000\0Mthis check may enter only its own database, as its own role\0\0")
        )
        return
    address = upstream.address
    opening = asyncio.open_unix_connection(address) if isinstance(address, str) else asyncio.open_connection(*address)
    from_server, to_server = await opening
    async with _closing(to_server):
        if upstream.tls:
            to_server.write(_sized(_TLS_REQUEST))
            await from_server.readexactly(1)  # A refusal makes the handshake fail.
            await to_server.start_tls(upstream.tls, server_hostname=upstream.server_name)
        to_server.write(_sized(first))
        kind, greeting = await from_server.readexactly(1), await _read_sized(from_server)
        if kind == b"R" and greeting.startswith(_OFFERS_SASL):
            # The client has no TLS channel to bind to, and libpq takes the offer of one for an attack.
            greeting = greeting.replace(b"SCRAM-SHA-256-PLUS\0", b"")
        to_client.write(kind + _sized(greeting))
        pumps = [asyncio.create_task(_pump(*ends)) for ends in ((from_client, to_server), (from_server, to_client))]
        await asyncio.wait(pumps, return_when=asyncio.FIRST_COMPLETED)
        for pump in pumps:
            pump.cancel()


@asynccontextmanager
async def _closing(writer: asyncio.StreamWriter) -> AsyncIterator[None]:
    """Send what is left before closing, unless the relay is stopping."""
    try:
        yield
        writer.close()
        await writer.wait_closed()
    finally:
        writer.transport.abort()


async def _pump(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
    with suppress(OSError):
        while data := await reader.read(1 << 16):
            writer.write(data)
            await writer.drain()


async def _read_sized(reader: asyncio.StreamReader) -> bytes:
    size = int.from_bytes(await reader.readexactly(4)) - 4
    if not 0 < size <= STARTUP_BYTES:
        raise EOFError
    return await reader.readexactly(size)


def _sized(body: bytes) -> bytes:
    return struct.pack("!I", len(body) + 4) + body
