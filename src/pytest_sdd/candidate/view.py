"""The part of the host that a sandboxed process sees."""

from collections.abc import Iterable
from pathlib import Path

from msgspec import Struct

_PROGRAMS = ("/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/libx32", "/nix/store", "/sys/devices/system/cpu")
# Not all of /etc: it holds keys, passwords and the addresses of private package indexes.
_SETTINGS = (
    "alternatives", "ca-certificates", "crypto-policies", "debian_version", "fonts", "gai.conf", "group", "hosts",
    "ld.so.cache", "locale.alias", "localtime", "magic", "mime.types", "nsswitch.conf", "os-release", "passwd",
    "pki/ca-trust", "pki/tls/cert.pem", "pki/tls/certs", "protocols", "services", "ssl/cert.pem", "ssl/certs",
    "ssl/openssl.cnf", "terminfo", "timezone",
)  # fmt: skip

SYSTEM = (*map(Path, _PROGRAMS), *(Path("/etc", name) for name in _SETTINGS))
NOT_PROGRAMS = tuple(map(Path, ("/usr/src", "/usr/local/etc", "/usr/local/src", "/usr/local/var")))
RESOLVER = Path("/etc/resolv.conf")


class View(Struct, frozen=True, kw_only=True):
    """Where paths nest, the deeper one decides."""

    folder: Path
    """Where the command starts."""
    readable: tuple[Path, ...] = ()
    writable: tuple[Path, ...] = ()
    sockets: tuple[Path, ...] = ()
    """Folders whose unix sockets may be connected to."""
    masked: tuple[Path, ...] = ()
    """Out of sight, even inside something that is readable."""
    moved: dict[Path, Path] = {}
    """Writable folders by the place where they are seen. Only namespaces can do this."""
    replaced: dict[Path, Path] = {}
    """Read-only stand-ins by the path that they cover. Landlock can only mask that path."""
    present: tuple[Path, ...] = ()
    """Folders that must exist, if only as empty ones."""
    network: bool = False
    socket_register: Path | None = None
    """A file, out of sight, through which the processes of one workspace share a loopback under Landlock."""


def is_under(path: Path, folders: Iterable[Path]) -> bool:
    return any(path.parts[: len(folder.parts)] == folder.parts for folder in folders)
