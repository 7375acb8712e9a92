CREATE SCHEMA icefront;
CREATE TABLE icefront._sqlx_migrations (
    version bigint NOT NULL,
    description text NOT NULL,
    installed_on timestamp with time zone DEFAULT now() NOT NULL,
    success boolean NOT NULL,
    checksum bytea NOT NULL,
    execution_time bigint NOT NULL
);
CREATE TABLE icefront.access_events (
    id text NOT NULL,
    at bigint NOT NULL,
    workspace_id text NOT NULL,
    principal text NOT NULL,
    on_behalf_of text,
    action text NOT NULL,
    object_id text,
    names text NOT NULL,
    privilege text,
    outcome text NOT NULL,
    operation_id text,
    request_id text NOT NULL,
    count bigint NOT NULL,
    changes text,
    effect text,
    catalog_id text,
    schema_id text
);
CREATE TABLE icefront.catalogs (
    id text NOT NULL,
    name text NOT NULL,
    name_key text NOT NULL,
    owner_id text NOT NULL,
    properties text NOT NULL,
    created_at bigint NOT NULL,
    workspace_id text NOT NULL
);
CREATE TABLE icefront.changes (
    version bigint NOT NULL,
    table_name text NOT NULL,
    id text NOT NULL,
    at bigint NOT NULL
);
CREATE TABLE icefront.dataset_details (
    dataset_id text NOT NULL,
    workspace_id text NOT NULL,
    columns text DEFAULT '[]'::text NOT NULL,
    comment text,
    table_comment text,
    view_definition text,
    row_count bigint,
    size_bytes bigint,
    described_at bigint DEFAULT 0 NOT NULL,
    counted_at bigint DEFAULT 0 NOT NULL,
    replaced_at bigint DEFAULT 0 NOT NULL,
    row_count_exact bigint DEFAULT 0 NOT NULL,
    revision bigint DEFAULT 0 NOT NULL
);
CREATE TABLE icefront.dataset_transactions (
    commit_id text NOT NULL,
    part bigint NOT NULL,
    workspace_id text NOT NULL,
    dataset_id text NOT NULL,
    operation_id text NOT NULL,
    rule text NOT NULL,
    opener_id text NOT NULL,
    opener_name text NOT NULL,
    executor_id text NOT NULL,
    executor_name text NOT NULL,
    engine text NOT NULL,
    change_kind text NOT NULL,
    evidence text NOT NULL,
    status text NOT NULL,
    request_id text NOT NULL,
    created_at bigint NOT NULL,
    deadline bigint NOT NULL,
    settled_at bigint,
    fingerprint text,
    once_key text,
    released text DEFAULT ''::text NOT NULL,
    sending bigint DEFAULT 0 NOT NULL
);
CREATE TABLE icefront.datasets (
    id text NOT NULL,
    workspace_id text NOT NULL,
    catalog_id text NOT NULL,
    schema_id text NOT NULL,
    name text NOT NULL,
    name_key text,
    kind text NOT NULL,
    owner_id text NOT NULL,
    born_in text,
    upstream_namespace text NOT NULL,
    upstream_name text NOT NULL,
    locations text NOT NULL,
    state text NOT NULL,
    pending text,
    created_at bigint NOT NULL,
    revision bigint DEFAULT 0 NOT NULL
);
CREATE TABLE icefront.details_state (
    head bigint NOT NULL
);
CREATE TABLE icefront.ended_shares (
    id text NOT NULL,
    name text NOT NULL,
    provider_id text NOT NULL,
    object_id text NOT NULL,
    recipient_id text NOT NULL,
    provider_name text NOT NULL,
    recipient_name text NOT NULL,
    schema_id text,
    created_at bigint NOT NULL,
    how text NOT NULL,
    ended_at bigint NOT NULL,
    names text NOT NULL
);
CREATE TABLE icefront.feed (
    seq bigint NOT NULL,
    place bigint NOT NULL,
    id text NOT NULL,
    workspace_id text NOT NULL,
    dataset_id text NOT NULL,
    entry text
);
CREATE TABLE icefront.feed_queue (
    place bigint NOT NULL,
    id text NOT NULL,
    workspace_id text NOT NULL,
    dataset_id text NOT NULL,
    commit_id text,
    entry text NOT NULL
);
CREATE TABLE icefront.feed_state (
    head bigint NOT NULL
);
CREATE TABLE icefront.former_names (
    id text NOT NULL,
    name text NOT NULL
);
CREATE TABLE icefront.index_state (
    version bigint NOT NULL,
    changes_after bigint NOT NULL,
    signing_key text
);
CREATE TABLE icefront.index_versions (
    version bigint NOT NULL,
    token bigint NOT NULL
);
CREATE TABLE icefront.last_intents (
    dataset_id text NOT NULL,
    token bigint NOT NULL
);
CREATE TABLE icefront.operation_inputs (
    id text NOT NULL,
    workspace_id text NOT NULL,
    operation_id text NOT NULL,
    object_id text NOT NULL,
    reader_id text,
    first_at bigint NOT NULL,
    last_at bigint NOT NULL
);
CREATE TABLE icefront.operations (
    id text NOT NULL,
    workspace_id text NOT NULL,
    operation_id text NOT NULL,
    opener text NOT NULL,
    executor_id text NOT NULL,
    targets text NOT NULL,
    once bigint NOT NULL,
    status text NOT NULL,
    opened_at bigint NOT NULL,
    lease_until bigint NOT NULL,
    ended_at bigint,
    inputs text DEFAULT '[]'::text NOT NULL
);
CREATE TABLE icefront.predecessors (
    dataset_id text NOT NULL,
    heir_id text NOT NULL,
    succeeded_at bigint NOT NULL
);
CREATE TABLE icefront.principal_grants (
    id text NOT NULL,
    object_id text NOT NULL,
    principal_id text NOT NULL,
    privilege text NOT NULL,
    granted_by text,
    granted_at bigint,
    expires_at bigint
);
CREATE TABLE icefront.principals (
    id text NOT NULL,
    workspace_id text NOT NULL,
    kind text NOT NULL,
    name text NOT NULL,
    name_key text NOT NULL,
    require_operation bigint NOT NULL,
    disabled bigint NOT NULL,
    secrets text NOT NULL,
    created_at bigint NOT NULL,
    members text DEFAULT '[]'::text NOT NULL
);
CREATE TABLE icefront.receipts (
    fingerprint text NOT NULL,
    outcome text NOT NULL,
    created_at bigint NOT NULL
);
CREATE TABLE icefront.resources (
    id text NOT NULL,
    workspace_id text NOT NULL,
    name text NOT NULL,
    name_key text NOT NULL,
    owner_id text NOT NULL,
    comment text,
    definition text NOT NULL,
    created_at bigint NOT NULL
);
CREATE TABLE icefront.rules (
    id text NOT NULL,
    workspace_id text NOT NULL,
    name text NOT NULL,
    object_id text NOT NULL,
    demand text NOT NULL,
    except_ids text NOT NULL,
    mode text NOT NULL
);
CREATE TABLE icefront.schemas (
    id text NOT NULL,
    name text NOT NULL,
    name_key text NOT NULL,
    owner_id text NOT NULL,
    properties text NOT NULL,
    created_at bigint NOT NULL,
    workspace_id text NOT NULL,
    catalog_id text NOT NULL
);
CREATE TABLE icefront.shares (
    id text NOT NULL,
    name text NOT NULL,
    provider_id text NOT NULL,
    object_id text NOT NULL,
    recipient_id text NOT NULL,
    provider_name text NOT NULL,
    recipient_name text NOT NULL,
    schema_id text,
    created_at bigint NOT NULL
);
CREATE TABLE icefront.tags (
    id text NOT NULL,
    workspace_id text NOT NULL,
    object_id text NOT NULL,
    tagged_column text NOT NULL,
    tag_key text NOT NULL,
    tag_value text NOT NULL
);
CREATE TABLE icefront.vacancies (
    id text NOT NULL,
    dataset_id text NOT NULL,
    principal_id text NOT NULL,
    was_bare bigint NOT NULL,
    since bigint NOT NULL
);
CREATE TABLE icefront.volumes (
    id text NOT NULL,
    workspace_id text NOT NULL,
    name text NOT NULL,
    name_key text NOT NULL,
    owner_id text NOT NULL,
    comment text,
    definition text NOT NULL,
    created_at bigint NOT NULL,
    catalog_id text NOT NULL,
    schema_id text NOT NULL
);
CREATE TABLE icefront.webhook_progress (
    webhook_id text NOT NULL,
    token bigint NOT NULL,
    stored_at bigint NOT NULL,
    feed_cursor text NOT NULL,
    sending bigint DEFAULT 0 NOT NULL,
    not_before bigint DEFAULT 0 NOT NULL,
    waiting_since bigint,
    delivered_at bigint,
    failures bigint DEFAULT 0 NOT NULL,
    last_error text
);
CREATE TABLE icefront.webhooks (
    id text NOT NULL,
    name text NOT NULL,
    owner text NOT NULL,
    watched text NOT NULL,
    url text NOT NULL,
    signing_key text NOT NULL
);
CREATE TABLE icefront.workspaces (
    id text NOT NULL,
    name text NOT NULL,
    name_key text NOT NULL,
    owner_id text NOT NULL,
    properties text NOT NULL,
    created_at bigint NOT NULL,
    warehouse text NOT NULL
);
INSERT INTO icefront._sqlx_migrations VALUES (1, 'index', '2026-12-30 08:42:51.150282+00', true, '\xc9030601c6aa14aa59545169809efbaa0fa79ae67636f1d5a73809801847b394fadadf2997533d58a6edf644be111a86', 16169270);
INSERT INTO icefront._sqlx_migrations VALUES (2, 'details', '2026-12-30 08:42:51.150282+00', true, '\xc0c5b30a5b0c7936edc5c5f02147c75325da11f8686ec6ab9be2262b821418e2ce834e4518343315b334a1e6901b623c', 2033182);
INSERT INTO icefront._sqlx_migrations VALUES (3, 'places', '2026-12-30 08:42:51.150282+00', true, '\xa3b59ab2b3b19c5c659318e5ad7f3496abdfc647ac006100f5bf9452ba7e090ff798431dbdc9bf2ca96ba5844934dc8c', 6347282);
INSERT INTO icefront._sqlx_migrations VALUES (4, 'replicas', '2026-12-30 08:42:51.150282+00', true, '\xe48919b067b469ab346ce8455c31edd656b66965d2102acd43bf58ad390ea1006d9e05b1f1e68716eaf12fde40fad8c6', 2117951);
INSERT INTO icefront._sqlx_migrations VALUES (5, 'rebuilds', '2026-12-30 08:42:51.150282+00', true, '\xf19d24487c0a220bdbaa66cc981bb7794a48e794bf8f7715ae5eb255d348207a83a2ceb555492e30913d1173df2a3b1f', 2503044);
INSERT INTO icefront._sqlx_migrations VALUES (6, 'freshness', '2026-12-30 08:42:51.150282+00', true, '\x33ca2be80a90c4fc8180e35032dcecfcf47b3edca46fe3961d04113e9a98876ad8e5c37408f4ecc2e9f8629147399d6c', 1720637);
INSERT INTO icefront._sqlx_migrations VALUES (7, 'rules', '2026-12-30 08:42:51.150282+00', true, '\xeb3fc5316a18656f2a07b25b3f1b17c03e7d17a4a4e91e59bd56500b99e78be9bee1ca04f2016d80213e767b7c4dcd56', 1604770);
INSERT INTO icefront._sqlx_migrations VALUES (8, 'feed', '2026-12-30 08:42:51.150282+00', true, '\x681d70279429aecc29ba11340fd4699093a71844a033eb2cf56e6345be0ec4fbc5c010ba3072631aaaa845dbdd585103', 8580540);
INSERT INTO icefront._sqlx_migrations VALUES (9, 'people', '2026-12-30 08:42:51.150282+00', true, '\x5787165a9dcbbd218d6c7798923f368f152174f19088e16f6df431b5c80c6f40958a2174622b77d7e6d8389e87e23f4b', 5028809);
INSERT INTO icefront.access_events VALUES ('01a2c61decb57279b47cb849ff6a89d5', 1798620178700, '01a2c61dcc247366a51271c1aca8c6d0', 'reader', NULL, 'load_table', '01a2c61dcdbf74b181d764ddb7ee0699', '[]', 'TABLE_READ_DATA', 'allowed', NULL, '3872cefb-2b00-4c5a-b5d7-8ad954f881ed', 1, NULL, NULL, '01a2c61dcc2771e9a25ed5b34409a770', '01a2c61dccf674009e065ff883628366');
INSERT INTO icefront.access_events VALUES ('01a2c61decb57279b47cb84a6b04c5e0', 1798620178708, '01a2c61dcc247366a51271c1aca8c6d0', 'reader', NULL, 'update_table', '01a2c61dcdbf74b181d764ddb7ee0699', '[]', 'TABLE_WRITE_DATA', 'denied', NULL, '4fd2c3ff-74cf-413d-8ba6-eada2bccc5dc', 1, NULL, 'refused', '01a2c61dcc2771e9a25ed5b34409a770', '01a2c61dccf674009e065ff883628366');
INSERT INTO icefront.access_events VALUES ('01a2c61decb57279b47cb84bae430acd', 1798620178713, '01a2c61dcc247366a51271c1aca8c6d0', 'reader', NULL, 'load_table', '01a2c61dce777068a67803b3f2bd9b2a', '[]', NULL, 'hidden', NULL, '1f2ab339-76ba-4b3f-8dfa-87eecf41e8b7', 1, NULL, NULL, '01a2c61dcc2771e9a25ed5b34409a770', '01a2c61dccf674009e065ff883628366');
INSERT INTO icefront.access_events VALUES ('01a2c61decb57279b47cb84ca91b893f', 1798620178715, '01a2c61dcc247366a51271c1aca8c6d0', 'reader', NULL, 'load_table', NULL, '["main","sales","missing"]', NULL, 'missing', NULL, '10a446ce-7ccb-41a6-813b-0dd0e370cc8f', 1, NULL, NULL, '01a2c61dcc2771e9a25ed5b34409a770', '01a2c61dccf674009e065ff883628366');
INSERT INTO icefront.access_events VALUES ('01a2c61decb57279b47cb84d40eec13a', 1798620178718, '01a2c61dcc247366a51271c1aca8c6d0', 'admin', NULL, 'read_access_events', '01a2c61dcc247366a51271c1aca8c6d0', '[]', 'MANAGE', 'allowed', NULL, '05bcfa70-cb03-40ec-aab7-d4fe84ff46ad', 31, NULL, NULL, '00000000000000000000000000000000', '00000000000000000000000000000000');
INSERT INTO icefront.access_events VALUES ('01a2c61df0a174cf8f15ddae75af8d52', 1798620179654, '01a2c61dcc247366a51271c1aca8c6d0', 'admin', NULL, 'read_access_events', '01a2c61dcc247366a51271c1aca8c6d0', '[]', 'MANAGE', 'allowed', NULL, '87bb80f0-8b44-42ec-a6ca-b2dd59d5dc71', 2, NULL, NULL, '00000000000000000000000000000000', '00000000000000000000000000000000');
INSERT INTO icefront.access_events VALUES ('01a2c61df0a174cf8f15ddafb390b4ed', 1798620179665, '01a2c61dcc247366a51271c1aca8c6d0', 'admin', NULL, 'load_table', '01a2c61dcdbf74b181d764ddb7ee0699', '[]', 'TABLE_READ_DATA', 'allowed', NULL, '71933525-23e9-4c2b-8328-e32749c34593', 1, NULL, NULL, '01a2c61dcc2771e9a25ed5b34409a770', '01a2c61dccf674009e065ff883628366');
INSERT INTO icefront.access_events VALUES ('01a2c61df0a174cf8f15ddb087a31d51', 1798620179672, '01a2c61dcc247366a51271c1aca8c6d0', 'admin', NULL, 'load_table', '01a2c61dcda37352884fb9e59e237ffc', '[]', 'TABLE_READ_DATA', 'allowed', NULL, 'a2abb27f-65a3-4f84-84c9-2d458248ca57', 1, NULL, NULL, '01a2c61dcc2771e9a25ed5b34409a770', '01a2c61dcda7762bbe0ab942cc1c1c9f');
INSERT INTO icefront.access_events VALUES ('01a2c61df0a174cf8f15ddb1d34b9d25', 1798620179682, '01a2c61dcc247366a51271c1aca8c6d0', 'admin', NULL, 'load_namespace', '01a2c61dccf674009e065ff883628366', '[]', NULL, 'allowed', NULL, '76e2277c-9117-4110-8a9c-ac6524c6f48d', 1, NULL, NULL, '01a2c61dcc2771e9a25ed5b34409a770', '01a2c61dccf674009e065ff883628366');
INSERT INTO icefront.access_events VALUES ('01a2c61df0a174cf8f15ddb24e501b49', 1798620179683, '01a2c61dcc247366a51271c1aca8c6d0', 'admin', NULL, 'load_view', '01a2c61dcde3715a9d4398690036262c', '[]', 'TABLE_READ_DATA', 'allowed', NULL, 'c695f282-35c2-4557-9fbc-111c5fc60584', 1, NULL, NULL, '01a2c61dcc2771e9a25ed5b34409a770', '01a2c61dccf674009e065ff883628366');
INSERT INTO icefront.access_events VALUES ('01a2c61df0a174cf8f15ddb3abdea229', 1798620179692, '01a2c61dcc247366a51271c1aca8c6d0', 'admin', NULL, 'list_children', '01a2c61dcc247366a51271c1aca8c6d0', '[]', NULL, 'allowed', NULL, 'f1af11a9-595e-4191-a15a-4d5047bf9daf', 1, NULL, NULL, '00000000000000000000000000000000', '00000000000000000000000000000000');
INSERT INTO icefront.access_events VALUES ('01a2c61df0a174cf8f15ddb4e484fe35', 1798620179695, '01a2c61dcc247366a51271c1aca8c6d0', 'admin', NULL, 'list_children', '01a2c61dcc2771e9a25ed5b34409a770', '[]', NULL, 'allowed', NULL, 'f1427495-4584-4857-a178-7c823622e449', 1, NULL, NULL, '01a2c61dcc2771e9a25ed5b34409a770', '00000000000000000000000000000000');
INSERT INTO icefront.access_events VALUES ('01a2c61df0a174cf8f15ddb5db02b0bb', 1798620179698, '01a2c61dcc247366a51271c1aca8c6d0', 'admin', NULL, 'show_object', '01a2c61dcdbf74b181d764ddb7ee0699', '[]', NULL, 'allowed', NULL, '69b3ca6e-359d-4ca1-b871-3f604030caf7', 1, NULL, NULL, '01a2c61dcc2771e9a25ed5b34409a770', '01a2c61dccf674009e065ff883628366');
INSERT INTO icefront.access_events VALUES ('01a2c61df0a174cf8f15ddb61073c6ef', 1798620179703, '01a2c61dcc247366a51271c1aca8c6d0', 'admin', NULL, 'show_object', '01a2c61dcde3715a9d4398690036262c', '[]', NULL, 'allowed', NULL, '9654dc61-efa6-4b2b-a25f-2ff432a4919c', 1, NULL, NULL, '01a2c61dcc2771e9a25ed5b34409a770', '01a2c61dccf674009e065ff883628366');
INSERT INTO icefront.access_events VALUES ('01a2c61df0a174cf8f15ddb73b527623', 1798620179706, '01a2c61dcc247366a51271c1aca8c6d0', 'admin', NULL, 'show_object', '01a2c61de804721dad8c30b60dc66dd0', '[]', NULL, 'allowed', NULL, '742d40b6-556e-49e5-9c1c-f22fe5eda604', 1, NULL, NULL, '01a2c61dcc2771e9a25ed5b34409a770', '01a2c61dccf674009e065ff883628366');
INSERT INTO icefront.access_events VALUES ('01a2c61df0a174cf8f15ddb81d6ffcb6', 1798620179710, '01a2c61dcc247366a51271c1aca8c6d0', 'admin', NULL, 'read_history', '01a2c61dcdbf74b181d764ddb7ee0699', '[]', 'TABLE_READ_DATA', 'allowed', NULL, 'fb6f5078-efb0-4420-bc0d-1ae576516942', 1, NULL, NULL, '01a2c61dcc2771e9a25ed5b34409a770', '01a2c61dccf674009e065ff883628366');
INSERT INTO icefront.access_events VALUES ('01a2c61df0a174cf8f15ddb923940625', 1798620179718, '01a2c61dcc247366a51271c1aca8c6d0', 'admin', NULL, 'read_ledger', '01a2c61dcdbf74b181d764ddb7ee0699', '[]', 'MANAGE', 'allowed', NULL, '518e20a0-3678-418c-b3b9-c771ef02234a', 1, NULL, NULL, '01a2c61dcc2771e9a25ed5b34409a770', '01a2c61dccf674009e065ff883628366');
INSERT INTO icefront.access_events VALUES ('01a2c61df0a174cf8f15ddba59564d09', 1798620179725, '01a2c61dcc247366a51271c1aca8c6d0', 'admin', NULL, 'read_lineage', '01a2c61dcdbf74b181d764ddb7ee0699', '[]', 'BROWSE', 'allowed', NULL, '567b3cc7-9278-4f76-9ae0-c45967352e70', 1, NULL, NULL, '01a2c61dcc2771e9a25ed5b34409a770', '01a2c61dccf674009e065ff883628366');
INSERT INTO icefront.access_events VALUES ('01a2c61df0a174cf8f15ddbb21cd07c1', 1798620179749, '01a2c61dcc247366a51271c1aca8c6d0', 'admin', NULL, 'show_operation', '01a2c61dcc247366a51271c1aca8c6d0', '[]', NULL, 'allowed', NULL, 'c7ff8eb6-c1ee-4c8c-8882-10e33ebf5098', 3, NULL, NULL, '00000000000000000000000000000000', '00000000000000000000000000000000');
INSERT INTO icefront.access_events VALUES ('01a2c61df0a174cf8f15ddbc541775ee', 1798620179766, '01a2c61dcc247366a51271c1aca8c6d0', 'admin', NULL, 'list_grants', '01a2c61dcdbf74b181d764ddb7ee0699', '[]', 'MANAGE', 'allowed', NULL, '5b5e614b-2cec-47d2-917a-e3b24efcc388', 1, NULL, NULL, '01a2c61dcc2771e9a25ed5b34409a770', '01a2c61dccf674009e065ff883628366');
INSERT INTO icefront.access_events VALUES ('01a2c61df0a174cf8f15ddbdf86a67d3', 1798620179770, '01a2c61dcc247366a51271c1aca8c6d0', 'admin', NULL, 'list_principals', '01a2c61dcc247366a51271c1aca8c6d0', '[]', 'MANAGE', 'allowed', NULL, 'fdf4f115-f1bb-4ac9-b878-f809b42eddb9', 1, NULL, NULL, '00000000000000000000000000000000', '00000000000000000000000000000000');
INSERT INTO icefront.access_events VALUES ('01a2c61df0a174cf8f15ddbe0e4ef7a2', 1798620179773, '01a2c61dcc247366a51271c1aca8c6d0', 'admin', NULL, 'list_shares', '01a2c61dcc247366a51271c1aca8c6d0', '[]', NULL, 'allowed', NULL, '1fed88cb-5389-4413-a136-ce1b352fb38d', 1, NULL, NULL, '00000000000000000000000000000000', '00000000000000000000000000000000');
INSERT INTO icefront.access_events VALUES ('01a2c61df0a174cf8f15ddbfd27cf9ee', 1798620179777, '01a2c61dcfbc73188812fbec5bb042a9', 'admin', NULL, 'load_table', NULL, '["main","inbox","orders"]', 'TABLE_READ_DATA', 'allowed', NULL, 'cd12b690-d41e-4c9c-a43a-b95793cad97b', 1, NULL, NULL, '01a2c61dcfbe7340b83afa9d8ba4fd03', '01a2c61dd00176a28d3680b46124088c');
INSERT INTO icefront.access_events VALUES ('01a2c61df0a174cf8f15ddc0dbfe0184', 1798620179782, '01a2c61dcfbc73188812fbec5bb042a9', 'admin', NULL, 'read_tree', '01a2c61dcfbc73188812fbec5bb042a9', '[]', NULL, 'allowed', NULL, '075acdc9-5de0-464c-b535-4a297f27622b', 1, NULL, NULL, '00000000000000000000000000000000', '00000000000000000000000000000000');
INSERT INTO icefront.access_events VALUES ('01a2c61df0a174cf8f15ddc108eefc5f', 1798620179785, '01a2c61dcfbc73188812fbec5bb042a9', 'admin', NULL, 'list_credentials', '01a2c61dcfbc73188812fbec5bb042a9', '[]', NULL, 'allowed', NULL, '10b9c053-224e-485f-8587-55f872d231fc', 1, NULL, NULL, '00000000000000000000000000000000', '00000000000000000000000000000000');
INSERT INTO icefront.access_events VALUES ('01a2c61df0a174cf8f15ddc2bb98f3b9', 1798620179787, '01a2c61dcfbc73188812fbec5bb042a9', 'admin', NULL, 'list_locations', '01a2c61dcfbc73188812fbec5bb042a9', '[]', NULL, 'allowed', NULL, 'ab214cec-c38c-4124-9889-489b7763e67a', 1, NULL, NULL, '00000000000000000000000000000000', '00000000000000000000000000000000');
INSERT INTO icefront.access_events VALUES ('01a2c61df0a174cf8f15ddc3a315eb30', 1798620179789, '01a2c61dcfbc73188812fbec5bb042a9', 'admin', NULL, 'list_connections', '01a2c61dcfbc73188812fbec5bb042a9', '[]', NULL, 'allowed', NULL, '158814aa-4551-4014-a526-4fb2793ea7b7', 1, NULL, NULL, '00000000000000000000000000000000', '00000000000000000000000000000000');
INSERT INTO icefront.access_events VALUES ('01a2c61df0a174cf8f15ddc4d396d2a6', 1798620179791, '01a2c61dcfbc73188812fbec5bb042a9', 'admin', NULL, 'list_shares', '01a2c61dcfbc73188812fbec5bb042a9', '[]', NULL, 'allowed', NULL, 'b1877878-367a-4347-8550-3b8cda80c76b', 1, NULL, NULL, '00000000000000000000000000000000', '00000000000000000000000000000000');
INSERT INTO icefront.access_events VALUES ('01a2c61df0a174cf8f15ddc56bac94d6', 1798620179795, '01a2c61dcfbc73188812fbec5bb042a9', 'admin', NULL, 'read_information_schema', '01a2c61dcfbc73188812fbec5bb042a9', '[]', NULL, 'allowed', NULL, 'fa145809-85f7-4100-b8fd-ee52b4143e5a', 1, NULL, NULL, '00000000000000000000000000000000', '00000000000000000000000000000000');
INSERT INTO icefront.access_events VALUES ('01a2c61df0a174cf8f15ddc670cc4059', 1798620179799, '01a2c61dcc247366a51271c1aca8c6d0', 'admin', NULL, 'create_table', '01a2c61dccf674009e065ff883628366', '[]', 'TABLE_CREATE', 'allowed', NULL, '992b3d2c-72e0-4cfa-8891-7f3c8bf3292b', 1, NULL, 'done', '01a2c61dcc2771e9a25ed5b34409a770', '01a2c61dccf674009e065ff883628366');
INSERT INTO icefront.access_events VALUES ('01a2c61df0a174cf8f15ddc73ab45cc3', 1798620179799, '01a2c61dcc247366a51271c1aca8c6d0', 'admin', NULL, 'create_table', '01a2c61ded5777c5975d68dbb9f69f7b', '[]', NULL, 'allowed', NULL, '992b3d2c-72e0-4cfa-8891-7f3c8bf3292b', 1, '[{"what":"create","new":"main.sales.commit_unknown"}]', 'done', '01a2c61dcc2771e9a25ed5b34409a770', '01a2c61dccf674009e065ff883628366');
INSERT INTO icefront.access_events VALUES ('01a2c61df21e77cd939bee40d6291d68', 1798620180045, '01a2c61dcc247366a51271c1aca8c6d0', 'admin', NULL, 'load_table', '01a2c61ded5777c5975d68dbb9f69f7b', '[]', 'TABLE_READ_DATA', 'allowed', NULL, '3e1e2bc9-b79f-4f77-aeac-20165e27b04a', 1, NULL, NULL, '01a2c61dcc2771e9a25ed5b34409a770', '01a2c61dccf674009e065ff883628366');
INSERT INTO icefront.access_events VALUES ('01a2c61df877711d9999edb6824c9011', 1798620182094, '01a2c61dcc247366a51271c1aca8c6d0', 'admin', NULL, 'create_object', '01a2c61dccf674009e065ff883628366', '[]', 'TABLE_CREATE', 'allowed', NULL, '4a14717a-ede6-473a-a569-056318e6428e', 1, NULL, 'done', '01a2c61dcc2771e9a25ed5b34409a770', '01a2c61dccf674009e065ff883628366');
INSERT INTO icefront.access_events VALUES ('01a2c61df877711d9999edb7f625b042', 1798620182094, '01a2c61dcc247366a51271c1aca8c6d0', 'admin', NULL, 'create_object', '01a2c61df656701686f9178a94f9e0ec', '[]', NULL, 'allowed', NULL, '4a14717a-ede6-473a-a569-056318e6428e', 1, '[{"what":"create","new":"main.sales.fill_landed"}]', 'done', '01a2c61dcc2771e9a25ed5b34409a770', '01a2c61dccf674009e065ff883628366');
INSERT INTO icefront.access_events VALUES ('01a2c61df877711d9999edb8801a5986', 1798620182189, '01a2c61dcc247366a51271c1aca8c6d0', 'admin', NULL, 'create_table', '01a2c61dccf674009e065ff883628366', '[]', 'TABLE_CREATE', 'allowed', NULL, '478554db-7b27-4f29-828a-a1ab54befd81', 1, NULL, 'done', '01a2c61dcc2771e9a25ed5b34409a770', '01a2c61dccf674009e065ff883628366');
INSERT INTO icefront.access_events VALUES ('01a2c61df877711d9999edb992c1ddda', 1798620182189, '01a2c61dcc247366a51271c1aca8c6d0', 'admin', NULL, 'create_table', '01a2c61df6b075a3afdb228846197800', '[]', NULL, 'allowed', NULL, '478554db-7b27-4f29-828a-a1ab54befd81', 1, '[{"what":"create","new":"main.sales.stage_landed"}]', 'done', '01a2c61dcc2771e9a25ed5b34409a770', '01a2c61dccf674009e065ff883628366');
INSERT INTO icefront.access_events VALUES ('01a2c61df877711d9999edbab3856b9c', 1798620182231, '01a2c61dcc247366a51271c1aca8c6d0', 'admin', NULL, 'create_table', '01a2c61dccf674009e065ff883628366', '[]', 'TABLE_CREATE', 'allowed', NULL, 'cacdaabf-23aa-4e74-aab0-b6e3b9169f78', 1, NULL, 'done', '01a2c61dcc2771e9a25ed5b34409a770', '01a2c61dccf674009e065ff883628366');
INSERT INTO icefront.access_events VALUES ('01a2c61df877711d9999edbb29ef6250', 1798620182231, '01a2c61dcc247366a51271c1aca8c6d0', 'admin', NULL, 'create_table', '01a2c61df6d872729ff3fbb7d06ed165', '[]', NULL, 'allowed', NULL, 'cacdaabf-23aa-4e74-aab0-b6e3b9169f78', 1, '[{"what":"create","new":"main.sales.replace_landed"}]', 'done', '01a2c61dcc2771e9a25ed5b34409a770', '01a2c61dccf674009e065ff883628366');
INSERT INTO icefront.access_events VALUES ('01a2c61df877711d9999edbc80c5bba8', 1798620182260, '01a2c61dcc247366a51271c1aca8c6d0', 'admin', NULL, 'load_table', '01a2c61df6d872729ff3fbb7d06ed165', '[]', 'TABLE_READ_DATA', 'allowed', NULL, 'b0758717-d3d5-4d08-b825-ae86c693760b', 1, NULL, NULL, '01a2c61dcc2771e9a25ed5b34409a770', '01a2c61dccf674009e065ff883628366');
INSERT INTO icefront.access_events VALUES ('01a2c61df877711d9999edbd6600eca4', 1798620182265, '01a2c61dcc247366a51271c1aca8c6d0', 'admin', NULL, 'update_table', '01a2c61df6d872729ff3fbb7d06ed165', '[]', 'TABLE_WRITE_DATA', 'allowed', NULL, 'a2b5e08b-16bc-426c-b173-906a1fa0fbe3', 1, NULL, 'done', '01a2c61dcc2771e9a25ed5b34409a770', '01a2c61dccf674009e065ff883628366');
INSERT INTO icefront.access_events VALUES ('01a2c61df877711d9999edbea21dea3e', 1798620182312, '01a2c61dcc247366a51271c1aca8c6d0', 'admin', NULL, 'create_table', '01a2c61dccf674009e065ff883628366', '[]', 'TABLE_CREATE', 'allowed', NULL, '380636bf-9fbe-451b-af2b-3c263e45d2d1', 1, NULL, 'done', '01a2c61dcc2771e9a25ed5b34409a770', '01a2c61dccf674009e065ff883628366');
INSERT INTO icefront.access_events VALUES ('01a2c61df877711d9999edbffdb26e44', 1798620182312, '01a2c61dcc247366a51271c1aca8c6d0', 'admin', NULL, 'create_table', '01a2c61df7297534a59d2096f8b5370a', '[]', NULL, 'allowed', NULL, '380636bf-9fbe-451b-af2b-3c263e45d2d1', 1, '[{"what":"create","new":"main.sales.revive_landed_before"}]', 'done', '01a2c61dcc2771e9a25ed5b34409a770', '01a2c61dccf674009e065ff883628366');
INSERT INTO icefront.access_events VALUES ('01a2c61df877711d9999edc0055f38d7', 1798620182334, '01a2c61dcc247366a51271c1aca8c6d0', 'admin', NULL, 'load_table', '01a2c61df7297534a59d2096f8b5370a', '[]', 'TABLE_READ_DATA', 'allowed', NULL, 'b02b8ac4-64a4-4451-bd17-9e37eb293756', 1, NULL, NULL, '01a2c61dcc2771e9a25ed5b34409a770', '01a2c61dccf674009e065ff883628366');
INSERT INTO icefront.access_events VALUES ('01a2c61df877711d9999edc1aaee9977', 1798620182340, '01a2c61dcc247366a51271c1aca8c6d0', 'admin', NULL, 'update_table', '01a2c61df7297534a59d2096f8b5370a', '[]', 'TABLE_WRITE_DATA', 'allowed', NULL, '1f72af49-3a1d-4f50-9505-99589ff36bc4', 1, NULL, 'done', '01a2c61dcc2771e9a25ed5b34409a770', '01a2c61dccf674009e065ff883628366');
INSERT INTO icefront.access_events VALUES ('01a2c61df877711d9999edc28d8c6024', 1798620182354, '01a2c61dcc247366a51271c1aca8c6d0', 'admin', NULL, 'drop_table', '01a2c61df7297534a59d2096f8b5370a', '[]', 'TABLE_DROP', 'allowed', NULL, 'd9a90cd0-a53b-4161-86a5-628e2bbceca1', 1, '[{"what":"drop","old":"main.sales.revive_landed_before"}]', 'done', '01a2c61dcc2771e9a25ed5b34409a770', '01a2c61dccf674009e065ff883628366');
INSERT INTO icefront.access_events VALUES ('01a2c61df877711d9999edc3a54d7143', 1798620182387, '01a2c61dcc247366a51271c1aca8c6d0', 'admin', NULL, 'create_table', '01a2c61dccf674009e065ff883628366', '[]', 'TABLE_CREATE', 'allowed', NULL, '25e1bb6c-13fe-4bc8-8ecd-bda4f739eab6', 1, NULL, 'done', '01a2c61dcc2771e9a25ed5b34409a770', '01a2c61dccf674009e065ff883628366');
INSERT INTO icefront.access_events VALUES ('01a2c61df877711d9999edc4661c85da', 1798620182387, '01a2c61dcc247366a51271c1aca8c6d0', 'admin', NULL, 'create_table', '01a2c61df773711f9dc8dd90487c4352', '[]', NULL, 'allowed', NULL, '25e1bb6c-13fe-4bc8-8ecd-bda4f739eab6', 1, '[{"what":"create","new":"main.sales.purge_landed"}]', 'done', '01a2c61dcc2771e9a25ed5b34409a770', '01a2c61dccf674009e065ff883628366');
INSERT INTO icefront.access_events VALUES ('01a2c61df877711d9999edc523fc9864', 1798620182439, '01a2c61dcc247366a51271c1aca8c6d0', 'admin', NULL, 'create_table', '01a2c61dccf674009e065ff883628366', '[]', 'TABLE_CREATE', 'allowed', NULL, '70018d37-ee51-42b1-a03f-3a0c3fc40de5', 1, NULL, 'done', '01a2c61dcc2771e9a25ed5b34409a770', '01a2c61dccf674009e065ff883628366');
INSERT INTO icefront.access_events VALUES ('01a2c61df877711d9999edc6616c7e2d', 1798620182439, '01a2c61dcc247366a51271c1aca8c6d0', 'admin', NULL, 'create_table', '01a2c61df7a771b7a7297a7a03b4e7bf', '[]', NULL, 'allowed', NULL, '70018d37-ee51-42b1-a03f-3a0c3fc40de5', 1, '[{"what":"create","new":"main.sales.commit_landed"}]', 'done', '01a2c61dcc2771e9a25ed5b34409a770', '01a2c61dccf674009e065ff883628366');
INSERT INTO icefront.access_events VALUES ('01a2c61df877711d9999edc7120f77e7', 1798620182476, '01a2c61dcc247366a51271c1aca8c6d0', 'admin', NULL, 'create_object', '01a2c61dccf674009e065ff883628366', '[]', 'TABLE_CREATE', 'allowed', NULL, 'efac6124-26ee-42c5-adc7-6a48026f7f2f', 1, NULL, 'done', '01a2c61dcc2771e9a25ed5b34409a770', '01a2c61dccf674009e065ff883628366');
INSERT INTO icefront.access_events VALUES ('01a2c61df877711d9999edc803ea1342', 1798620182476, '01a2c61dcc247366a51271c1aca8c6d0', 'admin', NULL, 'create_object', '01a2c61df7cc73ea9027144051a18b81', '[]', NULL, 'allowed', NULL, 'efac6124-26ee-42c5-adc7-6a48026f7f2f', 1, '[{"what":"create","new":"main.sales.fill_lost"}]', 'done', '01a2c61dcc2771e9a25ed5b34409a770', '01a2c61dccf674009e065ff883628366');
INSERT INTO icefront.access_events VALUES ('01a2c61df877711d9999edc95d0d4b8b', 1798620182556, '01a2c61dcc247366a51271c1aca8c6d0', 'admin', NULL, 'create_table', '01a2c61dccf674009e065ff883628366', '[]', 'TABLE_CREATE', 'allowed', NULL, '54b3d0d9-8ed3-4ef2-baa9-1d72a2fe37f9', 1, NULL, 'done', '01a2c61dcc2771e9a25ed5b34409a770', '01a2c61dccf674009e065ff883628366');
INSERT INTO icefront.access_events VALUES ('01a2c61df877711d9999edcad9a1cbd6', 1798620182556, '01a2c61dcc247366a51271c1aca8c6d0', 'admin', NULL, 'create_table', '01a2c61df81c7332aae707705a12a6ff', '[]', NULL, 'allowed', NULL, '54b3d0d9-8ed3-4ef2-baa9-1d72a2fe37f9', 1, '[{"what":"create","new":"main.sales.stage_lost"}]', 'done', '01a2c61dcc2771e9a25ed5b34409a770', '01a2c61dccf674009e065ff883628366');
INSERT INTO icefront.access_events VALUES ('01a2c61df877711d9999edcb61657965', 1798620182600, '01a2c61dcc247366a51271c1aca8c6d0', 'admin', NULL, 'create_table', '01a2c61dccf674009e065ff883628366', '[]', 'TABLE_CREATE', 'allowed', NULL, '5256016c-5231-417c-b93b-e111b651e354', 1, NULL, 'done', '01a2c61dcc2771e9a25ed5b34409a770', '01a2c61dccf674009e065ff883628366');
INSERT INTO icefront.access_events VALUES ('01a2c61df877711d9999edcc3f8f2b1d', 1798620182600, '01a2c61dcc247366a51271c1aca8c6d0', 'admin', NULL, 'create_table', '01a2c61df84975efa38e8fc1408f4422', '[]', NULL, 'allowed', NULL, '5256016c-5231-417c-b93b-e111b651e354', 1, '[{"what":"create","new":"main.sales.replace_lost"}]', 'done', '01a2c61dcc2771e9a25ed5b34409a770', '01a2c61dccf674009e065ff883628366');
INSERT INTO icefront.access_events VALUES ('01a2c61df877711d9999edcd381216ef', 1798620182627, '01a2c61dcc247366a51271c1aca8c6d0', 'admin', NULL, 'load_table', '01a2c61df84975efa38e8fc1408f4422', '[]', 'TABLE_READ_DATA', 'allowed', NULL, '5ca1a8a8-7889-4135-beb2-2aa996cbe2ee', 1, NULL, NULL, '01a2c61dcc2771e9a25ed5b34409a770', '01a2c61dccf674009e065ff883628366');
INSERT INTO icefront.catalogs VALUES ('01a2c61dcc2771e9a25ed5b34409a770', 'main', 'main', '00000000000000000000000000000000', '{"comment":"It''s \"main\", déjà vu"}', 1798620171303, '01a2c61dcc247366a51271c1aca8c6d0');
INSERT INTO icefront.catalogs VALUES ('01a2c61dcfbe7340b83afa9d8ba4fd03', 'main', 'main', '00000000000000000000000000000000', '{}', 1798620172222, '01a2c61dcfbc73188812fbec5bb042a9');
INSERT INTO icefront.catalogs VALUES ('01a2c61dd09e7707b489fc225b56aa66', 'main', 'main', '00000000000000000000000000000000', '{}', 1798620172447, '01a2c61dd09c73909ab39ca6a98281e4');
INSERT INTO icefront.changes VALUES (1, 'workspaces', '01a2c61dcc247366a51271c1aca8c6d0', 1798620171307);
INSERT INTO icefront.changes VALUES (1, 'catalogs', '01a2c61dcc2771e9a25ed5b34409a770', 1798620171308);
INSERT INTO icefront.changes VALUES (1, 'schemas', '01a2c61dcc2771e9a25ed5b4dcf0ea35', 1798620171309);
INSERT INTO icefront.changes VALUES (2, 'principals', '01a2c61dcc327774ac33e22972732f17', 1798620171315);
INSERT INTO icefront.changes VALUES (2, 'principal_grants', '01a2c61dcc247366a51271c1aca8c6d0/01a2c61dcc327774ac33e22972732f17/admin', 1798620171317);
INSERT INTO icefront.changes VALUES (3, 'schemas', '01a2c61dccf674009e065ff883628366', 1798620171513);
INSERT INTO icefront.changes VALUES (4, 'schemas', '01a2c61dcda7762bbe0ab942cc1c1c9f', 1798620171688);
INSERT INTO icefront.changes VALUES (4, 'datasets', '01a2c61dcda37352884fb9e59e237ffc', 1798620171690);
INSERT INTO icefront.changes VALUES (5, 'datasets', '01a2c61dcdbf74b181d764ddb7ee0699', 1798620171712);
INSERT INTO icefront.changes VALUES (6, 'datasets', '01a2c61dcdbf74b181d764ddb7ee0699', 1798620171730);
INSERT INTO icefront.changes VALUES (7, 'datasets', '01a2c61dcdbf74b181d764ddb7ee0699', 1798620171742);
INSERT INTO icefront.changes VALUES (8, 'datasets', '01a2c61dcde3715a9d4398690036262c', 1798620171749);
INSERT INTO icefront.changes VALUES (9, 'datasets', '01a2c61dcde3715a9d4398690036262c', 1798620171758);
INSERT INTO icefront.changes VALUES (10, 'schemas', '01a2c61dccf674009e065ff883628366', 1798620171766);
INSERT INTO icefront.changes VALUES (11, 'catalogs', '01a2c61dcc2771e9a25ed5b34409a770', 1798620171772);
INSERT INTO icefront.changes VALUES (12, 'schemas', '01a2c61dccf674009e065ff883628366', 1798620171777);
INSERT INTO icefront.changes VALUES (14, 'principals', '01a2c61dce07764f83db4466bc9dafbb', 1798620171785);
INSERT INTO icefront.changes VALUES (15, 'principal_grants', '01a2c61dccf674009e065ff883628366/01a2c61dce07764f83db4466bc9dafbb/editor', 1798620171790);
INSERT INTO icefront.changes VALUES (16, 'principals', '01a2c61dce07764f83db4466bc9dafbb', 1798620171796);
INSERT INTO icefront.changes VALUES (17, 'principals', '01a2c61dce1876dbaac37a79ebdd3e4d', 1798620171801);
INSERT INTO icefront.changes VALUES (18, 'principals', '01a2c61dce1876dbaac37a79ebdd3e4d', 1798620171856);
INSERT INTO icefront.changes VALUES (19, 'principals', '01a2c61dce587749b1742744d38687c8', 1798620171865);
INSERT INTO icefront.changes VALUES (20, 'principals', '01a2c61dce5e7440a6f5cd13bcef224d', 1798620171872);
INSERT INTO icefront.changes VALUES (21, 'principal_grants', '01a2c61dcdbf74b181d764ddb7ee0699/01a2c61dce5e7440a6f5cd13bcef224d/viewer', 1798620171877);
INSERT INTO icefront.changes VALUES (22, 'principals', 'b210a8627d4708f103647e17c5d393e3', 1798620171885);
INSERT INTO icefront.changes VALUES (22, 'principal_grants', '01a2c61dcdbf74b181d764ddb7ee0699/b210a8627d4708f103647e17c5d393e3/TABLE_READ_DATA', 1798620171886);
INSERT INTO icefront.changes VALUES (23, 'principals', '406032e1f6598f6cbc7c2d780bdedb2d', 1798620171890);
INSERT INTO icefront.changes VALUES (23, 'principal_grants', '01a2c61dcc2771e9a25ed5b34409a770/406032e1f6598f6cbc7c2d780bdedb2d/BROWSE', 1798620171891);
INSERT INTO icefront.changes VALUES (24, 'datasets', '01a2c61dce777068a67803b3f2bd9b2a', 1798620171897);
INSERT INTO icefront.changes VALUES (25, 'datasets', '01a2c61dce777068a67803b3f2bd9b2a', 1798620171906);
INSERT INTO icefront.changes VALUES (26, 'datasets', '01a2c61dce887063b6a4eeaa565a2809', 1798620171914);
INSERT INTO icefront.changes VALUES (27, 'datasets', '01a2c61dce887063b6a4eeaa565a2809', 1798620171924);
INSERT INTO icefront.changes VALUES (28, 'principal_grants', '01a2c61dccf674009e065ff883628366/01a2c61dce587749b1742744d38687c8/TABLE_CREATE', 1798620171933);
INSERT INTO icefront.changes VALUES (29, 'principal_grants', '01a2c61dcdbf74b181d764ddb7ee0699/01a2c61dce587749b1742744d38687c8/TABLE_WRITE_DATA', 1798620171938);
INSERT INTO icefront.changes VALUES (30, 'principal_grants', '01a2c61dce777068a67803b3f2bd9b2a/01a2c61dce587749b1742744d38687c8/TABLE_WRITE_DATA', 1798620171943);
INSERT INTO icefront.changes VALUES (31, 'principal_grants', '01a2c61dce887063b6a4eeaa565a2809/01a2c61dce587749b1742744d38687c8/TABLE_WRITE_DATA', 1798620171947);
INSERT INTO icefront.changes VALUES (32, 'operations', '01a2c61dced97579828b0ffba0a97078', 1798620171997);
INSERT INTO icefront.changes VALUES (33, 'operations', '01a2c61dced97579828b0ffba0a97078', 1798620172023);
INSERT INTO icefront.changes VALUES (34, 'operations', '01a2c61dcefd76d09cb7fd23a49fe515', 1798620172031);
INSERT INTO icefront.changes VALUES (35, 'datasets', '01a2c61dcf0372d5b38bba8fdf177be0', 1798620172036);
INSERT INTO icefront.changes VALUES (36, 'datasets', '01a2c61dcf0372d5b38bba8fdf177be0', 1798620172046);
INSERT INTO icefront.changes VALUES (37, 'workspaces', '01a2c61dcfbc73188812fbec5bb042a9', 1798620172225);
INSERT INTO icefront.changes VALUES (37, 'catalogs', '01a2c61dcfbe7340b83afa9d8ba4fd03', 1798620172226);
INSERT INTO icefront.changes VALUES (37, 'schemas', '01a2c61dcfbe7340b83afa9e8c4a9360', 1798620172227);
INSERT INTO icefront.changes VALUES (38, 'principals', '01a2c61dcfc7773492e6335f0e2e06c4', 1798620172233);
INSERT INTO icefront.changes VALUES (38, 'principal_grants', '01a2c61dcfbc73188812fbec5bb042a9/01a2c61dcfc7773492e6335f0e2e06c4/admin', 1798620172234);
INSERT INTO icefront.changes VALUES (39, 'resources', '01a2c61dcfdf7089acdbd40a0c4707fb', 1798620172257);
INSERT INTO icefront.changes VALUES (40, 'resources', '01a2c61dcfe6737b9ef1bda43fef061e', 1798620172264);
INSERT INTO icefront.changes VALUES (41, 'resources', '01a2c61dcfeb76f7b8f5fcc96f490f09', 1798620172268);
INSERT INTO icefront.changes VALUES (42, 'resources', '01a2c61dcff07047ae6f4d733ec1dc50', 1798620172273);
INSERT INTO icefront.changes VALUES (43, 'volumes', '01a2c61dcff4753fb20c065f8d73f283', 1798620172280);
INSERT INTO icefront.changes VALUES (44, 'shares', '01a2c61dcffc77cb82d3d81197256cbc', 1798620172286);
INSERT INTO icefront.changes VALUES (45, 'schemas', '01a2c61dd00176a28d3680b46124088c', 1798620172291);
INSERT INTO icefront.changes VALUES (45, 'shares', '01a2c61dcffc77cb82d3d81197256cbc', 1798620172292);
INSERT INTO icefront.changes VALUES (46, 'shares', '01a2c61dd007732da7981c85f9e11253', 1798620172297);
INSERT INTO icefront.changes VALUES (47, 'workspaces', '01a2c61dd09c73909ab39ca6a98281e4', 1798620172450);
INSERT INTO icefront.changes VALUES (47, 'catalogs', '01a2c61dd09e7707b489fc225b56aa66', 1798620172450);
INSERT INTO icefront.changes VALUES (47, 'schemas', '01a2c61dd09f77bfacb8549b444ba71d', 1798620172451);
INSERT INTO icefront.changes VALUES (48, 'principals', '01a2c61dd0a876dc8f2a37884010eba0', 1798620172457);
INSERT INTO icefront.changes VALUES (48, 'principal_grants', '01a2c61dd09c73909ab39ca6a98281e4/01a2c61dd0a876dc8f2a37884010eba0/admin', 1798620172457);
INSERT INTO icefront.changes VALUES (49, 'schemas', '01a2c61dd0bb70f6a058415636a372f3', 1798620172477);
INSERT INTO icefront.changes VALUES (50, 'principals', '01a2c61dd0c07725ba9035a51a3f2101', 1798620172484);
INSERT INTO icefront.changes VALUES (51, 'principals', '01a2c61dd0c8755f926d8d9496b830c2', 1798620172496);
INSERT INTO icefront.changes VALUES (52, 'principals', '01a2c61dd0d67707916e3b94d2253285', 1798620172505);
INSERT INTO icefront.changes VALUES (53, 'datasets', '01a2c61dd0dd71d9be7673ba39066b10', 1798620172510);
INSERT INTO icefront.changes VALUES (54, 'datasets', '01a2c61dd0dd71d9be7673ba39066b10', 1798620172518);
INSERT INTO icefront.changes VALUES (55, 'datasets', '01a2c61dd0dd71d9be7673ba39066b10', 1798620172536);
INSERT INTO icefront.changes VALUES (56, 'datasets', '01a2c61dd0dd71d9be7673ba39066b10', 1798620172549);
INSERT INTO icefront.changes VALUES (57, 'principal_grants', '01a2c61dd0dd71d9be7673ba39066b10/01a2c61dd0d67707916e3b94d2253285/viewer', 1798620172555);
INSERT INTO icefront.changes VALUES (58, 'principal_grants', '01a2c61dd0bb70f6a058415636a372f3/01a2c61dd0c8755f926d8d9496b830c2/viewer', 1798620172560);
INSERT INTO icefront.changes VALUES (59, 'tags', '01a2c61dd0dd71d9be7673ba39066b10/7639538c5af8a8298db658f75b209592', 1798620172565);
INSERT INTO icefront.changes VALUES (60, 'datasets', '01a2c61dd1187134ad81ebefeb44912b', 1798620172572);
INSERT INTO icefront.changes VALUES (61, 'datasets', '01a2c61dd1187134ad81ebefeb44912b', 1798620172583);
INSERT INTO icefront.changes VALUES (62, 'datasets', '01a2c61dd1187134ad81ebefeb44912b', 1798620172592);
INSERT INTO icefront.changes VALUES (63, 'datasets', '01a2c61dd1187134ad81ebefeb44912b', 1798620172602);
INSERT INTO icefront.changes VALUES (64, 'datasets', '01a2c61dd0dd71d9be7673ba39066b10', 1798620172608);
INSERT INTO icefront.changes VALUES (64, 'vacancies', '01a2c61dd0bb70f6a058415636a372f3/orders', 1798620172609);
INSERT INTO icefront.changes VALUES (65, 'vacancies', '01a2c61dd0bb70f6a058415636a372f3/orders', 1798620172615);
INSERT INTO icefront.changes VALUES (65, 'tags', '01a2c61dd1187134ad81ebefeb44912b/7639538c5af8a8298db658f75b209592', 1798620172615);
INSERT INTO icefront.changes VALUES (65, 'tags', '01a2c61dd0dd71d9be7673ba39066b10/7639538c5af8a8298db658f75b209592', 1798620172616);
INSERT INTO icefront.changes VALUES (65, 'datasets', '01a2c61dd1187134ad81ebefeb44912b', 1798620172616);
INSERT INTO icefront.changes VALUES (65, 'principal_grants', '01a2c61dd1187134ad81ebefeb44912b/01a2c61dd0d67707916e3b94d2253285/viewer', 1798620172618);
INSERT INTO icefront.changes VALUES (65, 'predecessors', '01a2c61dd0dd71d9be7673ba39066b10', 1798620172619);
INSERT INTO icefront.changes VALUES (65, 'principal_grants', '01a2c61dd0dd71d9be7673ba39066b10/01a2c61dd0d67707916e3b94d2253285/viewer', 1798620172622);
INSERT INTO icefront.changes VALUES (65, 'vacancies', '01a2c61dd0bb70f6a058415636a372f3/orders_tmp', 1798620172622);
INSERT INTO icefront.changes VALUES (69, 'datasets', '01a2c61dd15871aca54612f2bb3a9748', 1798620172650);
INSERT INTO icefront.changes VALUES (69, 'vacancies', '01a2c61dd0bb70f6a058415636a372f3/purged', 1798620172651);
INSERT INTO icefront.changes VALUES (66, 'datasets', '01a2c61dd0dd71d9be7673ba39066b10', 1798620172627);
INSERT INTO icefront.changes VALUES (66, 'vacancies', '01a2c61dd0bb70f6a058415636a372f3/orders_backup', 1798620172628);
INSERT INTO icefront.changes VALUES (70, 'datasets', '01a2c61dd15871aca54612f2bb3a9748', 1798620172659);
INSERT INTO icefront.changes VALUES (67, 'datasets', '01a2c61dd15871aca54612f2bb3a9748', 1798620172634);
INSERT INTO icefront.changes VALUES (71, 'datasets', '01a2c61dd176752eba426deff3c9827b', 1798620172663);
INSERT INTO icefront.changes VALUES (73, 'tags', '01a2c61dd176752eba426deff3c9827b/83a221e5ab7c22429e43313dc499b75d', 1798620172680);
INSERT INTO icefront.changes VALUES (75, 'rules', '23b162fc13d30a054ef70c8ca44572bc', 1798620172694);
INSERT INTO icefront.changes VALUES (76, 'webhook_progress', 'd3029ab9c325b28572bac5cb4ccd105f', 1798620172707);
INSERT INTO icefront.changes VALUES (76, 'webhooks', 'd3029ab9c325b28572bac5cb4ccd105f', 1798620172708);
INSERT INTO icefront.changes VALUES (68, 'datasets', '01a2c61dd15871aca54612f2bb3a9748', 1798620172643);
INSERT INTO icefront.changes VALUES (72, 'datasets', '01a2c61dd176752eba426deff3c9827b', 1798620172672);
INSERT INTO icefront.changes VALUES (74, 'rules', '81e081798bab477a798d140d22376540', 1798620172685);
INSERT INTO icefront.changes VALUES (77, 'datasets', '01a2c61dd27e72df9f7a89c287670e57', 1798620172929);
INSERT INTO icefront.changes VALUES (78, 'datasets', '01a2c61dd27e72df9f7a89c287670e57', 1798620172951);
INSERT INTO icefront.changes VALUES (79, 'datasets', '01a2c61dd27e72df9f7a89c287670e57', 1798620172965);
INSERT INTO icefront.changes VALUES (80, 'datasets', '01a2c61dd2aa7468b38fddbb711bd8bb', 1798620172973);
INSERT INTO icefront.changes VALUES (81, 'datasets', '01a2c61dda7c748d95d8910b72b57928', 1798620174975);
INSERT INTO icefront.changes VALUES (82, 'datasets', '01a2c61dd2aa7468b38fddbb711bd8bb', 1798620177190);
INSERT INTO icefront.changes VALUES (83, 'datasets', '01a2c61dd2aa7468b38fddbb711bd8bb', 1798620177404);
INSERT INTO icefront.changes VALUES (84, 'datasets', '01a2c61dd2aa7468b38fddbb711bd8bb', 1798620177833);
INSERT INTO icefront.changes VALUES (85, 'datasets', '01a2c61dda7c748d95d8910b72b57928', 1798620178046);
INSERT INTO icefront.changes VALUES (86, 'datasets', '01a2c61de7b17340a1306c40475cc9f3', 1798620178358);
INSERT INTO icefront.changes VALUES (87, 'datasets', '01a2c61dda7c748d95d8910b72b57928', 1798620178385);
INSERT INTO icefront.changes VALUES (88, 'datasets', '01a2c61de7b17340a1306c40475cc9f3', 1798620178395);
INSERT INTO icefront.changes VALUES (89, 'principal_grants', '01a2c61de7b17340a1306c40475cc9f3/01a2c61dce5e7440a6f5cd13bcef224d/viewer', 1798620178428);
INSERT INTO icefront.changes VALUES (90, 'datasets', '01a2c61de7b17340a1306c40475cc9f3', 1798620178433);
INSERT INTO icefront.changes VALUES (91, 'datasets', '01a2c61de804721dad8c30b60dc66dd0', 1798620178438);
INSERT INTO icefront.changes VALUES (92, 'datasets', '01a2c61de809702a8158280c2994da89', 1798620178443);
INSERT INTO icefront.changes VALUES (93, 'datasets', '01a2c61de80f732f840163894c0ceae3', 1798620178449);
INSERT INTO icefront.changes VALUES (94, 'datasets', '01a2c61de80f732f840163894c0ceae3', 1798620178459);
INSERT INTO icefront.changes VALUES (95, 'datasets', '01a2c61de809702a8158280c2994da89', 1798620178465);
INSERT INTO icefront.changes VALUES (96, 'datasets', '01a2c61de809702a8158280c2994da89', 1798620178474);
INSERT INTO icefront.changes VALUES (97, 'datasets', '01a2c61dd2aa7468b38fddbb711bd8bb', 1798620178687);
INSERT INTO icefront.changes VALUES (98, 'datasets', '01a2c61ded5777c5975d68dbb9f69f7b', 1798620179802);
INSERT INTO icefront.changes VALUES (99, 'datasets', '01a2c61ded5777c5975d68dbb9f69f7b', 1798620179820);
INSERT INTO icefront.changes VALUES (100, 'datasets', '01a2c61dda7c748d95d8910b72b57928', 1798620180064);
INSERT INTO icefront.changes VALUES (101, 'datasets', '01a2c61df656701686f9178a94f9e0ec', 1798620182106);
INSERT INTO icefront.changes VALUES (102, 'datasets', '01a2c61df65e7120b8e74c221ebad742', 1798620182112);
INSERT INTO icefront.changes VALUES (103, 'datasets', '01a2c61df656701686f9178a94f9e0ec', 1798620182136);
INSERT INTO icefront.changes VALUES (104, 'datasets', '01a2c61df69a76709bcf49d6536d2a1b', 1798620182173);
INSERT INTO icefront.changes VALUES (105, 'datasets', '01a2c61df6b075a3afdb228846197800', 1798620182194);
INSERT INTO icefront.changes VALUES (106, 'datasets', '01a2c61df6b075a3afdb228846197800', 1798620182202);
INSERT INTO icefront.changes VALUES (107, 'datasets', '01a2c61df6b075a3afdb228846197800', 1798620182211);
INSERT INTO icefront.changes VALUES (108, 'datasets', '01a2c61df6d872729ff3fbb7d06ed165', 1798620182235);
INSERT INTO icefront.changes VALUES (109, 'datasets', '01a2c61df6d872729ff3fbb7d06ed165', 1798620182249);
INSERT INTO icefront.changes VALUES (110, 'datasets', '01a2c61df6d872729ff3fbb7d06ed165', 1798620182286);
INSERT INTO icefront.changes VALUES (111, 'datasets', '01a2c61df6d872729ff3fbb7d06ed165', 1798620182294);
INSERT INTO icefront.changes VALUES (112, 'datasets', '01a2c61df7297534a59d2096f8b5370a', 1798620182316);
INSERT INTO icefront.changes VALUES (113, 'datasets', '01a2c61df7297534a59d2096f8b5370a', 1798620182328);
INSERT INTO icefront.changes VALUES (114, 'datasets', '01a2c61df7297534a59d2096f8b5370a', 1798620182361);
INSERT INTO icefront.changes VALUES (115, 'datasets', '01a2c61df7297534a59d2096f8b5370a', 1798620182367);
INSERT INTO icefront.changes VALUES (116, 'datasets', '01a2c61df7297534a59d2096f8b5370a', 1798620182373);
INSERT INTO icefront.changes VALUES (117, 'datasets', '01a2c61df773711f9dc8dd90487c4352', 1798620182390);
INSERT INTO icefront.changes VALUES (118, 'datasets', '01a2c61df773711f9dc8dd90487c4352', 1798620182403);
INSERT INTO icefront.changes VALUES (119, 'datasets', '01a2c61df773711f9dc8dd90487c4352', 1798620182411);
INSERT INTO icefront.changes VALUES (120, 'datasets', '01a2c61df7a771b7a7297a7a03b4e7bf', 1798620182441);
INSERT INTO icefront.changes VALUES (121, 'datasets', '01a2c61df7a771b7a7297a7a03b4e7bf', 1798620182450);
INSERT INTO icefront.changes VALUES (122, 'datasets', '01a2c61df7cc73ea9027144051a18b81', 1798620182480);
INSERT INTO icefront.changes VALUES (123, 'datasets', '01a2c61df7d370b68cdabec8b407250a', 1798620182488);
INSERT INTO icefront.changes VALUES (124, 'datasets', '01a2c61df7cc73ea9027144051a18b81', 1798620182509);
INSERT INTO icefront.changes VALUES (125, 'datasets', '01a2c61df80971a1bb79be13b50f4302', 1798620182540);
INSERT INTO icefront.changes VALUES (126, 'datasets', '01a2c61df81c7332aae707705a12a6ff', 1798620182559);
INSERT INTO icefront.changes VALUES (127, 'datasets', '01a2c61df81c7332aae707705a12a6ff', 1798620182579);
INSERT INTO icefront.changes VALUES (128, 'datasets', '01a2c61df81c7332aae707705a12a6ff', 1798620182588);
INSERT INTO icefront.changes VALUES (129, 'datasets', '01a2c61df84975efa38e8fc1408f4422', 1798620182604);
INSERT INTO icefront.changes VALUES (130, 'datasets', '01a2c61df84975efa38e8fc1408f4422', 1798620182621);
INSERT INTO icefront.changes VALUES (131, 'datasets', '01a2c61df84975efa38e8fc1408f4422', 1798620182657);
INSERT INTO icefront.changes VALUES (132, 'datasets', '01a2c61df84975efa38e8fc1408f4422', 1798620182667);
INSERT INTO icefront.changes VALUES (133, 'datasets', '01a2c61df898776cac32db370c395eba', 1798620182682);
INSERT INTO icefront.changes VALUES (134, 'datasets', '01a2c61df898776cac32db370c395eba', 1798620182694);
INSERT INTO icefront.changes VALUES (135, 'datasets', '01a2c61df898776cac32db370c395eba', 1798620182721);
INSERT INTO icefront.changes VALUES (136, 'datasets', '01a2c61df898776cac32db370c395eba', 1798620182729);
INSERT INTO icefront.changes VALUES (137, 'datasets', '01a2c61df898776cac32db370c395eba', 1798620182736);
INSERT INTO icefront.changes VALUES (138, 'datasets', '01a2c61df8d974b1a0124c42b8fd979c', 1798620182751);
INSERT INTO icefront.changes VALUES (139, 'datasets', '01a2c61df8d974b1a0124c42b8fd979c', 1798620182768);
INSERT INTO icefront.changes VALUES (140, 'datasets', '01a2c61df8d974b1a0124c42b8fd979c', 1798620182776);
INSERT INTO icefront.changes VALUES (141, 'datasets', '01a2c61df905723a97513b3b20dac0fb', 1798620182795);
INSERT INTO icefront.changes VALUES (142, 'datasets', '01a2c61df905723a97513b3b20dac0fb', 1798620182807);
INSERT INTO icefront.changes VALUES (143, 'datasets', '01a2c61df93770a3a75e6acf287e72d3', 1798620182842);
INSERT INTO icefront.changes VALUES (144, 'datasets', '01a2c61df94b701a832ddb6443da8908', 1798620182862);
INSERT INTO icefront.changes VALUES (145, 'datasets', '01a2c61df94b701a832ddb6443da8908', 1798620182873);
INSERT INTO icefront.changes VALUES (146, 'datasets', '01a2c61df97872afbb3fd56f454d94d8', 1798620182906);
INSERT INTO icefront.changes VALUES (147, 'datasets', '01a2c61df97872afbb3fd56f454d94d8', 1798620182917);
INSERT INTO icefront.changes VALUES (148, 'datasets', '01a2c61df97872afbb3fd56f454d94d8', 1798620183100);
INSERT INTO icefront.dataset_details VALUES ('01a2c61dcda37352884fb9e59e237ffc', '01a2c61dcc247366a51271c1aca8c6d0', '[{"id":1,"name":"id","type":"long","required":false},{"id":2,"name":"note","type":"string","required":false}]', NULL, 'null', 'null', 0, 0, 1798620171692, 1798620171692, 0, 1, 1798620171692);
INSERT INTO icefront.dataset_details VALUES ('01a2c61dcde3715a9d4398690036262c', '01a2c61dcc247366a51271c1aca8c6d0', '[{"id":1,"name":"id","type":"long","required":false},{"id":2,"name":"note","type":"string","required":false}]', NULL, 'null', '"select * from orders"', NULL, NULL, 1798620171761, 1798620171760, 0, 0, 1798620171761);
INSERT INTO icefront.dataset_details VALUES ('01a2c61dce777068a67803b3f2bd9b2a', '01a2c61dcc247366a51271c1aca8c6d0', '[{"id":1,"name":"id","type":"long","required":false},{"id":2,"name":"note","type":"string","required":false}]', NULL, 'null', 'null', 0, 0, 1798620171908, 1798620171908, 0, 1, 1798620171908);
INSERT INTO icefront.dataset_details VALUES ('01a2c61dcdbf74b181d764ddb7ee0699', '01a2c61dcc247366a51271c1aca8c6d0', '[{"id":1,"name":"id","type":"long","required":false},{"id":2,"name":"note","type":"string","required":false}]', '"It''s \"main.sales.orders\", déjà vu"', 'null', 'null', 12, 3400, 1798620171732, 1798620172007, 0, 0, 1798620171781);
INSERT INTO icefront.dataset_details VALUES ('01a2c61dcf0372d5b38bba8fdf177be0', '01a2c61dcc247366a51271c1aca8c6d0', '[{"id":1,"name":"id","type":"long","required":false},{"id":2,"name":"note","type":"string","required":false}]', NULL, 'null', 'null', 0, 0, 1798620172047, 1798620172047, 0, 1, 1798620172047);
INSERT INTO icefront.dataset_details VALUES ('01a2c61dce887063b6a4eeaa565a2809', '01a2c61dcc247366a51271c1aca8c6d0', '[{"id":1,"name":"id","type":"long","required":false},{"id":2,"name":"note","type":"string","required":false}]', NULL, 'null', 'null', NULL, NULL, 1798620171927, 1798620172056, 0, 0, 1798620171927);
INSERT INTO icefront.dataset_details VALUES ('01a2c61dd1187134ad81ebefeb44912b', '01a2c61dd09c73909ab39ca6a98281e4', '[{"id":1,"name":"id","type":"long","required":false},{"id":2,"name":"note","type":"string","required":false}]', NULL, 'null', 'null', NULL, NULL, 1798620172603, 1798620172587, 0, 0, 1798620172603);
INSERT INTO icefront.dataset_details VALUES ('01a2c61dd0dd71d9be7673ba39066b10', '01a2c61dd09c73909ab39ca6a98281e4', '[{"id":1,"name":"id","type":"long","required":false},{"id":2,"name":"note","type":"string","required":false}]', NULL, 'null', 'null', NULL, NULL, 1798620172550, 1798620172522, 0, 0, 1798620172620);
INSERT INTO icefront.dataset_details VALUES ('01a2c61dd15871aca54612f2bb3a9748', '01a2c61dd09c73909ab39ca6a98281e4', '[{"id":1,"name":"id","type":"long","required":false},{"id":2,"name":"note","type":"string","required":false}]', NULL, 'null', 'null', 0, 0, 1798620172645, 1798620172645, 0, 1, 1798620172645);
INSERT INTO icefront.dataset_details VALUES ('01a2c61dd176752eba426deff3c9827b', '01a2c61dd09c73909ab39ca6a98281e4', '[{"id":1,"name":"id","type":"long","required":false},{"id":2,"name":"note","type":"string","required":false}]', NULL, 'null', 'null', 0, 0, 1798620172674, 1798620172674, 0, 1, 1798620172674);
INSERT INTO icefront.dataset_details VALUES ('01a2c61dd27e72df9f7a89c287670e57', '01a2c61dcc247366a51271c1aca8c6d0', '[{"id":1,"name":"id","type":"long","required":false},{"id":2,"name":"note","type":"string","required":false}]', NULL, 'null', 'null', 0, 0, 1798620172954, 1798620172954, 0, 1, 1798620172954);
INSERT INTO icefront.dataset_details VALUES ('01a2c61de7b17340a1306c40475cc9f3', '01a2c61dcc247366a51271c1aca8c6d0', '[{"id":1,"name":"id","type":"long","required":false},{"id":2,"name":"note","type":"string","required":false}]', NULL, 'null', 'null', NULL, NULL, 1798620178399, 1798620178412, 0, 0, 1798620178399);
INSERT INTO icefront.dataset_details VALUES ('01a2c61ded5777c5975d68dbb9f69f7b', '01a2c61dcc247366a51271c1aca8c6d0', '[{"id":1,"name":"id","type":"long","required":false},{"id":2,"name":"note","type":"string","required":false}]', NULL, 'null', 'null', 0, 0, 1798620179823, 1798620179822, 0, 1, 1798620179823);
INSERT INTO icefront.dataset_details VALUES ('01a2c61df84975efa38e8fc1408f4422', '01a2c61dcc247366a51271c1aca8c6d0', '[{"id":1,"name":"id","type":"long","required":false},{"id":2,"name":"note","type":"string","required":false}]', NULL, 'null', 'null', NULL, NULL, 1798620182623, 1798620182634, 1798620182664, 0, 1798620182623);
INSERT INTO icefront.dataset_details VALUES ('01a2c61df6d872729ff3fbb7d06ed165', '01a2c61dcc247366a51271c1aca8c6d0', '[{"id":1,"name":"id","type":"long","required":false},{"id":2,"name":"note","type":"string","required":false}]', NULL, 'null', 'null', NULL, NULL, 1798620182251, 1798620182267, 1798620182292, 0, 1798620182251);
INSERT INTO icefront.dataset_details VALUES ('01a2c61df7297534a59d2096f8b5370a', '01a2c61dcc247366a51271c1aca8c6d0', '[{"id":1,"name":"id","type":"long","required":false},{"id":2,"name":"note","type":"string","required":false}]', NULL, 'null', 'null', NULL, NULL, 1798620182330, 1798620182340, 1798620182371, 0, 1798620182330);
INSERT INTO icefront.dataset_details VALUES ('01a2c61df773711f9dc8dd90487c4352', '01a2c61dcc247366a51271c1aca8c6d0', '[{"id":1,"name":"id","type":"long","required":false},{"id":2,"name":"note","type":"string","required":false}]', NULL, 'null', 'null', 0, 0, 1798620182405, 1798620182405, 0, 1, 1798620182405);
INSERT INTO icefront.dataset_details VALUES ('01a2c61df7a771b7a7297a7a03b4e7bf', '01a2c61dcc247366a51271c1aca8c6d0', '[{"id":1,"name":"id","type":"long","required":false},{"id":2,"name":"note","type":"string","required":false}]', NULL, 'null', 'null', 0, 0, 1798620182452, 1798620182451, 0, 1, 1798620182452);
INSERT INTO icefront.dataset_details VALUES ('01a2c61df97872afbb3fd56f454d94d8', '01a2c61dcc247366a51271c1aca8c6d0', '[{"id":1,"name":"id","type":"long","required":false},{"id":2,"name":"note","type":"string","required":false}]', NULL, 'null', 'null', NULL, NULL, 1798620182919, 1798620182932, 1798620183106, 0, 1798620182919);
INSERT INTO icefront.dataset_details VALUES ('01a2c61df898776cac32db370c395eba', '01a2c61dcc247366a51271c1aca8c6d0', '[{"id":1,"name":"id","type":"long","required":false},{"id":2,"name":"note","type":"string","required":false}]', NULL, 'null', 'null', NULL, NULL, 1798620182696, 1798620182705, 1798620182733, 0, 1798620182696);
INSERT INTO icefront.dataset_details VALUES ('01a2c61df8d974b1a0124c42b8fd979c', '01a2c61dcc247366a51271c1aca8c6d0', '[{"id":1,"name":"id","type":"long","required":false},{"id":2,"name":"note","type":"string","required":false}]', NULL, 'null', 'null', 0, 0, 1798620182770, 1798620182770, 0, 1, 1798620182770);
INSERT INTO icefront.dataset_details VALUES ('01a2c61df905723a97513b3b20dac0fb', '01a2c61dcc247366a51271c1aca8c6d0', '[{"id":1,"name":"id","type":"long","required":false},{"id":2,"name":"note","type":"string","required":false}]', NULL, 'null', 'null', 0, 0, 1798620182809, 1798620182808, 0, 1, 1798620182809);
INSERT INTO icefront.dataset_details VALUES ('01a2c61df94b701a832ddb6443da8908', '01a2c61dcc247366a51271c1aca8c6d0', '[{"id":1,"name":"id","type":"long","required":false},{"id":2,"name":"note","type":"string","required":false}]', NULL, 'null', 'null', 0, 0, 1798620182875, 1798620182875, 0, 1, 1798620182875);
INSERT INTO icefront.dataset_transactions VALUES ('01a2c61dceb9725f9d36ed50535b4e1d', 0, '01a2c61dcc247366a51271c1aca8c6d0', '01a2c61dcdbf74b181d764ddb7ee0699', 'label', 'header', '01a2c61dcc327774ac33e22972732f17', 'admin', '01a2c61dcc327774ac33e22972732f17', 'admin', '', 'append', '{"creates":false,"reshapes":false,"totals":{"rows":null,"exact":false,"bytes":null},"snapshots":[{"id":1,"parent":null,"sequence_number":1,"manifest_list":"file://$ROOT/w_physical/3bd11b56-4b56-4b2d-b36e-a148621be4e9/metadata/snap-1.avro"}],"refs":[{"name":"main","from":"absent","to":1}]}', 'committed', 'd60aa597-a5f7-4138-9809-a9d51ed3d624', 1798620171961, 1798620196960, 1798620171972, '30babffa338305526a2d6a1768ec74c26e75cff5a8c3b96399597599251c2633', NULL, '', 1);
INSERT INTO icefront.dataset_transactions VALUES ('01a2c61dd0ea738ba4867d4d69e5dee8', 0, '01a2c61dd09c73909ab39ca6a98281e4', '01a2c61dd0dd71d9be7673ba39066b10', 'day1', 'header', '01a2c61dd0a876dc8f2a37884010eba0', 'admin', '01a2c61dd0a876dc8f2a37884010eba0', 'admin', '', 'create', '{"creates":true,"reshapes":true,"totals":{"rows":null,"exact":false,"bytes":null},"snapshots":[{"id":1,"parent":null,"sequence_number":1,"manifest_list":"file://$ROOT/w_physical/d797604c-d365-4c7c-a7aa-8966bbccedd5/metadata/snap-1.avro"}],"refs":[{"name":"main","from":"absent","to":1}]}', 'committed', 'a3bb7d60-a3e3-464e-a706-c293ab995ef2', 1798620172522, 1798620197521, 1798620172546, 'b73e591febb9b13492ee53e56a5e4443972f67b8e1fc4d4fa6aaaf2c3e49c5a8', NULL, '', 1);
INSERT INTO icefront.dataset_transactions VALUES ('01a2c61dcec872488434d98f04e482e7', 0, '01a2c61dcc247366a51271c1aca8c6d0', '01a2c61dcdbf74b181d764ddb7ee0699', '01a2c61d-cec8-7248-8434-d9904488cb97', 'generated', '01a2c61dcc327774ac33e22972732f17', 'admin', '01a2c61dcc327774ac33e22972732f17', 'admin', '', 'append', '{"creates":false,"reshapes":false,"totals":{"rows":null,"exact":false,"bytes":null},"snapshots":[{"id":9,"parent":null,"sequence_number":1,"manifest_list":"file://$ROOT/w_physical/3bd11b56-4b56-4b2d-b36e-a148621be4e9/metadata/snap-9.avro"}],"refs":[{"name":"main","from":"absent","to":9}]}', 'rejected', 'cfe28f6a-021e-466e-8826-a41f554078f8', 1798620171976, 1798620196976, 1798620171987, 'de12bc67eee04ab067cc88ac9f914aa60046a970b2be2d5df82c1ab7e3578032', NULL, '01a2c61dcec872488434d98f04e482e7', 0);
INSERT INTO icefront.dataset_transactions VALUES ('01a2c61dcee77761bf1a5a3bb7c30866', 0, '01a2c61dcc247366a51271c1aca8c6d0', '01a2c61dcdbf74b181d764ddb7ee0699', 'load', 'operation', '01a2c61dce07764f83db4466bc9dafbb', 'ann', '01a2c61dce587749b1742744d38687c8', 'spark', '', 'append', '{"creates":false,"reshapes":false,"totals":{"rows":12,"exact":false,"bytes":3400},"snapshots":[{"id":2,"parent":1,"sequence_number":2,"manifest_list":"file://$ROOT/w_physical/3bd11b56-4b56-4b2d-b36e-a148621be4e9/metadata/snap-2.avro"}],"refs":[{"name":"main","from":{"at":1},"to":2}]}', 'committed', '223d5007-b501-4e1f-bcbd-da3ed8ce3384', 1798620172007, 1798620197006, 1798620172016, '720b272b5a11d7deca40b7a6a02e93630f45be9bef820d39ab2d2d6c007d415e', NULL, '', 1);
INSERT INTO icefront.dataset_transactions VALUES ('01a2c61dcf1877b2b8716bdc9129edab', 0, '01a2c61dcc247366a51271c1aca8c6d0', '01a2c61dce887063b6a4eeaa565a2809', 'nightly', 'operation', '01a2c61dce07764f83db4466bc9dafbb', 'ann', '01a2c61dce587749b1742744d38687c8', 'spark', '', 'append', '{"creates":false,"reshapes":false,"totals":{"rows":null,"exact":false,"bytes":null},"snapshots":[{"id":1,"parent":null,"sequence_number":1,"manifest_list":"file://$ROOT/w_physical/2fd53cac-20d3-4a0f-bcf9-7fc860539338/metadata/snap-1.avro"}],"refs":[{"name":"main","from":"absent","to":1}]}', 'committed', '6623a793-a2e6-470d-bbb1-5333db85204c', 1798620172056, 1798620197055, 1798620172064, 'a007c6c596ae40d46d1c7e9ffdd6a5294836bec06174999d1110410ee9fece7e', '01a2c61dcefd76d09cb7fd23a49fe515/mainsaleswritten_once', '', 1);
INSERT INTO icefront.dataset_transactions VALUES ('01a2c61dd12b755296961d29304164c3', 0, '01a2c61dd09c73909ab39ca6a98281e4', '01a2c61dd1187134ad81ebefeb44912b', 'day2', 'header', '01a2c61dd0a876dc8f2a37884010eba0', 'admin', '01a2c61dd0a876dc8f2a37884010eba0', 'admin', '', 'create', '{"creates":true,"reshapes":true,"totals":{"rows":null,"exact":false,"bytes":null},"snapshots":[{"id":2,"parent":null,"sequence_number":1,"manifest_list":"file://$ROOT/w_physical/0a8262a1-b3a7-4ab2-a82c-d0e1539321aa/metadata/snap-2.avro"}],"refs":[{"name":"main","from":"absent","to":2}]}', 'committed', '49ecabdb-b9a9-42ea-aeaf-2bdfc59b0288', 1798620172587, 1798620197586, 1798620172599, '4d844320ba56d26eacac39273720727b43b8ee815544b259b99fb53155fc124c', NULL, '', 1);
INSERT INTO icefront.dataset_transactions VALUES ('01a2c61de7ec700ca7abae2eb058ca48', 0, '01a2c61dcc247366a51271c1aca8c6d0', '01a2c61de7b17340a1306c40475cc9f3', '01a2c61d-e7ec-700c-a7ab-ae2f8c6f82aa', 'generated', '01a2c61dcc327774ac33e22972732f17', 'admin', '01a2c61dcc327774ac33e22972732f17', 'admin', '', 'append', '{"creates":false,"reshapes":false,"totals":{"rows":null,"exact":false,"bytes":null},"snapshots":[{"id":1,"parent":null,"sequence_number":1,"manifest_list":"file://$ROOT/w_physical/bc358843-bbdb-42da-80cf-4f3a547e7896/metadata/snap-1.avro"}],"refs":[{"name":"main","from":"absent","to":1}]}', 'committed', 'c734ad31-7627-43dc-b544-52da78e669a8', 1798620178412, 1798620203412, 1798620178422, 'a409e43a0edbaee189a197c8ed3bcdf24466b1bacfd3b49ca05097e20880196e', NULL, '', 1);
INSERT INTO icefront.dataset_transactions VALUES ('01a2c61dee6a72c8b9c8ae276670a353', 0, '01a2c61dcc247366a51271c1aca8c6d0', '01a2c61ded5777c5975d68dbb9f69f7b', '01a2c61d-ee6a-72c8-b9c8-ae28304c8c7c', 'generated', '01a2c61dcc327774ac33e22972732f17', 'admin', '01a2c61dcc327774ac33e22972732f17', 'admin', '', 'append', '{"creates":false,"reshapes":false,"totals":{"rows":null,"exact":false,"bytes":null},"snapshots":[{"id":1,"parent":null,"sequence_number":1,"manifest_list":"file://$ROOT/w_physical/a8964a59-2864-4f59-b948-86ab284f4c00/metadata/snap-1.avro"}],"refs":[{"name":"main","from":"absent","to":1}]}', 'unknown', 'dc3c6604-29e8-40e9-b3ea-d9d13718176a', 1798620180074, 1798620182073, NULL, '2748db20e470548ecc86acf01bbc4736d0ac6dd7e81000ada1b9d3a683df4bc5', NULL, '', 1);
INSERT INTO icefront.dataset_transactions VALUES ('01a2c61df6be773f8fb411a2e41b2323', 0, '01a2c61dcc247366a51271c1aca8c6d0', '01a2c61df6b075a3afdb228846197800', '01a2c61d-f6be-773f-8fb4-11a39c75c80a', 'generated', '01a2c61dcc327774ac33e22972732f17', 'admin', '01a2c61dcc327774ac33e22972732f17', 'admin', '', 'create', '{"creates":true,"reshapes":true,"totals":{"rows":null,"exact":false,"bytes":null},"snapshots":[{"id":1,"parent":null,"sequence_number":1,"manifest_list":"file://$ROOT/w_physical/7b86ba80-0133-4e51-86ac-5d4ae07f1682/metadata/snap-1.avro"}],"refs":[{"name":"main","from":"absent","to":1}]}', 'pending', 'f3941e6e-4cfb-4a2e-b760-57fc3edf803c', 1798620182206, 1798620207205, NULL, '22b909ea5781564d54c84e197fca5f0a0ef94bfbba33145d9c1805f2ad319954', NULL, '', 1);
INSERT INTO icefront.dataset_transactions VALUES ('01a2c61df6fa7149af81fd794e8f2087', 0, '01a2c61dcc247366a51271c1aca8c6d0', '01a2c61df6d872729ff3fbb7d06ed165', '01a2c61d-f6fa-7149-af81-fd7a0d4dca13', 'generated', '01a2c61dcc327774ac33e22972732f17', 'admin', '01a2c61dcc327774ac33e22972732f17', 'admin', '', 'append', '{"creates":false,"reshapes":false,"totals":{"rows":null,"exact":false,"bytes":null},"snapshots":[{"id":1,"parent":null,"sequence_number":1,"manifest_list":"file://$ROOT/w_physical/21537deb-ddbd-49ea-9130-a3c2449fcf04/metadata/snap-1.avro"}],"refs":[{"name":"main","from":"absent","to":1}]}', 'committed', 'a2b5e08b-16bc-426c-b173-906a1fa0fbe3', 1798620182267, 1798620207265, 1798620182278, 'e1c2d4cc7661e0d2754ea87f3d23fa7a8416e8f38b1270cb8e3dfe28cf32430c', NULL, '', 1);
INSERT INTO icefront.dataset_transactions VALUES ('01a2c61df744754b9d5394f1688b246b', 0, '01a2c61dcc247366a51271c1aca8c6d0', '01a2c61df7297534a59d2096f8b5370a', '01a2c61d-f744-754b-9d53-94f2e3a01b30', 'generated', '01a2c61dcc327774ac33e22972732f17', 'admin', '01a2c61dcc327774ac33e22972732f17', 'admin', '', 'append', '{"creates":false,"reshapes":false,"totals":{"rows":null,"exact":false,"bytes":null},"snapshots":[{"id":1,"parent":null,"sequence_number":1,"manifest_list":"file://$ROOT/w_physical/97f39f13-9521-4355-aac3-89485eac091b/metadata/snap-1.avro"}],"refs":[{"name":"main","from":"absent","to":1}]}', 'committed', '1f72af49-3a1d-4f50-9505-99589ff36bc4', 1798620182340, 1798620207340, 1798620182350, 'b97cb6c2344b56ed05fc5f5788f238fc69d02b2136a6f48a848ac3b64a37875b', NULL, '', 1);
INSERT INTO icefront.dataset_transactions VALUES ('01a2c61df7b77348b2690fb1716ac095', 0, '01a2c61dcc247366a51271c1aca8c6d0', '01a2c61df7a771b7a7297a7a03b4e7bf', '01a2c61d-f7b7-7348-b269-0fb20d9caa95', 'generated', '01a2c61dcc327774ac33e22972732f17', 'admin', '01a2c61dcc327774ac33e22972732f17', 'admin', '', 'append', '{"creates":false,"reshapes":false,"totals":{"rows":null,"exact":false,"bytes":null},"snapshots":[{"id":1,"parent":null,"sequence_number":1,"manifest_list":"s3://elsewhere/commit_landed.avro"}],"refs":[{"name":"main","from":"absent","to":1}]}', 'pending', '0e84f18d-5807-438b-982e-354bede1db3e', 1798620182455, 1798620207455, NULL, 'c091b82b1bd376e51b84ea32a0595c8b75554dfc87139428dc2e6714b4adccbb', NULL, '', 1);
INSERT INTO icefront.dataset_transactions VALUES ('01a2c61df8377115b0a6f2eb357a59b2', 0, '01a2c61dcc247366a51271c1aca8c6d0', '01a2c61df81c7332aae707705a12a6ff', '01a2c61d-f837-7115-b0a6-f2ecf22a80b1', 'generated', '01a2c61dcc327774ac33e22972732f17', 'admin', '01a2c61dcc327774ac33e22972732f17', 'admin', '', 'create', '{"creates":true,"reshapes":true,"totals":{"rows":null,"exact":false,"bytes":null},"snapshots":[{"id":1,"parent":null,"sequence_number":1,"manifest_list":"file://$ROOT/w_physical/b72ba172-449e-4f12-be09-ce704379dfb7/metadata/snap-1.avro"}],"refs":[{"name":"main","from":"absent","to":1}]}', 'pending', '49fd2c52-0d0a-4225-b897-9f46c991489e', 1798620182584, 1798620207582, NULL, '6cf5edf98fb9fef96ce9ec45813fd1b5cbd5fde9ccf2db708b9e3bdde385d745', NULL, '', 1);
INSERT INTO icefront.dataset_transactions VALUES ('01a2c61df86a779e9e9607a3d546be86', 0, '01a2c61dcc247366a51271c1aca8c6d0', '01a2c61df84975efa38e8fc1408f4422', '01a2c61d-f86a-779e-9e96-07a4c03d3777', 'generated', '01a2c61dcc327774ac33e22972732f17', 'admin', '01a2c61dcc327774ac33e22972732f17', 'admin', '', 'append', '{"creates":false,"reshapes":false,"totals":{"rows":null,"exact":false,"bytes":null},"snapshots":[{"id":1,"parent":null,"sequence_number":1,"manifest_list":"file://$ROOT/w_physical/406f76b5-09d6-4d74-8088-1dfd4edf00b5/metadata/snap-1.avro"}],"refs":[{"name":"main","from":"absent","to":1}]}', 'committed', '98c4b2e8-0ee4-4d1b-867f-c3d9220247f0', 1798620182634, 1798620207633, 1798620182647, 'a45b7642297339b515e96e266ae47646fbc5863b2f00400b1349847f5ed14daa', NULL, '', 1);
INSERT INTO icefront.dataset_transactions VALUES ('01a2c61df8b1706c9e507d9c731d6c1b', 0, '01a2c61dcc247366a51271c1aca8c6d0', '01a2c61df898776cac32db370c395eba', '01a2c61d-f8b1-706c-9e50-7d9d25cd1d44', 'generated', '01a2c61dcc327774ac33e22972732f17', 'admin', '01a2c61dcc327774ac33e22972732f17', 'admin', '', 'append', '{"creates":false,"reshapes":false,"totals":{"rows":null,"exact":false,"bytes":null},"snapshots":[{"id":1,"parent":null,"sequence_number":1,"manifest_list":"file://$ROOT/w_physical/86a967eb-432a-4896-b6eb-b57c5323f0f5/metadata/snap-1.avro"}],"refs":[{"name":"main","from":"absent","to":1}]}', 'committed', '05e34f57-a95f-4c40-b4aa-4ba0a5250e7c', 1798620182705, 1798620207704, 1798620182715, 'f65590d700c15efc0b7d7f1295a0674f71be74486915f5b313d6cccc8fa7cfed', NULL, '', 1);
INSERT INTO icefront.dataset_transactions VALUES ('01a2c61df91e7709ae4ed81f6e23623b', 0, '01a2c61dcc247366a51271c1aca8c6d0', '01a2c61df905723a97513b3b20dac0fb', '01a2c61d-f91e-7709-ae4e-d8203f3ed8b9', 'generated', '01a2c61dcc327774ac33e22972732f17', 'admin', '01a2c61dcc327774ac33e22972732f17', 'admin', '', 'append', '{"creates":false,"reshapes":false,"totals":{"rows":null,"exact":false,"bytes":null},"snapshots":[{"id":1,"parent":null,"sequence_number":1,"manifest_list":"s3://elsewhere/commit_lost.avro"}],"refs":[{"name":"main","from":"absent","to":1}]}', 'pending', 'ad0d7b81-2f3d-4eae-b632-c9a0b05f7ed3', 1798620182814, 1798620207813, NULL, 'e80b3ad84fe1eb34b0329ce0d67bca46d3df4d0c96ec9e8a67f66b60853eed6c', NULL, '', 1);
INSERT INTO icefront.dataset_transactions VALUES ('01a2c61df96073628fdb272913c0d41f', 0, '01a2c61dcc247366a51271c1aca8c6d0', '01a2c61df94b701a832ddb6443da8908', '01a2c61d-f960-7362-8fdb-272a0819ccc8', 'generated', '01a2c61dcc327774ac33e22972732f17', 'admin', '01a2c61dcc327774ac33e22972732f17', 'admin', '', 'metadata', '{"creates":false,"reshapes":false,"totals":null,"snapshots":[],"updates":["set properties"],"refs":[],"properties":["3c9d591045bc8876"]}', 'pending', '3d57f18b-146b-40af-b701-b04f63cd144e', 1798620182880, 1798620207879, NULL, NULL, NULL, '', 1);
INSERT INTO icefront.dataset_transactions VALUES ('01a2c61df9947631b39b7ba895fc1d6a', 0, '01a2c61dcc247366a51271c1aca8c6d0', '01a2c61df97872afbb3fd56f454d94d8', '01a2c61d-f994-7631-b39b-7ba9b70f0c73', 'generated', '01a2c61dcc327774ac33e22972732f17', 'admin', '01a2c61dcc327774ac33e22972732f17', 'admin', '', 'append', '{"creates":false,"reshapes":false,"totals":{"rows":null,"exact":false,"bytes":null},"snapshots":[{"id":1,"parent":null,"sequence_number":1,"manifest_list":"file://$ROOT/w_physical/729fbe11-7d74-4dcd-a763-80bf551fad27/metadata/snap-1.avro"}],"refs":[{"name":"main","from":"absent","to":1}]}', 'committed', '3cffea71-03bb-45cf-9ba3-369d46295c87', 1798620182932, 1798620207931, 1798620182944, '2535322a4b2b35149e6370e97593d296c1ca622180875974d0cef3be531d8ecf', NULL, '', 1);
INSERT INTO icefront.datasets VALUES ('01a2c61dcda37352884fb9e59e237ffc', '01a2c61dcc247366a51271c1aca8c6d0', '01a2c61dcc2771e9a25ed5b34409a770', '01a2c61dcda7762bbe0ab942cc1c1c9f', 'adopted', 'adopted', 'table', '00000000000000000000000000000000', NULL, 'legacy', 'adopted', '["file://$ROOT/w_physical/91f6438a-02f8-4f17-9e5b-ed93a0e22a7f"]', 'active', NULL, 1798620171683, -8982256152662181462);
INSERT INTO icefront.datasets VALUES ('01a2c61dd15871aca54612f2bb3a9748', '01a2c61dd09c73909ab39ca6a98281e4', '01a2c61dd09e7707b489fc225b56aa66', '01a2c61dd0bb70f6a058415636a372f3', 'purged', NULL, 'table', '01a2c61dd0a876dc8f2a37884010eba0', NULL, 'envspace', 'ds_01a2c61dd15871aca54612f2bb3a9748', '[]', 'abandoned', '{"since":1798620172659,"due":1798623772659,"actor":"00000000-0000-0000-0000-000000000000","registered":false,"declared":false,"purge":false,"published":true}', 1798620172632, -7341739437191531098);
INSERT INTO icefront.datasets VALUES ('01a2c61dcdbf74b181d764ddb7ee0699', '01a2c61dcc247366a51271c1aca8c6d0', '01a2c61dcc2771e9a25ed5b34409a770', '01a2c61dccf674009e065ff883628366', 'orders', 'orders', 'table', '01a2c61dcc327774ac33e22972732f17', NULL, 'envspace', 'ds_01a2c61dcdbf74b181d764ddb7ee0699', '["file://$ROOT/w_physical/3bd11b56-4b56-4b2d-b36e-a148621be4e9"]', 'active', NULL, 1798620171711, -9038046743662466358);
INSERT INTO icefront.datasets VALUES ('01a2c61dcde3715a9d4398690036262c', '01a2c61dcc247366a51271c1aca8c6d0', '01a2c61dcc2771e9a25ed5b34409a770', '01a2c61dccf674009e065ff883628366', 'report', 'report', 'view', '01a2c61dcc327774ac33e22972732f17', NULL, 'envspace', 'ds_01a2c61dcde3715a9d4398690036262c', '["file://$ROOT/w_physical/9606bb02-55e7-4ddf-8a88-a0abec4a6108"]', 'active', NULL, 1798620171747, -8240554753917503435);
INSERT INTO icefront.datasets VALUES ('01a2c61dce777068a67803b3f2bd9b2a', '01a2c61dcc247366a51271c1aca8c6d0', '01a2c61dcc2771e9a25ed5b34409a770', '01a2c61dccf674009e065ff883628366', 'target', 'target', 'table', '01a2c61dcc327774ac33e22972732f17', NULL, 'envspace', 'ds_01a2c61dce777068a67803b3f2bd9b2a', '["file://$ROOT/w_physical/bc64c04a-d68c-4fbd-9461-e0b58381e819"]', 'active', NULL, 1798620171895, -8782877442851831557);
INSERT INTO icefront.datasets VALUES ('01a2c61dce887063b6a4eeaa565a2809', '01a2c61dcc247366a51271c1aca8c6d0', '01a2c61dcc2771e9a25ed5b34409a770', '01a2c61dccf674009e065ff883628366', 'written_once', 'written_once', 'table', '01a2c61dcc327774ac33e22972732f17', NULL, 'envspace', 'ds_01a2c61dce887063b6a4eeaa565a2809', '["file://$ROOT/w_physical/2fd53cac-20d3-4a0f-bcf9-7fc860539338"]', 'active', NULL, 1798620171912, -8740618358021433996);
INSERT INTO icefront.datasets VALUES ('01a2c61dcf0372d5b38bba8fdf177be0', '01a2c61dcc247366a51271c1aca8c6d0', '01a2c61dcc2771e9a25ed5b34409a770', '01a2c61dccf674009e065ff883628366', 'born', 'born', 'table', '01a2c61dce07764f83db4466bc9dafbb', '01a2c61dcefd76d09cb7fd23a49fe515', 'envspace', 'ds_01a2c61dcf0372d5b38bba8fdf177be0', '["file://$ROOT/w_physical/15f24cdc-fead-4610-9820-8a9b7818be3a"]', 'active', NULL, 1798620172035, -8177023605549178605);
INSERT INTO icefront.datasets VALUES ('01a2c61dd176752eba426deff3c9827b', '01a2c61dd09c73909ab39ca6a98281e4', '01a2c61dd09e7707b489fc225b56aa66', '01a2c61dd0bb70f6a058415636a372f3', 'events', 'events', 'table', '01a2c61dd0a876dc8f2a37884010eba0', NULL, 'envspace', 'ds_01a2c61dd176752eba426deff3c9827b', '["file://$ROOT/w_physical/11c9a1a3-f39e-4e3a-98a9-3e8e69279c00"]', 'active', NULL, 1798620172662, -8861479861037022406);
INSERT INTO icefront.datasets VALUES ('01a2c61dd1187134ad81ebefeb44912b', '01a2c61dd09c73909ab39ca6a98281e4', '01a2c61dd09e7707b489fc225b56aa66', '01a2c61dd0bb70f6a058415636a372f3', 'orders', 'orders', 'table', '01a2c61dd0a876dc8f2a37884010eba0', NULL, 'envspace', 'ds_01a2c61dd1187134ad81ebefeb44912b', '["file://$ROOT/w_physical/0a8262a1-b3a7-4ab2-a82c-d0e1539321aa"]', 'active', NULL, 1798620172568, -5525015750260405218);
INSERT INTO icefront.datasets VALUES ('01a2c61dd0dd71d9be7673ba39066b10', '01a2c61dd09c73909ab39ca6a98281e4', '01a2c61dd09e7707b489fc225b56aa66', '01a2c61dd0bb70f6a058415636a372f3', 'orders_backup', NULL, 'table', '01a2c61dd0a876dc8f2a37884010eba0', NULL, 'envspace', 'ds_01a2c61dd0dd71d9be7673ba39066b10', '["file://$ROOT/w_physical/d797604c-d365-4c7c-a7aa-8966bbccedd5"]', 'dropped', '{"since":1798620172625,"due":1799224972625,"actor":"01a2c61d-d0a8-76dc-8f2a-37884010eba0","registered":false,"declared":false,"purge":false,"published":false}', 1798620172509, -7615083136243355501);
INSERT INTO icefront.datasets VALUES ('01a2c61dd27e72df9f7a89c287670e57', '01a2c61dcc247366a51271c1aca8c6d0', '01a2c61dcc2771e9a25ed5b34409a770', '01a2c61dccf674009e065ff883628366', 'overdue', NULL, 'table', '01a2c61dcc327774ac33e22972732f17', NULL, 'envspace', 'ds_01a2c61dd27e72df9f7a89c287670e57', '["file://$ROOT/w_physical/54741462-e6e3-49fd-b5e7-165a068fc47c"]', 'dropped', '{"since":1798620172959,"due":1798620472959,"actor":"01a2c61d-cc32-7774-ac33-e22972732f17","registered":false,"declared":false,"purge":false,"published":false}', 1798620172926, -7518135455366572343);
INSERT INTO icefront.datasets VALUES ('01a2c61dda7c748d95d8910b72b57928', '01a2c61dcc247366a51271c1aca8c6d0', '01a2c61dcc2771e9a25ed5b34409a770', '01a2c61dccf674009e065ff883628366', 'abandoned_late', NULL, 'table', '01a2c61dcc327774ac33e22972732f17', NULL, 'envspace', 'ds_01a2c61dda7c748d95d8910b72b57928', '[]', 'abandoned', '{"since":1798620178045,"due":1798620182077,"actor":"00000000-0000-0000-0000-000000000000","registered":false,"declared":false,"purge":false,"published":false}', 1798620174973, -8697393741937379122);
INSERT INTO icefront.datasets VALUES ('01a2c61dd2aa7468b38fddbb711bd8bb', '01a2c61dcc247366a51271c1aca8c6d0', '01a2c61dcc2771e9a25ed5b34409a770', '01a2c61dccf674009e065ff883628366', 'abandoned', NULL, 'table', '01a2c61dcc327774ac33e22972732f17', NULL, 'envspace', 'ds_01a2c61dd2aa7468b38fddbb711bd8bb', '[]', 'abandoned', '{"since":1798620177190,"due":1798620180182,"actor":"00000000-0000-0000-0000-000000000000","registered":false,"declared":false,"purge":false,"published":false}', 1798620172970, -5777905191918040534);
INSERT INTO icefront.datasets VALUES ('01a2c61de7b17340a1306c40475cc9f3', '01a2c61dcc247366a51271c1aca8c6d0', '01a2c61dcc2771e9a25ed5b34409a770', '01a2c61dccf674009e065ff883628366', 'kept', NULL, 'table', '01a2c61dcc327774ac33e22972732f17', NULL, 'envspace', 'ds_01a2c61de7b17340a1306c40475cc9f3', '["file://$ROOT/w_physical/bc358843-bbdb-42da-80cf-4f3a547e7896"]', 'dropped', '{"since":1798620178432,"due":1799224978432,"actor":"01a2c61d-cc32-7774-ac33-e22972732f17","registered":false,"declared":false,"purge":false,"published":false}', 1798620178353, -4761053046870334737);
INSERT INTO icefront.datasets VALUES ('01a2c61de804721dad8c30b60dc66dd0', '01a2c61dcc247366a51271c1aca8c6d0', '01a2c61dcc2771e9a25ed5b34409a770', '01a2c61dccf674009e065ff883628366', 'declared', 'declared', 'table', '01a2c61dcc327774ac33e22972732f17', NULL, 'envspace', 'ds_01a2c61de804721dad8c30b60dc66dd0', '[]', 'declared', NULL, 1798620178436, -7725205683077297931);
INSERT INTO icefront.datasets VALUES ('01a2c61de809702a8158280c2994da89', '01a2c61dcc247366a51271c1aca8c6d0', '01a2c61dcc2771e9a25ed5b34409a770', '01a2c61dccf674009e065ff883628366', 'declared_staged', 'declared_staged', 'table', '01a2c61dcc327774ac33e22972732f17', NULL, 'envspace', 'ds_01a2c61de809702a8158280c2994da89', '["file://$ROOT/w_physical/85995bf1-7ffc-4560-9556-0a4fde145798"]', 'declared', '{"since":1798620178463,"due":1798706578463,"actor":"01a2c61d-cc32-7774-ac33-e22972732f17","stage":"85995bf1-7ffc-4560-9556-0a4fde145798","registered":false,"declared":true,"purge":false,"published":false}', 1798620178441, -7313074564700773511);
INSERT INTO icefront.datasets VALUES ('01a2c61de80f732f840163894c0ceae3', '01a2c61dcc247366a51271c1aca8c6d0', '01a2c61dcc2771e9a25ed5b34409a770', '01a2c61dccf674009e065ff883628366', 'staged', NULL, 'table', '01a2c61dcc327774ac33e22972732f17', NULL, 'envspace', 'ds_01a2c61de80f732f840163894c0ceae3', '["file://$ROOT/w_physical/36dedda9-e63b-4c6c-99ef-3e28788e1185"]', 'staged', '{"since":1798620178447,"due":1798706578447,"actor":"01a2c61d-cc32-7774-ac33-e22972732f17","stage":"36dedda9-e63b-4c6c-99ef-3e28788e1185","registered":false,"declared":false,"purge":false,"published":false}', 1798620178447, -5645096243881673701);
INSERT INTO icefront.datasets VALUES ('01a2c61ded5777c5975d68dbb9f69f7b', '01a2c61dcc247366a51271c1aca8c6d0', '01a2c61dcc2771e9a25ed5b34409a770', '01a2c61dccf674009e065ff883628366', 'commit_unknown', 'commit_unknown', 'table', '01a2c61dcc327774ac33e22972732f17', NULL, 'envspace', 'ds_01a2c61ded5777c5975d68dbb9f69f7b', '["file://$ROOT/w_physical/a8964a59-2864-4f59-b948-86ab284f4c00"]', 'active', NULL, 1798620179799, -6338634443884216704);
INSERT INTO icefront.datasets VALUES ('01a2c61df65e7120b8e74c221ebad742', '01a2c61dcc247366a51271c1aca8c6d0', '01a2c61dcc2771e9a25ed5b34409a770', '01a2c61dccf674009e065ff883628366', 'create_landed', 'create_landed', 'table', '01a2c61dcc327774ac33e22972732f17', NULL, 'envspace', 'ds_01a2c61df65e7120b8e74c221ebad742', '[]', 'creating', '{"since":1798620182110,"due":1798620184110,"actor":"01a2c61d-cc32-7774-ac33-e22972732f17","registered":false,"declared":false,"purge":false,"published":false}', 1798620182110, -5093684176527895459);
INSERT INTO icefront.datasets VALUES ('01a2c61df656701686f9178a94f9e0ec', '01a2c61dcc247366a51271c1aca8c6d0', '01a2c61dcc2771e9a25ed5b34409a770', '01a2c61dccf674009e065ff883628366', 'fill_landed', 'fill_landed', 'table', '01a2c61dcc327774ac33e22972732f17', NULL, 'envspace', 'ds_01a2c61df656701686f9178a94f9e0ec', '[]', 'creating', '{"since":1798620182134,"due":1798620184134,"actor":"01a2c61d-cc32-7774-ac33-e22972732f17","registered":false,"declared":true,"purge":false,"published":false}', 1798620182102, -7798576823636305487);
INSERT INTO icefront.datasets VALUES ('01a2c61df69a76709bcf49d6536d2a1b', '01a2c61dcc247366a51271c1aca8c6d0', '01a2c61dcc2771e9a25ed5b34409a770', '01a2c61dccf674009e065ff883628366', 'register_landed', 'register_landed', 'table', '01a2c61dcc327774ac33e22972732f17', NULL, 'envspace', 'ds_01a2c61df69a76709bcf49d6536d2a1b', '[]', 'creating', '{"since":1798620182170,"due":1798620184170,"actor":"01a2c61d-cc32-7774-ac33-e22972732f17","registered":true,"declared":false,"purge":false,"published":false}', 1798620182170, -6737035561674406075);
INSERT INTO icefront.datasets VALUES ('01a2c61df6b075a3afdb228846197800', '01a2c61dcc247366a51271c1aca8c6d0', '01a2c61dcc2771e9a25ed5b34409a770', '01a2c61dccf674009e065ff883628366', 'stage_landed', 'stage_landed', 'table', '01a2c61dcc327774ac33e22972732f17', NULL, 'envspace', 'ds_01a2c61df6b075a3afdb228846197800', '["file://$ROOT/w_physical/7b86ba80-0133-4e51-86ac-5d4ae07f1682"]', 'creating', '{"since":1798620182210,"due":1798620184210,"actor":"01a2c61d-cc32-7774-ac33-e22972732f17","stage":"7b86ba80-0133-4e51-86ac-5d4ae07f1682","commit":"01a2c61d-f6be-773f-8fb4-11a2e41b2323","registered":false,"declared":false,"purge":false,"published":false}', 1798620182192, -7857309792956328672);
INSERT INTO icefront.datasets VALUES ('01a2c61df7cc73ea9027144051a18b81', '01a2c61dcc247366a51271c1aca8c6d0', '01a2c61dcc2771e9a25ed5b34409a770', '01a2c61dccf674009e065ff883628366', 'fill_lost', 'fill_lost', 'table', '01a2c61dcc327774ac33e22972732f17', NULL, 'envspace', 'ds_01a2c61df7cc73ea9027144051a18b81', '[]', 'creating', '{"since":1798620182502,"due":1798620184502,"actor":"01a2c61d-cc32-7774-ac33-e22972732f17","registered":false,"declared":true,"purge":false,"published":false}', 1798620182476, -5838391340505084177);
INSERT INTO icefront.datasets VALUES ('01a2c61df6d872729ff3fbb7d06ed165', '01a2c61dcc247366a51271c1aca8c6d0', '01a2c61dcc2771e9a25ed5b34409a770', '01a2c61dccf674009e065ff883628366', 'replace_landed', 'replace_landed', 'table', '01a2c61dcc327774ac33e22972732f17', NULL, 'envspace', 'ds_01a2c61df6d872729ff3fbb7d06ed165', '["file://$ROOT/w_physical/21537deb-ddbd-49ea-9130-a3c2449fcf04"]', 'replacing', '{"since":1798620182283,"due":1798620242283,"actor":"01a2c61d-cc32-7774-ac33-e22972732f17","registered":true,"declared":false,"purge":false,"published":false,"previous_metadata":"file://$ROOT/w_physical/21537deb-ddbd-49ea-9130-a3c2449fcf04/metadata/00001-a7b42df5-bdfb-42c4-a77f-f1414b96f295.metadata.json"}', 1798620182232, -7688747563735001500);
INSERT INTO icefront.datasets VALUES ('01a2c61df7297534a59d2096f8b5370a', '01a2c61dcc247366a51271c1aca8c6d0', '01a2c61dcc2771e9a25ed5b34409a770', '01a2c61dccf674009e065ff883628366', 'revive_landed', 'revive_landed', 'table', '01a2c61dcc327774ac33e22972732f17', NULL, 'envspace', 'ds_01a2c61df7297534a59d2096f8b5370a', '["file://$ROOT/w_physical/97f39f13-9521-4355-aac3-89485eac091b"]', 'replacing', '{"since":1798620182365,"due":1798620242365,"actor":"01a2c61d-cc32-7774-ac33-e22972732f17","registered":true,"declared":false,"purge":false,"published":false,"previous_metadata":"file://$ROOT/w_physical/97f39f13-9521-4355-aac3-89485eac091b/metadata/00001-4b008713-03d3-4615-98c2-3b577f7b387c.metadata.json","was_dropped":{"catalog":"01a2c61d-cc27-71e9-a25e-d5b34409a770","schema":"01a2c61d-ccf6-7400-9e06-5ff883628366","name":"revive_landed_before","drop":{"since":1798620182355,"due":1799224982355,"actor":"01a2c61d-cc32-7774-ac33-e22972732f17","registered":false,"declared":false,"purge":false,"published":false}}}', 1798620182313, -5565893785983258310);
INSERT INTO icefront.datasets VALUES ('01a2c61df773711f9dc8dd90487c4352', '01a2c61dcc247366a51271c1aca8c6d0', '01a2c61dcc2771e9a25ed5b34409a770', '01a2c61dccf674009e065ff883628366', 'purge_landed', NULL, 'table', '01a2c61dcc327774ac33e22972732f17', NULL, 'envspace', 'ds_01a2c61df773711f9dc8dd90487c4352', '["file://$ROOT/w_physical/596d0b81-7df0-4a60-83e5-ad0df48d9fbc"]', 'deleting', '{"since":1798620182409,"due":1798620184409,"actor":"01a2c61d-cc32-7774-ac33-e22972732f17","registered":false,"declared":false,"purge":true,"published":true}', 1798620182387, -5287088552212200972);
INSERT INTO icefront.datasets VALUES ('01a2c61df7a771b7a7297a7a03b4e7bf', '01a2c61dcc247366a51271c1aca8c6d0', '01a2c61dcc2771e9a25ed5b34409a770', '01a2c61dccf674009e065ff883628366', 'commit_landed', 'commit_landed', 'table', '01a2c61dcc327774ac33e22972732f17', NULL, 'envspace', 'ds_01a2c61df7a771b7a7297a7a03b4e7bf', '["file://$ROOT/w_physical/2099ed76-7f04-46ee-8177-98cb8dde1bce"]', 'active', NULL, 1798620182439, -6547329742667895909);
INSERT INTO icefront.datasets VALUES ('01a2c61df7d370b68cdabec8b407250a', '01a2c61dcc247366a51271c1aca8c6d0', '01a2c61dcc2771e9a25ed5b34409a770', '01a2c61dccf674009e065ff883628366', 'create_lost', 'create_lost', 'table', '01a2c61dcc327774ac33e22972732f17', NULL, 'envspace', 'ds_01a2c61df7d370b68cdabec8b407250a', '[]', 'creating', '{"since":1798620182483,"due":1798620184483,"actor":"01a2c61d-cc32-7774-ac33-e22972732f17","registered":false,"declared":false,"purge":false,"published":false}', 1798620182483, -9222893312256482687);
INSERT INTO icefront.datasets VALUES ('01a2c61df80971a1bb79be13b50f4302', '01a2c61dcc247366a51271c1aca8c6d0', '01a2c61dcc2771e9a25ed5b34409a770', '01a2c61dccf674009e065ff883628366', 'register_lost', 'register_lost', 'table', '01a2c61dcc327774ac33e22972732f17', NULL, 'envspace', 'ds_01a2c61df80971a1bb79be13b50f4302', '[]', 'creating', '{"since":1798620182537,"due":1798620184537,"actor":"01a2c61d-cc32-7774-ac33-e22972732f17","registered":true,"declared":false,"purge":false,"published":false}', 1798620182537, -5884975257123596986);
INSERT INTO icefront.datasets VALUES ('01a2c61df97872afbb3fd56f454d94d8', '01a2c61dcc247366a51271c1aca8c6d0', '01a2c61dcc2771e9a25ed5b34409a770', '01a2c61dccf674009e065ff883628366', 'held', 'held', 'table', '01a2c61dcc327774ac33e22972732f17', NULL, 'envspace', 'ds_01a2c61df97872afbb3fd56f454d94d8', '["file://$ROOT/w_physical/729fbe11-7d74-4dcd-a763-80bf551fad27"]', 'active', '{"since":1798620183099,"due":1798620423098,"actor":"00000000-0000-0000-0000-000000000000","registered":false,"declared":false,"purge":false,"published":false}', 1798620182904, -5880258146365226396);
INSERT INTO icefront.datasets VALUES ('01a2c61df81c7332aae707705a12a6ff', '01a2c61dcc247366a51271c1aca8c6d0', '01a2c61dcc2771e9a25ed5b34409a770', '01a2c61dccf674009e065ff883628366', 'stage_lost', 'stage_lost', 'table', '01a2c61dcc327774ac33e22972732f17', NULL, 'envspace', 'ds_01a2c61df81c7332aae707705a12a6ff', '["file://$ROOT/w_physical/b72ba172-449e-4f12-be09-ce704379dfb7"]', 'creating', '{"since":1798620182588,"due":1798620184588,"actor":"01a2c61d-cc32-7774-ac33-e22972732f17","stage":"b72ba172-449e-4f12-be09-ce704379dfb7","commit":"01a2c61d-f837-7115-b0a6-f2eb357a59b2","registered":false,"declared":false,"purge":false,"published":false}', 1798620182556, -8163407136608982099);
INSERT INTO icefront.datasets VALUES ('01a2c61df84975efa38e8fc1408f4422', '01a2c61dcc247366a51271c1aca8c6d0', '01a2c61dcc2771e9a25ed5b34409a770', '01a2c61dccf674009e065ff883628366', 'replace_lost', 'replace_lost', 'table', '01a2c61dcc327774ac33e22972732f17', NULL, 'envspace', 'ds_01a2c61df84975efa38e8fc1408f4422', '["file://$ROOT/w_physical/406f76b5-09d6-4d74-8088-1dfd4edf00b5"]', 'replacing', '{"since":1798620182654,"due":1798620242654,"actor":"01a2c61d-cc32-7774-ac33-e22972732f17","registered":true,"declared":false,"purge":false,"published":false,"previous_metadata":"file://$ROOT/w_physical/406f76b5-09d6-4d74-8088-1dfd4edf00b5/metadata/00001-38c62656-e170-4ee0-b038-cddf5b5c67fe.metadata.json"}', 1798620182601, -7723137678104267700);
INSERT INTO icefront.datasets VALUES ('01a2c61df905723a97513b3b20dac0fb', '01a2c61dcc247366a51271c1aca8c6d0', '01a2c61dcc2771e9a25ed5b34409a770', '01a2c61dccf674009e065ff883628366', 'commit_lost', 'commit_lost', 'table', '01a2c61dcc327774ac33e22972732f17', NULL, 'envspace', 'ds_01a2c61df905723a97513b3b20dac0fb', '["file://$ROOT/w_physical/021175e7-5bb1-469f-a049-63940db492fc"]', 'active', NULL, 1798620182789, -8950802791286432993);
INSERT INTO icefront.datasets VALUES ('01a2c61df898776cac32db370c395eba', '01a2c61dcc247366a51271c1aca8c6d0', '01a2c61dcc2771e9a25ed5b34409a770', '01a2c61dccf674009e065ff883628366', 'revive_lost', 'revive_lost', 'table', '01a2c61dcc327774ac33e22972732f17', NULL, 'envspace', 'ds_01a2c61df898776cac32db370c395eba', '["file://$ROOT/w_physical/86a967eb-432a-4896-b6eb-b57c5323f0f5"]', 'replacing', '{"since":1798620182725,"due":1798620242725,"actor":"01a2c61d-cc32-7774-ac33-e22972732f17","registered":true,"declared":false,"purge":false,"published":false,"previous_metadata":"file://$ROOT/w_physical/86a967eb-432a-4896-b6eb-b57c5323f0f5/metadata/00001-58c4a027-1872-4908-a8cf-e2d1ef82ae24.metadata.json","was_dropped":{"catalog":"01a2c61d-cc27-71e9-a25e-d5b34409a770","schema":"01a2c61d-ccf6-7400-9e06-5ff883628366","name":"revive_lost_before","drop":{"since":1798620182719,"due":1799224982719,"actor":"01a2c61d-cc32-7774-ac33-e22972732f17","registered":false,"declared":false,"purge":false,"published":false}}}', 1798620182680, -6115798748979923313);
INSERT INTO icefront.datasets VALUES ('01a2c61df93770a3a75e6acf287e72d3', '01a2c61dcc247366a51271c1aca8c6d0', '01a2c61dcc2771e9a25ed5b34409a770', '01a2c61dccf674009e065ff883628366', 'register_steering', 'register_steering', 'table', '01a2c61dcc327774ac33e22972732f17', NULL, 'envspace', 'ds_01a2c61df93770a3a75e6acf287e72d3', '[]', 'creating', '{"since":1798620182839,"due":1798620184839,"actor":"01a2c61d-cc32-7774-ac33-e22972732f17","registered":true,"declared":false,"purge":false,"published":false}', 1798620182839, -6587810984629399392);
INSERT INTO icefront.datasets VALUES ('01a2c61df8d974b1a0124c42b8fd979c', '01a2c61dcc247366a51271c1aca8c6d0', '01a2c61dcc2771e9a25ed5b34409a770', '01a2c61dccf674009e065ff883628366', 'purge_lost', NULL, 'table', '01a2c61dcc327774ac33e22972732f17', NULL, 'envspace', 'ds_01a2c61df8d974b1a0124c42b8fd979c', '["file://$ROOT/w_physical/bfdbdcd1-d2ba-4880-a3c7-504700e76eca"]', 'deleting', '{"since":1798620182774,"due":1798620184774,"actor":"01a2c61d-cc32-7774-ac33-e22972732f17","registered":false,"declared":false,"purge":true,"published":true}', 1798620182745, -7435705110281549779);
INSERT INTO icefront.datasets VALUES ('01a2c61df94b701a832ddb6443da8908', '01a2c61dcc247366a51271c1aca8c6d0', '01a2c61dcc2771e9a25ed5b34409a770', '01a2c61dccf674009e065ff883628366', 'commit_traceless', 'commit_traceless', 'table', '01a2c61dcc327774ac33e22972732f17', NULL, 'envspace', 'ds_01a2c61df94b701a832ddb6443da8908', '["file://$ROOT/w_physical/8b93d073-97e9-4564-a2c3-d137a7eb3a85"]', 'active', NULL, 1798620182859, -5469212278904338859);
INSERT INTO icefront.details_state VALUES (1798620182919);
INSERT INTO icefront.feed VALUES (0, 0, '00000000000000000000000000000000', '', '', NULL);
INSERT INTO icefront.feed VALUES (1, 1798620171691000, '01a2c61dcdab746d9c58f87ffba874b4', '01a2c61dcc247366a51271c1aca8c6d0', '01a2c61dcda37352884fb9e59e237ffc', '{"id":"01a2c61d-cdab-746d-9c58-f87ffba874b4","kind":"create","at":1798620171691,"workspace":"01a2c61d-cc24-7366-a512-71c1aca8c6d0","dataset":"01a2c61d-cda3-7352-884f-b9e59e237ffc","place":{"catalog":"01a2c61d-cc27-71e9-a25e-d5b34409a770","schema":"01a2c61d-cda7-762b-be0a-b942cc1c1c9f","names":["main","legacy","adopted"]},"actor":{"principal":"icefront:operator","operation":null}}');
INSERT INTO icefront.feed VALUES (2, 1798620171731000, '01a2c61dcdd370da9bf22e1eb93eda61', '01a2c61dcc247366a51271c1aca8c6d0', '01a2c61dcdbf74b181d764ddb7ee0699', '{"id":"01a2c61d-cdd3-70da-9bf2-2e1eb93eda61","kind":"create","at":1798620171731,"workspace":"01a2c61d-cc24-7366-a512-71c1aca8c6d0","dataset":"01a2c61d-cdbf-74b1-81d7-64ddb7ee0699","place":{"catalog":"01a2c61d-cc27-71e9-a25e-d5b34409a770","schema":"01a2c61d-ccf6-7400-9e06-5ff883628366","names":["main","sales","draft"]},"actor":{"principal":"admin","operation":null}}');
INSERT INTO icefront.feed VALUES (3, 1798620171743000, '01a2c61dcddf775cb54db5f554d7f397', '01a2c61dcc247366a51271c1aca8c6d0', '01a2c61dcdbf74b181d764ddb7ee0699', '{"id":"01a2c61d-cddf-775c-b54d-b5f554d7f397","kind":"rename","at":1798620171743,"workspace":"01a2c61d-cc24-7366-a512-71c1aca8c6d0","dataset":"01a2c61d-cdbf-74b1-81d7-64ddb7ee0699","place":{"catalog":"01a2c61d-cc27-71e9-a25e-d5b34409a770","schema":"01a2c61d-ccf6-7400-9e06-5ff883628366","names":["main","sales","orders"]},"actor":{"principal":"admin","operation":null},"from":{"catalog":"01a2c61d-cc27-71e9-a25e-d5b34409a770","schema":"01a2c61d-ccf6-7400-9e06-5ff883628366","names":["main","sales","draft"]}}');
INSERT INTO icefront.feed VALUES (4, 1798620171759000, '01a2c61dcdef76c181e41f151d335531', '01a2c61dcc247366a51271c1aca8c6d0', '01a2c61dcde3715a9d4398690036262c', '{"id":"01a2c61d-cdef-76c1-81e4-1f151d335531","kind":"create","at":1798620171759,"workspace":"01a2c61d-cc24-7366-a512-71c1aca8c6d0","dataset":"01a2c61d-cde3-715a-9d43-98690036262c","place":{"catalog":"01a2c61d-cc27-71e9-a25e-d5b34409a770","schema":"01a2c61d-ccf6-7400-9e06-5ff883628366","names":["main","sales","report"]},"actor":{"principal":"admin","operation":null}}');
INSERT INTO icefront.feed VALUES (5, 1798620171907000, '01a2c61dce837058ae3eac996c326cab', '01a2c61dcc247366a51271c1aca8c6d0', '01a2c61dce777068a67803b3f2bd9b2a', '{"id":"01a2c61d-ce83-7058-ae3e-ac996c326cab","kind":"create","at":1798620171907,"workspace":"01a2c61d-cc24-7366-a512-71c1aca8c6d0","dataset":"01a2c61d-ce77-7068-a678-03b3f2bd9b2a","place":{"catalog":"01a2c61d-cc27-71e9-a25e-d5b34409a770","schema":"01a2c61d-ccf6-7400-9e06-5ff883628366","names":["main","sales","target"]},"actor":{"principal":"admin","operation":null}}');
INSERT INTO icefront.feed VALUES (6, 1798620171926000, '01a2c61dce9674e1aad04ffa327aa124', '01a2c61dcc247366a51271c1aca8c6d0', '01a2c61dce887063b6a4eeaa565a2809', '{"id":"01a2c61d-ce96-74e1-aad0-4ffa327aa124","kind":"create","at":1798620171926,"workspace":"01a2c61d-cc24-7366-a512-71c1aca8c6d0","dataset":"01a2c61d-ce88-7063-b6a4-eeaa565a2809","place":{"catalog":"01a2c61d-cc27-71e9-a25e-d5b34409a770","schema":"01a2c61d-ccf6-7400-9e06-5ff883628366","names":["main","sales","written_once"]},"actor":{"principal":"admin","operation":null}}');
INSERT INTO icefront.feed VALUES (7, 1798620171961000, '01a2c61dceb9725f9d36ed52bc222fce', '01a2c61dcc247366a51271c1aca8c6d0', '01a2c61dcdbf74b181d764ddb7ee0699', '{"id":"01a2c61d-ceb9-725f-9d36-ed52bc222fce","kind":"commit","at":1798620171961,"workspace":"01a2c61d-cc24-7366-a512-71c1aca8c6d0","dataset":"01a2c61d-cdbf-74b1-81d7-64ddb7ee0699","place":{"catalog":"01a2c61d-cc27-71e9-a25e-d5b34409a770","schema":"01a2c61d-ccf6-7400-9e06-5ff883628366","names":["main","sales","orders"]},"actor":{"principal":"admin","operation":"label"},"snapshots":[1],"refs":["main"]}');
INSERT INTO icefront.feed VALUES (8, 1798620172007000, '01a2c61dcee77761bf1a5a3d3e625c41', '01a2c61dcc247366a51271c1aca8c6d0', '01a2c61dcdbf74b181d764ddb7ee0699', '{"id":"01a2c61d-cee7-7761-bf1a-5a3d3e625c41","kind":"commit","at":1798620172007,"workspace":"01a2c61d-cc24-7366-a512-71c1aca8c6d0","dataset":"01a2c61d-cdbf-74b1-81d7-64ddb7ee0699","place":{"catalog":"01a2c61d-cc27-71e9-a25e-d5b34409a770","schema":"01a2c61d-ccf6-7400-9e06-5ff883628366","names":["main","sales","orders"]},"actor":{"principal":"ann","operation":"load"},"snapshots":[2],"refs":["main"]}');
INSERT INTO icefront.feed VALUES (9, 1798620172046000, '01a2c61dcf0e70358a870417550b0419', '01a2c61dcc247366a51271c1aca8c6d0', '01a2c61dcf0372d5b38bba8fdf177be0', '{"id":"01a2c61d-cf0e-7035-8a87-0417550b0419","kind":"create","at":1798620172046,"workspace":"01a2c61d-cc24-7366-a512-71c1aca8c6d0","dataset":"01a2c61d-cf03-72d5-b38b-ba8fdf177be0","place":{"catalog":"01a2c61d-cc27-71e9-a25e-d5b34409a770","schema":"01a2c61d-ccf6-7400-9e06-5ff883628366","names":["main","sales","born"]},"actor":{"principal":"ann","operation":"nightly"}}');
INSERT INTO icefront.feed VALUES (10, 1798620172056000, '01a2c61dcf1877b2b8716bdecf5a7396', '01a2c61dcc247366a51271c1aca8c6d0', '01a2c61dce887063b6a4eeaa565a2809', '{"id":"01a2c61d-cf18-77b2-b871-6bdecf5a7396","kind":"commit","at":1798620172056,"workspace":"01a2c61d-cc24-7366-a512-71c1aca8c6d0","dataset":"01a2c61d-ce88-7063-b6a4-eeaa565a2809","place":{"catalog":"01a2c61d-cc27-71e9-a25e-d5b34409a770","schema":"01a2c61d-ccf6-7400-9e06-5ff883628366","names":["main","sales","written_once"]},"actor":{"principal":"ann","operation":"nightly"},"snapshots":[1],"refs":["main"]}');
INSERT INTO icefront.feed VALUES (11, 1798620172522000, '01a2c61dd0ea738ba4867d4fae409d5f', '01a2c61dd09c73909ab39ca6a98281e4', '01a2c61dd0dd71d9be7673ba39066b10', '{"id":"01a2c61d-d0ea-738b-a486-7d4fae409d5f","kind":"create","at":1798620172522,"workspace":"01a2c61d-d09c-7390-9ab3-9ca6a98281e4","dataset":"01a2c61d-d0dd-71d9-be76-73ba39066b10","place":{"catalog":"01a2c61d-d09e-7707-b489-fc225b56aa66","schema":"01a2c61d-d0bb-70f6-a058-415636a372f3","names":["main","sales","orders"]},"actor":{"principal":"admin","operation":"day1"},"snapshots":[1],"refs":["main"]}');
INSERT INTO icefront.feed VALUES (12, 1798620172587000, '01a2c61dd12b755296961d2b5702dd71', '01a2c61dd09c73909ab39ca6a98281e4', '01a2c61dd1187134ad81ebefeb44912b', '{"id":"01a2c61d-d12b-7552-9696-1d2b5702dd71","kind":"create","at":1798620172587,"workspace":"01a2c61d-d09c-7390-9ab3-9ca6a98281e4","dataset":"01a2c61d-d118-7134-ad81-ebefeb44912b","place":{"catalog":"01a2c61d-d09e-7707-b489-fc225b56aa66","schema":"01a2c61d-d0bb-70f6-a058-415636a372f3","names":["main","sales","orders_tmp"]},"actor":{"principal":"admin","operation":"day2"},"snapshots":[2],"refs":["main"]}');
INSERT INTO icefront.feed VALUES (13, 1798620172609000, '01a2c61dd141749e9a736fe527f2d74e', '01a2c61dd09c73909ab39ca6a98281e4', '01a2c61dd0dd71d9be7673ba39066b10', '{"id":"01a2c61d-d141-749e-9a73-6fe527f2d74e","kind":"rename","at":1798620172609,"workspace":"01a2c61d-d09c-7390-9ab3-9ca6a98281e4","dataset":"01a2c61d-d0dd-71d9-be76-73ba39066b10","place":{"catalog":"01a2c61d-d09e-7707-b489-fc225b56aa66","schema":"01a2c61d-d0bb-70f6-a058-415636a372f3","names":["main","sales","orders_backup"]},"actor":{"principal":"admin","operation":"day2"},"from":{"catalog":"01a2c61d-d09e-7707-b489-fc225b56aa66","schema":"01a2c61d-d0bb-70f6-a058-415636a372f3","names":["main","sales","orders"]}}');
INSERT INTO icefront.feed VALUES (14, 1798620172617000, '01a2c61dd14977e7bf85a09ec2afed59', '01a2c61dd09c73909ab39ca6a98281e4', '01a2c61dd1187134ad81ebefeb44912b', '{"id":"01a2c61d-d149-77e7-bf85-a09ec2afed59","kind":"rename","at":1798620172617,"workspace":"01a2c61d-d09c-7390-9ab3-9ca6a98281e4","dataset":"01a2c61d-d118-7134-ad81-ebefeb44912b","place":{"catalog":"01a2c61d-d09e-7707-b489-fc225b56aa66","schema":"01a2c61d-d0bb-70f6-a058-415636a372f3","names":["main","sales","orders"]},"actor":{"principal":"admin","operation":"day2"},"from":{"catalog":"01a2c61d-d09e-7707-b489-fc225b56aa66","schema":"01a2c61d-d0bb-70f6-a058-415636a372f3","names":["main","sales","orders_tmp"]}}');
INSERT INTO icefront.feed VALUES (15, 1798620172628000, '01a2c61dd154715b9ef11ada5e98dc44', '01a2c61dd09c73909ab39ca6a98281e4', '01a2c61dd0dd71d9be7673ba39066b10', '{"id":"01a2c61d-d154-715b-9ef1-1ada5e98dc44","kind":"drop","at":1798620172628,"workspace":"01a2c61d-d09c-7390-9ab3-9ca6a98281e4","dataset":"01a2c61d-d0dd-71d9-be76-73ba39066b10","place":{"catalog":"01a2c61d-d09e-7707-b489-fc225b56aa66","schema":"01a2c61d-d0bb-70f6-a058-415636a372f3","names":["main","sales","orders_backup"]},"actor":{"principal":"admin","operation":"day2"},"holders":[["01a2c61d-d0a8-76dc-8f2a-37884010eba0",null]]}');
INSERT INTO icefront.feed VALUES (16, 1798620172644000, '01a2c61dd16470639226c58a6f2ea319', '01a2c61dd09c73909ab39ca6a98281e4', '01a2c61dd15871aca54612f2bb3a9748', '{"id":"01a2c61d-d164-7063-9226-c58a6f2ea319","kind":"create","at":1798620172644,"workspace":"01a2c61d-d09c-7390-9ab3-9ca6a98281e4","dataset":"01a2c61d-d158-71ac-a546-12f2bb3a9748","place":{"catalog":"01a2c61d-d09e-7707-b489-fc225b56aa66","schema":"01a2c61d-d0bb-70f6-a058-415636a372f3","names":["main","sales","purged"]},"actor":{"principal":"admin","operation":null}}');
INSERT INTO icefront.feed VALUES (17, 1798620172650000, '01a2c61dd16a703fa33b13eee3231ad6', '01a2c61dd09c73909ab39ca6a98281e4', '01a2c61dd15871aca54612f2bb3a9748', '{"id":"01a2c61d-d16a-703f-a33b-13eee3231ad6","kind":"drop","at":1798620172650,"workspace":"01a2c61d-d09c-7390-9ab3-9ca6a98281e4","dataset":"01a2c61d-d158-71ac-a546-12f2bb3a9748","place":{"catalog":"01a2c61d-d09e-7707-b489-fc225b56aa66","schema":"01a2c61d-d0bb-70f6-a058-415636a372f3","names":["main","sales","purged"]},"actor":{"principal":"admin","operation":null},"holders":[["01a2c61d-d0a8-76dc-8f2a-37884010eba0",null]]}');
INSERT INTO icefront.feed VALUES (18, 1798620172673000, '01a2c61dd181721d8a8fb44c7d983069', '01a2c61dd09c73909ab39ca6a98281e4', '01a2c61dd176752eba426deff3c9827b', '{"id":"01a2c61d-d181-721d-8a8f-b44c7d983069","kind":"create","at":1798620172673,"workspace":"01a2c61d-d09c-7390-9ab3-9ca6a98281e4","dataset":"01a2c61d-d176-752e-ba42-6deff3c9827b","place":{"catalog":"01a2c61d-d09e-7707-b489-fc225b56aa66","schema":"01a2c61d-d0bb-70f6-a058-415636a372f3","names":["main","sales","events"]},"actor":{"principal":"admin","operation":null}}');
INSERT INTO icefront.feed VALUES (19, 1798620172952000, '01a2c61dd298710685dadecb92bb6773', '01a2c61dcc247366a51271c1aca8c6d0', '01a2c61dd27e72df9f7a89c287670e57', '{"id":"01a2c61d-d298-7106-85da-decb92bb6773","kind":"create","at":1798620172952,"workspace":"01a2c61d-cc24-7366-a512-71c1aca8c6d0","dataset":"01a2c61d-d27e-72df-9f7a-89c287670e57","place":{"catalog":"01a2c61d-cc27-71e9-a25e-d5b34409a770","schema":"01a2c61d-ccf6-7400-9e06-5ff883628366","names":["main","sales","overdue"]},"actor":{"principal":"admin","operation":null}}');
INSERT INTO icefront.feed VALUES (20, 1798620172966000, '01a2c61dd2a67259ad3481d2333e7fbb', '01a2c61dcc247366a51271c1aca8c6d0', '01a2c61dd27e72df9f7a89c287670e57', '{"id":"01a2c61d-d2a6-7259-ad34-81d2333e7fbb","kind":"drop","at":1798620172966,"workspace":"01a2c61d-cc24-7366-a512-71c1aca8c6d0","dataset":"01a2c61d-d27e-72df-9f7a-89c287670e57","place":{"catalog":"01a2c61d-cc27-71e9-a25e-d5b34409a770","schema":"01a2c61d-ccf6-7400-9e06-5ff883628366","names":["main","sales","overdue"]},"actor":{"principal":"admin","operation":null},"holders":[["01a2c61d-cc32-7774-ac33-e22972732f17",null]]}');
INSERT INTO icefront.feed VALUES (21, 1798620178396000, '01a2c61de7dc725cb7ef9b3508a97176', '01a2c61dcc247366a51271c1aca8c6d0', '01a2c61de7b17340a1306c40475cc9f3', '{"id":"01a2c61d-e7dc-725c-b7ef-9b3508a97176","kind":"create","at":1798620178396,"workspace":"01a2c61d-cc24-7366-a512-71c1aca8c6d0","dataset":"01a2c61d-e7b1-7340-a130-6c40475cc9f3","place":{"catalog":"01a2c61d-cc27-71e9-a25e-d5b34409a770","schema":"01a2c61d-ccf6-7400-9e06-5ff883628366","names":["main","sales","kept"]},"actor":{"principal":"admin","operation":null}}');
INSERT INTO icefront.feed VALUES (22, 1798620178412000, '01a2c61de7ec700ca7abae309bb7263e', '01a2c61dcc247366a51271c1aca8c6d0', '01a2c61de7b17340a1306c40475cc9f3', '{"id":"01a2c61d-e7ec-700c-a7ab-ae309bb7263e","kind":"commit","at":1798620178412,"workspace":"01a2c61d-cc24-7366-a512-71c1aca8c6d0","dataset":"01a2c61d-e7b1-7340-a130-6c40475cc9f3","place":{"catalog":"01a2c61d-cc27-71e9-a25e-d5b34409a770","schema":"01a2c61d-ccf6-7400-9e06-5ff883628366","names":["main","sales","kept"]},"actor":{"principal":"admin","operation":"01a2c61d-e7ec-700c-a7ab-ae2f8c6f82aa"},"snapshots":[1],"refs":["main"]}');
INSERT INTO icefront.feed VALUES (23, 1798620178434000, '01a2c61de802727b875391345aa30ba5', '01a2c61dcc247366a51271c1aca8c6d0', '01a2c61de7b17340a1306c40475cc9f3', '{"id":"01a2c61d-e802-727b-8753-91345aa30ba5","kind":"drop","at":1798620178434,"workspace":"01a2c61d-cc24-7366-a512-71c1aca8c6d0","dataset":"01a2c61d-e7b1-7340-a130-6c40475cc9f3","place":{"catalog":"01a2c61d-cc27-71e9-a25e-d5b34409a770","schema":"01a2c61d-ccf6-7400-9e06-5ff883628366","names":["main","sales","kept"]},"actor":{"principal":"admin","operation":null},"holders":[["01a2c61d-ce5e-7440-a6f5-cd13bcef224d","viewer"],["01a2c61d-cc32-7774-ac33-e22972732f17",null]]}');
INSERT INTO icefront.feed VALUES (24, 1798620179821000, '01a2c61ded6d730db2ea8ccf2f4daced', '01a2c61dcc247366a51271c1aca8c6d0', '01a2c61ded5777c5975d68dbb9f69f7b', '{"id":"01a2c61d-ed6d-730d-b2ea-8ccf2f4daced","kind":"create","at":1798620179821,"workspace":"01a2c61d-cc24-7366-a512-71c1aca8c6d0","dataset":"01a2c61d-ed57-77c5-975d-68dbb9f69f7b","place":{"catalog":"01a2c61d-cc27-71e9-a25e-d5b34409a770","schema":"01a2c61d-ccf6-7400-9e06-5ff883628366","names":["main","sales","commit_unknown"]},"actor":{"principal":"admin","operation":null}}');
INSERT INTO icefront.feed VALUES (25, 1798620182249000, '01a2c61df6e97682acceff72bcabd514', '01a2c61dcc247366a51271c1aca8c6d0', '01a2c61df6d872729ff3fbb7d06ed165', '{"id":"01a2c61d-f6e9-7682-acce-ff72bcabd514","kind":"create","at":1798620182249,"workspace":"01a2c61d-cc24-7366-a512-71c1aca8c6d0","dataset":"01a2c61d-f6d8-7272-9ff3-fbb7d06ed165","place":{"catalog":"01a2c61d-cc27-71e9-a25e-d5b34409a770","schema":"01a2c61d-ccf6-7400-9e06-5ff883628366","names":["main","sales","replace_landed"]},"actor":{"principal":"admin","operation":null}}');
INSERT INTO icefront.feed VALUES (26, 1798620182267000, '01a2c61df6fb75fba40630e896e381d6', '01a2c61dcc247366a51271c1aca8c6d0', '01a2c61df6d872729ff3fbb7d06ed165', '{"id":"01a2c61d-f6fb-75fb-a406-30e896e381d6","kind":"commit","at":1798620182267,"workspace":"01a2c61d-cc24-7366-a512-71c1aca8c6d0","dataset":"01a2c61d-f6d8-7272-9ff3-fbb7d06ed165","place":{"catalog":"01a2c61d-cc27-71e9-a25e-d5b34409a770","schema":"01a2c61d-ccf6-7400-9e06-5ff883628366","names":["main","sales","replace_landed"]},"actor":{"principal":"admin","operation":"01a2c61d-f6fa-7149-af81-fd7a0d4dca13"},"snapshots":[1],"refs":["main"]}');
INSERT INTO icefront.feed VALUES (27, 1798620182328000, '01a2c61df73871c69e9dfeaabd4afdfa', '01a2c61dcc247366a51271c1aca8c6d0', '01a2c61df7297534a59d2096f8b5370a', '{"id":"01a2c61d-f738-71c6-9e9d-feaabd4afdfa","kind":"create","at":1798620182328,"workspace":"01a2c61d-cc24-7366-a512-71c1aca8c6d0","dataset":"01a2c61d-f729-7534-a59d-2096f8b5370a","place":{"catalog":"01a2c61d-cc27-71e9-a25e-d5b34409a770","schema":"01a2c61d-ccf6-7400-9e06-5ff883628366","names":["main","sales","revive_landed_before"]},"actor":{"principal":"admin","operation":null}}');
INSERT INTO icefront.feed VALUES (28, 1798620182341000, '01a2c61df745774fb35ff8029c2c3189', '01a2c61dcc247366a51271c1aca8c6d0', '01a2c61df7297534a59d2096f8b5370a', '{"id":"01a2c61d-f745-774f-b35f-f8029c2c3189","kind":"commit","at":1798620182341,"workspace":"01a2c61d-cc24-7366-a512-71c1aca8c6d0","dataset":"01a2c61d-f729-7534-a59d-2096f8b5370a","place":{"catalog":"01a2c61d-cc27-71e9-a25e-d5b34409a770","schema":"01a2c61d-ccf6-7400-9e06-5ff883628366","names":["main","sales","revive_landed_before"]},"actor":{"principal":"admin","operation":"01a2c61d-f744-754b-9d53-94f2e3a01b30"},"snapshots":[1],"refs":["main"]}');
INSERT INTO icefront.feed VALUES (29, 1798620182361000, '01a2c61df7597778a584bff8f0a6dfa5', '01a2c61dcc247366a51271c1aca8c6d0', '01a2c61df7297534a59d2096f8b5370a', '{"id":"01a2c61d-f759-7778-a584-bff8f0a6dfa5","kind":"drop","at":1798620182361,"workspace":"01a2c61d-cc24-7366-a512-71c1aca8c6d0","dataset":"01a2c61d-f729-7534-a59d-2096f8b5370a","place":{"catalog":"01a2c61d-cc27-71e9-a25e-d5b34409a770","schema":"01a2c61d-ccf6-7400-9e06-5ff883628366","names":["main","sales","revive_landed_before"]},"actor":{"principal":"admin","operation":null},"holders":[["01a2c61d-cc32-7774-ac33-e22972732f17",null]]}');
INSERT INTO icefront.feed VALUES (30, 1798620182403000, '01a2c61df783755ea16f186dc080b82a', '01a2c61dcc247366a51271c1aca8c6d0', '01a2c61df773711f9dc8dd90487c4352', '{"id":"01a2c61d-f783-755e-a16f-186dc080b82a","kind":"create","at":1798620182403,"workspace":"01a2c61d-cc24-7366-a512-71c1aca8c6d0","dataset":"01a2c61d-f773-711f-9dc8-dd90487c4352","place":{"catalog":"01a2c61d-cc27-71e9-a25e-d5b34409a770","schema":"01a2c61d-ccf6-7400-9e06-5ff883628366","names":["main","sales","purge_landed"]},"actor":{"principal":"admin","operation":null}}');
INSERT INTO icefront.feed VALUES (31, 1798620182412000, '01a2c61df78c7243b3aac4c3d92dd072', '01a2c61dcc247366a51271c1aca8c6d0', '01a2c61df773711f9dc8dd90487c4352', '{"id":"01a2c61d-f78c-7243-b3aa-c4c3d92dd072","kind":"drop","at":1798620182412,"workspace":"01a2c61d-cc24-7366-a512-71c1aca8c6d0","dataset":"01a2c61d-f773-711f-9dc8-dd90487c4352","place":{"catalog":"01a2c61d-cc27-71e9-a25e-d5b34409a770","schema":"01a2c61d-ccf6-7400-9e06-5ff883628366","names":["main","sales","purge_landed"]},"actor":{"principal":"admin","operation":null},"holders":[["01a2c61d-cc32-7774-ac33-e22972732f17",null]]}');
INSERT INTO icefront.feed VALUES (32, 1798620182450000, '01a2c61df7b27431bd60fe0f3743a1c2', '01a2c61dcc247366a51271c1aca8c6d0', '01a2c61df7a771b7a7297a7a03b4e7bf', '{"id":"01a2c61d-f7b2-7431-bd60-fe0f3743a1c2","kind":"create","at":1798620182450,"workspace":"01a2c61d-cc24-7366-a512-71c1aca8c6d0","dataset":"01a2c61d-f7a7-71b7-a729-7a7a03b4e7bf","place":{"catalog":"01a2c61d-cc27-71e9-a25e-d5b34409a770","schema":"01a2c61d-ccf6-7400-9e06-5ff883628366","names":["main","sales","commit_landed"]},"actor":{"principal":"admin","operation":null}}');
INSERT INTO icefront.feed VALUES (33, 1798620182621000, '01a2c61df85d76dba772cfbf1ed163d3', '01a2c61dcc247366a51271c1aca8c6d0', '01a2c61df84975efa38e8fc1408f4422', '{"id":"01a2c61d-f85d-76db-a772-cfbf1ed163d3","kind":"create","at":1798620182621,"workspace":"01a2c61d-cc24-7366-a512-71c1aca8c6d0","dataset":"01a2c61d-f849-75ef-a38e-8fc1408f4422","place":{"catalog":"01a2c61d-cc27-71e9-a25e-d5b34409a770","schema":"01a2c61d-ccf6-7400-9e06-5ff883628366","names":["main","sales","replace_lost"]},"actor":{"principal":"admin","operation":null}}');
INSERT INTO icefront.feed VALUES (34, 1798620182634000, '01a2c61df86a779e9e9607a5a6899007', '01a2c61dcc247366a51271c1aca8c6d0', '01a2c61df84975efa38e8fc1408f4422', '{"id":"01a2c61d-f86a-779e-9e96-07a5a6899007","kind":"commit","at":1798620182634,"workspace":"01a2c61d-cc24-7366-a512-71c1aca8c6d0","dataset":"01a2c61d-f849-75ef-a38e-8fc1408f4422","place":{"catalog":"01a2c61d-cc27-71e9-a25e-d5b34409a770","schema":"01a2c61d-ccf6-7400-9e06-5ff883628366","names":["main","sales","replace_lost"]},"actor":{"principal":"admin","operation":"01a2c61d-f86a-779e-9e96-07a4c03d3777"},"snapshots":[1],"refs":["main"]}');
INSERT INTO icefront.feed VALUES (35, 1798620182695000, '01a2c61df8a776ba84f9acf58c2af3b8', '01a2c61dcc247366a51271c1aca8c6d0', '01a2c61df898776cac32db370c395eba', '{"id":"01a2c61d-f8a7-76ba-84f9-acf58c2af3b8","kind":"create","at":1798620182695,"workspace":"01a2c61d-cc24-7366-a512-71c1aca8c6d0","dataset":"01a2c61d-f898-776c-ac32-db370c395eba","place":{"catalog":"01a2c61d-cc27-71e9-a25e-d5b34409a770","schema":"01a2c61d-ccf6-7400-9e06-5ff883628366","names":["main","sales","revive_lost_before"]},"actor":{"principal":"admin","operation":null}}');
INSERT INTO icefront.feed VALUES (36, 1798620182706000, '01a2c61df8b277dfb140861a042c743b', '01a2c61dcc247366a51271c1aca8c6d0', '01a2c61df898776cac32db370c395eba', '{"id":"01a2c61d-f8b2-77df-b140-861a042c743b","kind":"commit","at":1798620182706,"workspace":"01a2c61d-cc24-7366-a512-71c1aca8c6d0","dataset":"01a2c61d-f898-776c-ac32-db370c395eba","place":{"catalog":"01a2c61d-cc27-71e9-a25e-d5b34409a770","schema":"01a2c61d-ccf6-7400-9e06-5ff883628366","names":["main","sales","revive_lost_before"]},"actor":{"principal":"admin","operation":"01a2c61d-f8b1-706c-9e50-7d9d25cd1d44"},"snapshots":[1],"refs":["main"]}');
INSERT INTO icefront.feed VALUES (37, 1798620182722000, '01a2c61df8c27268919537e7b6807ee2', '01a2c61dcc247366a51271c1aca8c6d0', '01a2c61df898776cac32db370c395eba', '{"id":"01a2c61d-f8c2-7268-9195-37e7b6807ee2","kind":"drop","at":1798620182722,"workspace":"01a2c61d-cc24-7366-a512-71c1aca8c6d0","dataset":"01a2c61d-f898-776c-ac32-db370c395eba","place":{"catalog":"01a2c61d-cc27-71e9-a25e-d5b34409a770","schema":"01a2c61d-ccf6-7400-9e06-5ff883628366","names":["main","sales","revive_lost_before"]},"actor":{"principal":"admin","operation":null},"holders":[["01a2c61d-cc32-7774-ac33-e22972732f17",null]]}');
INSERT INTO icefront.feed VALUES (38, 1798620182768000, '01a2c61df8f0748e8f0eb8f731efbc0c', '01a2c61dcc247366a51271c1aca8c6d0', '01a2c61df8d974b1a0124c42b8fd979c', '{"id":"01a2c61d-f8f0-748e-8f0e-b8f731efbc0c","kind":"create","at":1798620182768,"workspace":"01a2c61d-cc24-7366-a512-71c1aca8c6d0","dataset":"01a2c61d-f8d9-74b1-a012-4c42b8fd979c","place":{"catalog":"01a2c61d-cc27-71e9-a25e-d5b34409a770","schema":"01a2c61d-ccf6-7400-9e06-5ff883628366","names":["main","sales","purge_lost"]},"actor":{"principal":"admin","operation":null}}');
INSERT INTO icefront.feed VALUES (39, 1798620182776000, '01a2c61df8f872cebc03b18a3495ce69', '01a2c61dcc247366a51271c1aca8c6d0', '01a2c61df8d974b1a0124c42b8fd979c', '{"id":"01a2c61d-f8f8-72ce-bc03-b18a3495ce69","kind":"drop","at":1798620182776,"workspace":"01a2c61d-cc24-7366-a512-71c1aca8c6d0","dataset":"01a2c61d-f8d9-74b1-a012-4c42b8fd979c","place":{"catalog":"01a2c61d-cc27-71e9-a25e-d5b34409a770","schema":"01a2c61d-ccf6-7400-9e06-5ff883628366","names":["main","sales","purge_lost"]},"actor":{"principal":"admin","operation":null},"holders":[["01a2c61d-cc32-7774-ac33-e22972732f17",null]]}');
INSERT INTO icefront.feed VALUES (40, 1798620182807000, '01a2c61df91777eca9ba6e25c753c983', '01a2c61dcc247366a51271c1aca8c6d0', '01a2c61df905723a97513b3b20dac0fb', '{"id":"01a2c61d-f917-77ec-a9ba-6e25c753c983","kind":"create","at":1798620182807,"workspace":"01a2c61d-cc24-7366-a512-71c1aca8c6d0","dataset":"01a2c61d-f905-723a-9751-3b3b20dac0fb","place":{"catalog":"01a2c61d-cc27-71e9-a25e-d5b34409a770","schema":"01a2c61d-ccf6-7400-9e06-5ff883628366","names":["main","sales","commit_lost"]},"actor":{"principal":"admin","operation":null}}');
INSERT INTO icefront.feed VALUES (41, 1798620182874000, '01a2c61df95a7584aed855ecd3a43069', '01a2c61dcc247366a51271c1aca8c6d0', '01a2c61df94b701a832ddb6443da8908', '{"id":"01a2c61d-f95a-7584-aed8-55ecd3a43069","kind":"create","at":1798620182874,"workspace":"01a2c61d-cc24-7366-a512-71c1aca8c6d0","dataset":"01a2c61d-f94b-701a-832d-db6443da8908","place":{"catalog":"01a2c61d-cc27-71e9-a25e-d5b34409a770","schema":"01a2c61d-ccf6-7400-9e06-5ff883628366","names":["main","sales","commit_traceless"]},"actor":{"principal":"admin","operation":null}}');
INSERT INTO icefront.feed VALUES (42, 1798620182918000, '01a2c61df986770bb36465837809e3ed', '01a2c61dcc247366a51271c1aca8c6d0', '01a2c61df97872afbb3fd56f454d94d8', '{"id":"01a2c61d-f986-770b-b364-65837809e3ed","kind":"create","at":1798620182918,"workspace":"01a2c61d-cc24-7366-a512-71c1aca8c6d0","dataset":"01a2c61d-f978-72af-bb3f-d56f454d94d8","place":{"catalog":"01a2c61d-cc27-71e9-a25e-d5b34409a770","schema":"01a2c61d-ccf6-7400-9e06-5ff883628366","names":["main","sales","held"]},"actor":{"principal":"admin","operation":null}}');
INSERT INTO icefront.feed VALUES (43, 1798620182932000, '01a2c61df9947631b39b7baa5058f6fb', '01a2c61dcc247366a51271c1aca8c6d0', '01a2c61df97872afbb3fd56f454d94d8', '{"id":"01a2c61d-f994-7631-b39b-7baa5058f6fb","kind":"commit","at":1798620182932,"workspace":"01a2c61d-cc24-7366-a512-71c1aca8c6d0","dataset":"01a2c61d-f978-72af-bb3f-d56f454d94d8","place":{"catalog":"01a2c61d-cc27-71e9-a25e-d5b34409a770","schema":"01a2c61d-ccf6-7400-9e06-5ff883628366","names":["main","sales","held"]},"actor":{"principal":"admin","operation":"01a2c61d-f994-7631-b39b-7ba9b70f0c73"},"snapshots":[1],"refs":["main"]}');
INSERT INTO icefront.feed_queue VALUES (1798620180074000, '01a2c61dee6a72c8b9c8ae299474eea7', '01a2c61dcc247366a51271c1aca8c6d0', '01a2c61ded5777c5975d68dbb9f69f7b', '01a2c61dee6a72c8b9c8ae276670a353', '{"id":"01a2c61d-ee6a-72c8-b9c8-ae299474eea7","kind":"commit","at":1798620180074,"workspace":"01a2c61d-cc24-7366-a512-71c1aca8c6d0","dataset":"01a2c61d-ed57-77c5-975d-68dbb9f69f7b","place":{"catalog":"01a2c61d-cc27-71e9-a25e-d5b34409a770","schema":"01a2c61d-ccf6-7400-9e06-5ff883628366","names":["main","sales","commit_unknown"]},"actor":{"principal":"admin","operation":"01a2c61d-ee6a-72c8-b9c8-ae28304c8c7c"},"snapshots":[1],"refs":["main"]}');
INSERT INTO icefront.feed_queue VALUES (1798620182206000, '01a2c61df6be773f8fb411a4b6520350', '01a2c61dcc247366a51271c1aca8c6d0', '01a2c61df6b075a3afdb228846197800', '01a2c61df6be773f8fb411a2e41b2323', '{"id":"01a2c61d-f6be-773f-8fb4-11a4b6520350","kind":"create","at":1798620182206,"workspace":"01a2c61d-cc24-7366-a512-71c1aca8c6d0","dataset":"01a2c61d-f6b0-75a3-afdb-228846197800","place":{"catalog":"01a2c61d-cc27-71e9-a25e-d5b34409a770","schema":"01a2c61d-ccf6-7400-9e06-5ff883628366","names":["main","sales","stage_landed"]},"actor":{"principal":"admin","operation":"01a2c61d-f6be-773f-8fb4-11a39c75c80a"},"snapshots":[1],"refs":["main"]}');
INSERT INTO icefront.feed_queue VALUES (1798620182584000, '01a2c61df8387409bd60fd20d975cefe', '01a2c61dcc247366a51271c1aca8c6d0', '01a2c61df81c7332aae707705a12a6ff', '01a2c61df8377115b0a6f2eb357a59b2', '{"id":"01a2c61d-f838-7409-bd60-fd20d975cefe","kind":"create","at":1798620182584,"workspace":"01a2c61d-cc24-7366-a512-71c1aca8c6d0","dataset":"01a2c61d-f81c-7332-aae7-07705a12a6ff","place":{"catalog":"01a2c61d-cc27-71e9-a25e-d5b34409a770","schema":"01a2c61d-ccf6-7400-9e06-5ff883628366","names":["main","sales","stage_lost"]},"actor":{"principal":"admin","operation":"01a2c61d-f837-7115-b0a6-f2ecf22a80b1"},"snapshots":[1],"refs":["main"]}');
INSERT INTO icefront.feed_queue VALUES (1798620182456000, '01a2c61df7b872e4ab9989d7e5df4ed3', '01a2c61dcc247366a51271c1aca8c6d0', '01a2c61df7a771b7a7297a7a03b4e7bf', '01a2c61df7b77348b2690fb1716ac095', '{"id":"01a2c61d-f7b8-72e4-ab99-89d7e5df4ed3","kind":"commit","at":1798620182456,"workspace":"01a2c61d-cc24-7366-a512-71c1aca8c6d0","dataset":"01a2c61d-f7a7-71b7-a729-7a7a03b4e7bf","place":{"catalog":"01a2c61d-cc27-71e9-a25e-d5b34409a770","schema":"01a2c61d-ccf6-7400-9e06-5ff883628366","names":["main","sales","commit_landed"]},"actor":{"principal":"admin","operation":"01a2c61d-f7b7-7348-b269-0fb20d9caa95"},"snapshots":[1],"refs":["main"]}');
INSERT INTO icefront.feed_queue VALUES (1798620182814000, '01a2c61df91e7709ae4ed821ab041320', '01a2c61dcc247366a51271c1aca8c6d0', '01a2c61df905723a97513b3b20dac0fb', '01a2c61df91e7709ae4ed81f6e23623b', '{"id":"01a2c61d-f91e-7709-ae4e-d821ab041320","kind":"commit","at":1798620182814,"workspace":"01a2c61d-cc24-7366-a512-71c1aca8c6d0","dataset":"01a2c61d-f905-723a-9751-3b3b20dac0fb","place":{"catalog":"01a2c61d-cc27-71e9-a25e-d5b34409a770","schema":"01a2c61d-ccf6-7400-9e06-5ff883628366","names":["main","sales","commit_lost"]},"actor":{"principal":"admin","operation":"01a2c61d-f91e-7709-ae4e-d8203f3ed8b9"},"snapshots":[1],"refs":["main"]}');
INSERT INTO icefront.feed_queue VALUES (1798620182880000, '01a2c61df96073628fdb272b87f9c94f', '01a2c61dcc247366a51271c1aca8c6d0', '01a2c61df94b701a832ddb6443da8908', '01a2c61df96073628fdb272913c0d41f', '{"id":"01a2c61d-f960-7362-8fdb-272b87f9c94f","kind":"commit","at":1798620182880,"workspace":"01a2c61d-cc24-7366-a512-71c1aca8c6d0","dataset":"01a2c61d-f94b-701a-832d-db6443da8908","place":{"catalog":"01a2c61d-cc27-71e9-a25e-d5b34409a770","schema":"01a2c61d-ccf6-7400-9e06-5ff883628366","names":["main","sales","commit_traceless"]},"actor":{"principal":"admin","operation":"01a2c61d-f960-7362-8fdb-272a0819ccc8"}}');
INSERT INTO icefront.feed_state VALUES (43);
INSERT INTO icefront.index_state VALUES (148, 0, '66ca68c4dcddec1899fa4a111acb9bfd127daf9c9c5d50e6a1ffc92905e1b4db');
INSERT INTO icefront.index_versions VALUES (1, -4827547394100484675);
INSERT INTO icefront.index_versions VALUES (2, -5245052164968201378);
INSERT INTO icefront.index_versions VALUES (3, -8964983034971183480);
INSERT INTO icefront.index_versions VALUES (4, -6748508648348214670);
INSERT INTO icefront.index_versions VALUES (5, -5517610916919253426);
INSERT INTO icefront.index_versions VALUES (6, -6251017010063533527);
INSERT INTO icefront.index_versions VALUES (7, -6718962846973803006);
INSERT INTO icefront.index_versions VALUES (8, -5054175585468350282);
INSERT INTO icefront.index_versions VALUES (9, -5409964524516156800);
INSERT INTO icefront.index_versions VALUES (10, -6518812214199529040);
INSERT INTO icefront.index_versions VALUES (11, -5044644740033260802);
INSERT INTO icefront.index_versions VALUES (12, -6261922007619727897);
INSERT INTO icefront.index_versions VALUES (13, -7224359531118126021);
INSERT INTO icefront.index_versions VALUES (14, -9141404817668205388);
INSERT INTO icefront.index_versions VALUES (15, -7873556091907324439);
INSERT INTO icefront.index_versions VALUES (16, -7047295520853179688);
INSERT INTO icefront.index_versions VALUES (17, -8253880504465402932);
INSERT INTO icefront.index_versions VALUES (18, -5273578916204343622);
INSERT INTO icefront.index_versions VALUES (19, -7686165228783444714);
INSERT INTO icefront.index_versions VALUES (20, -6930234262437524929);
INSERT INTO icefront.index_versions VALUES (21, -8580715481386829831);
INSERT INTO icefront.index_versions VALUES (22, -6444876915847915093);
INSERT INTO icefront.index_versions VALUES (23, -9089347071331943972);
INSERT INTO icefront.index_versions VALUES (24, -7188176040733792751);
INSERT INTO icefront.index_versions VALUES (25, -5227475466222973815);
INSERT INTO icefront.index_versions VALUES (26, -6933546671769204743);
INSERT INTO icefront.index_versions VALUES (27, -6355913738692721332);
INSERT INTO icefront.index_versions VALUES (28, -4698472155164733783);
INSERT INTO icefront.index_versions VALUES (29, -5418581108776342002);
INSERT INTO icefront.index_versions VALUES (30, -7590424716332486586);
INSERT INTO icefront.index_versions VALUES (31, -8326210592046818132);
INSERT INTO icefront.index_versions VALUES (32, -8302144156482713121);
INSERT INTO icefront.index_versions VALUES (33, -6203587866815009434);
INSERT INTO icefront.index_versions VALUES (34, -6266330893748763452);
INSERT INTO icefront.index_versions VALUES (35, -7746574672062024549);
INSERT INTO icefront.index_versions VALUES (36, -7701268906978363272);
INSERT INTO icefront.index_versions VALUES (37, -5245761638526761694);
INSERT INTO icefront.index_versions VALUES (38, -6894894378355358768);
INSERT INTO icefront.index_versions VALUES (39, -5517173152227291025);
INSERT INTO icefront.index_versions VALUES (40, -8991891062544594155);
INSERT INTO icefront.index_versions VALUES (41, -5769974783342265673);
INSERT INTO icefront.index_versions VALUES (42, -4687495091861538599);
INSERT INTO icefront.index_versions VALUES (43, -8851909820811042966);
INSERT INTO icefront.index_versions VALUES (44, -8629146631123045729);
INSERT INTO icefront.index_versions VALUES (45, -7698038788233437030);
INSERT INTO icefront.index_versions VALUES (46, -4644497067124129390);
INSERT INTO icefront.index_versions VALUES (47, -6599301873971110536);
INSERT INTO icefront.index_versions VALUES (48, -8427593271983880978);
INSERT INTO icefront.index_versions VALUES (49, -5563716391846770079);
INSERT INTO icefront.index_versions VALUES (50, -5105340098678314182);
INSERT INTO icefront.index_versions VALUES (51, -5895953235966016299);
INSERT INTO icefront.index_versions VALUES (52, -8128290063534223197);
INSERT INTO icefront.index_versions VALUES (53, -4923270670181158660);
INSERT INTO icefront.index_versions VALUES (54, -8688458476434111299);
INSERT INTO icefront.index_versions VALUES (55, -6608138770992922681);
INSERT INTO icefront.index_versions VALUES (56, -6200621673092547922);
INSERT INTO icefront.index_versions VALUES (57, -5405351747120206862);
INSERT INTO icefront.index_versions VALUES (58, -7277286383311966125);
INSERT INTO icefront.index_versions VALUES (59, -7159375446595076497);
INSERT INTO icefront.index_versions VALUES (60, -7580004721903041722);
INSERT INTO icefront.index_versions VALUES (61, -6344593372260362862);
INSERT INTO icefront.index_versions VALUES (62, -7998290264775866679);
INSERT INTO icefront.index_versions VALUES (63, -7914463627312264806);
INSERT INTO icefront.index_versions VALUES (64, -5247417432593743837);
INSERT INTO icefront.index_versions VALUES (65, -6151200017084343461);
INSERT INTO icefront.index_versions VALUES (66, -5099996263385236553);
INSERT INTO icefront.index_versions VALUES (67, -5818938848368288277);
INSERT INTO icefront.index_versions VALUES (68, -6430321005006199582);
INSERT INTO icefront.index_versions VALUES (69, -5323416817024337934);
INSERT INTO icefront.index_versions VALUES (70, -8764809908103215988);
INSERT INTO icefront.index_versions VALUES (71, -5618765625060559878);
INSERT INTO icefront.index_versions VALUES (72, -8401507851850551612);
INSERT INTO icefront.index_versions VALUES (73, -4914293050011529782);
INSERT INTO icefront.index_versions VALUES (74, -7714067231737473858);
INSERT INTO icefront.index_versions VALUES (75, -6985607745768866446);
INSERT INTO icefront.index_versions VALUES (76, -5746098754544513977);
INSERT INTO icefront.index_versions VALUES (77, -5028726956448324141);
INSERT INTO icefront.index_versions VALUES (78, -8227448380779902275);
INSERT INTO icefront.index_versions VALUES (79, -5038561338687297808);
INSERT INTO icefront.index_versions VALUES (80, -5955308206001774750);
INSERT INTO icefront.index_versions VALUES (81, -6115796685819125489);
INSERT INTO icefront.index_versions VALUES (82, -4958691724668260139);
INSERT INTO icefront.index_versions VALUES (83, -8008450528295208559);
INSERT INTO icefront.index_versions VALUES (84, -6556390438342083710);
INSERT INTO icefront.index_versions VALUES (85, -9151725980135785966);
INSERT INTO icefront.index_versions VALUES (86, -8535295306824650429);
INSERT INTO icefront.index_versions VALUES (87, -6134428413547051280);
INSERT INTO icefront.index_versions VALUES (88, -6707621580566013141);
INSERT INTO icefront.index_versions VALUES (89, -5569048032537335861);
INSERT INTO icefront.index_versions VALUES (90, -8275622172415493423);
INSERT INTO icefront.index_versions VALUES (91, -8483903100303417739);
INSERT INTO icefront.index_versions VALUES (92, -5643115693101270599);
INSERT INTO icefront.index_versions VALUES (93, -6034847918831012293);
INSERT INTO icefront.index_versions VALUES (94, -6525241896573168121);
INSERT INTO icefront.index_versions VALUES (95, -6337276152046336490);
INSERT INTO icefront.index_versions VALUES (96, -5548279394445088982);
INSERT INTO icefront.index_versions VALUES (97, -6906201920233066482);
INSERT INTO icefront.index_versions VALUES (98, -5317003852493763335);
INSERT INTO icefront.index_versions VALUES (99, -5120407418612312617);
INSERT INTO icefront.index_versions VALUES (100, -9040461621820977418);
INSERT INTO icefront.index_versions VALUES (101, -9210117406538233957);
INSERT INTO icefront.index_versions VALUES (102, -9058477371190866717);
INSERT INTO icefront.index_versions VALUES (103, -5946577751927976744);
INSERT INTO icefront.index_versions VALUES (104, -8565759513346299844);
INSERT INTO icefront.index_versions VALUES (105, -8013150229274893574);
INSERT INTO icefront.index_versions VALUES (106, -7418214253690900784);
INSERT INTO icefront.index_versions VALUES (107, -8137710280460735707);
INSERT INTO icefront.index_versions VALUES (108, -8273477333083691274);
INSERT INTO icefront.index_versions VALUES (109, -8285668812342889351);
INSERT INTO icefront.index_versions VALUES (110, -8996067877055464937);
INSERT INTO icefront.index_versions VALUES (111, -8891501304625688274);
INSERT INTO icefront.index_versions VALUES (112, -5500936022123974399);
INSERT INTO icefront.index_versions VALUES (113, -7125766333100508771);
INSERT INTO icefront.index_versions VALUES (114, -7116532053601430997);
INSERT INTO icefront.index_versions VALUES (115, -6206805859774717133);
INSERT INTO icefront.index_versions VALUES (116, -5950043216619498597);
INSERT INTO icefront.index_versions VALUES (117, -7396907933943474897);
INSERT INTO icefront.index_versions VALUES (118, -8636884964845047572);
INSERT INTO icefront.index_versions VALUES (119, -6201540853998836742);
INSERT INTO icefront.index_versions VALUES (120, -8584588862271679505);
INSERT INTO icefront.index_versions VALUES (121, -5050634857101433888);
INSERT INTO icefront.index_versions VALUES (122, -8974173204875785858);
INSERT INTO icefront.index_versions VALUES (123, -7883134330779932496);
INSERT INTO icefront.index_versions VALUES (124, -5376113739311083904);
INSERT INTO icefront.index_versions VALUES (125, -4861681505699123785);
INSERT INTO icefront.index_versions VALUES (126, -5100066984710303261);
INSERT INTO icefront.index_versions VALUES (127, -5825061022577535918);
INSERT INTO icefront.index_versions VALUES (128, -7137020505297739923);
INSERT INTO icefront.index_versions VALUES (129, -6344413397393589394);
INSERT INTO icefront.index_versions VALUES (130, -5977919582669368865);
INSERT INTO icefront.index_versions VALUES (131, -7921439323943077498);
INSERT INTO icefront.index_versions VALUES (132, -5501587218773148972);
INSERT INTO icefront.index_versions VALUES (133, -8648200915675956131);
INSERT INTO icefront.index_versions VALUES (134, -8908037524643613397);
INSERT INTO icefront.index_versions VALUES (135, -6827744397204727824);
INSERT INTO icefront.index_versions VALUES (136, -6783570834809852095);
INSERT INTO icefront.index_versions VALUES (137, -7556877821905410391);
INSERT INTO icefront.index_versions VALUES (138, -8515690221159462925);
INSERT INTO icefront.index_versions VALUES (139, -6648958457520201675);
INSERT INTO icefront.index_versions VALUES (140, -6783794019419764432);
INSERT INTO icefront.index_versions VALUES (141, -6503705169469839084);
INSERT INTO icefront.index_versions VALUES (142, -8193185178107517230);
INSERT INTO icefront.index_versions VALUES (143, -5565780539921986513);
INSERT INTO icefront.index_versions VALUES (144, -5482781225926374882);
INSERT INTO icefront.index_versions VALUES (145, -9213966949261228269);
INSERT INTO icefront.index_versions VALUES (146, -7104535366106813085);
INSERT INTO icefront.index_versions VALUES (147, -5486658293675839892);
INSERT INTO icefront.index_versions VALUES (148, -6953269634218313269);
INSERT INTO icefront.last_intents VALUES ('01a2c61dcdbf74b181d764ddb7ee0699', -5093924813245971720);
INSERT INTO icefront.last_intents VALUES ('01a2c61dce887063b6a4eeaa565a2809', -8901915889709063381);
INSERT INTO icefront.last_intents VALUES ('01a2c61dd0dd71d9be7673ba39066b10', -7227903341112731695);
INSERT INTO icefront.last_intents VALUES ('01a2c61dd1187134ad81ebefeb44912b', -5720384932362872083);
INSERT INTO icefront.last_intents VALUES ('01a2c61de7b17340a1306c40475cc9f3', -7760087855335208995);
INSERT INTO icefront.last_intents VALUES ('01a2c61ded5777c5975d68dbb9f69f7b', -6471034309803623440);
INSERT INTO icefront.last_intents VALUES ('01a2c61df6b075a3afdb228846197800', -8108020885089111908);
INSERT INTO icefront.last_intents VALUES ('01a2c61df6d872729ff3fbb7d06ed165', -5390171387182446904);
INSERT INTO icefront.last_intents VALUES ('01a2c61df7297534a59d2096f8b5370a', -6810734251633066241);
INSERT INTO icefront.last_intents VALUES ('01a2c61df7a771b7a7297a7a03b4e7bf', -7431017399406943227);
INSERT INTO icefront.last_intents VALUES ('01a2c61df81c7332aae707705a12a6ff', -6900301322011866760);
INSERT INTO icefront.last_intents VALUES ('01a2c61df84975efa38e8fc1408f4422', -5800106880435541744);
INSERT INTO icefront.last_intents VALUES ('01a2c61df898776cac32db370c395eba', -8225875739468628545);
INSERT INTO icefront.last_intents VALUES ('01a2c61df905723a97513b3b20dac0fb', -8761724310405675717);
INSERT INTO icefront.last_intents VALUES ('01a2c61df94b701a832ddb6443da8908', -6491878254319449111);
INSERT INTO icefront.last_intents VALUES ('01a2c61df97872afbb3fd56f454d94d8', -8454412569282017373);
INSERT INTO icefront.operation_inputs VALUES ('21eae142fb38138c07b16e4178d69d26', '01a2c61dcc247366a51271c1aca8c6d0', 'load', '01a2c61dcde3715a9d4398690036262c', NULL, 1798620171993, 1798620171993);
INSERT INTO icefront.operation_inputs VALUES ('9effa0d502eaa0ad98b6833f036ca233', '01a2c61dcc247366a51271c1aca8c6d0', 'nightly', '01a2c61dcdbf74b181d764ddb7ee0699', NULL, 1798620172029, 1798620172029);
INSERT INTO icefront.operation_inputs VALUES ('a61fed5ace7db4106a3130b4b175d9be', '01a2c61dcc247366a51271c1aca8c6d0', 'label', '01a2c61dcdbf74b181d764ddb7ee0699', '01a2c61dcc327774ac33e22972732f17', 1798620171956, 1798620171956);
INSERT INTO icefront.operations VALUES ('01a2c61dced97579828b0ffba0a97078', '01a2c61dcc247366a51271c1aca8c6d0', 'load', '{"id":"01a2c61d-ce07-764f-83db-4466bc9dafbb","workspace":"01a2c61d-cc24-7366-a512-71c1aca8c6d0","name":"ann","groups":[]}', '01a2c61dce587749b1742744d38687c8', '[["main","sales","orders"]]', 0, 'closed', 1798620171993, 1798621071993, 1798620172021, '["01a2c61d-cde3-715a-9d43-98690036262c"]');
INSERT INTO icefront.operations VALUES ('01a2c61dcefd76d09cb7fd23a49fe515', '01a2c61dcc247366a51271c1aca8c6d0', 'nightly', '{"id":"01a2c61d-ce07-764f-83db-4466bc9dafbb","workspace":"01a2c61d-cc24-7366-a512-71c1aca8c6d0","name":"ann","groups":[]}', '01a2c61dce587749b1742744d38687c8', '[["main","sales","target"],["main","sales","written_once"],["main","sales","born"]]', 1, 'open', 1798620172029, 1798706572029, NULL, '["01a2c61d-cdbf-74b1-81d7-64ddb7ee0699"]');
INSERT INTO icefront.predecessors VALUES ('01a2c61dd0dd71d9be7673ba39066b10', '01a2c61dd1187134ad81ebefeb44912b', 1798620172619);
INSERT INTO icefront.principal_grants VALUES ('01a2c61dcc247366a51271c1aca8c6d0/01a2c61dcc327774ac33e22972732f17/admin', '01a2c61dcc247366a51271c1aca8c6d0', '01a2c61dcc327774ac33e22972732f17', 'admin', 'icefront:operator', 1798620171317, NULL);
INSERT INTO icefront.principal_grants VALUES ('01a2c61dccf674009e065ff883628366/01a2c61dce07764f83db4466bc9dafbb/editor', '01a2c61dccf674009e065ff883628366', '01a2c61dce07764f83db4466bc9dafbb', 'editor', 'admin', 1798620171791, NULL);
INSERT INTO icefront.principal_grants VALUES ('01a2c61dcdbf74b181d764ddb7ee0699/01a2c61dce5e7440a6f5cd13bcef224d/viewer', '01a2c61dcdbf74b181d764ddb7ee0699', '01a2c61dce5e7440a6f5cd13bcef224d', 'viewer', 'admin', 1798620171878, NULL);
INSERT INTO icefront.principal_grants VALUES ('01a2c61dcdbf74b181d764ddb7ee0699/b210a8627d4708f103647e17c5d393e3/TABLE_READ_DATA', '01a2c61dcdbf74b181d764ddb7ee0699', 'b210a8627d4708f103647e17c5d393e3', 'TABLE_READ_DATA', 'admin', 1798620171886, NULL);
INSERT INTO icefront.principal_grants VALUES ('01a2c61dcc2771e9a25ed5b34409a770/406032e1f6598f6cbc7c2d780bdedb2d/BROWSE', '01a2c61dcc2771e9a25ed5b34409a770', '406032e1f6598f6cbc7c2d780bdedb2d', 'BROWSE', 'admin', 1798620171892, NULL);
INSERT INTO icefront.principal_grants VALUES ('01a2c61dccf674009e065ff883628366/01a2c61dce587749b1742744d38687c8/TABLE_CREATE', '01a2c61dccf674009e065ff883628366', '01a2c61dce587749b1742744d38687c8', 'TABLE_CREATE', 'admin', 1798620171933, NULL);
INSERT INTO icefront.principal_grants VALUES ('01a2c61dcdbf74b181d764ddb7ee0699/01a2c61dce587749b1742744d38687c8/TABLE_WRITE_DATA', '01a2c61dcdbf74b181d764ddb7ee0699', '01a2c61dce587749b1742744d38687c8', 'TABLE_WRITE_DATA', 'admin', 1798620171938, NULL);
INSERT INTO icefront.principal_grants VALUES ('01a2c61dce777068a67803b3f2bd9b2a/01a2c61dce587749b1742744d38687c8/TABLE_WRITE_DATA', '01a2c61dce777068a67803b3f2bd9b2a', '01a2c61dce587749b1742744d38687c8', 'TABLE_WRITE_DATA', 'admin', 1798620171943, NULL);
INSERT INTO icefront.principal_grants VALUES ('01a2c61dce887063b6a4eeaa565a2809/01a2c61dce587749b1742744d38687c8/TABLE_WRITE_DATA', '01a2c61dce887063b6a4eeaa565a2809', '01a2c61dce587749b1742744d38687c8', 'TABLE_WRITE_DATA', 'admin', 1798620171948, NULL);
INSERT INTO icefront.principal_grants VALUES ('01a2c61dcfbc73188812fbec5bb042a9/01a2c61dcfc7773492e6335f0e2e06c4/admin', '01a2c61dcfbc73188812fbec5bb042a9', '01a2c61dcfc7773492e6335f0e2e06c4', 'admin', 'icefront:operator', 1798620172235, NULL);
INSERT INTO icefront.principal_grants VALUES ('01a2c61dd09c73909ab39ca6a98281e4/01a2c61dd0a876dc8f2a37884010eba0/admin', '01a2c61dd09c73909ab39ca6a98281e4', '01a2c61dd0a876dc8f2a37884010eba0', 'admin', 'icefront:operator', 1798620172458, NULL);
INSERT INTO icefront.principal_grants VALUES ('01a2c61dd0bb70f6a058415636a372f3/01a2c61dd0c8755f926d8d9496b830c2/viewer', '01a2c61dd0bb70f6a058415636a372f3', '01a2c61dd0c8755f926d8d9496b830c2', 'viewer', 'admin', 1798620172561, 1798623772557);
INSERT INTO icefront.principal_grants VALUES ('01a2c61dd1187134ad81ebefeb44912b/01a2c61dd0d67707916e3b94d2253285/viewer', '01a2c61dd1187134ad81ebefeb44912b', '01a2c61dd0d67707916e3b94d2253285', 'viewer', 'admin', 1798620172556, NULL);
INSERT INTO icefront.principal_grants VALUES ('01a2c61de7b17340a1306c40475cc9f3/01a2c61dce5e7440a6f5cd13bcef224d/viewer', '01a2c61de7b17340a1306c40475cc9f3', '01a2c61dce5e7440a6f5cd13bcef224d', 'viewer', 'admin', 1798620178429, NULL);
INSERT INTO icefront.principals VALUES ('01a2c61dcc327774ac33e22972732f17', '01a2c61dcc247366a51271c1aca8c6d0', 'service', 'admin', 'admin', 0, 0, '[{"id":"01a2c61d-cc32-7774-ac33-e22a2a321051","hash":"b082dfbf2bcdd68ec7cf0e243141ac88cb301dd20adda3914881e003db64ae79","expires_at":null}]', 1798620171314, '[]');
INSERT INTO icefront.principals VALUES ('01a2c61dce07764f83db4466bc9dafbb', '01a2c61dcc247366a51271c1aca8c6d0', 'service', 'ann', 'ann', 0, 0, '[{"id":"01a2c61d-ce08-7465-a612-3dbb2cbf552d","hash":"45712de0da3ce550f1b64dc991daf892fd9768fb00c9a9460008ac1d57f09380","expires_at":1798623771795},{"id":"01a2c61d-ce13-70fd-8ee3-6afa833ca8e9","hash":"98ec24eae73641f9625804647907684bf594cc439749fdb5a424cca5f9671fee","expires_at":null}]', 1798620171783, '[]');
INSERT INTO icefront.principals VALUES ('01a2c61dce1876dbaac37a79ebdd3e4d', '01a2c61dcc247366a51271c1aca8c6d0', 'service', 'disabled', 'disabled', 0, 1, '[{"id":"01a2c61d-ce18-76db-aac3-7a7a7a8ee390","hash":"609390758177f37ff64bc70576fffb38ae99ed9c500fffed4e45bd859911780b","expires_at":null}]', 1798620171800, '[]');
INSERT INTO icefront.principals VALUES ('01a2c61dce587749b1742744d38687c8', '01a2c61dcc247366a51271c1aca8c6d0', 'service', 'spark', 'spark', 1, 0, '[{"id":"01a2c61d-ce58-7749-b174-27453ef2e21f","hash":"54cc0805058edf237400651e23719a76a5a40d4362d0fbc2b014c731cecab31c","expires_at":null}]', 1798620171864, '[]');
INSERT INTO icefront.principals VALUES ('01a2c61dce5e7440a6f5cd13bcef224d', '01a2c61dcc247366a51271c1aca8c6d0', 'service', 'reader', 'reader', 0, 0, '[{"id":"01a2c61d-ce5e-7440-a6f5-cd14fa110227","hash":"70577e54609e5f07f917f23f6637549f68b00c28a1517e97c15eb8897d351beb","expires_at":null}]', 1798620171870, '[]');
INSERT INTO icefront.principals VALUES ('b210a8627d4708f103647e17c5d393e3', '01a2c61dcc247366a51271c1aca8c6d0', 'user', 'user:corp:bo', 'user:corp:bo', 0, 0, '[]', 1798620171883, '[]');
INSERT INTO icefront.principals VALUES ('406032e1f6598f6cbc7c2d780bdedb2d', '01a2c61dcc247366a51271c1aca8c6d0', 'group', 'group:corp:analysts', 'group:corp:analysts', 0, 0, '[]', 1798620171889, '[]');
INSERT INTO icefront.principals VALUES ('01a2c61dcfc7773492e6335f0e2e06c4', '01a2c61dcfbc73188812fbec5bb042a9', 'service', 'admin', 'admin', 0, 0, '[{"id":"01a2c61d-cfc7-7734-92e6-3360b7ffb8b2","hash":"08933baf7f028c94f3243e82352cf3b1f1ee431d0e733ddd295b95e09ea04a32","expires_at":null}]', 1798620172231, '[]');
INSERT INTO icefront.principals VALUES ('01a2c61dd0a876dc8f2a37884010eba0', '01a2c61dd09c73909ab39ca6a98281e4', 'service', 'admin', 'admin', 0, 0, '[{"id":"01a2c61d-d0a8-76dc-8f2a-3789d98337c9","hash":"6a5c0b889350beb6fcf7271a859bab17dc3d359f847c80f374d4fea416898817","expires_at":null}]', 1798620172456, '[]');
INSERT INTO icefront.principals VALUES ('01a2c61dd0c07725ba9035a51a3f2101', '01a2c61dd09c73909ab39ca6a98281e4', 'service', 'analyst', 'analyst', 0, 0, '[{"id":"01a2c61d-d0c0-7725-ba90-35a6dcfcb591","hash":"01ca845fbb55d39c0d63f94bde474e6e0f2aacaa354f06bcdb135c19723cb97d","expires_at":null}]', 1798620172480, '[]');
INSERT INTO icefront.principals VALUES ('01a2c61dd0c8755f926d8d9496b830c2', '01a2c61dd09c73909ab39ca6a98281e4', 'service', 'guest', 'guest', 0, 0, '[{"id":"01a2c61d-d0c8-755f-926d-8d958a9d1b66","hash":"9208bdd3fb93f05422f1b0e79b8b1579af310be52e18df572377a72ce9d681c4","expires_at":null}]', 1798620172488, '[]');
INSERT INTO icefront.principals VALUES ('01a2c61dd0d67707916e3b94d2253285', '01a2c61dd09c73909ab39ca6a98281e4', 'group', 'group:analysts', 'group:analysts', 0, 0, '[]', 1798620172502, '["01a2c61d-d0c0-7725-ba90-35a51a3f2101"]');
INSERT INTO icefront.receipts VALUES ('09bea9f3587ff7593de772b78be6f87ab4671777cfd84b49229d418b0d5074eb', '', 1798620171739);
INSERT INTO icefront.resources VALUES ('01a2c61dcfdf7089acdbd40a0c4707fb', '01a2c61dcfbc73188812fbec5bb042a9', 'credential/lake', 'credential/lake', '01a2c61dcfc7773492e6335f0e2e06c4', '"One of the credentials"', '{"credential":{"role":"arn:aws:iam::1:role/r"}}', 1798620172255);
INSERT INTO icefront.resources VALUES ('01a2c61dcfe6737b9ef1bda43fef061e', '01a2c61dcfbc73188812fbec5bb042a9', 'credential/crm', 'credential/crm', '01a2c61dcfc7773492e6335f0e2e06c4', '"One of the credentials"', '{"credential":{"secret":"vault:crm"}}', 1798620172262);
INSERT INTO icefront.resources VALUES ('01a2c61dcfeb76f7b8f5fcc96f490f09', '01a2c61dcfbc73188812fbec5bb042a9', 'location/files', 'location/files', '01a2c61dcfc7773492e6335f0e2e06c4', '"One of the locations"', '{"location":{"location":"s3://files/partner","credential":"01a2c61d-cfdf-7089-acdb-d40a0c4707fb"}}', 1798620172267);
INSERT INTO icefront.resources VALUES ('01a2c61dcff07047ae6f4d733ec1dc50', '01a2c61dcfbc73188812fbec5bb042a9', 'connection/crm', 'connection/crm', '01a2c61dcfc7773492e6335f0e2e06c4', '"One of the connections"', '{"connection":{"system":"postgresql","address":"crm.test:5432","credential":"01a2c61d-cfe6-737b-9ef1-bda43fef061e"}}', 1798620172272);
INSERT INTO icefront.rules VALUES ('81e081798bab477a798d140d22376540', '01a2c61dd09c73909ab39ca6a98281e4', 'append-only', '01a2c61dd176752eba426deff3c9827b', '{"kind":"append-only"}', '["01a2c61d-d0d6-7707-916e-3b94d2253285"]', 'refuse');
INSERT INTO icefront.rules VALUES ('23b162fc13d30a054ef70c8ca44572bc', '01a2c61dd09c73909ab39ca6a98281e4', 'expect', '01a2c61dd176752eba426deff3c9827b', '{"kind":"expect","that":{"between":{"column":{"name":"id","bound":["01a2c61d-d176-752e-ba42-6deff3c9827b",1]},"min":"1","max":null}}}', '[]', 'warn');
INSERT INTO icefront.schemas VALUES ('01a2c61dcc2771e9a25ed5b4dcf0ea35', 'default', 'default', '00000000000000000000000000000000', '{}', 1798620171303, '01a2c61dcc247366a51271c1aca8c6d0', '01a2c61dcc2771e9a25ed5b34409a770');
INSERT INTO icefront.schemas VALUES ('01a2c61dcda7762bbe0ab942cc1c1c9f', 'legacy', 'legacy', '00000000000000000000000000000000', '{}', 1798620171687, '01a2c61dcc247366a51271c1aca8c6d0', '01a2c61dcc2771e9a25ed5b34409a770');
INSERT INTO icefront.schemas VALUES ('01a2c61dccf674009e065ff883628366', 'sales', 'sales', '01a2c61dcc327774ac33e22972732f17', '{"comment":"It''s \"main.sales\", déjà vu","team":"retail"}', 1798620171510, '01a2c61dcc247366a51271c1aca8c6d0', '01a2c61dcc2771e9a25ed5b34409a770');
INSERT INTO icefront.schemas VALUES ('01a2c61dcfbe7340b83afa9e8c4a9360', 'default', 'default', '00000000000000000000000000000000', '{}', 1798620172222, '01a2c61dcfbc73188812fbec5bb042a9', '01a2c61dcfbe7340b83afa9d8ba4fd03');
INSERT INTO icefront.schemas VALUES ('01a2c61dd00176a28d3680b46124088c', 'inbox', 'inbox', '01a2c61dcfc7773492e6335f0e2e06c4', '{}', 1798620172289, '01a2c61dcfbc73188812fbec5bb042a9', '01a2c61dcfbe7340b83afa9d8ba4fd03');
INSERT INTO icefront.schemas VALUES ('01a2c61dd09f77bfacb8549b444ba71d', 'default', 'default', '00000000000000000000000000000000', '{}', 1798620172447, '01a2c61dd09c73909ab39ca6a98281e4', '01a2c61dd09e7707b489fc225b56aa66');
INSERT INTO icefront.schemas VALUES ('01a2c61dd0bb70f6a058415636a372f3', 'sales', 'sales', '01a2c61dd0a876dc8f2a37884010eba0', '{"icefront.rebuilds":"keep"}', 1798620172475, '01a2c61dd09c73909ab39ca6a98281e4', '01a2c61dd09e7707b489fc225b56aa66');
INSERT INTO icefront.shares VALUES ('01a2c61dcffc77cb82d3d81197256cbc', 'orders', '01a2c61dcc247366a51271c1aca8c6d0', '01a2c61dcdbf74b181d764ddb7ee0699', '01a2c61dcfbc73188812fbec5bb042a9', 'acme', 'partner', '01a2c61dd00176a28d3680b46124088c', 1798620172284);
INSERT INTO icefront.shares VALUES ('01a2c61dd007732da7981c85f9e11253', 'legacy', '01a2c61dcc247366a51271c1aca8c6d0', '01a2c61dcda7762bbe0ab942cc1c1c9f', '01a2c61dcfbc73188812fbec5bb042a9', 'acme', 'partner', NULL, 1798620172295);
INSERT INTO icefront.tags VALUES ('01a2c61dd1187134ad81ebefeb44912b/7639538c5af8a8298db658f75b209592', '01a2c61dd09c73909ab39ca6a98281e4', '01a2c61dd1187134ad81ebefeb44912b', 'null', 'tier', 'gold');
INSERT INTO icefront.tags VALUES ('01a2c61dd176752eba426deff3c9827b/83a221e5ab7c22429e43313dc499b75d', '01a2c61dd09c73909ab39ca6a98281e4', '01a2c61dd176752eba426deff3c9827b', '{"table":"01a2c61d-d176-752e-ba42-6deff3c9827b","id":1,"name":"id"}', 'pii', 'identifier');
INSERT INTO icefront.vacancies VALUES ('01a2c61dd0bb70f6a058415636a372f3/orders_tmp', '01a2c61dd1187134ad81ebefeb44912b', '01a2c61dd0a876dc8f2a37884010eba0', 1, 1798620172613);
INSERT INTO icefront.vacancies VALUES ('01a2c61dd0bb70f6a058415636a372f3/orders_backup', '01a2c61dd0dd71d9be7673ba39066b10', '01a2c61dd0a876dc8f2a37884010eba0', 1, 1798620172625);
INSERT INTO icefront.vacancies VALUES ('01a2c61dd0bb70f6a058415636a372f3/purged', '01a2c61dd15871aca54612f2bb3a9748', '01a2c61dd0a876dc8f2a37884010eba0', 1, 1798620172648);
INSERT INTO icefront.volumes VALUES ('01a2c61dcff4753fb20c065f8d73f283', '01a2c61dcfbc73188812fbec5bb042a9', 'media', 'media', '01a2c61dcfc7773492e6335f0e2e06c4', '"One of the volumes"', '{"volume":{"location":"s3://files/partner/media"}}', 1798620172277, '01a2c61dcfbe7340b83afa9d8ba4fd03', '01a2c61dcfbe7340b83afa9e8c4a9360');
INSERT INTO icefront.webhook_progress VALUES ('d3029ab9c325b28572bac5cb4ccd105f', -6611012117475824630, 1798620177916, '20-333e7fbb', 0, 0, NULL, NULL, 0, 'null');
INSERT INTO icefront.webhooks VALUES ('d3029ab9c325b28572bac5cb4ccd105f', 'hook', '{"id":"01a2c61d-d0a8-76dc-8f2a-37884010eba0","workspace":"01a2c61d-d09c-7390-9ab3-9ca6a98281e4","name":"admin","groups":[]}', '{"id":"01a2c61d-d176-752e-ba42-6deff3c9827b","names":["main","sales","events"]}', 'https://hooks.invalid/team', '95fb84786b73cf42d8fe3dfa2eaac10e5662f45ffe63f7f66deaeeb103df416e');
INSERT INTO icefront.workspaces VALUES ('01a2c61dcc247366a51271c1aca8c6d0', 'acme', 'acme', '00000000000000000000000000000000', '{}', 1798620171300, 'w_physical');
INSERT INTO icefront.workspaces VALUES ('01a2c61dcfbc73188812fbec5bb042a9', 'partner', 'partner', '00000000000000000000000000000000', '{}', 1798620172220, 'w_physical');
INSERT INTO icefront.workspaces VALUES ('01a2c61dd09c73909ab39ca6a98281e4', 'team', 'team', '00000000000000000000000000000000', '{}', 1798620172444, 'w_physical');
ALTER TABLE ONLY icefront._sqlx_migrations
    ADD CONSTRAINT _sqlx_migrations_pkey PRIMARY KEY (version);
