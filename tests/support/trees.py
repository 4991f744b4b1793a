"""Trees built in memory, for the decisions that need no git."""

import hashlib

from pytest_sdd.candidate.tree import FILE, Entry, Tree

_blobs = {}


def tree_of(files):
    """Build a tree from {path: text or bytes}. All such trees share one store, as those of one repository do."""
    entries = {}
    for path, content in files.items():
        data = content.encode() if isinstance(content, str) else content
        oid = hashlib.sha1(b"blob %d\0%b" % (len(data), data)).hexdigest()
        _blobs[oid] = data
        entries[path] = Entry(FILE, oid)
    return Tree(entries, _blobs.__getitem__)
