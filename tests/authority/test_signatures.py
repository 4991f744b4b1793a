import json
import subprocess

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.signing import make_keys, public_key, sdd

from pytest_sdd.authority import ssh
from pytest_sdd.authority.json_files import parse_object
from pytest_sdd.authority.signed import MAX_SIGNATURES, Mark, Signed, parse_signed, with_signature
from pytest_sdd.authority.trust import Keyring
from pytest_sdd.errors import UsageError

BODY = {"schema_version": "waiver/v1", "task_id": "T", "note": "é", "amount": 1.0}


def validity(content, encoding="utf-8", **layout):
    return [mark.valid for mark in parse_signed(json.dumps(content, **layout).encode(encoding), "file", dict).marks]


@pytest.fixture(scope="module")
def signed(origin):
    return with_signature(BODY, "file", origin.keys / "owner")[0]


@pytest.mark.parametrize("kind", ["ed25519", "ecdsa", "rsa"])
def test_each_kind_of_key_signs_and_is_named_as_ssh_names_it(tmp_path, kind):
    keys = make_keys(tmp_path, "key", kind=kind)
    content, signature = with_signature(BODY, "file", keys / "key")
    assert (validity(content), signature.key) == ([True], ssh.bare_key(public_key(keys, "key")))
    assert ssh.fingerprint(signature.key) in subprocess.check_output(["ssh-keygen", "-lf", keys / "key.pub"], text=True)


def test_layout_and_encoding_do_not_matter(signed):
    assert validity(signed | {"amount": 1}, "utf-8-sig", indent="\t", sort_keys=True, ensure_ascii=False) == [True]
    assert validity(signed, "utf-16") == [True]


@pytest.mark.parametrize("change", [{"schema_version": "review/v1"}, {"note": "e"}, {"amount": True}, {"more": None}])
def test_content_and_kind_do(signed, change):
    assert validity(signed | change) == [False]


def test_a_signature_is_of_no_use_in_another_namespace(origin):
    key, signature = ssh.sign(b"text", "git", origin.keys / "owner")
    assert [ssh.verify(b"text", namespace, key, signature) for namespace in ("git", "waiver/v1@pytest-sdd")] == [
        True,
        False,
    ]


def test_a_signature_cannot_claim_another_key(origin, signed):
    (entry,) = signed["signatures"]
    other = ssh.bare_key(public_key(origin.keys, "deputy"))
    claims = [entry | {"key": other}, entry | {"key": f"{other}\nsigner {entry['key']}"}]
    assert validity(signed | {"signatures": claims}) == [False, False]


def test_junk_beside_a_signature_spoils_nothing_and_signing_again_adds_nothing(origin, signed):
    junk = [None, 3, {"key": 1}, {"key": "?", "signature": "?"}]
    assert validity(signed | {"signatures": [*junk, *signed["signatures"]]}) == [False, True]
    assert len(with_signature(signed, "file", origin.keys / "owner")[0]["signatures"]) == 1


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (b'{"a": {"b": 1, "b": 2}}', "duplicate key `b`"),
        (b'{"a": NaN}', "not sound JSON"),
        (b'{"a": 9007199254740993}', "not sound JSON"),
        (b'{"a": "\\ud800"}', "not sound JSON"),
        (b"[" * 100_000, "not sound JSON"),
        (b"\xff{}", "not sound JSON"),
        (b"[]", "not a JSON object"),
        (json.dumps({"signatures": [{}] * (MAX_SIGNATURES + 1)}).encode(), "at most"),
    ],
    ids=lambda value: ascii(value[:24]),
)
def test_an_ambiguous_or_oversized_document_is_refused(data, message):
    with pytest.raises(UsageError, match=message):
        parse_signed(data, "file", dict)


@given(st.binary(max_size=40) | st.text('{}[]",:\\u0dae19-.', max_size=30).map(str.encode))
def test_any_bytes_give_an_object_or_a_clear_error(data):
    try:
        parsed = parse_object(data, "file")
    except UsageError as error:
        assert error.next_step
    else:
        assert isinstance(parsed, dict)


KEYS = st.sampled_from(["k 1", "k 2", "k 3"])
NAMES = st.sampled_from(["one", "two"])
AUTHORITIES = st.dictionaries(st.sampled_from(["role", "other"]), st.dictionaries(NAMES, KEYS))


@given(AUTHORITIES, AUTHORITIES, st.lists(st.builds(Mark, key=KEYS, valid=st.booleans()), max_size=3), NAMES)
def test_only_a_valid_signature_by_a_current_key_of_the_role_and_not_of_the_author_counts(
    current, former, marks, author
):
    authors_keys = {members.get(author) for members in current.values()}
    eligible = set(current.get("role", {}).values()) - authors_keys
    document = Signed(name="file", value=None, digest="", marks=tuple(marks), content={})
    tally = Keyring(current, former).tally(document, "role", author)
    assert bool(tally.signers) == any(mark.valid and mark.key in eligible for mark in marks) != bool(tally.refusals)


def test_a_failed_signing_leaves_the_file_as_it_was(world):
    sdd(world.project, "amend", "task.yaml", "--allow-write=x", "--reason=r", "--author=a", "-o", "../a.json")
    before = (world.folder / "a.json").read_bytes()
    done = sdd(world.project, "sign", "../a.json", "--key=../keys/absent")
    assert (done.exit, "cannot sign" in done.output, (world.folder / "a.json").read_bytes()) == (4, True, before)
