"""A grant holds at the store too: a reader gets nothing that writes, or that reads another table.

engine -> gateway -> signer (support/signer.py) -> Apache's server, with the tables on SeaweedFS
"""

import re
import time
from base64 import b64decode, b64encode, urlsafe_b64decode, urlsafe_b64encode
from contextlib import ExitStack, closing
from dataclasses import replace
from hashlib import md5, sha256
from urllib.parse import quote

import pytest
from pyiceberg.exceptions import SignError

from support.admin import Admin
from support.apache import run_apache
from support.engines.base import Table
from support.engines.duckdb import DuckDB
from support.flights import assert_same_rows
from support.gateway import run_gateway
from support.lake import Lake, run_r2_lake, run_signing_lake, run_sts_lake
from support.r2 import run_gate
from support.seaweed import ROLE_ARN, run_seaweed
from support.signer import run_signer

READ, WRITE = "TABLE_READ_DATA", "TABLE_WRITE_DATA"
OUTSIDE = "outside the tables that you may use"


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    with run_seaweed(tmp_path_factory.mktemp("seaweed")) as store:
        yield store


@pytest.fixture(scope="module")
def apache(store, tmp_path_factory):
    with run_apache(tmp_path_factory.mktemp("apache-s3"), store) as upstream:
        yield upstream


@pytest.fixture
def own(lake, sample):
    return lake.create_table(sample[:400])


@pytest.fixture(scope="class")
def other(lake, sample):
    return lake.create_table(sample[400:])


@pytest.fixture
def reader(lake, own):
    return lake.create_user(own, READ)


def assert_only_reads(store, keys, own, other):
    theirs = replace(store, keys=keys)
    before, new = store.content(own.data_file), f"{own.location}/data/new"
    assert before.startswith(b"PAR1")
    assert theirs.content(own.data_file) == before

    own_key = own.location.removeprefix(f"s3://{store.bucket}/")
    attempts = {
        "create": ("PUT", new, b"new"),
        "overwrite": ("PUT", own.data_file, b"new"),
        "begin an upload": ("POST", f"{new}?uploads="),
        "delete": ("DELETE", own.data_file),
        "read another table": ("GET", other.data_file),
        "read a folder whose name begins alike": ("GET", f"{own.location}-2/file"),
        "list that folder": ("GET", f"s3://{store.bucket}?list-type=2&prefix={quote(own_key, safe='')}-2%2F"),
        "list the warehouse": ("GET", f"s3://{store.bucket}?list-type=2&prefix=warehouse%2F"),
    }
    assert store.call("PUT", f"{own.location}-2/file", b"secret").ok
    answers = {what: theirs.call(*request) for what, request in attempts.items()}

    denied = {what: (answer.status_code, "AccessDenied" in answer.text) for what, answer in answers.items()}
    assert denied == dict.fromkeys(attempts, (403, True))
    assert store.content(own.data_file) == before
    assert store.content(new) is None


