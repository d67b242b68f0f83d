"""Finds nodes by their names and ids, whatever the case and the accents."""

import re
import unicodedata
from itertools import accumulate, product

from cartgraph.cypher import query
from cartgraph.graphstore.connection.store import Store
from cartgraph.graphstore.exploring.traversal import SCAN_LIMIT

NAMED_LABELS = ("Product", "Category", "Brand", "Tag")
# Letters that Unicode does not decompose into a plain letter and an accent, by how people type them.
SPECIAL_LETTERS = {"ss": "ß", "ae": "æ", "oe": "œ", "o": "ø", "l": "ł", "d": "đ", "i": "ı"}
# A search for customers seeks the index once for every way to capitalise this many letters.
INDEXED_LETTERS = 8


def search_keys(store: Store, text: str, n: int) -> list[str]:
    """Return the "Label:id" keys of up to `n` nodes that match `text`, for Customer and each of `NAMED_LABELS`."""
    records = {"Customer": store.read(query("browse/customers"), id=text, prefixes=_case_variants(text), n=n)}
    for label in NAMED_LABELS:
        cypher = query("browse/search", Label=label)
        records[label] = store.read(cypher, id=text, pattern=words_pattern(text), n=n, scan=SCAN_LIMIT)
    return [f"{label}:{id}" for label, [record] in records.items() for id in record["ids"]]


def suggested_keys(store: Store, n: int) -> list[str]:
    """Return the keys of `n` best sellers and `n` of their customers, which an empty search suggests."""
    [record] = store.read(query("browse/suggestions"), n=n, scan=SCAN_LIMIT)
    return [f"Customer:{id}" for id in record["customers"]] + [f"Product:{id}" for id in record["products"]]


def words_pattern(text: str) -> str | None:
    """Build a Java regular expression for any text, in Unicode's NFKD form, that contains every word of `text`.

    Cypher has no function that strips accents, so the pattern allows combining marks after every letter.
    Blank text gives None, which stands for no filter.
    """
    if not text.strip():
        return None
    folded = "".join(c for c in unicodedata.normalize("NFKD", text).casefold() if unicodedata.category(c)[0] != "M")
    for typed, special in SPECIAL_LETTERS.items():
        folded = folded.replace(special, typed)
    return "(?isu)" + "".join(f"(?=.*{_word_pattern(word)})" for word in folded.split()) + ".*"


def _word_pattern(word: str) -> str:
    """Return a Java regular expression that matches one word, with any accents on its letters."""
    return "".join(map(_letter_pattern, re.findall("ss|ae|oe|.", word)))


def _letter_pattern(letters: str) -> str:
    """Return a Java regular expression for one letter, or a pair such as "ss", with any accents.

    It also matches the special letter that is typed that way, such as "ß".
    """
    plain = rf"\x{{{ord(letters):x}}}\p{{M}}*" if len(letters) == 1 else "".join(map(_letter_pattern, letters))
    return rf"(?:{plain}|{SPECIAL_LETTERS[letters]}\p{{M}}*)" if letters in SPECIAL_LETTERS else plain


def _case_variants(text: str) -> list[str]:
    """List every capitalisation of the start of `text`, which ends after `INDEXED_LETTERS` letters."""
    choices = [sorted({c, c.lower(), c.upper()}) for c in text]
    letters_so_far = accumulate(len(choice) > 1 for choice in choices)
    start = [choice for choice, letters in zip(choices, letters_so_far, strict=True) if letters <= INDEXED_LETTERS]
    return list(map("".join, product(*start)))
