"""The comparison of the suite's Python modules."""
