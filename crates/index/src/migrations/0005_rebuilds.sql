-- A name that a table has left within the hour, in a schema that keeps what rebuilds would shed.
CREATE TABLE vacancies (
    -- The schema's id, a slash, and the name's key.
    id TEXT PRIMARY KEY,
    dataset_id TEXT NOT NULL,
    principal_id TEXT NOT NULL,
    -- 1 if the table had no grant, no share and no other owner when it left.
    was_bare BIGINT NOT NULL,
    since BIGINT NOT NULL
);

-- A table that was succeeded, and the latest of its successors.
CREATE TABLE predecessors (
    dataset_id TEXT PRIMARY KEY,
    heir_id TEXT NOT NULL,
    succeeded_at BIGINT NOT NULL
);
CREATE INDEX predecessors_by_heir ON predecessors (heir_id, succeeded_at);
