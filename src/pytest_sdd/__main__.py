"""`python -m pytest_sdd` is the `sdd` command."""

from pytest_sdd.cli import main

raise SystemExit(main())
