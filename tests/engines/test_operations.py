"""One Spark, logged in once, runs plain SQL for several users. Each snapshot says whose it is."""

import pyarrow.compute as pc
import pytest

from support.admin import Admin
from support.engines.base import Table
from support.flights import assert_same_rows


@pytest.fixture
def executor(admin, table):
    principal = admin.create_principal(f"spark_{table.schema}", require_operation=True)
    admin.grant(principal, "editor", ["main", table.schema])
    return principal


@pytest.fixture
def shared_spark(connect, executor):
    return connect("spark", executor)


@pytest.fixture
def user(gateway, admin, table):
    """`user(name)` makes an editor of the test's schema. It returns the full name and the admin API as that user."""

    def user(name):
        principal = admin.create_principal(f"{name}_{table.schema}")
        admin.grant(principal, "editor", ["main", table.schema])
        return principal.name, Admin(gateway.uri, principal)

    return user


@pytest.fixture
def snapshots(gateway, pyiceberg):
    """`snapshots(table)` asks the upstream for each snapshot's id, operation and principal, oldest first."""

    def snapshots(table):
        uuid = str(pyiceberg.catalog.load_table(table).metadata.table_uuid)
        (metadata,) = (
            metadata
            for (namespace,) in gateway.upstream.namespaces()
            for metadata in gateway.upstream.tables(namespace).values()
            if metadata["table-uuid"] == uuid
        )
        return [
            (str(each["snapshot-id"]), each["summary"]["carbon.operation-id"], each["summary"]["carbon.principal"])
            for each in sorted(metadata["snapshots"], key=lambda each: each["sequence-number"])
        ]

    return snapshots


def landed(report):
    return [id_ for commit in report["commits"] if commit["status"] == "committed" for id_ in commit["snapshot_ids"]]


def test_each_snapshot_has_the_operation_and_the_name_of_its_user(
    shared_spark, executor, user, snapshots, pyiceberg, table, sample
):
    ann, bob = user("ann"), user("bob")
    statements = [
        (ann, lambda: shared_spark.create_table_as(table, sample[:400])),
        (bob, lambda: shared_spark.append(table, sample[400:])),
        (ann, lambda: shared_spark.delete(table, "id < 100")),
    ]

    expected = []
    for number, ((name, api), statement) in enumerate(statements):
        operation = f"{table.schema}:{number}"
        api.open_operation(operation, table, executor)
        statement()
        report = api.close_operation(operation)
        assert (report["opener"], report["executor"]) == (name, executor.name)
        (snapshot,) = landed(report)
        expected.append((snapshot, operation, name))

    assert snapshots(table) == expected
    assert_same_rows(pyiceberg.read(table), sample.filter(pc.field("id") >= 100))


def test_under_once_a_rerun_fails_and_adds_nothing(shared_spark, executor, user, snapshots, pyiceberg, table, sample):
    pyiceberg.create_table(table, sample.schema)
    name, api = user("ann")
    operation = f"{table.schema}:once"
    api.open_operation(operation, table, executor, once=True)

    shared_spark.append(table, sample)
    with pytest.raises(Exception, match="`once`"):
        shared_spark.append(table, sample)

    (snapshot,) = landed(api.close_operation(operation))
    assert snapshots(table) == [(snapshot, operation, name)]
    assert_same_rows(pyiceberg.read(table), sample)


def test_a_write_outside_an_operation_is_refused(shared_spark, executor, user, snapshots, pyiceberg, table, sample):
    pyiceberg.create_table_as(table, sample[:400])
    before = snapshots(table)
    other = Table(table.schema, "other")
    _, api = user("ann")

    def assert_refused(statement, *arguments):
        with pytest.raises(Exception, match="only the targets of an open operation"):
            statement(*arguments)

    assert_refused(shared_spark.append, table, sample[400:])
    api.open_operation(f"{table.schema}:idle", table, executor)
    assert_refused(shared_spark.create_table_as, other, sample)
    api.close_operation(f"{table.schema}:idle")
    assert_refused(shared_spark.append, table, sample[400:])
    assert_refused(shared_spark.drop_table, table)

    assert snapshots(table) == before
    assert pyiceberg.tables(table.schema) == [table.name]
    assert_same_rows(pyiceberg.read(table), sample[:400])


def test_it_reads_only_what_the_opener_may(gateway, admin, shared_spark, executor, pyiceberg, table, sample):
    wages, copy = Table(table.schema, "wages"), Table(table.schema, "copy")
    pyiceberg.create_table_as(table, sample[:400])
    pyiceberg.create_table_as(wages, sample)
    analyst = admin.create_principal(f"analyst_{table.schema}")
    admin.grant(analyst, "viewer", ["main", *table])
    admin.grant(analyst, "TABLE_CREATE", ["main", table.schema])
    api = Admin(gateway.uri, analyst)

    with pytest.raises(Exception, match="reads only under an open operation"):
        shared_spark.read(table)

    api.open_operation(f"{table.schema}:copy", copy, executor)
    statement = f"CREATE TABLE {shared_spark.name(copy)} USING iceberg AS SELECT * FROM "
    with pytest.raises(Exception, match="TABLE_OR_VIEW_NOT_FOUND"):
        shared_spark.sql(statement + shared_spark.name(wages))
    shared_spark.sql(statement + shared_spark.name(table))
    api.close_operation(f"{table.schema}:copy")
    assert_same_rows(pyiceberg.read(copy), sample[:400])

    api.send("POST", "/operations", {"executor": executor.name})
    assert_same_rows(shared_spark.read(table), sample[:400])


def edges(api, table):
    graph = api.get("/lineage", on=["main", *table])
    names = {node["id"]: node["on"][-1] for node in graph["nodes"]}
    return [(names[edge["from"]], names[edge["to"]], edge["last_operation_id"]) for edge in graph["edges"]]


@pytest.mark.parametrize("told_by", ["declaration", "header"])
def test_an_insert_select_shows_as_an_edge(shared_spark, executor, user, pyiceberg, table, sample, told_by):
    late, operation = Table(table.schema, "late"), f"{table.schema}:late"
    pyiceberg.create_table_as(table, sample)
    pyiceberg.create_table(late, sample.schema)
    _, api = user("ann")
    if told_by == "header":
        shared_spark.session.conf.set("spark.sql.catalog.lake.header.x-carbon-operation-id", operation)
    api.open_operation(operation, late, executor, inputs=[["main", *table]] if told_by == "declaration" else [])
    assert edges(api, late) == []

    shared_spark.sql(f"INSERT INTO {shared_spark.name(late)} SELECT * FROM {shared_spark.name(table)} WHERE id < 10")
    api.close_operation(operation)

    assert_same_rows(pyiceberg.read(late), sample.filter(pc.field("id") < 10))
    assert edges(api, late) == edges(api, table) == [("flights", "late", operation)]
