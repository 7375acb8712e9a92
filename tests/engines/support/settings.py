"""Parses the settings that `icefront dev` prints. Every engine in the suite connects with them."""

import re
import subprocess
from dataclasses import dataclass
from itertools import takewhile


@dataclass(frozen=True)
class Settings:
    printed: str

    def at(self, mount: str) -> "Settings":
        """The same, with a time or a branch after `@` in each engine's warehouse."""
        printed, count = re.subn(r"""((?:ATTACH '|warehouse="?)[\w/]+)""", rf"\1@{mount}", self.printed)
        assert count == 3, self.printed
        return Settings(printed)

    @property
    def duckdb_sql(self) -> str:
        return self._block("-- DuckDB")

    @property
    def pyiceberg_code(self) -> str:
        return self._block("# PyIceberg")

    @property
    def explorer_link(self) -> str:
        return self._block("Or open the explorer").splitlines()[1]

    @property
    def spark_conf(self) -> dict[str, str]:
        return dict(pair.split("=", 1) for pair in self._spark_option("--conf"))

    @property
    def spark_packages(self) -> list[str]:
        return [package for packages in self._spark_option("--packages") for package in packages.split(",")]

    def _spark_option(self, name: str) -> list[str]:
        # A real shell splits the command, so that bad quoting fails here as it would for a user.
        script = "spark-sql() { printf '%s\\0' \"$@\"; }\n" + self._block("# Spark")
        words = subprocess.check_output(["bash", "-euc", script], text=True).split("\0")[:-1]
        options = list(zip(words[::2], words[1::2], strict=True))
        if unknown := {option for option, _ in options} - {"--conf", "--packages"}:
            raise ValueError(f"The printed Spark command has options that the suite does not apply: {unknown}")
        return [value for option, value in options if option == name]

    def _block(self, heading: str) -> str:
        """The lines from a heading to the next blank line. A heading is a comment in its block's language."""
        lines = self.printed.splitlines()
        for number, line in enumerate(lines):
            if line.startswith(heading):
                return "\n".join(takewhile(str.strip, lines[number:]))
        raise ValueError(f"`icefront dev` printed no block headed {heading!r}")