class TestSts:
    @pytest.fixture(scope="class")
    @classmethod
    def lake(cls, apache, store, tmp_path_factory):
        with run_sts_lake(tmp_path_factory.mktemp("gateway-sts"), apache, store, vended=store) as lake:
            yield lake

    def test_duckdb_reads_with_keys_that_do_nothing_else(self, store, reader, own, other, sample):
        duckdb = reader.duckdb()
        duckdb.sql("BEGIN")  # DuckDB keeps a table's keys as a secret until the transaction ends.

        assert_same_rows(duckdb.read(own.table), sample[:400])

        keys = reader.config(own.table)
        (secret,) = duckdb.sql("FROM duckdb_secrets() WHERE type = 's3'")["secret_string"].to_pylist()
        assert f"key_id={keys['s3.access-key-id']};" in secret
        assert_only_reads(store, keys, own, other)

    def test_duckdb_cannot_insert_until_it_is_granted(self, lake, reader, own, sample):
        with pytest.raises(Exception, match=r"403|Forbidden"):
            reader.duckdb().append(own.table, sample[400:])

        lake.admin.grant(reader.principal, WRITE, ["main", *own.table])
        reader.duckdb().append(own.table, sample[400:])

        assert_same_rows(reader.duckdb().read(own.table), sample)

    @pytest.mark.parametrize("route", ["", "/credentials"], ids=["load", "credentials"])
    def test_a_reader_never_gets_the_keys_that_a_writer_just_got(self, lake, store, reader, own, route):
        url, secret = reader.table_url(own.table) + route, store.keys["s3.secret-access-key"]
        assert secret in lake.owner.get(url).text

        for delegation in ["vended-credentials", "remote-signing", "client-managed", "unknown"]:
            answer = reader.get(url, delegation)
            assert answer.status_code == 200
            assert secret not in answer.text

    def test_the_refresh_address_outlives_a_rename_but_not_the_grant(self, lake, store, reader, own, other):
        address = reader.config(own.table)["client.refresh-credentials-endpoint"]

        def assert_refreshes():
            (credential,) = reader.get(address).json()["storage-credentials"]
            assert credential["prefix"] == own.location
            assert 1500 < int(credential["config"]["s3.session-token-expires-at-ms"]) / 1000 - time.time() <= 3600
            assert_only_reads(store, credential["config"], own, other)

        assert_refreshes()
        lake.owner.pyiceberg().rename_table(own.table, f"{own.table.name}_renamed")
        assert_refreshes()

        lake.admin.revoke(reader.principal, READ, ["main", own.table.schema, f"{own.table.name}_renamed"])
        assert reader.get(address).status_code == 404

    def test_duckdb_reads_a_share_cannot_write_it_and_loses_it(self, lake, store, own, other, sample):
        recipient, shared = lake.gateway.create_workspace("globex"), Table("inbox", own.table.name)
        share = lake.admin.send("POST", "/shares", {"on": ["main", *own.table], "to": "globex"})["id"]
        Admin(lake.gateway.uri, recipient, "globex").send("POST", f"/shares/{share}/accept", {"as": ["main", "inbox"]})

        with closing(DuckDB(lake.gateway.settings(recipient, "globex"))) as duckdb:
            assert duckdb.tables("inbox") == [shared.name]
            assert_same_rows(duckdb.read(shared), sample[:400])
            with pytest.raises(Exception, match=r"403|Forbidden"):
                duckdb.append(shared, sample[400:])
            with pytest.raises(Exception, match="a share is read-only"):
                duckdb.drop_table(shared)
            lake.owner.pyiceberg().append(own.table, sample[400:])
            assert_same_rows(duckdb.read(shared), sample)

            lake.admin.send("DELETE", f"/shares/{share}")

            with pytest.raises(Exception, match="does not exist"):
                duckdb.read(shared)

    def test_a_volumes_keys_reach_its_files_and_nothing_next_door(self, lake, store, other):
        area, volume = f"s3://{store.bucket}/files", ["main", "default", "media"]
        lake.admin.send("POST", "/credentials", {"name": "files", "role": ROLE_ARN})
        lake.admin.send("POST", "/locations", {"name": "files", "location": area, "credential": "files"})
        lake.admin.send("POST", "/volumes", {"on": volume, "location": f"{area}/media"})
        assert store.call("PUT", f"{area}/media-2/secret", b"secret").ok

        def access(name, privilege, **query):
            principal = lake.admin.create_principal(name)
            lake.admin.grant(principal, privilege, volume)
            keys = Admin(lake.gateway.uri, principal).get("/volumes/keys", on=volume, **query)
            return replace(store, keys=keys["config"])

        def listing(prefix):
            return "GET", f"s3://{store.bucket}?list-type=2&prefix={prefix.replace('/', '%2F')}"

        writer, reader = access("volume_writer", WRITE, write=True), access("volume_reader", READ)
        for name in ["a.png", "b/c.png", "gone"]:
            assert writer.call("PUT", f"{area}/media/{name}", name.encode()).ok
        assert writer.call("DELETE", f"{area}/media/gone").ok

        listed = re.findall("<Key>(.*?)</Key>", reader.call(*listing("files/media/")).text)
        assert listed == ["files/media/a.png", "files/media/b/c.png"]
        assert reader.content(f"{area}/media/b/c.png") == b"b/c.png"
        inside = [
            ("PUT", f"{area}/media/new", b"new"),
            ("PUT", f"{area}/media/a.png", b"new"),
            ("DELETE", f"{area}/media/a.png"),
        ]
        next_door = [
            *(("GET", f"{area}/media-2/secret"), ("PUT", f"{area}/media-2/new", b"new"), ("GET", other.data_file)),
            *(listing("files/"), listing("files/media"), listing("files/media-2/")),
        ]
        assert [reader.call(*request).status_code for request in inside + next_door] == [403] * 9
        assert [writer.call(*request).status_code for request in next_door] == [403] * 6
        assert "secret" not in reader.call(*listing("files/media/../media-2/")).text
        assert store.content(f"{area}/media/a.png") == b"a.png"