ALTER TABLE ONLY icefront.access_events
    ADD CONSTRAINT access_events_pkey PRIMARY KEY (id);
ALTER TABLE ONLY icefront.catalogs
    ADD CONSTRAINT catalogs_pkey PRIMARY KEY (id);
ALTER TABLE ONLY icefront.catalogs
    ADD CONSTRAINT catalogs_workspace_id_name_key_key UNIQUE (workspace_id, name_key);
ALTER TABLE ONLY icefront.changes
    ADD CONSTRAINT changes_pkey PRIMARY KEY (version, table_name, id);
ALTER TABLE ONLY icefront.dataset_details
    ADD CONSTRAINT dataset_details_pkey PRIMARY KEY (dataset_id);
ALTER TABLE ONLY icefront.dataset_transactions
    ADD CONSTRAINT dataset_transactions_pkey PRIMARY KEY (commit_id, part);
ALTER TABLE ONLY icefront.datasets
    ADD CONSTRAINT datasets_pkey PRIMARY KEY (id);
ALTER TABLE ONLY icefront.datasets
    ADD CONSTRAINT datasets_schema_id_name_key_key UNIQUE (schema_id, name_key);
ALTER TABLE ONLY icefront.ended_shares
    ADD CONSTRAINT ended_shares_pkey PRIMARY KEY (id);
