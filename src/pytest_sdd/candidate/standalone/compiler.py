"""Compiles source files to bytecode, and runs none of them. It may be on an older Python than the judge's."""

import json
import py_compile
import sys
import warnings

if __name__ == "__main__":
    for source, target in json.load(sys.stdin):
        try:
            if target is None:
                py_compile.compile(source, doraise=True)
                continue
            with warnings.catch_warnings():
                # Bytecode would hide the warning from a suite that treats it as an error.
                warnings.simplefilter("error")
                checked = py_compile.PycInvalidationMode.CHECKED_HASH
                py_compile.compile(source, target, doraise=True, invalidation_mode=checked)
        except py_compile.PyCompileError:
            if target:
                open(target, "wb").close()
        except OSError:
            continue
