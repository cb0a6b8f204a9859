"""SSH keys and password hashes that unlock nothing."""

import base64
import hashlib

from blueteam_env.world.dice import Dice


def public_key(dice: Dice) -> str:
    """The first two fields of an authorized_keys line."""
    blob = b"\0\0\0\x0bssh-ed25519\0\0\0\x20" + dice.noise(32)
    return f"ssh-ed25519 {base64.b64encode(blob).decode()}"


def fingerprint(key: str) -> str:
    """A public key as sshd logs it."""
    digest = hashlib.sha256(base64.b64decode(key.split()[1])).digest()
    return f"ED25519 SHA256:{base64.b64encode(digest).decode().rstrip('=')}"


def password_hash(dice: Dice) -> str:
    """A field of /etc/shadow, which is the hash of no password."""
    text = base64.b64encode(dice.noise(78), b"./").decode()
    return f"$6${text[:16]}${text[16:102]}"