ALTER TABLE ONLY icefront.feed
    ADD CONSTRAINT feed_pkey PRIMARY KEY (seq);
ALTER TABLE ONLY icefront.feed_queue
    ADD CONSTRAINT feed_queue_pkey PRIMARY KEY (place, id);
ALTER TABLE ONLY icefront.former_names
    ADD CONSTRAINT former_names_pkey PRIMARY KEY (id);
ALTER TABLE ONLY icefront.index_versions
    ADD CONSTRAINT index_versions_pkey PRIMARY KEY (version);
ALTER TABLE ONLY icefront.last_intents
    ADD CONSTRAINT last_intents_pkey PRIMARY KEY (dataset_id);
ALTER TABLE ONLY icefront.operation_inputs
    ADD CONSTRAINT operation_inputs_pkey PRIMARY KEY (id);
ALTER TABLE ONLY icefront.operations
    ADD CONSTRAINT operations_pkey PRIMARY KEY (id);
ALTER TABLE ONLY icefront.operations
    ADD CONSTRAINT operations_workspace_id_operation_id_key UNIQUE (workspace_id, operation_id);
ALTER TABLE ONLY icefront.predecessors
    ADD CONSTRAINT predecessors_pkey PRIMARY KEY (dataset_id);
ALTER TABLE ONLY icefront.principal_grants
    ADD CONSTRAINT principal_grants_pkey PRIMARY KEY (id);
