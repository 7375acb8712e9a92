-- Two random numbers by which a replica tells that a table is as it last saw it. This one is new with each change to
-- the dataset's record.
ALTER TABLE datasets ADD COLUMN revision BIGINT NOT NULL DEFAULT 0;

-- And this one with each intent to commit to it. It has a table of its own because intents never take the version.
CREATE TABLE last_intents (
    dataset_id TEXT PRIMARY KEY,
    token BIGINT NOT NULL
);
