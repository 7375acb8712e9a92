"""A person's command line, with a folder of its own for the sign-in."""

import os
import subprocess
from collections.abc import Callable
from pathlib import Path

from support import installed


class CommandLine:
    def __init__(self, folder: Path) -> None:
        self.session_file = folder / "icefront" / "login.json"
        self._folder = folder

    def start(self, *words: str) -> subprocess.Popen[str]:
        env = {**os.environ, "XDG_CONFIG_HOME": str(self._folder)}
        pipe = subprocess.PIPE
        return subprocess.Popen(
            [installed.gateway_binary(), *words], cwd=self._folder, env=env, text=True, stdout=pipe, stderr=pipe
        )

    def run(self, *words: str) -> str:
        """All that a command prints."""
        return "".join(self.start(*words).communicate(timeout=60))

    def log_in(self, uri: str, visit: Callable[[str], object], *more: str) -> str:
        """`visit` gets the address that the command says to open."""
        with self.start("login", "--uri", uri, *more) as login:
            try:
                assert login.stderr
                first_line = login.stderr.readline()
                assert first_line.startswith("Open "), first_line
                visit(first_line.split()[-1])
                return "".join(login.communicate(timeout=60))
            finally:
                login.kill()