class TestR2:
    @pytest.fixture(scope="class")
    @classmethod
    def gate(cls, store):
        with run_gate(store) as gate:
            yield gate

    @pytest.fixture(scope="class")
    @classmethod
    def lake(cls, apache, gate, tmp_path_factory):
        with run_r2_lake(tmp_path_factory.mktemp("gateway-r2"), apache, gate) as lake:
            yield lake

    def test_duckdb_reads_its_table_and_can_neither_write_it_nor_read_its_neighbour(
        self, gate, reader, own, other, sample
    ):
        duckdb = reader.duckdb()
        assert_same_rows(duckdb.read(own.table), sample[:400])
        assert ("GET", own.data_file.removeprefix("s3:/")) in gate.passed

        with pytest.raises(Exception, match=r"403|Forbidden"):
            duckdb.append(own.table, sample[400:])
        assert {method for method, _ in gate.passed} <= {"GET", "HEAD"}
        assert_only_reads(gate.store, reader.config(own.table), own, other)

    def test_the_gate_refuses_keys_that_were_altered(self, gate, reader, own):
        keys = reader.config(own.table)
        header, claims, signature = b64decode(keys["s3.session-token"]).removeprefix(b"jwt/").split(b".")
        widened = urlsafe_b64decode(claims + b"==").replace(b"read-only", b"read-write")
        token = b".".join([header, urlsafe_b64encode(widened).rstrip(b"="), signature])
        forged = {
            "s3.session-token": b64encode(b"jwt/" + token).decode(),
            "s3.secret-access-key": sha256(token).hexdigest(),
        }

        for change, why in [(forged, "bad_signature"), ({"s3.secret-access-key": "0" * 64}, "does not match")]:
            assert why in replace(gate.store, keys=keys | change).call("GET", own.data_file).text

    def test_a_volumes_writer_writes_only_there(self, lake, gate):
        area, volume = f"s3://{gate.store.bucket}/r2", ["main", "default", "media"]
        lake.admin.send("POST", "/volumes", {"on": volume, "location": f"{area}/media"})
        writer = replace(gate.store, keys=lake.admin.get("/volumes/keys", on=volume, write=True)["config"])

        assert [writer.call("PUT", f"{area}/{key}", b"x").status_code for key in ["media/a", "media-2/a"]] == [200, 403]


@pytest.fixture(scope="module")
def signer(apache, store):
    with run_signer(apache, store) as signer:
        yield signer


def bulk_delete(store, *locations):
    """The method, URL, headers and body of a DeleteObjects request."""
    keys = [location.removeprefix(f"s3://{store.bucket}/") for location in locations]
    body = f"<Delete>{''.join(f'<Object><Key>{key}</Key></Object>' for key in keys)}</Delete>"
    digest = b64encode(md5(body.encode()).digest()).decode()
    return "POST", f"{store.endpoint}/{store.bucket}?delete", {"Content-MD5": digest}, body


