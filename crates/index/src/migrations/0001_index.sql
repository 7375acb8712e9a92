-- One text for SQLite and PostgreSQL: only TEXT and BIGINT. Ids are 32 hex digits, times are milliseconds
-- since 1970, flags are 0 or 1, and lists and maps are JSON.

-- One row. Each change to the tables that snapshots hold takes the next version, under this row's lock.
CREATE TABLE index_state (
    version BIGINT NOT NULL,
    -- `changes` is complete for every version after this one.
    changes_after BIGINT NOT NULL,
    signing_key TEXT
);
INSERT INTO index_state (version, changes_after) VALUES (0, 0);

-- Which records each version touched. A record that is named here and missing from its table was removed.
CREATE TABLE changes (
    version BIGINT NOT NULL,
    table_name TEXT NOT NULL,
    id TEXT NOT NULL,
    at BIGINT NOT NULL,
    PRIMARY KEY (version, table_name, id)
);

CREATE TABLE workspaces (
    id TEXT PRIMARY KEY,
    name TEXT NOT NULL,
    name_key TEXT NOT NULL UNIQUE,
    owner_id TEXT NOT NULL,
    properties TEXT NOT NULL,
    created_at BIGINT NOT NULL,
    warehouse TEXT NOT NULL
);

CREATE TABLE catalogs (
    id TEXT PRIMARY KEY,
    name TEXT NOT NULL,
    name_key TEXT NOT NULL,
    owner_id TEXT NOT NULL,
    properties TEXT NOT NULL,
    created_at BIGINT NOT NULL,
    workspace_id TEXT NOT NULL REFERENCES workspaces (id),
    UNIQUE (workspace_id, name_key)
);

CREATE TABLE schemas (
    id TEXT PRIMARY KEY,
    name TEXT NOT NULL,
    name_key TEXT NOT NULL,
    owner_id TEXT NOT NULL,
    properties TEXT NOT NULL,
    created_at BIGINT NOT NULL,
    workspace_id TEXT NOT NULL REFERENCES workspaces (id),
    catalog_id TEXT NOT NULL REFERENCES catalogs (id),
    UNIQUE (catalog_id, name_key)
);

-- A staged or dropped dataset may outlive its schema and catalog, so those are not foreign keys.
CREATE TABLE datasets (
    id TEXT PRIMARY KEY,
    workspace_id TEXT NOT NULL REFERENCES workspaces (id),
    catalog_id TEXT NOT NULL,
    schema_id TEXT NOT NULL,
    name TEXT NOT NULL,
    -- NULL while the dataset has no claim on its name.
    name_key TEXT,
    kind TEXT NOT NULL,
    owner_id TEXT NOT NULL,
    born_in TEXT,
    upstream_namespace TEXT NOT NULL,
    upstream_name TEXT NOT NULL,
    locations TEXT NOT NULL,
    state TEXT NOT NULL,
    pending TEXT,
    created_at BIGINT NOT NULL,
    UNIQUE (schema_id, name_key)
);

CREATE TABLE principals (
    id TEXT PRIMARY KEY,
    workspace_id TEXT NOT NULL REFERENCES workspaces (id),
    kind TEXT NOT NULL,
    name TEXT NOT NULL,
    name_key TEXT NOT NULL,
    require_operation BIGINT NOT NULL,
    disabled BIGINT NOT NULL,
    secrets TEXT NOT NULL,
    created_at BIGINT NOT NULL,
    UNIQUE (workspace_id, name_key)
);

CREATE TABLE principal_grants (
    -- The other three columns, joined by `/`.
    id TEXT PRIMARY KEY,
    object_id TEXT NOT NULL,
    principal_id TEXT NOT NULL,
    privilege TEXT NOT NULL
);

CREATE TABLE operations (
    id TEXT PRIMARY KEY,
    workspace_id TEXT NOT NULL,
    operation_id TEXT NOT NULL,
    opener TEXT NOT NULL,
    executor_id TEXT NOT NULL,
    targets TEXT NOT NULL,
    once BIGINT NOT NULL,
    status TEXT NOT NULL,
    opened_at BIGINT NOT NULL,
    lease_until BIGINT NOT NULL,
    ended_at BIGINT,
    UNIQUE (workspace_id, operation_id)
);
CREATE INDEX operations_by_end ON operations (ended_at);

-- The ledger. It and the tables below never take the version.
CREATE TABLE dataset_transactions (
    commit_id TEXT NOT NULL,
    part BIGINT NOT NULL,
    workspace_id TEXT NOT NULL,
    dataset_id TEXT NOT NULL,
    operation_id TEXT NOT NULL,
    rule TEXT NOT NULL,
    opener_id TEXT NOT NULL,
    opener_name TEXT NOT NULL,
    executor_id TEXT NOT NULL,
    executor_name TEXT NOT NULL,
    engine TEXT NOT NULL,
    change_kind TEXT NOT NULL,
    evidence TEXT NOT NULL,
    status TEXT NOT NULL,
    request_id TEXT NOT NULL,
    created_at BIGINT NOT NULL,
    deadline BIGINT NOT NULL,
    settled_at BIGINT,
    -- By which a resend is known. Only part 0 has one.
    fingerprint TEXT,
    once_key TEXT,
    -- Empty, or the commit's id once it is rejected, which frees its fingerprint and once_key.
    released TEXT NOT NULL DEFAULT '',
    PRIMARY KEY (commit_id, part)
);
CREATE UNIQUE INDEX ledger_by_fingerprint ON dataset_transactions (fingerprint, released) WHERE fingerprint IS NOT NULL;
CREATE UNIQUE INDEX ledger_once ON dataset_transactions (once_key, released) WHERE once_key IS NOT NULL;
CREATE INDEX ledger_by_operation ON dataset_transactions (workspace_id, operation_id);
CREATE INDEX ledger_by_dataset ON dataset_transactions (dataset_id, commit_id);
CREATE INDEX ledger_by_settlement ON dataset_transactions (settled_at);

-- What a request with an Idempotency-Key came to, written with the change that it made.
CREATE TABLE receipts (
    fingerprint TEXT PRIMARY KEY,
    outcome TEXT NOT NULL,
    created_at BIGINT NOT NULL
);

CREATE TABLE access_events (
    id TEXT PRIMARY KEY,
    at BIGINT NOT NULL,
    workspace_id TEXT NOT NULL,
    principal TEXT NOT NULL,
    on_behalf_of TEXT,
    action TEXT NOT NULL,
    object_id TEXT,
    names TEXT NOT NULL,
    privilege TEXT,
    outcome TEXT NOT NULL,
    operation_id TEXT,
    request_id TEXT NOT NULL,
    count BIGINT NOT NULL
);
CREATE INDEX access_events_by_workspace ON access_events (workspace_id, id);
CREATE INDEX access_events_by_object ON access_events (object_id, id);
