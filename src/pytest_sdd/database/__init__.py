"""Disposable PostgreSQL: servers, roles, table hashes and races."""
