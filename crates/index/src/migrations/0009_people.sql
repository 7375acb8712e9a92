-- NULL for a grant that does not end.
ALTER TABLE principal_grants ADD COLUMN expires_at BIGINT;

-- The ids of a local group's members.
ALTER TABLE principals ADD COLUMN members TEXT NOT NULL DEFAULT '[]';

CREATE TABLE tags (
    -- The object's id, a slash, and a digest of the column and the key.
    id TEXT PRIMARY KEY,
    workspace_id TEXT NOT NULL,
    object_id TEXT NOT NULL,
    -- JSON, with the field's id. It is null for a tag on the object itself.
    tagged_column TEXT NOT NULL,
    tag_key TEXT NOT NULL,
    tag_value TEXT NOT NULL
);

-- The names of removed catalogs and schemas, while a dropped dataset is still in one.
CREATE TABLE former_names (
    id TEXT PRIMARY KEY,
    name TEXT NOT NULL
);

CREATE TABLE ended_shares (
    id TEXT PRIMARY KEY,
    name TEXT NOT NULL,
    provider_id TEXT NOT NULL,
    object_id TEXT NOT NULL,
    recipient_id TEXT NOT NULL,
    provider_name TEXT NOT NULL,
    recipient_name TEXT NOT NULL,
    schema_id TEXT,
    created_at BIGINT NOT NULL,
    how TEXT NOT NULL,
    ended_at BIGINT NOT NULL,
    names TEXT NOT NULL
);

-- One row. A change to columns or comments takes the next revision under its lock, so a search can ask what is new.
CREATE TABLE details_state (head BIGINT NOT NULL);
INSERT INTO details_state (head) VALUES (0);
ALTER TABLE dataset_details ADD COLUMN revision BIGINT NOT NULL DEFAULT 0;
DROP INDEX dataset_details_by_workspace;
CREATE INDEX dataset_details_by_revision ON dataset_details (workspace_id, revision, dataset_id);
