"""Judge the same candidates again and again, with every core busy, and count the statuses that are not as expected.

python benchmarks/stability.py [--runs 50] [--isolation namespaces|landlock]
"""

import argparse
import itertools
import os
import subprocess
import tempfile
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import shop


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=50)
    parser.add_argument("--isolation", default="namespaces")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as name, ThreadPoolExecutor(2 * os.process_cpu_count()) as pool:
        project = shop.build(Path(name, "shop"))

        def differences(run, candidate):
            evidence = Path(name, f"evidence-{run}")
            command = shop.gate_command(candidate, evidence, f"--isolation={arguments.isolation}")
            subprocess.run(command, cwd=project, capture_output=True, check=False)
            checks, wanted = shop.verification(evidence)["checks"], shop.expected(candidate)
            return [
                f"{candidate} {check['id']} {check['status']}: {check['reason']}"
                for check in checks
                if check["status"] != wanted[check["id"]]
            ]

        runs = list(pool.map(differences, range(arguments.runs), itertools.cycle(shop.CANDIDATES)))
    for line, times in Counter(itertools.chain(*runs)).items():
        print(f"{times} x {line}")
    print(f"uid {os.geteuid()}, {arguments.isolation}: {runs.count([])} of {len(runs)} runs as expected")
    return any(runs)


if __name__ == "__main__":
    raise SystemExit(main())
