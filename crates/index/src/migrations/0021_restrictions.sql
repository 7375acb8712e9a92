-- Row filters and masks, their copies, and what a job needs to know.

CREATE TABLE restrictions (
    id TEXT PRIMARY KEY,
    workspace_id TEXT NOT NULL,
    definition TEXT NOT NULL
);

-- One row for each dataset that is a restricted copy. It holds no value of any row.
CREATE TABLE copies (
    dataset_id TEXT PRIMARY KEY,
    -- Each change of the state adds one, and only one that knows the last can follow it.
    revision BIGINT NOT NULL DEFAULT 0,
    state TEXT,
    -- The last job that was queued for it.
    job_id TEXT,
    used_at BIGINT NOT NULL,
    -- When its unused files are to be looked for. NULL if it has none.
    sweep_at BIGINT
);

-- The copy's files that each of its table's data files gave.
CREATE TABLE copied_files (
    dataset_id TEXT NOT NULL,
    source TEXT NOT NULL,
    paths TEXT NOT NULL,
    PRIMARY KEY (dataset_id, source)
);

-- The versions of a copy whose files may still exist. They lead to those where listing is refused.
CREATE TABLE copy_versions (
    dataset_id TEXT NOT NULL,
    metadata_location TEXT NOT NULL,
    -- The copy's revision that it was made from.
    revision BIGINT NOT NULL,
    PRIMARY KEY (dataset_id, metadata_location)
);

-- NULL once the job has ended.
ALTER TABLE jobs ADD COLUMN task TEXT;

-- The restrictions that protected a dataset when it left the name.
ALTER TABLE vacancies ADD COLUMN protection TEXT NOT NULL DEFAULT '[]';
