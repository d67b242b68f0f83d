"""The example storefront's pages. They stand in for a shop's own: plain HTML, which cartgraph.js fills with lists."""

from pathlib import Path
from typing import Any

from fastapi import APIRouter, Depends, HTTPException, Request, Response
from fastapi.templating import Jinja2Templates

from cartgraph.cypher import query
from cartgraph.shop.api import Shop
from cartgraph.web.access import PUBLIC_KEY_VARIABLE
from cartgraph.web.routes import CurrentShop

FOLDER = Path(__file__).parent
MENU_LENGTH = 6

templates = Jinja2Templates(FOLDER / "templates")  # which escapes every value


def _require_public_access(request: Request) -> None:
    """The pages are open to anyone, so a server with a token shows them only if it has a public key too."""
    credentials = request.app.state.policy.credentials
    if credentials.token and not credentials.public_key:
        raise HTTPException(403, f"The example storefront needs a public key; set {PUBLIC_KEY_VARIABLE}.")


router = APIRouter(prefix="/storefront", include_in_schema=False, dependencies=[Depends(_require_public_access)])


@router.get("/")
def home_page(request: Request, shop: CurrentShop, category: str = "") -> Response:
    return _render(request, shop, "home.html", category=category)


@router.get("/product")
def product_page(request: Request, shop: CurrentShop, id: str) -> Response:
    for product in shop.store.read(query("storefront/product"), id=id):
        return _render(request, shop, "product.html", product=product.data())
    return _render(request, shop, "missing.html", status=404)


@router.get("/cart")
def cart_page(request: Request, shop: CurrentShop) -> Response:
    return _render(request, shop, "cart.html")


def _render(request: Request, shop: Shop, template: str, status: int = 200, **values: Any) -> Response:
    values["departments"] = [id for (id,) in shop.store.read(query("storefront/departments"), n=MENU_LENGTH)]
    values["public_key"] = request.app.state.policy.credentials.public_key or ""
    return templates.TemplateResponse(request, template, values, status)
