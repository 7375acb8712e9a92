-- Partial indexes on the ledger. A query can use one only if it states the index's condition. So a
-- planner cannot answer a question about the few open entries from a table's whole history, however
-- wrong its statistics are.
DROP INDEX ledger_by_dataset;
-- It begins with `settled_at` so that SQLite also takes it for the open entries of all datasets.
CREATE INDEX ledger_open ON dataset_transactions (settled_at, dataset_id, commit_id)
WHERE settled_at IS NULL;
CREATE INDEX ledger_settled_by_dataset ON dataset_transactions (dataset_id, commit_id)
WHERE settled_at IS NOT NULL;

-- For pruning. An entry comes into it when its fingerprint is forgotten, so a commit does not wait
-- for that. Until then `ledger_by_fingerprint` finds the entry.
DROP INDEX ledger_by_settlement;
CREATE INDEX ledger_by_settlement ON dataset_transactions (settled_at)
WHERE settled_at IS NOT NULL AND fingerprint IS NULL;

-- Every entry meets this condition, but only a query that names an operation implies it. So no
-- planner takes this index to walk a whole workspace.
DROP INDEX ledger_by_operation;
CREATE INDEX ledger_by_operation ON dataset_transactions (operation_id, workspace_id)
WHERE operation_id IS NOT NULL;

-- 1 if `changes` has a breach of a rule.
ALTER TABLE access_events ADD COLUMN has_breach BIGINT NOT NULL DEFAULT 0;
-- 1 if `changes` has the drop or deletion of an object, with the name that it had.
ALTER TABLE access_events ADD COLUMN has_removal BIGINT NOT NULL DEFAULT 0;

-- Quotes in users' text are escaped in JSON, so none of that text can match these patterns.
UPDATE access_events SET has_breach = 1 WHERE changes LIKE '%"what":"breach"%';
UPDATE access_events SET has_removal = 1
WHERE changes LIKE '%"what":"drop","old":%' OR changes LIKE '%"what":"delete","old":%';

CREATE INDEX access_events_with_breach ON access_events (workspace_id, id) WHERE has_breach = 1;
