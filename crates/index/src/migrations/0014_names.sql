-- Each time that a table or view came by a name, changed it or lost it. It is what an undo takes names back by.
CREATE TABLE name_changes (
    dataset_id TEXT NOT NULL,
    -- The Index's version that made the change. It is below 0 for those that were taken from the feed.
    version BIGINT NOT NULL,
    workspace_id TEXT NOT NULL,
    operation_id TEXT,
    principal TEXT NOT NULL,
    -- JSON, and NULL for no name. Both are NULL while a create is on its way to the upstream.
    old_place TEXT,
    new_place TEXT,
    at BIGINT NOT NULL,
    PRIMARY KEY (dataset_id, version)
);
CREATE INDEX name_changes_by_operation ON name_changes (workspace_id, operation_id);
CREATE INDEX name_changes_by_time ON name_changes (at);

INSERT INTO name_changes (dataset_id, version, workspace_id, operation_id, principal, old_place, new_place, at)
SELECT dataset_id, -ROW_NUMBER() OVER (ORDER BY place DESC), workspace_id,
    entry -> 'actor' ->> 'operation', entry -> 'actor' ->> 'principal',
    CASE entry ->> 'kind' WHEN 'rename' THEN CAST(entry -> 'from' AS TEXT) WHEN 'drop' THEN CAST(entry -> 'place' AS TEXT) END,
    CASE WHEN entry ->> 'kind' <> 'drop' THEN CAST(entry -> 'place' AS TEXT) END,
    CAST(entry ->> 'at' AS BIGINT)
FROM (
    -- PostgreSQL reads no JSON that has a NUL, as the name of a ref may.
    SELECT dataset_id, workspace_id, place, json(REPLACE(entry, '\u0000', '\u0001')) AS entry FROM (
        SELECT dataset_id, workspace_id, place, entry FROM feed
        UNION ALL
        SELECT dataset_id, workspace_id, place, entry FROM feed_queue
        WHERE commit_id IS NULL OR commit_id IN (SELECT commit_id FROM dataset_transactions WHERE status = 'committed')
    ) entries
    WHERE entry NOT LIKE '%"kind":"commit"%'
) changes_of_names;
