-- What tools report for lineage, which operations were undone, and whom issuers have vouched for.

-- A dataset that an OpenLineage run read or wrote.
CREATE TABLE run_datasets (
    -- A digest of `run`, `object_id` and `is_output`.
    id TEXT PRIMARY KEY,
    workspace_id TEXT NOT NULL,
    -- A digest of the workspace, the reporter and `run_id`, so that no one adds to another's run.
    run TEXT NOT NULL,
    run_id TEXT NOT NULL,
    object_id TEXT NOT NULL,
    is_output BIGINT NOT NULL,
    reported_at BIGINT NOT NULL,
    completed_at BIGINT
);
CREATE INDEX run_datasets_by_run ON run_datasets (run);
CREATE INDEX run_datasets_by_object ON run_datasets (object_id);
CREATE INDEX run_datasets_by_time ON run_datasets (reported_at);

-- An undo, from just before its first step.
CREATE TABLE undos (
    id TEXT PRIMARY KEY,
    workspace_id TEXT NOT NULL,
    undone_id TEXT NOT NULL,
    began_at BIGINT NOT NULL,
    is_complete BIGINT NOT NULL
);
CREATE INDEX undos_by_operation ON undos (workspace_id, undone_id);

-- What the newest token of an issuer's user said.
CREATE TABLE seen_users (
    name TEXT PRIMARY KEY,
    group_names TEXT NOT NULL,
    workspaces TEXT NOT NULL,
    issued_at BIGINT NOT NULL,
    seen_at BIGINT NOT NULL
);
CREATE INDEX seen_users_by_time ON seen_users (seen_at);

ALTER TABLE dataset_transactions ADD COLUMN has_checks BIGINT NOT NULL DEFAULT 0;
UPDATE dataset_transactions SET has_checks = 1 WHERE evidence LIKE '%"checks":[%';
CREATE INDEX ledger_with_checks ON dataset_transactions (dataset_id, commit_id) WHERE has_checks = 1;
