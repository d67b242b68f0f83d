"""Whether a name is that of a fee, postage or a gift card, which are sold but not worth recommending."""

import re

# These words also name goods, such as a carriage clock, so they count only among one another and HOW.
WHAT = "carriage|shipping|delivery|freight|handling|packing|charges?|discounts?|coupon|samples|manual|tips?|gratuity|\
tax|taxes|vat|duty|duties|adjust|adjustment|rounding|p p|post|donation|deposit|insurance|protection"
HOW = "next|same|day|express|standard|priority|economy|overnight|international|domestic|local|ground|free|flat|rate|\
extra|additional|and|costs?|bank|service|sales|bad|debt|order|package|packaging|code|\\d+"

RULES = (
    rf"(?:(?:{HOW}|{WHAT}) )*(?:{WHAT})(?: (?:{HOW}))*",
    rf"(?:\w+ ){{0,3}}(?:postage|fees?|commission|surcharge)(?: (?:{HOW}|{WHAT}))*",
    r".*\be?gift ?(?:card|voucher|certificate)s?(?: (?:\d+|usd|eur|gbp|digital|physical))*",
)
FEE = re.compile("|".join(RULES))
MAX_WORDS = 10


def is_fee(name: str) -> bool:
    # What follows a dash or a bracket is a variant, as in "Gift Card - $10".
    words = re.findall(r"[^\W_]+", re.split(r" [-–(]", name.lower(), maxsplit=1)[0])
    return len(words) <= MAX_WORDS and bool(FEE.fullmatch(" ".join(words)))
