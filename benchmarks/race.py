"""Show that the race gives the same answer every time: judge two of the example's candidates again and again.

python benchmarks/race.py [--runs 20]
"""

import argparse
import sys
import tempfile
from collections import Counter
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from support.example import example_project

EXPECTED_FAILURES = {"never_rechecks": ("sealed_cancelled_slice",), "fixed": ()}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=20)
    parser.add_argument("--candidate", choices=EXPECTED_FAILURES, action="append")
    arguments = parser.parse_args()
    surprises = 0
    with tempfile.TemporaryDirectory() as folder:
        project = example_project(Path(folder, "billing_api"))
        for name in arguments.candidate or EXPECTED_FAILURES:
            seen = Counter()
            for _ in range(arguments.runs):
                statuses = project.gate(f"--sdd-candidate=candidates/{name}.patch").statuses
                seen[tuple(f"{check} {status}" for check, status in statuses.items() if status != "PASS")] += 1
            for result, count in seen.items():
                print(f"{name}: {count} of {arguments.runs}: {', '.join(result) or 'all checks pass'}", flush=True)
            surprises += arguments.runs - seen[tuple(f"{check} FAIL" for check in EXPECTED_FAILURES[name])]
    return 1 if surprises else 0


if __name__ == "__main__":
    sys.exit(main())
