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
    """Raise a 403 if the server has a token but no public key, since these pages are open to anyone."""
    credentials = request.app.state.policy.credentials
    if credentials.token and not credentials.public_key:
        raise HTTPException(403, f"The example storefront needs a public key; set {PUBLIC_KEY_VARIABLE}.")


router = APIRouter(prefix="/storefront", include_in_schema=False, dependencies=[Depends(_require_public_access)])


@router.get("/")
def home_page(request: Request, shop: CurrentShop, category: str = "") -> Response:
    """Render the home page, or a category's page if `category` is given."""
    return _render(request, shop, "home.html", category=category)


@router.get("/product")
def product_page(request: Request, shop: CurrentShop, id: str) -> Response:
    """Render a product's page, or a 404 page if there is no such product."""
    for product in shop.store.read(query("storefront/product"), id=id):
        return _render(request, shop, "product.html", product=product.data())
    return _render(request, shop, "missing.html", status=404)


@router.get("/cart")
def cart_page(request: Request, shop: CurrentShop) -> Response:
    """Render the cart page."""
    return _render(request, shop, "cart.html")


def _render(request: Request, shop: Shop, template: str, status: int = 200, **values: Any) -> Response:
    """Render a template with `values`, plus the menu's categories and the public key, which every page needs."""
    values["departments"] = [id for (id,) in shop.store.read(query("storefront/departments"), n=MENU_LENGTH)]
    values["public_key"] = request.app.state.policy.credentials.public_key or ""
    return templates.TemplateResponse(request, template, values, status)
