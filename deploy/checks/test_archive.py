"""Builds the release archive from the binary under test, unpacks it, and uses what it holds."""

import hashlib
import tempfile
import unittest
from pathlib import Path

from gateway import DEPLOY, output


class Archive(unittest.TestCase):
    archive: Path
    prefix: Path

    @classmethod
    def setUpClass(cls) -> None:
        folder = Path(cls.enterClassContext(tempfile.TemporaryDirectory()))
        cls.archive = Path(output(DEPLOY / "archive", folder).strip())
        cls.prefix = folder / "usr-local"
        cls.prefix.mkdir()
        output("tar", "-xzf", cls.archive, "--strip-components=1", "-C", cls.prefix)

    def test_the_binary_runs_and_is_of_the_version_in_the_name(self) -> None:
        name, version = output(self.prefix / "bin/icefront", "--version").split()
        assert self.archive.name.startswith(f"{name}-{version}-")

    def test_the_checksum_is_the_archives(self) -> None:
        listed = Path(f"{self.archive}.sha256").read_text().split()
        assert listed == [hashlib.sha256(self.archive.read_bytes()).hexdigest(), self.archive.name]

    def test_bash_completes_a_command(self) -> None:
        script = self.prefix / "share/bash-completion/completions/icefront"
        ask = "COMP_WORDS=(icefront who-); COMP_CWORD=1; _icefront icefront who- icefront"
        offered = output("bash", "-c", f'source "$0"; {ask}; echo "${{COMPREPLY[@]}}"', script)
        assert sorted(offered.split()) == ["who-can", "who-wrote"]

    def test_it_has_the_other_completions_the_man_pages_and_the_licence(self) -> None:
        for path, text in [
            ("zsh/site-functions/_icefront", "#compdef icefront"),
            ("fish/vendor_completions.d/icefront.fish", "complete -c icefront"),
            ("man/man1/icefront.1", "An Iceberg REST catalog gateway"),
            ("man/man1/icefront-grant.1", "Give a principal a privilege"),
            ("doc/icefront/LICENSE", "Apache License"),
        ]:
            assert text in (self.prefix / "share" / path).read_text(), path
