"""Says where an interpreter keeps its files. It may be an older Python than the judge's."""

from __future__ import annotations

import importlib.util
import json
import os
import platform
import site
import sys
import sysconfig


def facts() -> dict[str, object]:
    user_site = site.ENABLE_USER_SITE and os.path.isdir(site.getusersitepackages())
    return {
        "prefixes": [sys.prefix, sys.base_prefix, sys.base_exec_prefix],
        "site_folders": ([site.getusersitepackages()] if user_site else []) + site.getsitepackages(),
        "user_base": site.getuserbase() if user_site else None,
        "scripts": sysconfig.get_path("scripts"),
        "stdlib": sysconfig.get_path("stdlib"),
        "version": platform.python_version(),
        "build": sys.version,
        "implementation": platform.python_implementation(),
        "cache_tag": sys.implementation.cache_tag,
        "magic": importlib.util.MAGIC_NUMBER.hex(),
    }


if __name__ == "__main__":
    print(json.dumps(facts()))
