PRAGMA foreign_keys=OFF;
BEGIN TRANSACTION;
CREATE TABLE _sqlx_migrations (
    version BIGINT PRIMARY KEY,
    description TEXT NOT NULL,
    installed_on TIMESTAMP NOT NULL DEFAULT CURRENT_TIMESTAMP,
    success BOOLEAN NOT NULL,
    checksum BLOB NOT NULL,
    execution_time BIGINT NOT NULL
);
INSERT INTO _sqlx_migrations VALUES(1,'index','2026-12-26 11:10:01',1,X'c9030601c6aa14aa59545169809efbaa0fa79ae67636f1d5a73809801847b394fadadf2997533d58a6edf644be111a86',13011849);
INSERT INTO _sqlx_migrations VALUES(2,'details','2026-12-26 11:10:01',1,X'c0c5b30a5b0c7936edc5c5f02147c75325da11f8686ec6ab9be2262b821418e2ce834e4518343315b334a1e6901b623c',3832165);
INSERT INTO _sqlx_migrations VALUES(3,'places','2026-12-26 11:10:01',1,X'a3b59ab2b3b19c5c659318e5ad7f3496abdfc647ac006100f5bf9452ba7e090ff798431dbdc9bf2ca96ba5844934dc8c',7933026);
CREATE TABLE index_state (
    version BIGINT NOT NULL,
    -- `changes` is complete for every version after this one.
    changes_after BIGINT NOT NULL,
    signing_key TEXT
);
INSERT INTO index_state VALUES(5,0,'62367e2a7d0994d627539a09efe6dba3d62bb1d26e1e7bce38c07e42b9914693');
CREATE TABLE changes (
    version BIGINT NOT NULL,
    table_name TEXT NOT NULL,
    id TEXT NOT NULL,
    at BIGINT NOT NULL,
    PRIMARY KEY (version, table_name, id)
);
INSERT INTO changes VALUES(1,'workspaces','01a2b20b17e7774aa4964025d473f979',1798283401201);
INSERT INTO changes VALUES(1,'catalogs','01a2b20b17ef7783815bcd3f81700749',1798283401202);
INSERT INTO changes VALUES(1,'schemas','01a2b20b17ef7783815bcd4086336a34',1798283401207);
INSERT INTO changes VALUES(2,'principals','01a2b20b18057768b8871221baed3b5d',1798283401222);
INSERT INTO changes VALUES(2,'principal_grants','01a2b20b17e7774aa4964025d473f979/01a2b20b18057768b8871221baed3b5d/admin',1798283401223);
INSERT INTO changes VALUES(3,'schemas','01a2b20b1859730c812d8019e28cfbd0',1798283401309);
INSERT INTO changes VALUES(4,'datasets','01a2b20b186f71ad9493e92177e6ca52',1798283401333);
INSERT INTO changes VALUES(5,'datasets','01a2b20b186f71ad9493e92177e6ca52',1798283401403);
CREATE TABLE workspaces (
    id TEXT PRIMARY KEY,
    name TEXT NOT NULL,
    name_key TEXT NOT NULL UNIQUE,
    owner_id TEXT NOT NULL,
    properties TEXT NOT NULL,
    created_at BIGINT NOT NULL,
    warehouse TEXT NOT NULL
);
INSERT INTO workspaces VALUES('01a2b20b17e7774aa4964025d473f979','demo','demo','00000000000000000000000000000000','{}',1798283401191,'w_01a2b20b17e7774aa4964025d473f979');
CREATE TABLE catalogs (
    id TEXT PRIMARY KEY,
    name TEXT NOT NULL,
    name_key TEXT NOT NULL,
    owner_id TEXT NOT NULL,
    properties TEXT NOT NULL,
    created_at BIGINT NOT NULL,
    workspace_id TEXT NOT NULL REFERENCES workspaces (id),
    UNIQUE (workspace_id, name_key)
);
INSERT INTO catalogs VALUES('01a2b20b17ef7783815bcd3f81700749','main','main','00000000000000000000000000000000','{}',1798283401199,'01a2b20b17e7774aa4964025d473f979');
CREATE TABLE schemas (
    id TEXT PRIMARY KEY,
    name TEXT NOT NULL,
    name_key TEXT NOT NULL,
    owner_id TEXT NOT NULL,
    properties TEXT NOT NULL,
    created_at BIGINT NOT NULL,
    workspace_id TEXT NOT NULL REFERENCES workspaces (id),
    catalog_id TEXT NOT NULL REFERENCES catalogs (id),
    UNIQUE (catalog_id, name_key)
);
INSERT INTO schemas VALUES('01a2b20b17ef7783815bcd4086336a34','default','default','00000000000000000000000000000000','{}',1798283401199,'01a2b20b17e7774aa4964025d473f979','01a2b20b17ef7783815bcd3f81700749');
INSERT INTO schemas VALUES('01a2b20b1859730c812d8019e28cfbd0','sales','sales','01a2b20b18057768b8871221baed3b5d','{}',1798283401305,'01a2b20b17e7774aa4964025d473f979','01a2b20b17ef7783815bcd3f81700749');
CREATE TABLE datasets (
    id TEXT PRIMARY KEY,
    workspace_id TEXT NOT NULL REFERENCES workspaces (id),
    catalog_id TEXT NOT NULL,
    schema_id TEXT NOT NULL,
    name TEXT NOT NULL,
    -- NULL while the dataset has no claim on its name.
    name_key TEXT,
    kind TEXT NOT NULL,
    owner_id TEXT NOT NULL,
    born_in TEXT,
    upstream_namespace TEXT NOT NULL,
    upstream_name TEXT NOT NULL,
    locations TEXT NOT NULL,
    state TEXT NOT NULL,
    pending TEXT,
    created_at BIGINT NOT NULL,
    UNIQUE (schema_id, name_key)
);
INSERT INTO datasets VALUES('01a2b20b186f71ad9493e92177e6ca52','01a2b20b17e7774aa4964025d473f979','01a2b20b17ef7783815bcd3f81700749','01a2b20b1859730c812d8019e28cfbd0','orders','orders','table','01a2b20b18057768b8871221baed3b5d',NULL,'dev','ds_01a2b20b186f71ad9493e92177e6ca52','["file://$ROOT/warehouse/w_01a2b20b17e7774aa4964025d473f979/5fc16b3a-6829-45a2-8684-b60b35a6cd8d"]','active',NULL,1798283401327);
CREATE TABLE principals (
    id TEXT PRIMARY KEY,
    workspace_id TEXT NOT NULL REFERENCES workspaces (id),
    kind TEXT NOT NULL,
    name TEXT NOT NULL,
    name_key TEXT NOT NULL,
    require_operation BIGINT NOT NULL,
    disabled BIGINT NOT NULL,
    secrets TEXT NOT NULL,
    created_at BIGINT NOT NULL,
    UNIQUE (workspace_id, name_key)
);
INSERT INTO principals VALUES('01a2b20b18057768b8871221baed3b5d','01a2b20b17e7774aa4964025d473f979','service','admin','admin',0,0,'[{"id":"01a2b20b-1805-7768-b887-122262e479a4","hash":"c9d41c800e556327405a70f14e82b81d358a11b52115eb7a66ce05ff71b9ceac","expires_at":null}]',1798283401221);
CREATE TABLE principal_grants (
    -- The other three columns, joined by `/`.
    id TEXT PRIMARY KEY,
    object_id TEXT NOT NULL,
    principal_id TEXT NOT NULL,
    privilege TEXT NOT NULL
);
INSERT INTO principal_grants VALUES('01a2b20b17e7774aa4964025d473f979/01a2b20b18057768b8871221baed3b5d/admin','01a2b20b17e7774aa4964025d473f979','01a2b20b18057768b8871221baed3b5d','admin');
CREATE TABLE operations (
    id TEXT PRIMARY KEY,
    workspace_id TEXT NOT NULL,
    operation_id TEXT NOT NULL,
    opener TEXT NOT NULL,
    executor_id TEXT NOT NULL,
    targets TEXT NOT NULL,
    once BIGINT NOT NULL,
    status TEXT NOT NULL,
    opened_at BIGINT NOT NULL,
    lease_until BIGINT NOT NULL,
    ended_at BIGINT, inputs TEXT NOT NULL DEFAULT '[]',
    UNIQUE (workspace_id, operation_id)
);
CREATE TABLE dataset_transactions (
    commit_id TEXT NOT NULL,
    part BIGINT NOT NULL,
    workspace_id TEXT NOT NULL,
    dataset_id TEXT NOT NULL,
    operation_id TEXT NOT NULL,
    rule TEXT NOT NULL,
    opener_id TEXT NOT NULL,
    opener_name TEXT NOT NULL,
    executor_id TEXT NOT NULL,
    executor_name TEXT NOT NULL,
    engine TEXT NOT NULL,
    change_kind TEXT NOT NULL,
    evidence TEXT NOT NULL,
    status TEXT NOT NULL,
    request_id TEXT NOT NULL,
    created_at BIGINT NOT NULL,
    deadline BIGINT NOT NULL,
    settled_at BIGINT,
    -- By which a resend is known. Only part 0 has one.
    fingerprint TEXT,
    once_key TEXT,
    -- Empty, or the commit's id once it is rejected, which frees its fingerprint and once_key.
    released TEXT NOT NULL DEFAULT '',
    PRIMARY KEY (commit_id, part)
);
INSERT INTO dataset_transactions VALUES('01a2b20b18e370a8b521d2ead37d94df',0,'01a2b20b17e7774aa4964025d473f979','01a2b20b186f71ad9493e92177e6ca52','01a2b20b-18e3-70a8-b521-d2eb33e00616','generated','01a2b20b18057768b8871221baed3b5d','admin','01a2b20b18057768b8871221baed3b5d','admin','','append','{"creates":false,"reshapes":false,"totals":{"rows":null,"bytes":null},"snapshots":[{"id":1,"parent":null,"sequence_number":1,"manifest_list":"file://$ROOT/warehouse/w_01a2b20b17e7774aa4964025d473f979/5fc16b3a-6829-45a2-8684-b60b35a6cd8d/metadata/snap-1.avro"}]}','committed','3fc090e4-c352-4e9b-84ed-ff04dc5303d4',1798283401443,1798283426442,1798283401482,'957694ce6d605a241e8be844bb5e084eb3515e94056eda1c1fbf9205b81a14c9',NULL,'');
CREATE TABLE receipts (
    fingerprint TEXT PRIMARY KEY,
    outcome TEXT NOT NULL,
    created_at BIGINT NOT NULL
);
CREATE TABLE access_events (
    id TEXT PRIMARY KEY,
    at BIGINT NOT NULL,
    workspace_id TEXT NOT NULL,
    principal TEXT NOT NULL,
    on_behalf_of TEXT,
    action TEXT NOT NULL,
    object_id TEXT,
    names TEXT NOT NULL,
    privilege TEXT,
    outcome TEXT NOT NULL,
    operation_id TEXT,
    request_id TEXT NOT NULL,
    count BIGINT NOT NULL
);
INSERT INTO access_events VALUES('01a2b20b1c0c703884fd0e26f63dc6d6',1798283401272,'01a2b20b17e7774aa4964025d473f979','admin',NULL,'get_config','01a2b20b17ef7783815bcd3f81700749','[]',NULL,'allowed',NULL,'ece691a3-321a-4e58-a84b-8bb0cb57a94b',1);
INSERT INTO access_events VALUES('01a2b20b1c0c703884fd0e273e79f2c5',1798283401304,'01a2b20b17e7774aa4964025d473f979','admin',NULL,'create_namespace','01a2b20b17ef7783815bcd3f81700749','[]','NAMESPACE_CREATE','allowed',NULL,'d68b7a8a-32b9-45a4-b203-9fe9557b17bd',1);
INSERT INTO access_events VALUES('01a2b20b1c0c703884fd0e2829182877',1798283401325,'01a2b20b17e7774aa4964025d473f979','admin',NULL,'create_table','01a2b20b1859730c812d8019e28cfbd0','[]','TABLE_CREATE','allowed',NULL,'f1a467a4-21fa-488b-8f12-344738df939f',1);
INSERT INTO access_events VALUES('01a2b20b1c0d757998f77ba127c48ec5',1798283401430,'01a2b20b17e7774aa4964025d473f979','admin',NULL,'load_table','01a2b20b186f71ad9493e92177e6ca52','[]','TABLE_READ_DATA','allowed',NULL,'2ebec4b6-c7e4-46d3-be9f-7086ab1b89e9',2);
INSERT INTO access_events VALUES('01a2b20b1c0d757998f77ba2e6b38b80',1798283401442,'01a2b20b17e7774aa4964025d473f979','admin',NULL,'update_table','01a2b20b186f71ad9493e92177e6ca52','[]','TABLE_WRITE_DATA','allowed',NULL,'3fc090e4-c352-4e9b-84ed-ff04dc5303d4',1);
INSERT INTO access_events VALUES('01a2b20b1c0d757998f77ba3e7b6f4fa',1798283401502,'01a2b20b17e7774aa4964025d473f979','admin',NULL,'read_tree','01a2b20b17e7774aa4964025d473f979','[]',NULL,'allowed',NULL,'c76b03b1-1a88-4280-b22c-07e2236466da',1);
INSERT INTO access_events VALUES('01a2b20b1c0d757998f77ba4ebe6037f',1798283401513,'01a2b20b17e7774aa4964025d473f979','admin',NULL,'read_ledger','01a2b20b17e7774aa4964025d473f979','[]','MANAGE','allowed',NULL,'33c64a42-7971-4938-81eb-445cce0a7803',1);
INSERT INTO access_events VALUES('01a2b20b1c0d757998f77ba5662ba165',1798283401561,'01a2b20b17e7774aa4964025d473f979','admin',NULL,'get_config','01a2b20b17e7774aa4964025d473f979','[]',NULL,'allowed',NULL,'96966542-e7cb-4c89-bd94-fbd36239da5f',1);
CREATE TABLE dataset_details (
    dataset_id TEXT PRIMARY KEY,
    workspace_id TEXT NOT NULL,
    -- The fields of the current Iceberg schema.
    columns TEXT NOT NULL DEFAULT '[]',
    -- These three are JSON strings, since PostgreSQL's TEXT cannot hold every string. `comment` is a manager's,
    -- and comes before the table's own property.
    comment TEXT,
    table_comment TEXT,
    view_definition TEXT,
    row_count BIGINT,
    size_bytes BIGINT,
    -- When the columns and the totals were true. An older report never replaces a newer.
    described_at BIGINT NOT NULL DEFAULT 0,
    counted_at BIGINT NOT NULL DEFAULT 0
);
INSERT INTO dataset_details VALUES('01a2b20b186f71ad9493e92177e6ca52','01a2b20b17e7774aa4964025d473f979','[{"id":1,"name":"id","type":"long","required":false},{"id":2,"name":"note","type":"string","required":false}]',NULL,'null','null',NULL,NULL,1798283401413,1798283401443);
CREATE TABLE volumes (
    id TEXT PRIMARY KEY,
    workspace_id TEXT NOT NULL REFERENCES workspaces (id),
    name TEXT NOT NULL,
    name_key TEXT NOT NULL,
    owner_id TEXT NOT NULL,
    comment TEXT,
    definition TEXT NOT NULL,
    created_at BIGINT NOT NULL,
    catalog_id TEXT NOT NULL,
    schema_id TEXT NOT NULL REFERENCES schemas (id),
    UNIQUE (schema_id, name_key)
);
CREATE TABLE resources (
    id TEXT PRIMARY KEY,
    workspace_id TEXT NOT NULL REFERENCES workspaces (id),
    name TEXT NOT NULL,
    name_key TEXT NOT NULL,
    owner_id TEXT NOT NULL,
    comment TEXT,
    definition TEXT NOT NULL,
    created_at BIGINT NOT NULL,
    UNIQUE (workspace_id, name_key)
);
CREATE TABLE shares (
    id TEXT PRIMARY KEY,
    name TEXT NOT NULL,
    provider_id TEXT NOT NULL,
    object_id TEXT NOT NULL,
    recipient_id TEXT NOT NULL,
    provider_name TEXT NOT NULL,
    recipient_name TEXT NOT NULL,
    -- NULL until it is accepted.
    schema_id TEXT,
    created_at BIGINT NOT NULL
);
CREATE TABLE operation_inputs (
    -- A digest of the next four columns.
    id TEXT PRIMARY KEY,
    workspace_id TEXT NOT NULL,
    operation_id TEXT NOT NULL,
    object_id TEXT NOT NULL,
    -- Who loaded it; NULL if the opener declared it.
    reader_id TEXT,
    first_at BIGINT NOT NULL,
    last_at BIGINT NOT NULL
);
CREATE INDEX operations_by_end ON operations (ended_at);
CREATE UNIQUE INDEX ledger_by_fingerprint ON dataset_transactions (fingerprint, released) WHERE fingerprint IS NOT NULL;
CREATE UNIQUE INDEX ledger_once ON dataset_transactions (once_key, released) WHERE once_key IS NOT NULL;
CREATE INDEX ledger_by_operation ON dataset_transactions (workspace_id, operation_id);
CREATE INDEX ledger_by_dataset ON dataset_transactions (dataset_id, commit_id);
CREATE INDEX ledger_by_settlement ON dataset_transactions (settled_at);
CREATE INDEX access_events_by_workspace ON access_events (workspace_id, id);
CREATE INDEX access_events_by_object ON access_events (object_id, id);
CREATE INDEX dataset_details_by_workspace ON dataset_details (workspace_id);
CREATE INDEX inputs_by_operation ON operation_inputs (workspace_id, operation_id);
CREATE INDEX inputs_by_object ON operation_inputs (object_id);
CREATE INDEX inputs_by_time ON operation_inputs (last_at);
COMMIT;
