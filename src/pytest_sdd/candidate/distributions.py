"""What is installed in an environment, read from its files. None of its code is run."""

import csv
import os
import re
from functools import cached_property
from pathlib import Path
from urllib.parse import unquote, urlsplit

import msgspec

# How import hooks pair a name with a path: `'name': '/path'` in setuptools, `('name', '/path')` in editables.
_MAPPED = re.compile(r"""['"]([\w.]+)['"][:,] *(['"])(/.+?)\2""")
EXTENSION_SUFFIXES = (".so", ".pyd")


def canonical(name: str) -> str:
    return re.sub(r"[-_.]+", "-", name).lower()


class Distribution:
    """One `.dist-info` or `.egg-info` folder."""

    def __init__(self, metadata: Path, *, linked: bool = False) -> None:
        self.metadata = metadata
        self.linked = linked
        """Whether `setup.py develop` left the metadata beside the source."""
        self.site = metadata.parent
        self.name = canonical(metadata.stem.partition("-")[0])

    def _read(self, name: str) -> str:
        try:
            return (self.metadata / name).read_text("utf-8", "replace")
        except OSError:
            return ""

    def headers(self, name: str) -> list[str]:
        text = (self._read("METADATA") or self._read("PKG-INFO")).partition("\n\n")[0]
        return re.findall(rf"^{name}: *(.+?) *$", text, re.MULTILINE)

    @property
    def version(self) -> str:
        return next(iter(self.headers("Version")), "")

    @cached_property
    def origin(self) -> dict[str, object]:
        """Where it was installed from, if not from an index (PEP 610)."""
        try:
            return msgspec.json.decode(self._read("direct_url.json") or "{}", type=dict[str, object])
        except msgspec.DecodeError:
            return {}

    @property
    def source_folder(self) -> Path | None:
        if self.linked:
            return self.site
        url = urlsplit(str(self.origin.get("url", "")))
        return Path(unquote(url.path)).resolve() if url.scheme == "file" and "archive_info" not in self.origin else None

    @cached_property
    def files(self) -> list[str]:
        """Its files, from the site folder."""
        recorded = [row[0] for row in csv.reader(self._read("RECORD").splitlines()) if row]
        if recorded or self.linked:
            return recorded
        tops = self._read("top_level.txt").split()  # System packages drop the record.
        found = (path for top in tops for pattern in (f"{top}.py", f"{top}/**/*") for path in self.site.glob(pattern))
        return [str(path.relative_to(self.site)) for path in found]

    @cached_property
    def entry_points(self) -> set[tuple[str, str]]:
        return entry_points_in(self._read("entry_points.txt"))

    @cached_property
    def hooks(self) -> list[str]:
        """The modules through which an editable install is imported."""
        names = (name.removesuffix(".py") for name in self.files if name.endswith(".py") and "/" not in name)
        return [name for name in names if name.startswith("_") and "editable" in name]

    @cached_property
    def mapped(self) -> dict[str, Path]:
        """Where those hooks find each name, without a suffix."""
        text = "".join((self.site / f"{hook}.py").read_text("utf-8", "replace") for hook in self.hooks)
        return {
            name: Path(path.removesuffix(".py").removesuffix("/__init__")) for name, _, path in _MAPPED.findall(text)
        }

    @cached_property
    def path_entries(self) -> list[Path]:
        """What it adds to the import path."""
        listed = (path for name in self.files if name.endswith(".pth") for path in listed_paths(self.site / name))
        return [self.site] if self.linked else list(listed)


def entry_points_in(text: str) -> set[tuple[str, str]]:
    """Find each `name = module:object`, in any of the formats that declare them."""
    return set(re.findall(r"""(?<![\w.-])([\w.-]+)['"]? *= *['"]?([A-Za-z_][\w.]*(?::[\w.]+)?)""", text))


def installed_in(site_folders: tuple[Path, ...]) -> dict[str, Distribution]:
    """Give the distributions by name. As for an import, the first folder wins."""
    found = []
    for folder in site_folders:
        for name in sorted(os.listdir(folder)):
            if name.endswith((".dist-info", ".egg-info")):
                found.append(Distribution(folder / name))
            elif name.endswith(".egg-link"):
                for source in listed_paths(folder / name)[:1]:
                    found += [Distribution(metadata, linked=True) for metadata in source.glob("*.egg-info")]
    return {distribution.name: distribution for distribution in reversed(found)}


def listed_paths(pth_file: Path) -> list[Path]:
    """Give the folders that a `.pth` file puts on the import path."""
    text = pth_file.read_text("utf-8-sig", "replace") if pth_file.is_file() else ""
    lines = [line.rstrip() for line in text.splitlines() if line.strip() and not line.startswith(("#", "import "))]
    added = re.findall(r"""(?m)^import .*addsitedir\(r?['"](/.+?)['"]\)""", text)
    return [Path(os.path.normpath(pth_file.parent / line)) for line in lines + added]