def copy(store, source, target):
    return "PUT", store.url(target), {"x-amz-copy-source": source.removeprefix("s3:/")}


class TestSignOnly:
    @pytest.fixture(scope="class")
    @classmethod
    def lake(cls, signer, tmp_path_factory):
        with run_signing_lake(tmp_path_factory.mktemp("gateway-sign-only"), signer) as lake:
            yield lake

    @pytest.fixture
    def writer(self, lake, own):
        return lake.create_user(own, READ, WRITE)

    @pytest.fixture
    def assert_refused(self, signer, own):
        def assert_refused(user, reason, *request):
            before = len(signer.signed)
            answer = user.sign(own.table, *request)
            assert answer.status_code == 403, answer.text
            assert reason in answer.json()["error"]["message"]
            assert signer.signed[before:] == []

        return assert_refused

    @pytest.fixture
    def perform(self, store, own):
        """Has a request signed and sends it to the store, which must accept it. Returns the store's answer."""

        def perform(user, method, url, headers=None, body=None):
            answer = user.sign(own.table, method, url, headers, body)
            assert answer.status_code == 200, answer.text
            signed = {name: value for name, (value,) in answer.json()["headers"].items()}
            done = store.send(method, answer.json()["uri"], (headers or {}) | signed, (body or "").encode())
            assert done.ok, done.text
            return done.content

        return perform

    def test_pyiceberg_reads_through_the_signer(self, signer, store, reader, own, sample):
        assert store.send("GET", store.url(own.data_file), {}).status_code == 403
        before = len(signer.signed)

        assert_same_rows(reader.pyiceberg().read(own.table), sample[:400])

        assert ("GET", store.url(own.data_file)) in signer.signed[before:]

    def test_a_reader_gets_no_keys(self, lake, store, reader, own):
        url, secret = reader.table_url(own.table), store.keys["s3.secret-access-key"]
        assert secret in lake.owner.get(url).text

        for delegation in ["vended-credentials", "remote-signing", "client-managed", "unknown"]:
            load = reader.get(url, delegation)
            assert load.status_code == 200
            assert [text for text in [secret, "access-key", "session-token"] if text in load.text] == []
            assert reader.get(f"{url}/credentials", delegation).json() == {"storage-credentials": []}

    def test_pyiceberg_cannot_write_or_read_another_table(self, signer, store, reader, own, other, sample):
        table = reader.pyiceberg().catalog.load_table(own.table)
        before = len(signer.signed)

        with pytest.raises(SignError, match=r"403.*'PUT'"):
            table.append(sample[400:])
        with pytest.raises(SignError, match="403"):
            table.io.new_input(other.data_file).open().read()

        assert [(m, url) for m, url in signer.signed[before:] if m not in ["GET", "HEAD"]] == []
        assert [url for _, url in signer.signed[before:] if url.startswith(store.url(other.location))] == []

    @pytest.mark.parametrize(("method", "query"), [("PUT", ""), ("DELETE", ""), ("POST", "?uploads")])
    def test_a_write_is_signed_only_for_a_writer(
        self, assert_refused, perform, store, reader, writer, own, method, query
    ):
        url = store.url(own.data_file) + query

        assert_refused(reader, WRITE, method, url)
        perform(writer, method, url)

    def test_another_tables_key_needs_that_tables_grant(self, assert_refused, perform, lake, store, reader, other):
        url = store.url(other.data_file)
        assert_refused(reader, OUTSIDE, "GET", url)

        lake.admin.grant(reader.principal, READ, ["main", *other.table])

        assert perform(reader, "GET", url) == store.content(other.data_file)

    def test_a_path_cannot_climb_out_of_its_table(self, assert_refused, store, reader, own, other):
        beside = other.data_file.removeprefix(own.location.rpartition("/")[0] + "/")
        assert beside != other.data_file

        for up in ["../", "%2E%2E/", "..%2F", ".%2e%2f", "data/../../"]:
            assert_refused(reader, "cannot be signed", "GET", store.url(f"{own.location}/{up}{beside}"))

    def test_a_copy_needs_a_grant_on_its_source(self, assert_refused, perform, store, reader, writer, own, other):
        target = f"{own.location}/data/copy"

        assert_refused(reader, WRITE, *copy(store, other.data_file, target))
        assert_refused(reader, OUTSIDE, "GET", store.url(own.data_file), copy(store, other.data_file, target)[2])
        assert_refused(writer, OUTSIDE, *copy(store, other.data_file, target))

        perform(writer, *copy(store, own.data_file, target))
        assert store.content(target) == store.content(own.data_file)

    def test_a_bulk_delete_needs_a_grant_for_every_key(
        self, assert_refused, perform, lake, store, reader, writer, own, other
    ):
        mixed = bulk_delete(store, own.data_file, other.data_file)

        assert_refused(reader, WRITE, *mixed)
        assert_refused(writer, OUTSIDE, *mixed)
        assert_refused(writer, OUTSIDE, *bulk_delete(store, other.data_file, own.data_file))
        lake.admin.grant(writer.principal, READ, ["main", *other.table])
        assert_refused(writer, WRITE, *mixed)

        perform(writer, *bulk_delete(store, own.data_file))
        assert store.content(own.data_file) is None
        assert store.content(other.data_file).startswith(b"PAR1")


