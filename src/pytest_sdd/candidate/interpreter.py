"""The Python environment in which the candidate runs."""

import os
import re
from functools import cached_property
from pathlib import Path

from msgspec import Struct

from pytest_sdd.candidate.distributions import Distribution, installed_in, listed_paths
from pytest_sdd.digest import digest_key

# A prefix may be ~/.local or the checkout itself, so only its Python parts are shown.
_PREFIX_PARTS = ("bin", "lib", "lib64", "libexec", "include", "ssl", "pyvenv.cfg")
_CONDA_PARTS = ("conda-meta", "etc", "share")
_MAX_LINKS = 40


class Facts(Struct, frozen=True):
    """What `standalone/facts.py` says."""

    prefixes: tuple[str, ...]
    site_folders: tuple[str, ...]
    user_base: str | None
    scripts: str
    version: str
    build: str
    implementation: str
    cache_tag: str
    magic: str


class Interpreter:
    def __init__(self, executable: Path, facts: Facts) -> None:
        self.executable = executable
        self.facts = facts
        self.site_folders = tuple(Path(folder) for folder in dict.fromkeys(facts.site_folders) if os.path.isdir(folder))
        user_scripts = [Path(facts.user_base, "bin")] if facts.user_base else []
        self.script_folders = tuple(dict.fromkeys([*user_scripts, Path(facts.scripts), executable.parent]))

    @cached_property
    def distributions(self) -> dict[str, Distribution]:
        return installed_in(self.site_folders)

    @cached_property
    def own_paths(self) -> tuple[Path, ...]:
        """The interpreter, its standard library and what is installed into it."""
        prefixes = (part for prefix in self.facts.prefixes for part in _parts(Path(prefix)))
        paths = [*files_to_start(self.executable), *prefixes, *self.site_folders, *self.script_folders]
        return tuple(dict.fromkeys([*paths, *(path.resolve() for path in paths)]))

    @cached_property
    def linked_paths(self) -> tuple[Path, ...]:
        """Source that is imported from elsewhere: editable installs, and packages installed as symlinks."""
        paths = [path for site in self.site_folders for pth in sorted(site.glob("*.pth")) for path in listed_paths(pth)]
        paths += [path for distribution in self.distributions.values() for path in distribution.editable_paths]
        for site in self.site_folders:
            paths += [Path(entry).resolve() for entry in os.scandir(site) if entry.is_symlink()]
        return tuple(dict.fromkeys(paths))

    @cached_property
    def key(self) -> str:
        """Changes when anything is installed, removed or installed again."""
        entries = sorted(
            (entry.path, entry.stat(follow_symlinks=False).st_mtime_ns)
            for site in self.site_folders
            for entry in os.scandir(site)
            if entry.name.endswith(("-info", ".pth", ".py", ".egg-link"))
        )
        names = [sorted(set(os.listdir(site)) - {"__pycache__"}) for site in self.site_folders]
        return digest_key(str(self.executable), self.facts.build, entries, names)


def files_to_start(executable: Path) -> list[Path]:
    """Find what an interpreter needs in order to start, without running it."""
    chain = [executable]
    while chain[-1].is_symlink() and len(chain) < _MAX_LINKS:
        chain.append(Path(os.path.normpath(chain[-1].parent / chain[-1].readlink())))
    prefixes = [executable.parent.parent, chain[-1].parent.parent, executable.resolve().parent.parent]
    settings = executable.parent.parent / "pyvenv.cfg"
    if settings.is_file() and (home := re.search(r"^home *= *(.+)$", settings.read_text("utf-8"), re.MULTILINE)):
        prefixes.append(Path(home[1].strip()).parent)
    return [*chain, *(part for prefix in dict.fromkeys(prefixes) for part in _parts(prefix))]


def _parts(prefix: Path) -> list[Path]:
    names = _PREFIX_PARTS + (_CONDA_PARTS if (prefix / "conda-meta").is_dir() else ())
    return [prefix / name for name in names if (prefix / name).exists()]
