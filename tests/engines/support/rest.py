"""A JSON client whose failures show the request and the answer."""

from dataclasses import dataclass, field
from typing import Any

import requests


@dataclass(frozen=True)
class Rest:
    base: str
    token: str | None = field(default=None, repr=False)

    def call(self, method: str, path: str, **arguments: Any) -> Any:
        """Returns the decoded body of a 2xx answer, if it has one. `arguments` are those of `requests.request`."""
        headers = {"Authorization": f"Bearer {self.token}"} if self.token else {}
        answer = requests.request(method, self.base.rstrip("/") + path, headers=headers, timeout=30, **arguments)
        if not answer.ok:
            raise RuntimeError(f"{method} {answer.url} answered {answer.status_code}: {answer.text}")
        return answer.json() if answer.content else None