@pytest.mark.parametrize("way", ["vended keys", "the signer", "its own keys"])
def test_the_gateway_reads_writes_and_purges_files(apache, store, sample, tmp_path, way):
    variables = {
        "ICEFRONT__STORAGE__STS__ENDPOINT": store.endpoint,
        "ICEFRONT__STORAGE__STS__REGION": store.region,
        "ICEFRONT__STORAGE__STS__ROLE_ARN": ROLE_ARN,
        "ICEFRONT__STORAGE__STS__ACCESS_KEY_ID": store.keys["s3.access-key-id"],
        "ICEFRONT__STORAGE__STS__SECRET_ACCESS_KEY": store.keys["s3.secret-access-key"],
        "ICEFRONT__STORAGE__READERS": "sts",
    }
    with run_signer(apache, store, advertised=way == "the signer") as proxy, ExitStack() as stack:
        if way != "vended keys":
            proxy.config = {name: value for name, value in proxy.config.items() if name not in store.keys}
        gateway = stack.enter_context(run_gateway(tmp_path, proxy.upstream, variables if way == "its own keys" else {}))
        lake = Lake(gateway, store, stack)
        writer, table = lake.owner.pyiceberg(), Table("default", "flights")
        writer.catalog.properties |= store.settings | store.keys
        properties = {"icefront.rebase-appends": "admin", "commit.retry.num-retries": "0"}
        stale = writer.catalog.create_table(table, sample.schema, properties=properties)
        lake.admin.send(
            "PUT", "/rules/ids", {"on": ["main"], "kind": "expect", "check": "between", "column": "id", "max": 19}
        )

        writer.append(table, sample[:10])
        stale.append(sample[10:20])
        with pytest.raises(Exception, match="values of id up to 20"):
            writer.append(table, sample[20:21])

        assert_same_rows(writer.read(table), sample[:20])
        assert sorted(row[0] for row in lake.admin.get("/sample", on=["main", *table])["rows"]) == list(range(20))
        assert any(method == "PUT" and "-icefront-" in url for method, url in proxy.signed) == (way == "the signer")

        orphan, neighbour = f"{stale.location()}/data/orphan", f"{stale.location()}-2/file"
        for file in [orphan, neighbour]:
            store.call("PUT", file, b"kept").raise_for_status()
        own = [orphan, *(task.file.file_path for task in writer.catalog.load_table(table).scan().plan_files())]
        lake.admin.send("DELETE", "/rules/ids")
        writer.catalog.purge_table(table)
        assert [store.content(file) for file in [*own, neighbour]] == [None, None, None, b"kept"]
