"""Add your SSH signature to an amendment, a waiver, a release approval, a review or evidence.

The signature goes into the file itself, and binds its kind and all that it says.
"""

from argparse import ArgumentParser, Namespace
from pathlib import Path

import msgspec

from pytest_sdd.authority.amendment import Amendment
from pytest_sdd.authority.json_files import parse_object, read_bytes
from pytest_sdd.authority.review import Review
from pytest_sdd.authority.signed import parse_signed, with_signature
from pytest_sdd.authority.ssh import fingerprint
from pytest_sdd.cli._drafts import say, write_json
from pytest_sdd.errors import UsageError
from pytest_sdd.evidence.model import Evidence
from pytest_sdd.release.dossier import evidence_file, read_whole
from pytest_sdd.release.records import Approval, Waiver

EXAMPLE = "sdd sign .sdd/amendment-1.json --key ~/.ssh/id_ed25519"

_KINDS: dict[str, type] = {
    "amendment/v1": Amendment,
    "waiver/v1": Waiver,
    "release-approval/v1": Approval,
    "review/v1": Review,
    "evidence-package/v1": Evidence,
}


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("file", type=Path, metavar="FILE", help="the document, or an evidence folder")
    parser.add_argument("--key", type=Path, required=True, help="a private key, or the public one if an agent holds it")


def run(arguments: Namespace) -> int:
    file = evidence_file(arguments.file)
    data = read_bytes(file)
    model = _KINDS.get(str(parse_object(data, str(file)).get("schema_version")))
    if model is None:
        raise UsageError(f"{file} is not a document that takes signatures.", f"Those are: {', '.join(_KINDS)}.")
    content = parse_signed(data, str(file), model).content
    if model is Evidence:
        read_whole(file)
        shown = {**content["task"], "candidate": content["candidate"]["label"]}
        shown["verdict"] = content["verification"]["status"]
    else:
        shown = {key: value for key, value in content.items() if key != "signatures"}
    say(f"  {key}: {msgspec.json.encode(value).decode()}" for key, value in shown.items())
    signed, signature = with_signature(content, str(file), arguments.key.expanduser())
    write_json(file.resolve(), signed)
    say([f"Signed {file} with {fingerprint(signature.key)}."])
    return 0
