"""The judge: checks as pytest items, their fixtures, and the ledger of results."""
