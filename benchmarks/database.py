"""Time the table hash and the server's start, each beside what it replaces.

    python benchmarks/database.py hash [--rows 1000000]
    python benchmarks/database.py ready PYTHON

PYTHON is an interpreter with pytest-postgresql. Under root it is run as `nobody`, so that user must be able to read it.
"""

import argparse
import resource
import subprocess
import sys
import tempfile
import time
from contextlib import closing
from pathlib import Path
from statistics import median

from pytest_sdd.contract.model import ProtectedTable
from pytest_sdd.database.cluster import as_server_user, find_programs, hand_to_server_user
from pytest_sdd.database.databases import Databases
from pytest_sdd.scratch import Scratch

MIXED_ROWS = """
    CREATE UNLOGGED TABLE invoices AS SELECT
        n::bigint AS id, n % 5000 AS customer, (n % 100000 / 100.0)::numeric(12, 2) AS amount,
        (ARRAY['open', 'paid', 'void'])[n % 3 + 1] AS status, n % 2 = 0 AS taxed, md5(n::text)::uuid AS reference,
        timestamptz '2030-01-01' + n * interval '1.000001 s' AS issued_at,
        CASE WHEN n % 4 > 0 THEN 'Facture n° ' || n END AS note
    FROM generate_series(1, {rows}) n;
    ALTER TABLE invoices ADD PRIMARY KEY (id);
    ANALYZE invoices;
"""
MD5_OF_ALL = "SELECT md5(string_agg(t::text, '' ORDER BY id)) FROM invoices t"
MD5_ROWS_AT_MOST = 5_000_000
"""Past this, the one string outgrows PostgreSQL's limit of 1 GB."""

# Both sides have imported their libraries before the clock starts.
OUR_START = """
import time, psycopg
from contextlib import closing
from pytest_sdd.database.databases import Databases
from pytest_sdd.scratch import Scratch

start = time.perf_counter()
with Scratch() as scratch, closing(Databases(source="local", setup=[], protected={}, scratch=scratch)) as databases:
    psycopg.connect(databases.fresh(may_create=False).url).execute("SELECT 1")
    print("seconds", time.perf_counter() - start)
"""
PEER_START = """
import time

def test_ready(request):
    start = time.perf_counter()
    request.getfixturevalue("postgresql").execute("SELECT 1")
    print("seconds", time.perf_counter() - start)
"""


def time_table_hash(rows=1_000_000, repeats=5):
    """Give the seconds of each repeat, for "ours" and "peer". The peer's list is empty where it cannot run."""
    setup = [("rows.sql", MIXED_ROWS.format(rows=rows).encode())]
    seconds = {"ours": [], "peer": []}
    with Scratch() as scratch:
        databases = Databases(source="local", setup=setup, protected={"invoices": ProtectedTable()}, scratch=scratch)
        with closing(databases):
            database = databases.fresh(may_create=False)

            def peer():
                with database.engine.connect() as db:
                    db.exec_driver_sql(MD5_OF_ALL).all()

            sides = {"ours": lambda: database.table_hash("invoices")} | (
                {"peer": peer} if rows <= MD5_ROWS_AT_MOST else {}
            )
            for _ in range(repeats + 1):
                for side, work in sides.items():
                    start = time.perf_counter()
                    work()
                    seconds[side].append(time.perf_counter() - start)
    return {side: times[1:] for side, times in seconds.items()}


def time_readiness(peer_python, repeats=7):
    """Give the seconds from nothing to a first query, each in a new process, for "ours" and "peer"."""
    seconds = {"ours": [], "peer": []}
    with tempfile.TemporaryDirectory(dir="/tmp") as folder:
        hand_to_server_user(Path(folder))
        Path(folder, "test_ready.py").write_text(PEER_START)
        peer = [peer_python, "-m", "pytest", "-qs", f"--basetemp={folder}/base", "test_ready.py"]
        peer.append(f"--postgresql-exec={find_programs() / 'pg_ctl'}")
        for _ in range(repeats + 1):
            seconds["ours"].append(_reported_seconds([sys.executable, "-c", OUR_START]))
            seconds["peer"].append(_reported_seconds(peer, **as_server_user() | {"cwd": folder}))
    return {side: times[1:] for side, times in seconds.items()}


def _reported_seconds(command, **options):
    output = subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True, **options).stdout
    return float(output.partition("seconds ")[2].split()[0])


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    trials = parser.add_subparsers(dest="trial", required=True)
    trials.add_parser("hash").add_argument("--rows", type=int, default=1_000_000)
    trials.add_parser("ready").add_argument("python")
    arguments = parser.parse_args()
    seconds = time_table_hash(arguments.rows) if arguments.trial == "hash" else time_readiness(arguments.python)
    for side, times in seconds.items():
        print(
            f"{side}: " + (f"{median(times):.3f} s ({min(times):.3f} to {max(times):.3f})" if times else "cannot run")
        )
    if seconds["peer"]:
        print(f"ratio: {median(seconds['ours']) / median(seconds['peer']):.2f}")
    if arguments.trial == "hash":
        print(f"peak memory of this process: {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss >> 10} MB")


if __name__ == "__main__":
    main()
