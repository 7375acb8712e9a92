-- Every write and every poll of an older replica names `index_state.version`. With that column gone, such a replica can
-- change nothing, and stops serving once its snapshot is stale. So nothing below has to stay readable for it.
ALTER TABLE index_state RENAME COLUMN version TO last_version;

-- The latest version's token stands beside its number, and every version that a replica can start from has a row.
INSERT INTO index_versions (version, token) SELECT last_version, 0 FROM index_state WHERE 1 = 1 ON CONFLICT DO NOTHING;
ALTER TABLE index_state ADD COLUMN last_token BIGINT NOT NULL DEFAULT 0;
UPDATE index_state SET last_token = (SELECT token FROM index_versions WHERE version = last_version);

-- A workspace has no owner. One that a replica of the first release has set since 0004 keeps its rights as grants.
INSERT INTO principal_grants (id, object_id, principal_id, privilege)
SELECT w.id || '/' || w.owner_id || '/' || p.name, w.id, w.owner_id, p.name
FROM workspaces w CROSS JOIN (SELECT 'editor' AS name UNION ALL SELECT 'MANAGE') p
WHERE w.owner_id <> '00000000000000000000000000000000'
ON CONFLICT DO NOTHING;
ALTER TABLE workspaces DROP COLUMN owner_id;

-- Each state of a dataset gets a word of its own, and `pending` becomes that state as `Lifecycle` serializes it.
-- `json()` and `->` mean the same in both databases.
CREATE TABLE old_states AS
SELECT id,
    CASE
        WHEN state = 'active' THEN 'held'
        WHEN state = 'declared' AND since <> '0' THEN 'staged'
        WHEN state = 'abandoned' AND published = 'true' THEN 'deleted'
        WHEN state = 'replacing' AND locations = '[]' AND was_dropped IS NULL THEN 'creating'
        ELSE state
    END AS word,
    CASE
        WHEN declared = 'true' OR state = 'declared' OR (state = 'replacing' AND locations = '[]') THEN '{"only_for":' || only_for || '}'
        ELSE 'null'
    END AS declaration,
    CASE
        WHEN commit_id IS NOT NULL AND stage <> 'null'
            THEN '{"commit":{"commit":' || commit_id || ',"table":' || stage || ',"storage":' || storage || '}}'
        WHEN registered = 'true' OR state = 'replacing' THEN '"register"'
        ELSE '"create"'
    END AS origin,
    COALESCE('{"catalog":' || CAST(was_dropped -> 'catalog' AS TEXT) || ',"schema":' || CAST(was_dropped -> 'schema' AS TEXT)
        || ',"name":' || CAST(was_dropped -> 'name' AS TEXT)
        || ',"drop":{"by":' || CAST(was_dropped -> 'drop' -> 'actor' AS TEXT) || ',"since":' || CAST(was_dropped -> 'drop' -> 'since' AS TEXT)
        || ',"until":' || CAST(was_dropped -> 'drop' -> 'due' AS TEXT) || ',"purge":' || CAST(was_dropped -> 'drop' -> 'purge' AS TEXT) || '}}',
        'null') AS former_drop,
    since, due, actor, stage, storage, purge, published, previous_metadata
FROM (
    SELECT id, state, locations,
        COALESCE(CAST(data -> 'since' AS TEXT), '0') AS since,
        CAST(data -> 'due' AS TEXT) AS due,
        CAST(data -> 'actor' AS TEXT) AS actor,
        COALESCE(CAST(data -> 'stage' AS TEXT), 'null') AS stage,
        CAST(data -> 'commit' AS TEXT) AS commit_id,
        COALESCE(CAST(data -> 'storage' AS TEXT), '{}') AS storage,
        CAST(data -> 'registered' AS TEXT) AS registered,
        CAST(data -> 'declared' AS TEXT) AS declared,
        COALESCE(CAST(data -> 'only_for' AS TEXT), 'null') AS only_for,
        CAST(data -> 'purge' AS TEXT) AS purge,
        CAST(data -> 'published' AS TEXT) AS published,
        COALESCE(CAST(data -> 'previous_metadata' AS TEXT), 'null') AS previous_metadata,
        data -> 'was_dropped' AS was_dropped
    FROM (
        SELECT id, state, locations, json(COALESCE(pending, '{}')) AS data FROM datasets WHERE state <> 'active' OR pending IS NOT NULL
    ) unsettled
) fields;

UPDATE datasets SET state = word, pending = '{"' || word || '":' || CASE word
    WHEN 'declared' THEN declaration
    WHEN 'staged' THEN '{"by":' || actor || ',"since":' || since || ',"expires":' || due || ',"declared":' || declaration
        || ',"table":' || stage || ',"storage":' || storage || '}'
    WHEN 'creating' THEN '{"by":' || actor || ',"since":' || since || ',"declared":' || declaration || ',"origin":' || origin || '}'
    WHEN 'replacing' THEN '{"by":' || actor || ',"since":' || since || ',"until":' || due
        || ',"previous_metadata":' || previous_metadata || ',"was_dropped":' || former_drop || '}'
    WHEN 'dropped' THEN '{"by":' || actor || ',"since":' || since || ',"until":' || due || ',"purge":' || purge || '}'
    -- The first release did not say whether the table had had its name, and purged only one that had.
    WHEN 'deleting' THEN '{"since":' || since || ',"purge":' || purge
        || ',"by":' || CASE WHEN published = 'true' OR purge = 'true' THEN actor ELSE 'null' END || '}'
    WHEN 'abandoned' THEN '{"since":' || since || ',"next_check":' || due || '}'
    -- held and deleted
    ELSE '{"since":' || since || ',"until":' || due || '}'
END || '}'
FROM old_states WHERE old_states.id = datasets.id;
DROP TABLE old_states;

-- Every ledger entry lists the refs that it moved. One of the first release has totals only if it put its last snapshot on
-- `main`. Of any other, nothing is known, and its `updates` now say so.
UPDATE dataset_transactions SET evidence = REPLACE(evidence, '"refs":null,', '') WHERE evidence LIKE '%"refs":null,%';
UPDATE dataset_transactions SET evidence = SUBSTR(evidence, 1, LENGTH(evidence) - 1) || CASE
    WHEN evidence LIKE '%"totals":{%' AND evidence LIKE '%"snapshots":[{%' THEN
        ',"refs":[{"name":"main","from":' || CASE WHEN evidence LIKE '{"creates":true%' THEN '"absent"' ELSE '"unknown"' END || ',"to":'
        || CAST(json(evidence) -> 'snapshots' -> (json_array_length(json(evidence) -> 'snapshots') - 1) -> 'id' AS TEXT) || '}]}'
    ELSE ',"refs":[],"updates":["not recorded"]}'
END
WHERE evidence NOT LIKE '%"refs":[%';
