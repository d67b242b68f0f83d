"""Editors and type checkers can see every method of `Shop`, with its options."""

import inspect

import pytest

from cartgraph import Shop

METHODS = dict(inspect.getmembers(Shop, lambda member: inspect.isfunction(member) or inspect.ismethod(member)))


@pytest.mark.parametrize("name", [name for name in METHODS if not name.startswith("_")])
def test_a_public_method_has_a_docstring_a_return_type_and_no_untyped_options(name):
    signature = inspect.signature(METHODS[name])
    assert METHODS[name].__doc__
    assert signature.return_annotation is not signature.empty
    options = [one.annotation for one in signature.parameters.values() if one.kind is one.VAR_KEYWORD]
    # The options of `query` are declared by the Cypher file that it names.
    assert name.startswith("query") or all("Unpack[" in str(annotation) for annotation in options)


def test_each_workflows_verbs_are_ordinary_methods():
    assert {"load_events", "run", "recommend", "neighbourhood", "backup", "demo"} <= METHODS.keys()
