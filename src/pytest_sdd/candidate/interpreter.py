"""The Python environment in which the candidate runs."""

import os
import re
from collections.abc import Iterable
from functools import cached_property
from pathlib import Path

from msgspec import Struct

from pytest_sdd.candidate.distributions import Distribution, installed_in, listed_paths
from pytest_sdd.candidate.view import is_under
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
    stdlib: str
    version: str
    build: str
    implementation: str
    cache_tag: str
    magic: str


class Interpreter:
    def __init__(self, executable: Path, facts: Facts) -> None:
        self.executable = executable
        self.facts = facts
        sites = [Path(folder) for folder in facts.site_folders if os.path.isdir(folder)]
        # An environment may borrow another's libraries through a .pth file.
        borrowed = [path for path in _listed_in(sites) if path.name.endswith("-packages") and path.is_dir()]
        self.site_folders = tuple(dict.fromkeys(sites + borrowed))
        user_scripts = [Path(facts.user_base, "bin")] if facts.user_base else []
        self.script_folders = tuple(dict.fromkeys([*user_scripts, Path(facts.scripts), executable.parent]))

    @property
    def libraries(self) -> tuple[Path, ...]:
        return (*self.site_folders, Path(self.facts.stdlib))

    @cached_property
    def distributions(self) -> dict[str, Distribution]:
        return installed_in(self.site_folders)

    @cached_property
    def own_paths(self) -> tuple[Path, ...]:
        """The interpreter, its standard library and what is installed into it."""
        prefixes = (part for prefix in self.facts.prefixes for part in program_folders(Path(prefix)))
        paths = [*files_to_start(self.executable), *prefixes, *self.site_folders, *self.script_folders]
        paths.append(Path(self.facts.stdlib, "sitecustomize.py"))  # Debian's is a link into /etc.
        return tuple(dict.fromkeys([*paths, *(path.resolve() for path in paths)]))

    @cached_property
    def linked_paths(self) -> tuple[Path, ...]:
        """Source that is imported from elsewhere: editable installs, and packages installed as symlinks."""
        paths = _listed_in(self.site_folders)
        for distribution in self.distributions.values():
            if distribution.source_folder:
                paths += [path if path.is_dir() else path.with_suffix(".py") for path in distribution.mapped.values()]
        for site in self.site_folders:
            paths += [Path(entry).resolve() for entry in os.scandir(site) if entry.is_symlink()]
        return tuple(path for path in dict.fromkeys(paths) if not is_under(path, self.own_paths))

    @property
    def variables(self) -> dict[str, str]:
        prefix, base = self.facts.prefixes[:2]
        named = {"VIRTUAL_ENV": prefix if prefix != base else None, "PYTHONUSERBASE": self.facts.user_base}
        return {name: value for name, value in named.items() if value} | loader_variables(self.own_paths)

    @cached_property
    def key(self) -> str:
        """Changes when anything is installed, removed or installed again."""
        entries = sorted(
            (entry.path, entry.stat(follow_symlinks=False).st_mtime_ns)
            for site in self.site_folders
            for entry in os.scandir(site)
            if entry.name.endswith(("-info", ".pth", ".start", ".py", ".egg-link"))
        )
        names = [sorted(set(os.listdir(site)) - {"__pycache__"}) for site in self.site_folders]
        return digest_key(str(self.executable), self.facts.build, entries, names)


def source_times(path: Path) -> list[tuple[str, int]]:
    """Give the times of the modules at an entry of the import path, so that an edit to an editable library shows."""
    if not os.path.isdir(path):
        return [(str(path), path.stat().st_mtime_ns)] if os.path.exists(path) else []
    inside = (entry for entry in path.glob("*") if not entry.is_symlink())
    wanted = (entry for entry in inside if entry.suffix == ".py" or os.path.exists(entry / "__init__.py"))
    return [pair for entry in sorted(wanted) for pair in source_times(entry)]


def _listed_in(sites: Iterable[Path]) -> list[Path]:
    return [path for site in sites for pth in sorted(site.glob("*.pth")) for path in listed_paths(pth)]


def loader_variables(visible: tuple[Path, ...]) -> dict[str, str]:
    """Some builds, such as those on CI runners, find libpython only through LD_LIBRARY_PATH."""
    folders = [folder for folder in os.environ.get("LD_LIBRARY_PATH", "").split(":") if is_under(Path(folder), visible)]
    return {"LD_LIBRARY_PATH": ":".join(folders)} if folders else {}


def files_to_start(executable: Path) -> list[Path]:
    """Find what an interpreter needs in order to start, without running it."""
    chain = [executable]
    while chain[-1].is_symlink() and len(chain) < _MAX_LINKS:
        chain.append(Path(os.path.normpath(chain[-1].parent / chain[-1].readlink())))
    prefixes = [executable.parent.parent, chain[-1].parent.parent, executable.resolve().parent.parent]
    settings = executable.parent.parent / "pyvenv.cfg"
    if settings.is_file() and (home := re.search(r"^home *= *(.+)$", settings.read_text("utf-8"), re.MULTILINE)):
        prefixes.append(Path(home[1].strip()).parent)
    return [*chain, *(part for prefix in dict.fromkeys(prefixes) for part in program_folders(prefix))]


def program_folders(prefix: Path) -> list[Path]:
    names = _PREFIX_PARTS + (_CONDA_PARTS if os.path.isdir(prefix / "conda-meta") else ())
    return [prefix / name for name in names if os.path.exists(prefix / name)]