ALTER TABLE ONLY icefront.principals
    ADD CONSTRAINT principals_pkey PRIMARY KEY (id);
ALTER TABLE ONLY icefront.principals
    ADD CONSTRAINT principals_workspace_id_name_key_key UNIQUE (workspace_id, name_key);
ALTER TABLE ONLY icefront.receipts
    ADD CONSTRAINT receipts_pkey PRIMARY KEY (fingerprint);
ALTER TABLE ONLY icefront.resources
    ADD CONSTRAINT resources_pkey PRIMARY KEY (id);
ALTER TABLE ONLY icefront.resources
    ADD CONSTRAINT resources_workspace_id_name_key_key UNIQUE (workspace_id, name_key);
ALTER TABLE ONLY icefront.rules
    ADD CONSTRAINT rules_pkey PRIMARY KEY (id);
ALTER TABLE ONLY icefront.schemas
    ADD CONSTRAINT schemas_catalog_id_name_key_key UNIQUE (catalog_id, name_key);
ALTER TABLE ONLY icefront.schemas
    ADD CONSTRAINT schemas_pkey PRIMARY KEY (id);
ALTER TABLE ONLY icefront.shares
    ADD CONSTRAINT shares_pkey PRIMARY KEY (id);
ALTER TABLE ONLY icefront.tags
    ADD CONSTRAINT tags_pkey PRIMARY KEY (id);
