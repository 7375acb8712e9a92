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


def issuer_recipe(name: str, address: str) -> dict[str, str]:
    """The variable that gives a gateway this issuer's block, with the issuer at `address`."""
    (block,) = re.findall(rf'\[\[auth.issuers]]\n(name = "{name}".*?)```', PAGE, re.DOTALL)
    block = re.sub(
        r'^issuer = ".*?"', f'issuer = "{address}"', block.replace('["acme"]', '["demo"]'), flags=re.MULTILINE
    )
    settings = [line.split(" #")[0].strip() for line in block.splitlines() if line]
    # Tests run side by side, so the command line takes any free port.
    return {"ICEFRONT__AUTH__ISSUERS": f"[{{{', '.join(settings)}, sign_in.loopback_port = 0}}]"}
