CREATE TABLE rules (
    -- A digest of the workspace's id and the name's key.
    id TEXT PRIMARY KEY,
    workspace_id TEXT NOT NULL,
    name TEXT NOT NULL,
    object_id TEXT NOT NULL,
    -- Its kind, and that kind's fields.
    demand TEXT NOT NULL,
    except_ids TEXT NOT NULL,
    mode TEXT NOT NULL
);
