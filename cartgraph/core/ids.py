"""The stored form of an id, for every input: trimmed, and pseudonymised with an HMAC if it identifies a person."""

import hmac
import ipaddress
import os
import re
import secrets
from collections.abc import Callable, Iterable
from functools import cache, partial
from pathlib import Path

from filelock import FileLock

KEY_FILE = "id.key"
KEY_VARIABLE = "CARTGRAPH_ID_KEY"
GUEST_PREFIX = "guest:"
# Marks a session that cartgraph cut from a web log, as opposed to one that the shop named.
VISIT_PREFIX = "visit:"
MAX_ID_BYTES = 1000

# What a spreadsheet or pandas makes of a whole number in a column with gaps.
FLOATED = r"-?\d+\.0"
_ADDRESS = re.compile(r"[^@\s]+@[^@\s]+|\d+\.\d+\.\d+\.\d+|[0-9a-fA-F]*:[0-9a-fA-F]*:[0-9a-fA-F:.]*")
# Two to five words of letters, as in "O'Neil, J." and "Ann Smith (ann7)", or two to four Chinese or Korean characters.
_WORD = r"(?:[^\W\d_]|['’.,-])+"
_NAME = re.compile(rf"{_WORD}(?:\s+{_WORD}){{1,4}}(?: \(\w+\))?|[\u4e00-\u9fff\uac00-\ud7a3]{{2,4}}")

Key = Callable[[], bytes]


def stored_id(typed: str, key: Key | None = None, *, floated: bool = False, names: bool = True) -> str:
    """Return one id as the graph holds it: trimmed, and hashed if it identifies a person.

    With `key`, an e-mail or IP address is replaced by its HMAC, and so is a person's name unless `names` is off.
    `floated` says that every id in the column is a whole number written with `.0`, which is then removed.
    """
    text = typed.strip()
    if floated:
        return text.removesuffix(".0")
    if key and (_is_address(text) or (names and is_name(text))):
        return hmac.new(key(), text.lower().encode(), "sha256").hexdigest()
    return text


def stored_ids(typed: Iterable[object], key: Key | None = None) -> list[str]:
    """Apply `stored_id` to a column of ids. Give `key` for customers, and none for products."""
    texts = [str(value).strip() for value in typed]
    floated = all(re.fullmatch(FLOATED, text) for text in texts if text)
    return [stored_id(text, key, floated=floated) for text in texts]


def key_of(home: Path) -> Key:
    """Return a function that gives the shop's secret key for hashing ids.

    The key is read from the `home` folder, or created there, only when an id first needs it.
    """
    return cache(partial(_read_key, home))


def _read_key(home: Path) -> bytes:
    """Return the hashing key from the environment, or else from the home's key file, which is created if missing."""
    if given := os.environ.get(KEY_VARIABLE):
        return given.encode()
    path = home / KEY_FILE
    if not path.exists():
        home.mkdir(parents=True, exist_ok=True)
        with FileLock(path.with_suffix(".lock")):
            if not path.exists():
                draft = path.with_suffix(".new")
                draft.touch(0o600)
                draft.write_text(secrets.token_hex(32))
                draft.replace(path)
    return path.read_bytes().strip()


def is_name(text: str) -> bool:
    """Return whether an id looks like a person's name."""
    return bool(_NAME.fullmatch(text))


def _is_address(text: str) -> bool:
    """Return whether an id is an e-mail address or an IP address."""
    if not _ADDRESS.fullmatch(text):
        return False
    try:
        return "@" in text or ipaddress.ip_address(text) is not None
    except ValueError:
        return False
