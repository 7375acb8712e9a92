"""What the lake should hold, and who should be able to read it. It knows nothing of icefront or of any engine."""

from collections import Counter
from dataclasses import dataclass, field
from typing import Any, NamedTuple

Row = tuple[Any, ...]
# A workspace, a schema in its catalog `main`, or a table there: one, two or three names.
Scope = tuple[str, ...]


class Name(NamedTuple):
    workspace: str
    schema: str
    table: str


class User(NamedTuple):
    workspace: str
    name: str


class Order(NamedTuple):
    id: int
    day: int
    customer: int
    amount: int


@dataclass
class Model:
    # Each table's rows, in any order.
    tables: dict[Name, list[Row]] = field(default_factory=dict)
    # The provider's table, by the name that its recipient has for it.
    shares: dict[Name, Name] = field(default_factory=dict)
    # Who may read what, by a grant or as its owner. A grantee is a user's name or a group's, in that workspace.
    readers: set[tuple[str, Scope]] = field(default_factory=set)
    groups: dict[str, set[User]] = field(default_factory=dict)
    # Each shared engine, and the user whose operation is open for it.
    executors: dict[User, User | None] = field(default_factory=dict)

    def names(self) -> set[Name]:
        return {*self.tables, *self.shares}

    def may_read(self, user: User, name: Name) -> bool:
        if user in self.executors:
            opener = self.executors[user]
            if opener is None or not self.may_read(opener, name):
                return False
        grantees = {user.name} | {group for group, members in self.groups.items() if user in members}
        return user.workspace == name.workspace and any(
            grantee in grantees and name[: len(scope)] == scope for grantee, scope in self.readers
        )

    def readable(self, user: User) -> dict[Name, Counter[Row]]:
        """The tables that a user can read, each with its rows."""
        allowed = (name for name in self.names() if self.may_read(user, name))
        return {name: Counter(self.tables[self.shares.get(name, name)]) for name in allowed}


def marts(orders: list[Order]) -> dict[str, list[Row]]:
    """The rows of the three tables that dbt builds."""
    by_day: Counter[int] = Counter()
    by_customer: Counter[int] = Counter()
    for order in orders:
        by_day[order.day] += order.amount
        by_customer[order.customer] += order.amount
    return {
        "daily": list(by_day.items()),
        "customers": list(by_customer.items()),
        "best": [(customer, total) for customer, total in by_customer.items() if total == max(by_customer.values())],
    }
