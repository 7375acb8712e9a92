-- The replicas that are serving. Each keeps its own row, and a writer waits for them by it.
CREATE TABLE replicas (
    id TEXT PRIMARY KEY,
    -- Grows with each write of the row. Others tell by it that the replica is alive.
    beat BIGINT NOT NULL,
    -- For how many milliseconds after it has sent a poll the replica may go by the answer.
    term BIGINT NOT NULL,
    -- For how many milliseconds it goes on serving reads once it cannot reach the Index.
    max_staleness BIGINT NOT NULL,
    -- It has applied every version up to this one.
    applied BIGINT NOT NULL
);

-- One row. A sweep, which makes tables quiet again, takes the next number under its lock.
CREATE TABLE sweep_state (last_sweep BIGINT NOT NULL);
INSERT INTO sweep_state (last_sweep) VALUES (0);

-- The sweep that last made the table quiet. While the table is busy, this is the greatest BIGINT.
ALTER TABLE last_intents ADD COLUMN sweep BIGINT NOT NULL DEFAULT 0;
-- The token of the intent that last made it busy.
ALTER TABLE last_intents ADD COLUMN busy_period BIGINT NOT NULL DEFAULT 0;
CREATE INDEX last_intents_by_sweep ON last_intents (sweep);

-- A table with an open commit is never quiet.
INSERT INTO last_intents (dataset_id, token, sweep)
SELECT DISTINCT dataset_id, 1, 9223372036854775807 FROM dataset_transactions WHERE settled_at IS NULL
ON CONFLICT (dataset_id) DO UPDATE SET sweep = excluded.sweep;

-- A replica tells by its own snapshot that a dataset's record has changed.
ALTER TABLE datasets DROP COLUMN revision;
