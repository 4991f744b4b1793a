"""What goes into a run of the candidate's code, and what comes out."""

from pathlib import Path

from msgspec import Struct


class Attachment(Struct, frozen=True, kw_only=True):
    """What one process is given beyond its copy. Each path is seen at the same place inside the sandbox."""

    env: dict[str, str] = {}
    import_folders: tuple[Path, ...] = ()
    """Readable, and on PYTHONPATH."""
    readable: tuple[Path, ...] = ()
    socket_folders: tuple[Path, ...] = ()
    """Folders whose unix sockets the process may connect to. It cannot write to them."""
    watched: tuple[str, ...] = ()
    """Files of the copy, from its top, that the process is not meant to touch."""

    def __or__(self, other: Attachment) -> Attachment:
        return Attachment(
            env=self.env | other.env,
            import_folders=self.import_folders + other.import_folders,
            readable=self.readable + other.readable,
            socket_folders=self.socket_folders + other.socket_folders,
            watched=self.watched + other.watched,
        )


class Exit(Struct, frozen=True, kw_only=True):
    """How a process ended. Output past the limit loses its middle."""

    returncode: int
    stdout: str = ""
    stderr: str = ""
    timed_out: bool = False
    seconds: float = 0.0
    disturbed: tuple[str, ...] = ()
    """Watched files that were written, replaced or removed, even if they were put back."""

    @property
    def output(self) -> str:
        return self.stdout + self.stderr
