-- Changes that wait for their place in the feed. A commit's comes in with its intent, and leaves once that is settled.
CREATE TABLE feed_queue (
    -- The time in microseconds, or later: it is past that of every change that is queued already.
    place BIGINT NOT NULL,
    id TEXT NOT NULL,
    workspace_id TEXT NOT NULL,
    dataset_id TEXT NOT NULL,
    commit_id TEXT,
    entry TEXT NOT NULL,
    PRIMARY KEY (place, id)
);

-- Its oldest row only marks where it begins.
CREATE TABLE feed (
    seq BIGINT PRIMARY KEY,
    place BIGINT NOT NULL,
    id TEXT NOT NULL,
    workspace_id TEXT NOT NULL,
    dataset_id TEXT NOT NULL,
    entry TEXT
);
CREATE INDEX feed_by_workspace ON feed (workspace_id, seq);
CREATE INDEX feed_by_dataset ON feed (dataset_id, seq);
INSERT INTO feed (seq, place, id, workspace_id, dataset_id) VALUES (0, 0, '00000000000000000000000000000000', '', '');

-- One row. Positions are given out under its lock, so they become visible in their order.
CREATE TABLE feed_state (head BIGINT NOT NULL);
INSERT INTO feed_state (head) VALUES (0);

CREATE TABLE webhooks (
    -- A digest of the workspace's id and the name's key.
    id TEXT PRIMARY KEY,
    name TEXT NOT NULL,
    owner TEXT NOT NULL,
    watched TEXT NOT NULL,
    url TEXT NOT NULL,
    signing_key TEXT NOT NULL
);

-- It never takes the version, but to begin and to end with its webhook.
CREATE TABLE webhook_progress (
    webhook_id TEXT PRIMARY KEY,
    token BIGINT NOT NULL,
    stored_at BIGINT NOT NULL,
    feed_cursor TEXT NOT NULL,
    sending BIGINT NOT NULL DEFAULT 0,
    not_before BIGINT NOT NULL DEFAULT 0,
    waiting_since BIGINT,
    delivered_at BIGINT,
    failures BIGINT NOT NULL DEFAULT 0,
    last_error TEXT
);
