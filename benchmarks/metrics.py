"""Time `sdd metrics` on archives of growing size, and compare its figures with those counted as each was written.

python benchmarks/metrics.py [--packages 1000 10000 20000]
"""

import argparse
import json
import resource
import subprocess
import sys
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from support.archives import figures_of, write_archive

RUNS = 3


def timed(folder):
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    output = subprocess.check_output([sys.executable, "-m", "pytest_sdd", "metrics", folder, "--json"])
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime, figures_of(json.loads(output))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--packages", type=int, nargs="+", default=[1_000, 10_000, 20_000])
    mismatches = 0
    for packages in parser.parse_args().packages:
        with tempfile.TemporaryDirectory() as folder:
            expected = write_archive(Path(folder), packages // 2, seed=packages)
            seconds, figures = min((timed(folder) for _ in range(RUNS)), key=lambda run: run[0])
        mismatches += figures != expected
        agreement = "match" if figures == expected else "DIFFER"
        print(f"{packages:7,} packages  {seconds:5.2f} CPU-seconds, best of {RUNS}  figures {agreement}", flush=True)
    return 1 if mismatches else 0


if __name__ == "__main__":
    sys.exit(main())