ALTER TABLE ONLY icefront.vacancies
    ADD CONSTRAINT vacancies_pkey PRIMARY KEY (id);
ALTER TABLE ONLY icefront.volumes
    ADD CONSTRAINT volumes_pkey PRIMARY KEY (id);
ALTER TABLE ONLY icefront.volumes
    ADD CONSTRAINT volumes_schema_id_name_key_key UNIQUE (schema_id, name_key);
ALTER TABLE ONLY icefront.webhook_progress
    ADD CONSTRAINT webhook_progress_pkey PRIMARY KEY (webhook_id);
ALTER TABLE ONLY icefront.webhooks
    ADD CONSTRAINT webhooks_pkey PRIMARY KEY (id);
ALTER TABLE ONLY icefront.workspaces
    ADD CONSTRAINT workspaces_name_key_key UNIQUE (name_key);
ALTER TABLE ONLY icefront.workspaces
    ADD CONSTRAINT workspaces_pkey PRIMARY KEY (id);
CREATE INDEX access_events_by_object ON icefront.access_events USING btree (object_id, id);
CREATE INDEX access_events_by_workspace ON icefront.access_events USING btree (workspace_id, id);
CREATE INDEX dataset_details_by_revision ON icefront.dataset_details USING btree (workspace_id, revision, dataset_id);
CREATE INDEX feed_by_dataset ON icefront.feed USING btree (dataset_id, seq);
CREATE INDEX feed_by_workspace ON icefront.feed USING btree (workspace_id, seq);
CREATE INDEX inputs_by_object ON icefront.operation_inputs USING btree (object_id);
CREATE INDEX inputs_by_operation ON icefront.operation_inputs USING btree (workspace_id, operation_id);
CREATE INDEX inputs_by_time ON icefront.operation_inputs USING btree (last_at);
CREATE INDEX ledger_by_dataset ON icefront.dataset_transactions USING btree (dataset_id, commit_id);
CREATE UNIQUE INDEX ledger_by_fingerprint ON icefront.dataset_transactions USING btree (fingerprint, released) WHERE (fingerprint IS NOT NULL);
CREATE INDEX ledger_by_operation ON icefront.dataset_transactions USING btree (workspace_id, operation_id);
CREATE INDEX ledger_by_settlement ON icefront.dataset_transactions USING btree (settled_at);
CREATE UNIQUE INDEX ledger_once ON icefront.dataset_transactions USING btree (once_key, released) WHERE (once_key IS NOT NULL);
CREATE INDEX operations_by_end ON icefront.operations USING btree (ended_at);
CREATE INDEX predecessors_by_heir ON icefront.predecessors USING btree (heir_id, succeeded_at);
ALTER TABLE ONLY icefront.catalogs
    ADD CONSTRAINT catalogs_workspace_id_fkey FOREIGN KEY (workspace_id) REFERENCES icefront.workspaces(id);
