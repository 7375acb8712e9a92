"""docs/start/tutorial.md works as written.

Its `sh` and `python` blocks run in order in an empty folder. Each must print the `text` block that follows it, or
nothing if none does. Only the blocks under the heading "Install" are left out: `run` has installed the same things.
"""

import os
import re
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path

from support import installed
from support.process import serve

PAGE = Path(__file__).parents[2] / "docs" / "start" / "tutorial.md"
INSTALL_COMMANDS = ("cargo install ", "python3 -m venv ", ".venv/bin/pip install ")
EVENTS_SECONDS = 15

# What differs from one run or machine to the next. The page's output is masked like the real one.
MASKS = [
    (r"\d{4}-\d\d-\d\dT[\d:.]+Z", "<time>"),
    (r"127\.0\.0\.1:\d+", "127.0.0.1:<port>"),
    (r"\b[0-9a-f]{64}\b", "<secret>"),
    (r"\b[0-9a-f]{32}\b", "<id>"),
    (r"\b[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}\b", "<uuid>"),
    (r"\b\d{10,19}\b", "<snapshot id>"),
    (r"\(\w+\) python/3\.\d+ \w+", "(<DuckDB's build>)"),
    (r" +", " "),  # A column is as wide as its longest value.
]


@dataclass
class Block:
    line: int
    section: str
    language: str
    code: str
    output: str = ""


def read_blocks() -> list[Block]:
    page, section, blocks = PAGE.read_text(), "", []
    fences = 0
    for found in re.finditer(r"(?ms)^## (?P<section>[^\n]+)$|^```(?P<language>\w*)\n(?P<text>.*?)^```$", page):
        if found["section"]:
            section = found["section"]
            continue
        fences += 2
        line = page.count("\n", 0, found.start()) + 1
        if found["language"] == "text":
            assert not blocks[-1].output, f"{PAGE.name}:{line} is the output of no block"
            blocks[-1].output = found["text"]
        else:
            assert found["language"] in ("sh", "python"), f"{PAGE.name}:{line} is in a language that is not run"
            blocks.append(Block(line, section, found["language"], found["text"]))
    assert fences == len(re.findall("```|~~~", page)), "a block is indented or fenced so that it would not be run"
    return blocks


def masked(output: str) -> list[str]:
    for pattern, mask in MASKS:
        output = re.sub(pattern, mask, output)
    return [line.strip() for line in output.strip().splitlines()]


def check(block: Block, printed: str) -> None:
    assert masked(printed) == masked(block.output), f"{PAGE.name}:{block.line}\n{block.code}\nprinted:\n{printed}"


def newcomers_environment(home: Path) -> dict[str, str]:
    """It has `icefront` on its path, and none of this user's settings. `dev` takes a free port in place of 8181."""
    (home / "bin").mkdir()
    (home / "bin" / "icefront").symlink_to(installed.gateway_binary())
    kept = ("AWS_EC2_METADATA_DISABLED", "AWS_ENDPOINT_URL", "DUCKDB_S3_ENDPOINT")
    return {
        **{name: os.environ[name] for name in kept},
        "HOME": str(home),
        "PATH": f"{home / 'bin'}{os.pathsep}{os.environ['PATH']}",
        "PYTHONUTF8": "1",
        "ICEFRONT__SERVER__LISTEN": "127.0.0.1:0",
    }


@contextmanager
def python_prompt(folder: Path, env: dict[str, str]) -> Iterator[Callable[[str], str]]:
    """Yields a function that pastes code at one interactive prompt, and returns what appeared there."""
    end = "end of the block"
    child = subprocess.Popen(
        [sys.executable, "-i", "-q", "-u"],
        cwd=folder,
        env=env,
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        encoding="utf-8",
    )

    def paste(code: str) -> str:
        child.stdin.write(f"{code}\nprint({end!r})\n")
        child.stdin.flush()
        printed = ""
        while not printed.endswith(f"{end}\n"):
            line = child.stdout.readline()
            assert line, f"Python ended, after printing:\n{printed}"
            printed += line
        return printed.removesuffix(f"{end}\n")

    with child:
        try:
            paste("import sys; sys.ps1 = sys.ps2 = ''; del sys")
            yield paste
        finally:
            child.kill()


def install_duckdb_extensions(paste: Callable[[str], str]) -> None:
    """Puts them where DuckDB's own download would, and turns that off. The page must still get them loaded."""
    code = "import duckdb\nduckdb.sql('SET autoinstall_known_extensions = false')\n"
    for name in ["avro", "httpfs", "iceberg"]:
        file = installed.package_file(f"duckdb-extension-{name}", f"{name}.duckdb_extension")
        code += f"duckdb.install_extension({str(file)!r})\n"
    assert paste(code + "del duckdb\n") == ""


def run_shell(block: Block, folder: Path, env: dict[str, str]) -> str:
    """Access events are stored once a second, which only a test is quick enough to notice. So it asks again."""
    deadline = time.monotonic() + (EVENTS_SECONDS if block.code.startswith("icefront events ") else 0)
    while True:
        command = ["bash", "-c", f"exec 2>&1\n{block.code}"]
        printed = subprocess.run(command, cwd=folder, env=env, capture_output=True, text=True, check=False).stdout
        if masked(printed) == masked(block.output) or time.monotonic() >= deadline:
            return printed
        time.sleep(0.25)


def test_the_tutorial_prints_what_it_shows_with_duckdb_and_pyiceberg(tmp_path, tmp_path_factory):
    dev, *steps = (block for block in read_blocks() if block.section != "Install")
    env = newcomers_environment(tmp_path_factory.mktemp("home"))
    connection = tmp_path / ".icefront" / "connection.json"

    with (
        serve(["bash", "-c", f"exec {dev.code}"], tmp_path, lambda _: connection.exists(), env) as announcement,
        python_prompt(tmp_path, env) as paste,
    ):
        check(dev, announcement)
        install_duckdb_extensions(paste)
        for block in steps:
            check(block, paste(block.code) if block.language == "python" else run_shell(block, tmp_path, env))


def test_what_is_left_out_only_installs_the_versions_that_are_tested():
    lines = [line for block in read_blocks() if block.section == "Install" for line in block.code.splitlines()]
    versions = dict(re.findall(r"(\w+)(?:\[\w+\])?==([\d.]+)", "\n".join(lines)))

    assert [line for line in lines if not line.startswith(INSTALL_COMMANDS)] == []
    assert versions == {name: version(name) for name in ["duckdb", "pyiceberg"]}
