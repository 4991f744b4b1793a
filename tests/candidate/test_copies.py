import os

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.trees import tree_of

from pytest_sdd.candidate.copies import add_files, write_copy
from pytest_sdd.candidate.output import BoundedOutput
from pytest_sdd.candidate.tree import EXECUTABLE, SUBMODULE, SYMLINK, Entry, Tree
from pytest_sdd.errors import NotRun


def with_modes(files, modes):
    tree = tree_of(files)
    entries = {path: Entry(modes.get(path, mode), oid) for path, (mode, oid) in tree.entries.items()}
    return Tree(entries, tree.read_blob)


def test_a_copy_keeps_bytes_modes_links_and_names(tmp_path):
    odd = ["a b/'q\".txt", "new\nline", "ünï/日本語", os.fsdecode(b"latin\xe9"), "-rf"]
    files = dict.fromkeys(odd, b"\r\n\0\xff") | {"run": "#!", "link": "../../elsewhere", "vendor/lib": ""}
    write_copy(with_modes(files, {"run": EXECUTABLE, "link": SYMLINK, "vendor/lib": SUBMODULE}), tmp_path)

    assert {(tmp_path / name).read_bytes() for name in odd} == {b"\r\n\0\xff"}
    assert (tmp_path / "run").stat().st_mode & 0o100
    assert not (tmp_path / "-rf").stat().st_mode & 0o111
    assert os.readlink(tmp_path / "link") == "../../elsewhere"
    assert os.listdir(tmp_path / "vendor/lib") == []


def test_a_copy_omits_hidden_folders_and_bytecode_caches(tmp_path):
    names = ["checks/v.py", "checks2/v.py", "p/__pycache__/m.cpython-311.pyc", "q/__pycache__", "data/old.pyc"]
    write_copy(tree_of(dict.fromkeys(names, "")), tmp_path, ("checks",))
    assert sorted(os.listdir(tmp_path)) == ["checks2", "data"]


@pytest.mark.parametrize("path", ["../out/x", "a/../../out/x", "/x", ".git/config", "a/.GIT/x", "link/x", "a" * 300])
def test_no_path_leads_out_of_the_copy(tmp_path, path):
    (copy := tmp_path / "copy").mkdir()
    (outside := tmp_path / "out").mkdir()
    with pytest.raises(NotRun):
        write_copy(with_modes({"link": str(outside), path: "x"}, {"link": SYMLINK}), copy)
    assert os.listdir(outside) == []


def test_added_files_do_not_follow_links(tmp_path):
    (copy := tmp_path / "copy").mkdir()
    (outside := tmp_path / "out").mkdir()
    (copy / "folder").symlink_to(outside)
    (copy / "file").symlink_to(outside / "file")
    add_files(copy, {"folder/_version.py": b"", "file": b"", "plain": b"1"})
    assert os.listdir(outside) == []
    assert (copy / "plain").read_bytes() == b"1"


@given(st.lists(st.text("abc", max_size=30)))
def test_output_keeps_its_head_and_tail(chunks):
    output, whole = BoundedOutput(20), "".join(chunks)
    for chunk in chunks:
        output.add(chunk.encode())
    cut = f"{whole[:10]}\n[{len(whole) - 20} bytes left out]\n{whole[-10:]}"
    assert output.text() == (whole if len(whole) <= 20 else cut)