ALTER TABLE ONLY icefront.datasets
    ADD CONSTRAINT datasets_workspace_id_fkey FOREIGN KEY (workspace_id) REFERENCES icefront.workspaces(id);
ALTER TABLE ONLY icefront.principals
    ADD CONSTRAINT principals_workspace_id_fkey FOREIGN KEY (workspace_id) REFERENCES icefront.workspaces(id);
ALTER TABLE ONLY icefront.resources
    ADD CONSTRAINT resources_workspace_id_fkey FOREIGN KEY (workspace_id) REFERENCES icefront.workspaces(id);
ALTER TABLE ONLY icefront.schemas
    ADD CONSTRAINT schemas_catalog_id_fkey FOREIGN KEY (catalog_id) REFERENCES icefront.catalogs(id);
ALTER TABLE ONLY icefront.schemas
    ADD CONSTRAINT schemas_workspace_id_fkey FOREIGN KEY (workspace_id) REFERENCES icefront.workspaces(id);
ALTER TABLE ONLY icefront.volumes
    ADD CONSTRAINT volumes_schema_id_fkey FOREIGN KEY (schema_id) REFERENCES icefront.schemas(id);
ALTER TABLE ONLY icefront.volumes
    ADD CONSTRAINT volumes_workspace_id_fkey FOREIGN KEY (workspace_id) REFERENCES icefront.workspaces(id);
