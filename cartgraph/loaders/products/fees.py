"""Recognises fees, postage and gift cards by their names. They are sold, and are not worth recommending."""

import re
from collections.abc import Sequence

# A fee's whole name must match, since its words also name goods, such as a carriage clock.
_KIND = """next|same|day|express|standard|priority|economy|overnight|international|domestic|local|ground|free|flat
    |rate|extra|additional|and|order|package|packaging|\\d+"""
_DELIVERY = "carriage|shipping|delivery|freight|handling|packing|postage|p\\ p"
_CHARGE = "charges?|costs?|insurance|protection"
_GIFT_CARD = re.compile(r".*\be?gift ?(card|voucher|certificate)s?( (\d+|usd|eur|gbp|digital|physical))*")
_FEE = re.compile(
    rf"""(({_KIND}|{_DELIVERY})\ )*({_DELIVERY})(\ ({_KIND}|{_CHARGE}))*
    | (\w+\ ){{0,3}}(postage|fees?|commission|surcharge)(\ ({_KIND}|{_DELIVERY}|{_CHARGE}))*
    | (bank|service|extra|additional)\ charges? | (sales\ )?tax(es)? | vat | (order|package)\ (protection|insurance)""",
    re.VERBOSE,
)
# What a till or a ledger calls a line that is no product. In a catalogue, these are goods.
_LEDGER_LINE = re.compile(
    """discounts?|(coupon|discount)(\\ code)?|samples|manual|tips?|gratuity|duty|duties|rounding|post|donation|deposit
    |insurance|adjust(ment)?(\\ bad\\ debt)?|charges""",
    re.VERBOSE,
)
_FEE_CATEGORY = re.compile(r"(?i)\b(fees?|shipping|delivery|postage|services?|charges)\b")
MAX_WORDS = 10


def is_fee(name: str, listed: bool = False, categories: Sequence[str] = ()) -> bool:
    """Return whether a product's name is that of a fee, postage or a gift card.

    The test is stricter for a product that a catalogue has `listed`, or has put in `categories` that are not for fees.
    """
    # What follows a dash or a bracket is a variant, as in "Gift Card - $10".
    whole, stem = _words(name), _words(re.split(r" [-–(]", name, maxsplit=1)[0])
    if stem.count(" ") >= MAX_WORDS:
        return False
    if _GIFT_CARD.fullmatch(stem):
        return True
    if categories and not any(map(_FEE_CATEGORY.search, categories)):
        return False
    if listed:
        return whole == stem and bool(_FEE.fullmatch(whole))
    return bool((_FEE.fullmatch(stem) and (whole == stem or stem != "carriage")) or _LEDGER_LINE.fullmatch(whole))


def _words(name: str) -> str:
    """Return a name in lower case, with its words separated by single spaces and no punctuation."""
    return " ".join(re.findall(r"[^\W_]+", name.lower()))
