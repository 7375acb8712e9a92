-- What information_schema shows beyond names. No snapshot holds it, and it never takes the version.
CREATE TABLE dataset_details (
    dataset_id TEXT PRIMARY KEY,
    workspace_id TEXT NOT NULL,
    -- The fields of the current Iceberg schema.
    columns TEXT NOT NULL DEFAULT '[]',
    -- These three are JSON strings, since PostgreSQL's TEXT cannot hold every string. `comment` is a manager's,
    -- and comes before the table's own property.
    comment TEXT,
    table_comment TEXT,
    view_definition TEXT,
    row_count BIGINT,
    size_bytes BIGINT,
    -- When the columns and the totals were true. An older report never replaces a newer.
    described_at BIGINT NOT NULL DEFAULT 0,
    counted_at BIGINT NOT NULL DEFAULT 0
);
CREATE INDEX dataset_details_by_workspace ON dataset_details (workspace_id);
