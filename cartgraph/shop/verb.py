"""A method that is imported on first use."""

from importlib import import_module
from typing import Any

from cartgraph.shop.workspace import Workspace


class Verb:
    """The function of the same name in one of this folder's modules. It is imported on first use, so a program that
    only reads lists never loads torch."""

    def __init__(self, module: str) -> None:
        self.module = module

    def __set_name__(self, owner: type, name: str) -> None:
        self.name = name

    def __get__(self, shop: Workspace | None, owner: type) -> Any:
        return getattr(import_module(f"{__package__}.{self.module}"), self.name).__get__(shop, owner)
