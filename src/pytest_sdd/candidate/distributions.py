"""What is installed in an environment, read from its files. None of its code is run."""

import csv
import os
import re
from functools import cached_property
from pathlib import Path
from urllib.parse import unquote, urlsplit

import msgspec

_QUOTED_PATH = re.compile(r"""['"](/[^'"\n]+)['"]""")


def canonical(name: str) -> str:
    return re.sub(r"[-_.]+", "-", name).lower()


class Distribution:
    """One `.dist-info` or `.egg-info` folder."""

    def __init__(self, metadata: Path) -> None:
        self.metadata = metadata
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
        url = urlsplit(str(self.origin.get("url", "")))
        return Path(unquote(url.path)).resolve() if url.scheme == "file" and "archive_info" not in self.origin else None

    @cached_property
    def files(self) -> list[str]:
        """Its files, from the site folder."""
        return [row[0] for row in csv.reader(self._read("RECORD").splitlines()) if row]

    @cached_property
    def editable_paths(self) -> list[Path]:
        """Where an editable install points, whether by a `.pth` file or by an import hook."""
        if not self.source_folder:
            return []
        paths = []
        for name in self.files:
            if name.endswith(".pth"):
                paths += listed_paths(self.site / name)
            elif "editable" in name and name.endswith(".py") and "/" not in name:
                for text in _QUOTED_PATH.findall((self.site / name).read_text("utf-8", "replace")):
                    paths += [path for path in (Path(text), Path(text + ".py")) if path.exists()]
        return paths


def installed_in(site_folders: tuple[Path, ...]) -> dict[str, Distribution]:
    """Give the distributions by name. As for an import, the first folder wins."""
    found: dict[str, Distribution] = {}
    for folder in site_folders:
        for name in sorted(os.listdir(folder)):
            if name.endswith((".dist-info", ".egg-info")):
                distribution = Distribution(folder / name)
                found.setdefault(distribution.name, distribution)
    return found


def listed_paths(pth_file: Path) -> list[Path]:
    """Give the folders that a `.pth` file puts on the import path."""
    lines = pth_file.read_text("utf-8-sig", "replace").splitlines() if pth_file.is_file() else []
    listed = (line.rstrip() for line in lines if line.strip() and not line.startswith(("#", "import ", "import\t")))
    return [Path(os.path.normpath(pth_file.parent / line)) for line in listed]
