"""A webhook's receiver, which answers as it is told to."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from support.web import Answer, run_server


@dataclass
class Receiver:
    uri: str = ""
    answer: Answer = field(default_factory=Answer)

    def answer_with(self, status: int, headers: dict[str, str] | None = None) -> None:
        self.answer = Answer(status, headers=headers or {})


@contextmanager
def run_receiver() -> Iterator[Receiver]:
    receiver = Receiver()
    with run_server(lambda _path, _fields: receiver.answer) as receiver.uri:
        yield receiver
