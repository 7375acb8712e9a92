-- A random number for each version. After a restore the same version numbers are used again, and these are not.
CREATE TABLE index_versions (
    version BIGINT PRIMARY KEY,
    token BIGINT NOT NULL
);

-- 0 while a commit waits, 1 once it may be sent beside others of its kind, and 2 once it may be sent alone.
ALTER TABLE dataset_transactions ADD COLUMN sending BIGINT NOT NULL DEFAULT 0;

-- When other metadata was last registered over the table. Commits from before then need not be in it.
ALTER TABLE dataset_details ADD COLUMN replaced_at BIGINT NOT NULL DEFAULT 0;

-- A workspace has no owner. One that had keeps its rights, as grants that can be seen and revoked.
INSERT INTO principal_grants (id, object_id, principal_id, privilege)
SELECT w.id || '/' || w.owner_id || '/' || p.name, w.id, w.owner_id, p.name
FROM workspaces w CROSS JOIN (SELECT 'editor' AS name UNION ALL SELECT 'MANAGE') p
WHERE w.owner_id <> '00000000000000000000000000000000'
ON CONFLICT DO NOTHING;
UPDATE workspaces SET owner_id = '00000000000000000000000000000000';

-- What a request asked to change, as JSON, and what came of it. The ids are where its object then was.
ALTER TABLE access_events ADD COLUMN changes TEXT;
ALTER TABLE access_events ADD COLUMN effect TEXT;
ALTER TABLE access_events ADD COLUMN catalog_id TEXT;
ALTER TABLE access_events ADD COLUMN schema_id TEXT;

ALTER TABLE principal_grants ADD COLUMN granted_by TEXT;
ALTER TABLE principal_grants ADD COLUMN granted_at BIGINT;

-- 1 if no delete file can make the rows fewer than row_count.
ALTER TABLE dataset_details ADD COLUMN row_count_exact BIGINT NOT NULL DEFAULT 0;
