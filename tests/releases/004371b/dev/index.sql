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
INSERT INTO _sqlx_migrations VALUES(1,'index','2026-12-30 08:43:03',1,X'c9030601c6aa14aa59545169809efbaa0fa79ae67636f1d5a73809801847b394fadadf2997533d58a6edf644be111a86',3993749);
INSERT INTO _sqlx_migrations VALUES(2,'details','2026-12-30 08:43:03',1,X'c0c5b30a5b0c7936edc5c5f02147c75325da11f8686ec6ab9be2262b821418e2ce834e4518343315b334a1e6901b623c',1118127);
INSERT INTO _sqlx_migrations VALUES(3,'places','2026-12-30 08:43:03',1,X'a3b59ab2b3b19c5c659318e5ad7f3496abdfc647ac006100f5bf9452ba7e090ff798431dbdc9bf2ca96ba5844934dc8c',2594344);
INSERT INTO _sqlx_migrations VALUES(4,'replicas','2026-12-30 08:43:03',1,X'e48919b067b469ab346ce8455c31edd656b66965d2102acd43bf58ad390ea1006d9e05b1f1e68716eaf12fde40fad8c6',5471019);
INSERT INTO _sqlx_migrations VALUES(5,'rebuilds','2026-12-30 08:43:03',1,X'f19d24487c0a220bdbaa66cc981bb7794a48e794bf8f7715ae5eb255d348207a83a2ceb555492e30913d1173df2a3b1f',1224747);
INSERT INTO _sqlx_migrations VALUES(6,'freshness','2026-12-30 08:43:03',1,X'33ca2be80a90c4fc8180e35032dcecfcf47b3edca46fe3961d04113e9a98876ad8e5c37408f4ecc2e9f8629147399d6c',1466519);
INSERT INTO _sqlx_migrations VALUES(7,'rules','2026-12-30 08:43:03',1,X'eb3fc5316a18656f2a07b25b3f1b17c03e7d17a4a4e91e59bd56500b99e78be9bee1ca04f2016d80213e767b7c4dcd56',771767);
INSERT INTO _sqlx_migrations VALUES(8,'feed','2026-12-30 08:43:03',1,X'681d70279429aecc29ba11340fd4699093a71844a033eb2cf56e6345be0ec4fbc5c010ba3072631aaaa845dbdd585103',1856211);
INSERT INTO _sqlx_migrations VALUES(9,'people','2026-12-30 08:43:03',1,X'5787165a9dcbbd218d6c7798923f368f152174f19088e16f6df431b5c80c6f40958a2174622b77d7e6d8389e87e23f4b',3787703);
CREATE TABLE index_state (
    version BIGINT NOT NULL,
    -- `changes` is complete for every version after this one.
    changes_after BIGINT NOT NULL,
    signing_key TEXT
);
INSERT INTO index_state VALUES(5,0,'9ac0cedb56697104c1d79fd6f92a07236154b97f287da8a08f371713228b7665');
CREATE TABLE changes (
    version BIGINT NOT NULL,
    table_name TEXT NOT NULL,
    id TEXT NOT NULL,
    at BIGINT NOT NULL,
    PRIMARY KEY (version, table_name, id)
);
INSERT INTO changes VALUES(1,'workspaces','01a2c61dfc917315894dcad6d562c585',1798620183701);
INSERT INTO changes VALUES(1,'catalogs','01a2c61dfc94710aa3992095c5b092aa',1798620183702);
INSERT INTO changes VALUES(1,'schemas','01a2c61dfc94710aa3992096fe88826e',1798620183702);
INSERT INTO changes VALUES(2,'principals','01a2c61dfc9877888c3debe70aa48018',1798620183704);
INSERT INTO changes VALUES(2,'principal_grants','01a2c61dfc917315894dcad6d562c585/01a2c61dfc9877888c3debe70aa48018/admin',1798620183705);
INSERT INTO changes VALUES(3,'schemas','01a2c61dfcad71c980096e6888b190da',1798620183727);
INSERT INTO changes VALUES(4,'datasets','01a2c61dfcb276d484a39516cfa7ce5a',1798620183731);
INSERT INTO changes VALUES(5,'datasets','01a2c61dfcb276d484a39516cfa7ce5a',1798620183740);
CREATE TABLE workspaces (
    id TEXT PRIMARY KEY,
    name TEXT NOT NULL,
    name_key TEXT NOT NULL UNIQUE,
    owner_id TEXT NOT NULL,
    properties TEXT NOT NULL,
    created_at BIGINT NOT NULL,
    warehouse TEXT NOT NULL
);
INSERT INTO workspaces VALUES('01a2c61dfc917315894dcad6d562c585','demo','demo','00000000000000000000000000000000','{}',1798620183698,'w_01a2c61dfc917315894dcad6d562c585');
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
INSERT INTO catalogs VALUES('01a2c61dfc94710aa3992095c5b092aa','main','main','00000000000000000000000000000000','{}',1798620183700,'01a2c61dfc917315894dcad6d562c585');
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
INSERT INTO schemas VALUES('01a2c61dfc94710aa3992096fe88826e','default','default','00000000000000000000000000000000','{}',1798620183700,'01a2c61dfc917315894dcad6d562c585','01a2c61dfc94710aa3992095c5b092aa');
INSERT INTO schemas VALUES('01a2c61dfcad71c980096e6888b190da','sales','sales','01a2c61dfc9877888c3debe70aa48018','{}',1798620183725,'01a2c61dfc917315894dcad6d562c585','01a2c61dfc94710aa3992095c5b092aa');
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
    created_at BIGINT NOT NULL, revision BIGINT NOT NULL DEFAULT 0,
    UNIQUE (schema_id, name_key)
);
INSERT INTO datasets VALUES('01a2c61dfcb276d484a39516cfa7ce5a','01a2c61dfc917315894dcad6d562c585','01a2c61dfc94710aa3992095c5b092aa','01a2c61dfcad71c980096e6888b190da','orders','orders','table','01a2c61dfc9877888c3debe70aa48018',NULL,'dev','ds_01a2c61dfcb276d484a39516cfa7ce5a','["file://$ROOT/warehouse/w_01a2c61dfc917315894dcad6d562c585/6c07a689-aaf9-4280-94e7-75fc3ca06474"]','active',NULL,1798620183730,-6030526873075674691);
CREATE TABLE principals (
    id TEXT PRIMARY KEY,
    workspace_id TEXT NOT NULL REFERENCES workspaces (id),
    kind TEXT NOT NULL,
    name TEXT NOT NULL,
    name_key TEXT NOT NULL,
    require_operation BIGINT NOT NULL,
    disabled BIGINT NOT NULL,
    secrets TEXT NOT NULL,
    created_at BIGINT NOT NULL, members TEXT NOT NULL DEFAULT '[]',
    UNIQUE (workspace_id, name_key)
);
INSERT INTO principals VALUES('01a2c61dfc9877888c3debe70aa48018','01a2c61dfc917315894dcad6d562c585','service','admin','admin',0,0,'[{"id":"01a2c61d-fc98-7788-8c3d-ebe8afba4786","hash":"dd2b69231bf907d2110bf5d9eacd0661f7fa3a0b7fefdd7ba3ee3926c883188d","expires_at":null}]',1798620183704,'[]');
CREATE TABLE principal_grants (
    -- The other three columns, joined by `/`.
    id TEXT PRIMARY KEY,
    object_id TEXT NOT NULL,
    principal_id TEXT NOT NULL,
    privilege TEXT NOT NULL
, granted_by TEXT, granted_at BIGINT, expires_at BIGINT);
INSERT INTO principal_grants VALUES('01a2c61dfc917315894dcad6d562c585/01a2c61dfc9877888c3debe70aa48018/admin','01a2c61dfc917315894dcad6d562c585','01a2c61dfc9877888c3debe70aa48018','admin','icefront:operator',1798620183705,NULL);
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
    released TEXT NOT NULL DEFAULT '', sending BIGINT NOT NULL DEFAULT 0,
    PRIMARY KEY (commit_id, part)
);
INSERT INTO dataset_transactions VALUES('01a2c61dfcc570bf9c6ea948d2f6055b',0,'01a2c61dfc917315894dcad6d562c585','01a2c61dfcb276d484a39516cfa7ce5a','01a2c61d-fcc5-70bf-9c6e-a949d5ea9de5','generated','01a2c61dfc9877888c3debe70aa48018','admin','01a2c61dfc9877888c3debe70aa48018','admin','','append','{"creates":false,"reshapes":false,"totals":{"rows":null,"exact":false,"bytes":null},"snapshots":[{"id":1,"parent":null,"sequence_number":1,"manifest_list":"file://$ROOT/warehouse/w_01a2c61dfc917315894dcad6d562c585/6c07a689-aaf9-4280-94e7-75fc3ca06474/metadata/snap-1.avro"}],"refs":[{"name":"main","from":"absent","to":1}]}','committed','a3aeb75a-b31d-4430-aefa-3e474229bc4d',1798620183749,1798620208748,1798620183755,'35139e5feb0a22fdd66dde5afa82ffd9db01a8a5194340581c4ee03cd1800ce7',NULL,'',1);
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
, changes TEXT, effect TEXT, catalog_id TEXT, schema_id TEXT);
INSERT INTO access_events VALUES('01a2c61dfc95715386f20796e90ae0f9',1798620183700,'01a2c61dfc917315894dcad6d562c585','icefront:operator',NULL,'create_workspace','01a2c61dfc917315894dcad6d562c585','[]',NULL,'allowed',NULL,'01a2c61dfc94710aa399209788132547',1,'[{"what":"create","new":"demo"}]','done','00000000000000000000000000000000','00000000000000000000000000000000');
INSERT INTO access_events VALUES('01a2c61dfc95715386f20797a3641e52',1798620183700,'01a2c61dfc917315894dcad6d562c585','icefront:operator',NULL,'create_workspace','01a2c61dfc94710aa3992095c5b092aa','[]',NULL,'allowed',NULL,'01a2c61dfc94710aa399209788132547',1,'[{"what":"create","new":"main"}]','done','01a2c61dfc94710aa3992095c5b092aa','00000000000000000000000000000000');
INSERT INTO access_events VALUES('01a2c61dfc95715386f20798e9506186',1798620183700,'01a2c61dfc917315894dcad6d562c585','icefront:operator',NULL,'create_workspace','01a2c61dfc94710aa3992096fe88826e','[]',NULL,'allowed',NULL,'01a2c61dfc94710aa399209788132547',1,'[{"what":"create","new":"main.default"}]','done','01a2c61dfc94710aa3992095c5b092aa','01a2c61dfc94710aa3992096fe88826e');
INSERT INTO access_events VALUES('01a2c61dfc9877888c3debeadcf86b8c',1798620183704,'01a2c61dfc917315894dcad6d562c585','icefront:operator',NULL,'appoint_admin','01a2c61dfc917315894dcad6d562c585','[]',NULL,'allowed',NULL,'01a2c61dfc9877888c3debe931d718e1',1,'[{"what":"create","principal":"admin"},{"what":"grant","principal":"admin","privilege":"admin"}]','done','00000000000000000000000000000000','00000000000000000000000000000000');
INSERT INTO access_events VALUES('01a2c61e008671fe8b29bbc597389cab',1798620183721,'01a2c61dfc917315894dcad6d562c585','admin',NULL,'get_config','01a2c61dfc94710aa3992095c5b092aa','[]',NULL,'allowed',NULL,'92a9f10d-f46e-48d4-a24d-56ca4d901110',1,NULL,NULL,'01a2c61dfc94710aa3992095c5b092aa','00000000000000000000000000000000');
INSERT INTO access_events VALUES('01a2c61e008671fe8b29bbc625d4e29d',1798620183725,'01a2c61dfc917315894dcad6d562c585','admin',NULL,'create_namespace','01a2c61dfc94710aa3992095c5b092aa','[]','NAMESPACE_CREATE','allowed',NULL,'ae28f5b5-0c7d-447d-a55f-445e97d301d0',1,NULL,'done','01a2c61dfc94710aa3992095c5b092aa','00000000000000000000000000000000');
INSERT INTO access_events VALUES('01a2c61e0087755bba725d4476006f1c',1798620183725,'01a2c61dfc917315894dcad6d562c585','admin',NULL,'create_namespace','01a2c61dfcad71c980096e6888b190da','[]',NULL,'allowed',NULL,'ae28f5b5-0c7d-447d-a55f-445e97d301d0',1,'[{"what":"create","new":"main.sales"}]','done','01a2c61dfc94710aa3992095c5b092aa','01a2c61dfcad71c980096e6888b190da');
INSERT INTO access_events VALUES('01a2c61e0087755bba725d45fd94c8ef',1798620183730,'01a2c61dfc917315894dcad6d562c585','admin',NULL,'create_table','01a2c61dfcad71c980096e6888b190da','[]','TABLE_CREATE','allowed',NULL,'f6f8bbc5-45f1-4cad-8beb-7bae44919fe4',1,NULL,'done','01a2c61dfc94710aa3992095c5b092aa','01a2c61dfcad71c980096e6888b190da');
INSERT INTO access_events VALUES('01a2c61e0087755bba725d46b8ee1f1e',1798620183730,'01a2c61dfc917315894dcad6d562c585','admin',NULL,'create_table','01a2c61dfcb276d484a39516cfa7ce5a','[]',NULL,'allowed',NULL,'f6f8bbc5-45f1-4cad-8beb-7bae44919fe4',1,'[{"what":"create","new":"main.sales.orders"}]','done','01a2c61dfc94710aa3992095c5b092aa','01a2c61dfcad71c980096e6888b190da');
INSERT INTO access_events VALUES('01a2c61e0087755bba725d474d121780',1798620183744,'01a2c61dfc917315894dcad6d562c585','admin',NULL,'load_table','01a2c61dfcb276d484a39516cfa7ce5a','[]','TABLE_READ_DATA','allowed',NULL,'8bb8fce9-aac3-4c12-bb13-ef1fa30bc416',2,NULL,NULL,'01a2c61dfc94710aa3992095c5b092aa','01a2c61dfcad71c980096e6888b190da');
INSERT INTO access_events VALUES('01a2c61e0087755bba725d488dca87be',1798620183748,'01a2c61dfc917315894dcad6d562c585','admin',NULL,'update_table','01a2c61dfcb276d484a39516cfa7ce5a','[]','TABLE_WRITE_DATA','allowed',NULL,'a3aeb75a-b31d-4430-aefa-3e474229bc4d',1,NULL,'done','01a2c61dfc94710aa3992095c5b092aa','01a2c61dfcad71c980096e6888b190da');
INSERT INTO access_events VALUES('01a2c61e0087755bba725d490092aa9b',1798620183758,'01a2c61dfc917315894dcad6d562c585','admin',NULL,'read_tree','01a2c61dfc917315894dcad6d562c585','[]',NULL,'allowed',NULL,'a67f6a99-d9a1-44e7-8f34-24262814e1a7',1,NULL,NULL,'00000000000000000000000000000000','00000000000000000000000000000000');
INSERT INTO access_events VALUES('01a2c61e0087755bba725d4a294095a7',1798620183760,'01a2c61dfc917315894dcad6d562c585','admin',NULL,'read_ledger','01a2c61dfc917315894dcad6d562c585','[]','MANAGE','allowed',NULL,'c59c833f-1689-4dd7-9392-8188f26c805c',1,NULL,NULL,'00000000000000000000000000000000','00000000000000000000000000000000');
INSERT INTO access_events VALUES('01a2c61e0087755bba725d4bc6a10262',1798620183792,'01a2c61dfc917315894dcad6d562c585','admin',NULL,'get_config','01a2c61dfc917315894dcad6d562c585','[]',NULL,'allowed',NULL,'298b40b1-d215-41d2-9643-829b618d73d0',1,NULL,NULL,'00000000000000000000000000000000','00000000000000000000000000000000');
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
, replaced_at BIGINT NOT NULL DEFAULT 0, row_count_exact BIGINT NOT NULL DEFAULT 0, revision BIGINT NOT NULL DEFAULT 0);
INSERT INTO dataset_details VALUES('01a2c61dfcb276d484a39516cfa7ce5a','01a2c61dfc917315894dcad6d562c585','[{"id":1,"name":"id","type":"long","required":false},{"id":2,"name":"note","type":"string","required":false}]',NULL,'null','null',NULL,NULL,1798620183741,1798620183749,0,0,1798620183741);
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
CREATE TABLE index_versions (
    version BIGINT PRIMARY KEY,
    token BIGINT NOT NULL
);
INSERT INTO index_versions VALUES(1,-8337169916644416363);
INSERT INTO index_versions VALUES(2,-7180835965804227095);
INSERT INTO index_versions VALUES(3,-6203143738979142975);
INSERT INTO index_versions VALUES(4,-5991889763971163306);
INSERT INTO index_versions VALUES(5,-5928078881562994512);
CREATE TABLE vacancies (
    -- The schema's id, a slash, and the name's key.
    id TEXT PRIMARY KEY,
    dataset_id TEXT NOT NULL,
    principal_id TEXT NOT NULL,
    -- 1 if the table had no grant, no share and no other owner when it left.
    was_bare BIGINT NOT NULL,
    since BIGINT NOT NULL
);
CREATE TABLE predecessors (
    dataset_id TEXT PRIMARY KEY,
    heir_id TEXT NOT NULL,
    succeeded_at BIGINT NOT NULL
);
CREATE TABLE last_intents (
    dataset_id TEXT PRIMARY KEY,
    token BIGINT NOT NULL
);
INSERT INTO last_intents VALUES('01a2c61dfcb276d484a39516cfa7ce5a',-6408563101095522728);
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
CREATE TABLE feed_queue (
    -- The time in microseconds, or later: it is past that of every change that is queued already.
    place BIGINT NOT NULL,
    id TEXT NOT NULL,
    workspace_id TEXT NOT NULL,
    dataset_id TEXT NOT NULL,
    commit_id TEXT,
    entry TEXT NOT NULL,
    PRIMARY KEY (place, id)
);
CREATE TABLE feed (
    seq BIGINT PRIMARY KEY,
    place BIGINT NOT NULL,
    id TEXT NOT NULL,
    workspace_id TEXT NOT NULL,
    dataset_id TEXT NOT NULL,
    entry TEXT
);
INSERT INTO feed VALUES(0,0,'00000000000000000000000000000000','','',NULL);
INSERT INTO feed VALUES(1,1798620183740000,'01a2c61dfcbc717293a940ad45fa265e','01a2c61dfc917315894dcad6d562c585','01a2c61dfcb276d484a39516cfa7ce5a','{"id":"01a2c61d-fcbc-7172-93a9-40ad45fa265e","kind":"create","at":1798620183740,"workspace":"01a2c61d-fc91-7315-894d-cad6d562c585","dataset":"01a2c61d-fcb2-76d4-84a3-9516cfa7ce5a","place":{"catalog":"01a2c61d-fc94-710a-a399-2095c5b092aa","schema":"01a2c61d-fcad-71c9-8009-6e6888b190da","names":["main","sales","orders"]},"actor":{"principal":"admin","operation":null}}');
INSERT INTO feed VALUES(2,1798620183749000,'01a2c61dfcc570bf9c6ea94af167e6b1','01a2c61dfc917315894dcad6d562c585','01a2c61dfcb276d484a39516cfa7ce5a','{"id":"01a2c61d-fcc5-70bf-9c6e-a94af167e6b1","kind":"commit","at":1798620183749,"workspace":"01a2c61d-fc91-7315-894d-cad6d562c585","dataset":"01a2c61d-fcb2-76d4-84a3-9516cfa7ce5a","place":{"catalog":"01a2c61d-fc94-710a-a399-2095c5b092aa","schema":"01a2c61d-fcad-71c9-8009-6e6888b190da","names":["main","sales","orders"]},"actor":{"principal":"admin","operation":"01a2c61d-fcc5-70bf-9c6e-a949d5ea9de5"},"snapshots":[1],"refs":["main"]}');
CREATE TABLE feed_state (head BIGINT NOT NULL);
INSERT INTO feed_state VALUES(2);
CREATE TABLE webhooks (
    -- A digest of the workspace's id and the name's key.
    id TEXT PRIMARY KEY,
    name TEXT NOT NULL,
    owner TEXT NOT NULL,
    watched TEXT NOT NULL,
    url TEXT NOT NULL,
    signing_key TEXT NOT NULL
);
CREATE TABLE webhook_progress (
    webhook_id TEXT PRIMARY KEY,
    token BIGINT NOT NULL,
    stored_at BIGINT NOT NULL,
    feed_cursor TEXT NOT NULL,
    sending BIGINT NOT NULL DEFAULT 0,
    not_before BIGINT NOT NULL DEFAULT 0,
    waiting_since BIGINT,
    delivered_at BIGINT,
    failures BIGINT NOT NULL DEFAULT 0,
    last_error TEXT
);
CREATE TABLE tags (
    -- The object's id, a slash, and a digest of the column and the key.
    id TEXT PRIMARY KEY,
    workspace_id TEXT NOT NULL,
    object_id TEXT NOT NULL,
    -- JSON, with the field's id. It is null for a tag on the object itself.
    tagged_column TEXT NOT NULL,
    tag_key TEXT NOT NULL,
    tag_value TEXT NOT NULL
);
CREATE TABLE former_names (
    id TEXT PRIMARY KEY,
    name TEXT NOT NULL
);
CREATE TABLE ended_shares (
    id TEXT PRIMARY KEY,
    name TEXT NOT NULL,
    provider_id TEXT NOT NULL,
    object_id TEXT NOT NULL,
    recipient_id TEXT NOT NULL,
    provider_name TEXT NOT NULL,
    recipient_name TEXT NOT NULL,
    schema_id TEXT,
    created_at BIGINT NOT NULL,
    how TEXT NOT NULL,
    ended_at BIGINT NOT NULL,
    names TEXT NOT NULL
);
CREATE TABLE details_state (head BIGINT NOT NULL);
INSERT INTO details_state VALUES(1798620183741);
CREATE INDEX operations_by_end ON operations (ended_at);
CREATE UNIQUE INDEX ledger_by_fingerprint ON dataset_transactions (fingerprint, released) WHERE fingerprint IS NOT NULL;
CREATE UNIQUE INDEX ledger_once ON dataset_transactions (once_key, released) WHERE once_key IS NOT NULL;
CREATE INDEX ledger_by_operation ON dataset_transactions (workspace_id, operation_id);
CREATE INDEX ledger_by_dataset ON dataset_transactions (dataset_id, commit_id);
CREATE INDEX ledger_by_settlement ON dataset_transactions (settled_at);
CREATE INDEX access_events_by_workspace ON access_events (workspace_id, id);
CREATE INDEX access_events_by_object ON access_events (object_id, id);
CREATE INDEX inputs_by_operation ON operation_inputs (workspace_id, operation_id);
CREATE INDEX inputs_by_object ON operation_inputs (object_id);
CREATE INDEX inputs_by_time ON operation_inputs (last_at);
CREATE INDEX predecessors_by_heir ON predecessors (heir_id, succeeded_at);
CREATE INDEX feed_by_workspace ON feed (workspace_id, seq);
CREATE INDEX feed_by_dataset ON feed (dataset_id, seq);
CREATE INDEX dataset_details_by_revision ON dataset_details (workspace_id, revision, dataset_id);
COMMIT;
