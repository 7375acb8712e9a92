-- Jobs, the standing setting of maintenance, and what is known of each table's use.

CREATE TABLE maintenance_settings (
    -- The table or container that it is on.
    id TEXT PRIMARY KEY,
    workspace_id TEXT NOT NULL,
    options TEXT NOT NULL
);

CREATE TABLE jobs (
    id TEXT PRIMARY KEY,
    workspace_id TEXT NOT NULL,
    kind TEXT NOT NULL,
    object_id TEXT NOT NULL,
    -- NULL if a standing setting asked for it.
    requester TEXT,
    overrides TEXT NOT NULL,
    status TEXT NOT NULL,
    -- Keeps icefront from queueing the same job twice. NULL once it has ended, and for a caller's.
    open_key TEXT UNIQUE,
    attempts BIGINT NOT NULL DEFAULT 0,
    lease TEXT,
    -- From when a worker may claim it: at once if it is queued, and at its lease's end if it is running.
    claimable_at BIGINT,
    progress TEXT NOT NULL,
    result TEXT NOT NULL,
    error TEXT,
    created_at BIGINT NOT NULL,
    started_at BIGINT,
    ended_at BIGINT
);
CREATE INDEX jobs_by_workspace ON jobs (workspace_id, id);
CREATE INDEX jobs_by_object ON jobs (object_id, id);
CREATE INDEX jobs_to_claim ON jobs (kind, claimable_at) WHERE claimable_at IS NOT NULL;
CREATE INDEX jobs_by_end ON jobs (ended_at) WHERE ended_at IS NOT NULL;

-- These are beside the totals, so that a commit marks its table with no further statement.
ALTER TABLE dataset_details ADD COLUMN written_at BIGINT;
ALTER TABLE dataset_details ADD COLUMN survey_due_at BIGINT NOT NULL DEFAULT 0;
-- A commit makes the survey due no sooner than this.
ALTER TABLE dataset_details ADD COLUMN survey_after BIGINT NOT NULL DEFAULT 0;
CREATE INDEX dataset_details_to_survey ON dataset_details (survey_due_at);
-- 0 from a commit until a survey has seen it.
ALTER TABLE dataset_details ADD COLUMN is_surveyed BIGINT NOT NULL DEFAULT 0;
CREATE INDEX dataset_details_unsurveyed ON dataset_details (workspace_id) WHERE is_surveyed = 0;

CREATE TABLE table_usage (
    dataset_id TEXT PRIMARY KEY,
    read_at BIGINT,
    figures TEXT,
    surveyed_at BIGINT,
    -- The job that has the table to itself, for as long as this is its lease.
    job_id TEXT,
    job_lease TEXT,
    maintained_at BIGINT,
    maintenance_error TEXT,
    swept_at BIGINT,
    sweep_at BIGINT,
    -- Digests of the names of the orphans that the last run saw.
    orphans_seen TEXT
);
CREATE INDEX table_usage_failing ON table_usage (dataset_id) WHERE maintenance_error IS NOT NULL;

-- The manifest lists and statistics files of the snapshots that maintenance has expired.
CREATE TABLE released_files (
    dataset_id TEXT NOT NULL,
    path TEXT NOT NULL,
    is_list BIGINT NOT NULL,
    -- When the table was first seen not to refer to it. NULL until then.
    released_at BIGINT,
    PRIMARY KEY (dataset_id, path)
);

-- A table whose manifests have named a file in another table's location.
CREATE TABLE borrowed_files (
    lender_id TEXT NOT NULL,
    borrower_id TEXT NOT NULL,
    PRIMARY KEY (lender_id, borrower_id)
);
CREATE INDEX borrowed_files_by_borrower ON borrowed_files (borrower_id);
