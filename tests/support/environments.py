"""Real virtual environments, filled as installers fill them, with no index."""

import json
import sys
import sysconfig
import textwrap
import venv
from pathlib import Path


class Environment:
    def __init__(self, path, *, with_pytest=False):
        venv.create(path, symlinks=True)
        self.path = path
        self.python = path / "bin" / "python"
        self.site = path / "lib" / f"python{sys.version_info[0]}.{sys.version_info[1]}" / "site-packages"
        if with_pytest:
            (self.site / "borrowed.pth").write_text(sysconfig.get_path("purelib"))

    def install(self, name, version="1.0", files=None, *, origin=None, requires=(), entry_points=""):
        metadata = f"{name.replace('-', '_')}-{version}.dist-info"
        headers = [f"Name: {name}", f"Version: {version}", *(f"Requires-Dist: {line}" for line in requires)]
        files = (files or {}) | {
            f"{metadata}/METADATA": "\n".join(["Metadata-Version: 2.1", *headers, ""]),
            f"{metadata}/entry_points.txt": entry_points,
        }
        if origin:
            files[f"{metadata}/direct_url.json"] = json.dumps(origin)
        files[f"{metadata}/RECORD"] = "".join(f"{path},,\n" for path in files)
        for path, content in files.items():
            (self.site / path).parent.mkdir(parents=True, exist_ok=True)
            (self.site / path).write_text(textwrap.dedent(content))
        return self

    def install_editable(self, name, project, *, path=None, mapping=None):
        """Point at `path` with a .pth file, or at the packages in `mapping` with an import hook."""
        hook = f"__editable___{name}_finder"
        files = {f"_{name}.pth": f"{path}\n"}
        if mapping:
            files = {f"{hook}.py": _HOOK % {key: str(value) for key, value in mapping.items()}}
            files[f"_{name}.pth"] = f"import {hook}\n"
        return self.install(name, files=files, origin={"url": Path(project).as_uri(), "dir_info": {"editable": True}})


_HOOK = """
import importlib.util, os, sys
MAPPING = %r
class Finder:
    @classmethod
    def find_spec(cls, name, path=None, target=None):
        if name in MAPPING and os.path.exists(MAPPING[name] + "/__init__.py"):
            return importlib.util.spec_from_file_location(name, MAPPING[name] + "/__init__.py")
sys.meta_path.append(Finder)
"""
