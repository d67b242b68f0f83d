"""The keys of the tests' guarded servers, and the headers that use them."""

import hmac
import time

TOKEN = "a-token-for-these-tests"
PUBLIC_KEY = "a-public-key-for-these-tests"
AS_SHOP = {"Authorization": f"Bearer {TOKEN}"}
AS_PUBLIC = {"Authorization": f"Bearer {PUBLIC_KEY}"}


def signature(customer, seconds=3600, key=TOKEN):
    expires = int(time.time()) + seconds
    return f"{expires}.{hmac.new(key.encode(), f'{expires}:{customer}'.encode(), 'sha256').hexdigest()}"


def as_customer(customer, **options):
    return AS_PUBLIC | {"X-Customer-Signature": signature(customer, **options)}
