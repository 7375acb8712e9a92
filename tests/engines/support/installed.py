"""Finds what `run` built and installed."""

import os
from importlib.metadata import distribution
from pathlib import Path


def gateway_binary() -> Path:
    return _named_by("ICEFRONT_BIN")


def table_files_binary() -> Path:
    """The example of `crates/files` that reads and copies a table."""
    return _named_by("ICEFRONT_TEST_TABLE_FILES")


def weed_binary() -> Path:
    return _named_by("ICEFRONT_TEST_WEED")


def apache_class_path() -> str:
    java = _named_by("ICEFRONT_TEST_JAVA")
    return os.pathsep.join([str(java / "classes"), str(java / "apache" / "*")])


def spark_jars() -> list[Path]:
    return sorted((_named_by("ICEFRONT_TEST_JAVA") / "spark").glob("*.jar"))


def openlineage_jar() -> Path:
    (jar,) = (_named_by("ICEFRONT_TEST_JAVA") / "openlineage").glob("*.jar")
    return jar


def node_file(name: str) -> Path:
    """One of the files in `node/`, or of the packages that it lists."""
    return _named_by("ICEFRONT_TEST_NODE") / name


def heavy(name: str) -> Path:
    """What only `run heavy` installs: `connect`, `daft`, `jdk`, `java/flink`, `java/keycloak` or `java/trino`."""
    return _named_by("ICEFRONT_TEST_HEAVY") / name


def package_file(package: str, name: str) -> Path:
    """A file that a Python package ships, found without importing the package."""
    (file,) = (file for file in distribution(package).files or [] if file.name == name)
    return Path(file.locate())


def duckdb_extension(name: str) -> Path:
    return package_file(f"duckdb-extension-{name}", f"{name}.duckdb_extension")


def _named_by(variable: str) -> Path:
    if variable not in os.environ:
        raise RuntimeError(f"{variable} is not set. Start the tests with tests/engines/run.")
    return Path(os.environ[variable])
