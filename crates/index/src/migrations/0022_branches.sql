-- Branches, and what it takes to show a workspace as it was.

CREATE TABLE branches (
    id TEXT PRIMARY KEY,
    definition TEXT NOT NULL
);

-- What a branch has of one of main's datasets. The id is the branch's and the dataset's, joined by `/`.
CREATE TABLE branched_datasets (
    id TEXT PRIMARY KEY,
    definition TEXT NOT NULL
);

ALTER TABLE datasets ADD COLUMN branch_id TEXT;

-- A catalog or a schema as it was before each rename, and before its drop.
CREATE TABLE former_containers (
    id TEXT NOT NULL,
    version BIGINT NOT NULL,
    workspace_id TEXT NOT NULL,
    parent_id TEXT NOT NULL,
    name TEXT NOT NULL,
    created_at BIGINT NOT NULL,
    at BIGINT NOT NULL,
    PRIMARY KEY (id, version)
);

CREATE INDEX name_changes_by_version ON name_changes (workspace_id, version);

-- 1 if the heir's grants count for the predecessor too.
ALTER TABLE predecessors ADD COLUMN passes_grants BIGINT NOT NULL DEFAULT 0;
