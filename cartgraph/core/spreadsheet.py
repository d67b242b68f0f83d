"""Prevents CSV formula injection: users' text must not run as a formula when a spreadsheet opens the file."""

import re

# Apostrophes before the sign count too, so that `unescape_formula` can tell ours from the text's own.
_FORMULA = re.compile(r"'*(?:[\t\r]|\s*[=+\-@])")
_NUMBER = re.compile(r"[+-]?\d+(?:\.\d+)?")
# Tokens such as -Nx3_a and @ann are common ids, and have none of the characters that a call or a link needs.
_TOKEN = re.compile(r"[+\-@][\w.\-]*")


def escape_formula(text: str, is_id: bool = False) -> str:
    """Return the text, prefixed with an apostrophe if a spreadsheet would run it as a formula.

    Numbers stay as they are. With `is_id`, so does a single token such as `-AB12` or `@name`.
    """
    harmless = _TOKEN if is_id else _NUMBER
    return f"'{text}" if _FORMULA.match(text) and not harmless.fullmatch(text) else text


def unescape_formula(text: str) -> str:
    """Undo `escape_formula`."""
    return text[1:] if text.startswith("'") and _FORMULA.match(text) else text
