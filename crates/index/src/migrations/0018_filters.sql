-- Indexes by which a page of the audit, the ledger or the lineage costs what it holds.

-- 1 for an allowed request that only looked at the catalog through the admin API.
ALTER TABLE access_events ADD COLUMN is_browsing BIGINT NOT NULL DEFAULT 0;
UPDATE access_events SET is_browsing = 1 WHERE outcome = 'allowed' AND effect IS NULL AND has_breach = 0 AND action IN (
    'explain', 'export_policy', 'judge_quality', 'list_children', 'list_connections', 'list_credentials',
    'list_dropped', 'list_grants', 'list_groups', 'list_holders', 'list_locations', 'list_principals',
    'list_rules', 'list_shares', 'list_tags', 'list_webhooks', 'read_access_events', 'read_changes',
    'read_history', 'read_information_schema', 'read_ledger', 'read_lineage', 'read_tree', 'search',
    'show_caller', 'show_object', 'show_operation', 'show_principal'
);

-- The events from before 0004 do not say where their object was, so they get the place that it has now.
UPDATE access_events SET catalog_id = places.catalog_id, schema_id = places.schema_id
FROM (
    SELECT id, catalog_id, schema_id FROM datasets
    UNION ALL SELECT id, catalog_id, schema_id FROM volumes
    UNION ALL SELECT id, catalog_id, id FROM schemas
    UNION ALL SELECT id, id, '00000000000000000000000000000000' FROM catalogs
) places
WHERE access_events.object_id = places.id AND access_events.catalog_id IS NULL;

-- When a dataset last came from another schema. Its events from before then name that schema.
ALTER TABLE datasets ADD COLUMN moved_at BIGINT;
UPDATE datasets SET moved_at = elsewhere.at
FROM (
    SELECT e.object_id, MAX(e.at) AS at FROM access_events e JOIN datasets d ON d.id = e.object_id
    WHERE e.schema_id <> d.schema_id GROUP BY e.object_id
) elsewhere
WHERE datasets.id = elsewhere.object_id;
CREATE INDEX datasets_moved ON datasets (catalog_id, schema_id) WHERE moved_at IS NOT NULL;

-- One index for each thing whose events can be listed. Each keeps the kinds of event apart, so that it serves every
-- filter on an outcome, an effect, breaches and browsing.
DROP INDEX access_events_by_workspace;
DROP INDEX access_events_by_object;
DROP INDEX access_events_with_breach;
CREATE INDEX access_events_by_workspace ON access_events (workspace_id, outcome, effect, has_breach, is_browsing, id);
CREATE INDEX access_events_by_catalog ON access_events (catalog_id, outcome, effect, has_breach, is_browsing, id);
CREATE INDEX access_events_by_schema ON access_events (schema_id, outcome, effect, has_breach, is_browsing, id);
CREATE INDEX access_events_by_object ON access_events (object_id, outcome, effect, has_breach, is_browsing, id);
-- With `workspace_id` as a column of its own, a planner could take the workspace's index for a principal's events.
CREATE INDEX access_events_by_principal
ON access_events ((workspace_id || principal), outcome, effect, has_breach, is_browsing, id);
CREATE INDEX access_events_with_removal ON access_events (object_id, id) WHERE has_removal = 1;

-- An entry comes into these two when it is settled, so an intent does not wait for them. Only a workspace's page says
-- `settled_at >= 0`, so no planner takes that index to look for one dataset.
CREATE INDEX ledger_settled_by_workspace ON dataset_transactions (workspace_id, commit_id) WHERE settled_at >= 0;
-- Nothing can have been read under an operation id that icefront made up for the commit.
CREATE INDEX ledger_for_lineage ON dataset_transactions (dataset_id) WHERE status = 'committed' AND rule <> 'generated';

-- One label may have millions of commits, or of changes of name.
DROP INDEX ledger_by_operation;
CREATE INDEX ledger_by_operation ON dataset_transactions (operation_id, workspace_id, commit_id)
WHERE operation_id IS NOT NULL;
DROP INDEX name_changes_by_operation;
CREATE INDEX name_changes_by_operation ON name_changes (operation_id, workspace_id, version)
WHERE operation_id IS NOT NULL;

-- A revoke looks for its principal's grants on dropped datasets.
CREATE INDEX grants_by_principal ON principal_grants (principal_id);

-- For pruning.
CREATE INDEX receipts_by_time ON receipts (created_at);
CREATE INDEX predecessors_by_time ON predecessors (succeeded_at);
CREATE INDEX ended_shares_by_time ON ended_shares (ended_at);
