"""Write the list queries in cartgraph/cypher from list_queries.jinja, which states the merchandising rules once.

    python scripts/generate_queries.py

Each generated file is complete, so that a shop can paste it alone. A test fails while any of them is out of date.
"""

from pathlib import Path

from jinja2 import Environment, StrictUndefined

from cartgraph.core.reason_templates import DEFAULT_TEMPLATES, EVENT_CLAUSES
from cartgraph.cypher import FOLDER

TEMPLATE = Path(__file__).with_name("list_queries.jinja")


def generated_queries() -> dict[Path, str]:
    """Return the text of each generated file. Every block of the template is one query."""
    environment = Environment(trim_blocks=True, lstrip_blocks=True, undefined=StrictUndefined)
    template = environment.from_string(TEMPLATE.read_text(encoding="utf-8"))
    values = {"templates": DEFAULT_TEMPLATES, "cart_clause": EVENT_CLAUSES[1]}
    macros = vars(template.make_module(values))
    context = template.new_context(values | macros)
    return {FOLDER / f"{name}.cypher": "".join(block(context)) for name, block in template.blocks.items()}


if __name__ == "__main__":
    for path, text in generated_queries().items():
        path.write_text(text, encoding="utf-8")
