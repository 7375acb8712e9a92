"""Just enough Avro and S3 to append with real manifests, cheaply enough that the clients are not what is measured."""

import hashlib
import hmac
import http.client
import io
import json
import time
from urllib.parse import quote, urlsplit

SYNC = b"0123456789abcdef"


def record(name: str, fields: dict[str, object]) -> dict[str, object]:
    return {"type": "record", "name": name, "fields": [{"name": key, "type": kind} for key, kind in fields.items()]}


FILE = record(
    "r2",
    {
        "content": "int",
        "file_path": "string",
        "file_format": "string",
        "record_count": "long",
        "file_size_in_bytes": "long",
    },
)
ENTRY = record("manifest_entry", {"status": "int", "snapshot_id": "long", "data_file": FILE})
COUNTS = {
    f"{kind}_{what}_count": of
    for what, of in [("files", "int"), ("rows", "long")]
    for kind in ("added", "existing", "deleted")
}
LISTED = record(
    "manifest_file",
    {"manifest_path": "string", "manifest_length": "long", "partition_spec_id": "int", "content": "int"}
    | {"sequence_number": "long", "min_sequence_number": "long", "added_snapshot_id": "long", **COUNTS}
    | {"partitions": ["null", {"type": "array", "items": record("r508", {"contains_null": "boolean"})}]}
    | {"key_metadata": ["null", "bytes"]},
)


def encode(*values: int | str | bytes) -> bytes:
    out = bytearray()
    for value in values:
        if isinstance(value, int):
            zigzag = value << 1
            while zigzag > 0x7F:
                out.append(zigzag & 0x7F | 0x80)
                zigzag >>= 7
            out.append(zigzag)
        else:
            raw = value.encode() if isinstance(value, str) else value
            out += encode(len(raw)) + raw
    return bytes(out)


def container(schema: object, count: int, records: bytes) -> bytes:
    return b"Obj\x01" + encode(1, "avro.schema", json.dumps(schema), 0) + SYNC + encode(count, records) + SYNC


def records_of(file: bytes) -> tuple[int, bytes]:
    """How many an uncompressed file has, and their bytes."""
    stream = io.BytesIO(file[4:])

    def number() -> int:
        zigzag = shift = 0
        while (byte := stream.read(1)[0]) > 0x7F:
            zigzag, shift = zigzag | (byte & 0x7F) << shift, shift + 7
        return (zigzag | byte << shift) >> 1

    while pairs := number():
        for _ in range(2 * pairs):
            stream.read(number())
    count, blocks = 0, []
    while stream.read(16) and stream.tell() < len(file) - 4:
        count += number()
        blocks.append(stream.read(number()))
    return count, b"".join(blocks)


def manifest(snapshot: int, location: str) -> bytes:
    return container(ENTRY, 1, encode(1, snapshot, 0, f"{location}/data/{snapshot}.parquet", "PARQUET", 1, 1000))


def manifest_list(snapshot: int, sequence: int, manifest_path: str, parent: bytes | None) -> bytes:
    count, inherited = records_of(parent) if parent else (0, b"")
    own = encode(manifest_path, 1000, 0, 0, sequence, sequence, snapshot, 1, 0, 0, 1, 0, 0, 0, 0)
    return container(LISTED, count + 1, own + inherited)


class Bucket:
    """S3, with the keys that came with a table."""

    def __init__(self, config: dict[str, str]) -> None:
        self.config, self.host = config, urlsplit(config["s3.endpoint"]).netloc
        if not self.host.startswith("127.0.0.1:"):
            raise ValueError(f"the benchmarks load only this machine, not {self.host}")
        self.connection = http.client.HTTPConnection(self.host)

    def send(self, method: str, location: str, body: bytes = b"") -> bytes:
        path, now = quote(location.removeprefix("s3:/")), time.strftime("%Y%m%dT%H%M%SZ", time.gmtime())
        headers = {"host": self.host, "x-amz-content-sha256": hashlib.sha256(body).hexdigest(), "x-amz-date": now}
        headers["x-amz-security-token"] = self.config["s3.session-token"]
        names, scope = ";".join(headers), [now[:8], self.config["s3.region"], "s3", "aws4_request"]
        lines = [method, path, "", *(f"{name}:{value}" for name, value in headers.items()), "", names]
        digest = hashlib.sha256("\n".join([*lines, headers["x-amz-content-sha256"]]).encode()).hexdigest()
        key = f"AWS4{self.config['s3.secret-access-key']}".encode()
        for part in [*scope, "\n".join(["AWS4-HMAC-SHA256", now, "/".join(scope), digest])]:
            key = hmac.digest(key, part.encode(), "sha256")
        credential = "/".join([self.config["s3.access-key-id"], *scope])
        headers["authorization"] = (
            f"AWS4-HMAC-SHA256 Credential={credential}, SignedHeaders={names}, Signature={key.hex()}"
        )
        self.connection.request(method, path, body, headers)
        response = self.connection.getresponse()
        answer = response.read()
        if response.status != 200:
            raise RuntimeError(f"{method} {location}: {response.status} {answer[:300]!r}")
        return answer
