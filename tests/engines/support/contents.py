"""Finds text in a table's files, however those are encoded or compressed."""

import gzip
from io import BytesIO
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from urllib.parse import unquote

from pyarrow import parquet
from pyiceberg.avro.file import AvroFile
from pyiceberg.io.pyarrow import PyArrowFileIO


def readable(location: str, content: bytes) -> str:
    """A file's name, its bytes, and all that it decodes to."""
    parts = [unquote(location), content.decode("latin-1")]
    if content.startswith(b"PAR1"):
        file = parquet.ParquetFile(BytesIO(content))
        parts += [repr(file.read().to_pylist()), repr(file.metadata.to_dict())]
    elif content.startswith(b"Obj\x01"):
        with TemporaryDirectory() as folder:
            path = Path(folder) / "file.avro"
            path.write_bytes(content)
            with AvroFile(PyArrowFileIO().new_input(str(path))) as records:  # type: ignore[var-annotated]
                parts += [_flat(record) for record in records]
    elif content.startswith(b"\x1f\x8b"):
        parts.append(gzip.decompress(content).decode())
    return "\n".join(parts)


def _flat(value: Any) -> str:
    if hasattr(value, "items"):
        return " ".join(_flat(item) for item in value.items())
    if isinstance(value, list | tuple) or hasattr(value, "_data"):
        return " ".join(_flat(item) for item in getattr(value, "_data", value))
    return repr(value)
