-- `definition` says what it is and where. `comment` is a JSON string.
CREATE TABLE volumes (
    id TEXT PRIMARY KEY,
    workspace_id TEXT NOT NULL REFERENCES workspaces (id),
    name TEXT NOT NULL,
    name_key TEXT NOT NULL,
    owner_id TEXT NOT NULL,
    comment TEXT,
    definition TEXT NOT NULL,
    created_at BIGINT NOT NULL,
    catalog_id TEXT NOT NULL,
    schema_id TEXT NOT NULL REFERENCES schemas (id),
    UNIQUE (schema_id, name_key)
);

-- Storage credentials, external locations and connections. Each name begins with its kind.
CREATE TABLE resources (
    id TEXT PRIMARY KEY,
    workspace_id TEXT NOT NULL REFERENCES workspaces (id),
    name TEXT NOT NULL,
    name_key TEXT NOT NULL,
    owner_id TEXT NOT NULL,
    comment TEXT,
    definition TEXT NOT NULL,
    created_at BIGINT NOT NULL,
    UNIQUE (workspace_id, name_key)
);

CREATE TABLE shares (
    id TEXT PRIMARY KEY,
    name TEXT NOT NULL,
    provider_id TEXT NOT NULL,
    object_id TEXT NOT NULL,
    recipient_id TEXT NOT NULL,
    provider_name TEXT NOT NULL,
    recipient_name TEXT NOT NULL,
    -- NULL until it is accepted.
    schema_id TEXT,
    created_at BIGINT NOT NULL
);

ALTER TABLE operations ADD COLUMN inputs TEXT NOT NULL DEFAULT '[]';

-- What was read under each operation id. Joined to the ledger, this is the lineage. It never takes the version.
CREATE TABLE operation_inputs (
    -- A digest of the next four columns.
    id TEXT PRIMARY KEY,
    workspace_id TEXT NOT NULL,
    operation_id TEXT NOT NULL,
    object_id TEXT NOT NULL,
    -- Who loaded it; NULL if the opener declared it.
    reader_id TEXT,
    first_at BIGINT NOT NULL,
    last_at BIGINT NOT NULL
);
CREATE INDEX inputs_by_operation ON operation_inputs (workspace_id, operation_id);
CREATE INDEX inputs_by_object ON operation_inputs (object_id);
CREATE INDEX inputs_by_time ON operation_inputs (last_at);
