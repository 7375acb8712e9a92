-- When the reconciler next looks for an `unverifiable` commit. It is NULL unless the commit may still land.
ALTER TABLE dataset_transactions ADD COLUMN watch_at BIGINT;
CREATE INDEX ledger_watched ON dataset_transactions (watch_at) WHERE watch_at IS NOT NULL;

-- For a watched commit: a time, in microseconds, at which it had not landed. Its dataset's later changes wait for a new look.
ALTER TABLE feed_queue ADD COLUMN absent_at BIGINT;
-- 1 once the feed has a copy of it that is marked as uncertain.
ALTER TABLE feed_queue ADD COLUMN announced BIGINT NOT NULL DEFAULT 0;
-- 1 for a repair's change, which waits until the repair knows its outcome or its hold ends.
ALTER TABLE feed_queue ADD COLUMN awaits_hold BIGINT NOT NULL DEFAULT 0;

UPDATE feed_queue SET commit_id = NULL, entry = '{"uncertain":true,' || SUBSTR(entry, 2)
WHERE EXISTS (SELECT 1 FROM dataset_transactions t WHERE t.commit_id = feed_queue.commit_id AND t.status = 'unverifiable');

-- The datasets whose row in `dataset_details` may be behind the upstream. The reconciler loads each at `due_at`.
CREATE TABLE stale_details (
    dataset_id TEXT PRIMARY KEY,
    since BIGINT NOT NULL,
    due_at BIGINT NOT NULL
);
CREATE INDEX stale_details_by_due ON stale_details (due_at);

-- Those whose columns were never recorded, or not since a commit that may have changed them.
INSERT INTO stale_details (dataset_id, since, due_at)
SELECT d.id, 0, 0 FROM datasets d LEFT JOIN dataset_details c ON c.dataset_id = d.id
WHERE d.state IN ('active', 'held', 'dropped') AND (
    COALESCE(c.described_at, 0) = 0
    OR c.described_at < c.replaced_at
    OR EXISTS (
        SELECT 1 FROM dataset_transactions t
        WHERE t.dataset_id = d.id AND t.created_at > c.described_at AND t.evidence LIKE '%"reshapes":true%'
    )
);
