"""The one module that runs `ssh-keygen -Y`. Keys and signatures are each one line of text."""

import base64
import hashlib
import os
import re
import subprocess
import tempfile
from pathlib import Path

from pytest_sdd.contract.model import PUBLIC_KEY
from pytest_sdd.errors import UsageError

_BEGIN, _END = "-----BEGIN SSH SIGNATURE-----", "-----END SSH SIGNATURE-----"
_HEADER_BYTES = len("SSHSIG") + 4


def sign(message: bytes, namespace: str, key_file: Path) -> tuple[str, str]:
    """Give the public key and the signature. A public key's file serves if an agent holds the private one."""
    with tempfile.TemporaryDirectory(prefix="signing-") as folder:
        # From a file, so that standard input stays free for a passphrase.
        file = Path(folder, "message")
        file.write_bytes(message)
        done = _ssh_keygen("sign", "-f", key_file.absolute(), "-n", namespace, file)
        if done.returncode:
            said = " ".join(os.fsdecode(done.stderr).replace("@", "").split()).rstrip(".")
            remedy = "Name a private SSH key that only you can read, or add it to your agent and name its .pub file."
            raise UsageError(f"{key_file} cannot sign: {said}.", remedy)
        signature = "".join(file.with_suffix(".sig").read_text().splitlines()[1:-1])
    key = _first_string(base64.b64decode(signature)[_HEADER_BYTES:])
    return f"{_first_string(key).decode()} {base64.b64encode(key).decode()}", signature


def verify(message: bytes, namespace: str, key: str, signature: str) -> bool:
    if not (re.fullmatch(PUBLIC_KEY, key) and re.fullmatch(r"[A-Za-z0-9+/=]+", signature)):
        return False
    with tempfile.TemporaryDirectory(prefix="verifying-") as folder:
        signers, armoured = Path(folder, "signers"), Path(folder, "signature")
        signers.write_text(f"signer {key}\n")
        armoured.write_text(f"{_BEGIN}\n{signature}\n{_END}\n")
        done = _ssh_keygen("verify", "-f", signers, "-I", "signer", "-n", namespace, "-s", armoured, stdin=message)
    return done.returncode == 0


def bare_key(line: str) -> str:
    """Drop a public key's comment."""
    return " ".join(line.split()[:2])


def fingerprint(key: str) -> str:
    """Name a key as `ssh-keygen -l` does."""
    try:
        digest = hashlib.sha256(base64.b64decode(key.split()[1])).digest()
    except ValueError, IndexError:
        return "(unreadable)"
    return "SHA256:" + base64.b64encode(digest).decode().rstrip("=")


def _first_string(data: bytes) -> bytes:
    """SSH writes a string as its length in four bytes, and then its bytes."""
    return data[4 : 4 + int.from_bytes(data[:4])]


def _ssh_keygen(*arguments: str | Path, stdin: bytes | None = None) -> subprocess.CompletedProcess[bytes]:
    try:
        return subprocess.run(["ssh-keygen", "-Y", *arguments], input=stdin, capture_output=True, check=False)
    except FileNotFoundError as error:
        raise UsageError("Signatures need ssh-keygen, which is not on PATH.", "Install the OpenSSH client.") from error
