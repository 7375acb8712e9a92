"""Takes settings and code from docs/reference/recipes.md, so that what the manual shows is what the tests run."""

import re
from pathlib import Path

from support.gateway import Gateway

PAGE = (Path(__file__).parents[3] / "docs" / "reference" / "recipes.md").read_text()


def recipe(file_name: str, gateway: Gateway, schema: str) -> str:
    """The block that begins with a comment naming this file."""
    (block,) = re.findall(rf"```\w+\n((?:#|--) {re.escape(file_name)}\n.*?)```", PAGE, re.DOTALL)
    return (
        str(block).replace("https://catalog.example.com", gateway.uri).replace("acme", "demo").replace("sales", schema)
    )
