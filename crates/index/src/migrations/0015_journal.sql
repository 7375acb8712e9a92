-- One row, on the journal: the copy of recent changes that is kept at the upstream, to bring a backup up to date with.
CREATE TABLE journal_state (
    -- Where it is kept. Both are NULL until it is first written.
    warehouse TEXT,
    namespace TEXT,
    -- It has every change up to this version.
    journaled BIGINT NOT NULL,
    -- One replica writes it at a time: the one that made this heartbeat, until then.
    writer TEXT,
    writer_until BIGINT NOT NULL DEFAULT 0,
    -- The newest version that a replica saw before the Index went back, and could not put back. 0 if there is none.
    lost_version BIGINT NOT NULL DEFAULT 0,
    -- When the Index was last recovered. The ledger and the history of names may have a gap before then.
    recovered_at BIGINT NOT NULL DEFAULT 0
);
INSERT INTO journal_state (journaled) SELECT last_version FROM index_state;

-- Each is stored here before the journal names it. An Index that lacks the journal's latest is a copy, or has gone back.
CREATE TABLE heartbeats (
    id TEXT PRIMARY KEY,
    at BIGINT NOT NULL
);

-- For a change that was put back from the journal: when it was first made.
ALTER TABLE changes ADD COLUMN made_at BIGINT;
