-- Exact totals, for the tables whose snapshots' summaries do not give them.

-- When a replica is next to count the table's files. NULL while there is nothing to count.
ALTER TABLE dataset_details ADD COLUMN count_due_at BIGINT;
-- Goes up whenever the totals are taken from a summary, so that a count can tell that it is late.
ALTER TABLE dataset_details ADD COLUMN totals_revision BIGINT NOT NULL DEFAULT 0;
UPDATE dataset_details SET count_due_at = 0
WHERE (row_count_exact = 0 OR size_bytes IS NULL) AND dataset_id IN (SELECT id FROM datasets WHERE kind = 'table');
CREATE INDEX dataset_details_to_count ON dataset_details (count_due_at) WHERE count_due_at IS NOT NULL;

CREATE TABLE snapshot_rows (
    dataset_id TEXT NOT NULL,
    snapshot_id BIGINT NOT NULL,
    -- NULL if the snapshot's files cannot be read, so that they are not tried again.
    row_count BIGINT,
    PRIMARY KEY (dataset_id, snapshot_id)
);
