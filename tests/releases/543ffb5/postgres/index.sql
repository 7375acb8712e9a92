CREATE TABLE public._sqlx_migrations (
    version bigint NOT NULL,
    description text NOT NULL,
    installed_on timestamp with time zone DEFAULT now() NOT NULL,
    success boolean NOT NULL,
    checksum bytea NOT NULL,
    execution_time bigint NOT NULL
);
CREATE TABLE public.access_events (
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
    count bigint NOT NULL
);
CREATE TABLE public.catalogs (
    id text NOT NULL,
    name text NOT NULL,
    name_key text NOT NULL,
    owner_id text NOT NULL,
    properties text NOT NULL,
    created_at bigint NOT NULL,
    workspace_id text NOT NULL
);
CREATE TABLE public.changes (
    version bigint NOT NULL,
    table_name text NOT NULL,
    id text NOT NULL,
    at bigint NOT NULL
);
CREATE TABLE public.dataset_details (
    dataset_id text NOT NULL,
    workspace_id text NOT NULL,
    columns text DEFAULT '[]'::text NOT NULL,
    comment text,
    table_comment text,
    view_definition text,
    row_count bigint,
    size_bytes bigint,
    described_at bigint DEFAULT 0 NOT NULL,
    counted_at bigint DEFAULT 0 NOT NULL
);
CREATE TABLE public.dataset_transactions (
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
    released text DEFAULT ''::text NOT NULL
);
CREATE TABLE public.datasets (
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
    created_at bigint NOT NULL
);
CREATE TABLE public.index_state (
    version bigint NOT NULL,
    changes_after bigint NOT NULL,
    signing_key text
);
CREATE TABLE public.operation_inputs (
    id text NOT NULL,
    workspace_id text NOT NULL,
    operation_id text NOT NULL,
    object_id text NOT NULL,
    reader_id text,
    first_at bigint NOT NULL,
    last_at bigint NOT NULL
);
CREATE TABLE public.operations (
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
CREATE TABLE public.principal_grants (
    id text NOT NULL,
    object_id text NOT NULL,
    principal_id text NOT NULL,
    privilege text NOT NULL
);
CREATE TABLE public.principals (
    id text NOT NULL,
    workspace_id text NOT NULL,
    kind text NOT NULL,
    name text NOT NULL,
    name_key text NOT NULL,
    require_operation bigint NOT NULL,
    disabled bigint NOT NULL,
    secrets text NOT NULL,
    created_at bigint NOT NULL
);
CREATE TABLE public.receipts (
    fingerprint text NOT NULL,
    outcome text NOT NULL,
    created_at bigint NOT NULL
);
CREATE TABLE public.resources (
    id text NOT NULL,
    workspace_id text NOT NULL,
    name text NOT NULL,
    name_key text NOT NULL,
    owner_id text NOT NULL,
    comment text,
    definition text NOT NULL,
    created_at bigint NOT NULL
);
CREATE TABLE public.schemas (
    id text NOT NULL,
    name text NOT NULL,
    name_key text NOT NULL,
    owner_id text NOT NULL,
    properties text NOT NULL,
    created_at bigint NOT NULL,
    workspace_id text NOT NULL,
    catalog_id text NOT NULL
);
CREATE TABLE public.shares (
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
CREATE TABLE public.volumes (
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
CREATE TABLE public.workspaces (
    id text NOT NULL,
    name text NOT NULL,
    name_key text NOT NULL,
    owner_id text NOT NULL,
    properties text NOT NULL,
    created_at bigint NOT NULL,
    warehouse text NOT NULL
);
INSERT INTO public._sqlx_migrations VALUES (1, 'index', '2026-12-26 11:09:43.525812+00', true, '\xc9030601c6aa14aa59545169809efbaa0fa79ae67636f1d5a73809801847b394fadadf2997533d58a6edf644be111a86', 48036846);
INSERT INTO public._sqlx_migrations VALUES (2, 'details', '2026-12-26 11:09:43.574958+00', true, '\xc0c5b30a5b0c7936edc5c5f02147c75325da11f8686ec6ab9be2262b821418e2ce834e4518343315b334a1e6901b623c', 2973135);
INSERT INTO public._sqlx_migrations VALUES (3, 'places', '2026-12-26 11:09:43.578239+00', true, '\xa3b59ab2b3b19c5c659318e5ad7f3496abdfc647ac006100f5bf9452ba7e090ff798431dbdc9bf2ca96ba5844934dc8c', 13362327);
INSERT INTO public.access_events VALUES ('01a2b20af74f76a7b0d487069bf7d155', 1798283391901, '01a2b20ad38975569e87949614275594', 'reader', NULL, 'load_table', '01a2b20ad5d872a183f799b5f6f3c936', '[]', 'TABLE_READ_DATA', 'allowed', NULL, '08319569-fa00-4b4a-afe5-5d05b7ba6e01', 1);
INSERT INTO public.access_events VALUES ('01a2b20af7507122ad6e1bcd7661df06', 1798283391914, '01a2b20ad38975569e87949614275594', 'reader', NULL, 'update_table', '01a2b20ad5d872a183f799b5f6f3c936', '[]', 'TABLE_WRITE_DATA', 'denied', NULL, 'd22afdd2-ac0c-4e4e-a40e-aee13da1e592', 1);
INSERT INTO public.access_events VALUES ('01a2b20af7507122ad6e1bceae2f925e', 1798283391923, '01a2b20ad38975569e87949614275594', 'reader', NULL, 'load_table', '01a2b20ad7b17535b640f9d49f3a44c2', '[]', NULL, 'hidden', NULL, 'eeae3253-407f-4cc0-9d4d-222b70bcd9ca', 1);
INSERT INTO public.access_events VALUES ('01a2b20af7507122ad6e1bcf40160f9b', 1798283391926, '01a2b20ad38975569e87949614275594', 'reader', NULL, 'load_table', NULL, '["main","sales","missing"]', NULL, 'missing', NULL, 'f322418a-39af-4042-8c7e-a1584842f9dc', 1);
INSERT INTO public.access_events VALUES ('01a2b20af7507122ad6e1bd00b4c5932', 1798283391931, '01a2b20ad38975569e87949614275594', 'admin', NULL, 'read_access_events', '01a2b20ad38975569e87949614275594', '[]', 'MANAGE', 'allowed', NULL, '8ef89d43-32e0-4c96-bb4d-e85435db4340', 28);
INSERT INTO public.access_events VALUES ('01a2b20afb3e7225b8f3673d19aa1834', 1798283392863, '01a2b20ad38975569e87949614275594', 'admin', NULL, 'read_access_events', '01a2b20ad38975569e87949614275594', '[]', 'MANAGE', 'allowed', NULL, 'f2f54ea4-b19b-4e29-a80b-9c8ebfe8a3fa', 2);
INSERT INTO public.access_events VALUES ('01a2b20afb3e7225b8f3673e7366d43d', 1798283392876, '01a2b20ad38975569e87949614275594', 'admin', NULL, 'load_table', '01a2b20ad5d872a183f799b5f6f3c936', '[]', 'TABLE_READ_DATA', 'allowed', NULL, '23b1f6fe-468b-4655-a471-a7c8bda8704a', 1);
INSERT INTO public.access_events VALUES ('01a2b20afb3e7225b8f3673f3d2ea256', 1798283392881, '01a2b20ad38975569e87949614275594', 'admin', NULL, 'load_table', '01a2b20ad5a175c695da36474af58538', '[]', 'TABLE_READ_DATA', 'allowed', NULL, 'fc7ce80c-dc6a-4d86-8028-ea2e3bb2daaf', 1);
INSERT INTO public.access_events VALUES ('01a2b20afb3e7225b8f36740e9338245', 1798283392889, '01a2b20ad38975569e87949614275594', 'admin', NULL, 'load_namespace', '01a2b20ad46c72968dee558202eba83e', '[]', NULL, 'allowed', NULL, 'd52bee0f-629c-4a64-be38-affb203d15f9', 1);
INSERT INTO public.access_events VALUES ('01a2b20afb3e7225b8f36741565ae1d0', 1798283392893, '01a2b20ad38975569e87949614275594', 'admin', NULL, 'load_view', '01a2b20ad63b721698db42bab9698e65', '[]', 'TABLE_READ_DATA', 'allowed', NULL, 'e3f2c3d3-18c5-4c34-8d0d-2a6460a37608', 1);
INSERT INTO public.access_events VALUES ('01a2b20afb3e7225b8f36742ec63c666', 1798283392898, '01a2b20ad38975569e87949614275594', 'admin', NULL, 'list_children', '01a2b20ad38975569e87949614275594', '[]', NULL, 'allowed', NULL, 'd86f6daf-76b6-4c7e-a625-6228a3ee86d9', 1);
INSERT INTO public.access_events VALUES ('01a2b20afb3e7225b8f36743591e6523', 1798283392901, '01a2b20ad38975569e87949614275594', 'admin', NULL, 'list_children', '01a2b20ad38d73248c386486e8917594', '[]', NULL, 'allowed', NULL, 'ec1a6047-0118-4049-a22d-57c162dbce73', 1);
INSERT INTO public.access_events VALUES ('01a2b20afb3e7225b8f36744efcf80d8', 1798283392908, '01a2b20ad38975569e87949614275594', 'admin', NULL, 'show_object', '01a2b20ad5d872a183f799b5f6f3c936', '[]', NULL, 'allowed', NULL, '79fcb4ba-2c9f-4a34-a5f8-13c59bc82df8', 1);
INSERT INTO public.access_events VALUES ('01a2b20afb3e7225b8f367452f983a88', 1798283392916, '01a2b20ad38975569e87949614275594', 'admin', NULL, 'show_object', '01a2b20ad63b721698db42bab9698e65', '[]', NULL, 'allowed', NULL, '48eaea6e-3617-4b82-a046-bbf5f9e855cb', 1);
INSERT INTO public.access_events VALUES ('01a2b20afb3e7225b8f36746902f85eb', 1798283392921, '01a2b20ad38975569e87949614275594', 'admin', NULL, 'show_object', '01a2b20af1fb7563955e4a72fd65116e', '[]', NULL, 'allowed', NULL, '59f7e1d9-a979-4e35-bedd-5392903159ac', 1);
INSERT INTO public.access_events VALUES ('01a2b20afb3e7225b8f367474477a023', 1798283392924, '01a2b20ad38975569e87949614275594', 'admin', NULL, 'read_history', '01a2b20ad5d872a183f799b5f6f3c936', '[]', 'TABLE_READ_DATA', 'allowed', NULL, '7b90c002-31cf-43da-8fea-30bf34cd75ba', 1);
INSERT INTO public.access_events VALUES ('01a2b20afb3e7225b8f367486dff714b', 1798283392938, '01a2b20ad38975569e87949614275594', 'admin', NULL, 'read_ledger', '01a2b20ad5d872a183f799b5f6f3c936', '[]', 'MANAGE', 'allowed', NULL, '383aa67c-11d5-4ac6-92ef-a40fcbbe237f', 1);
INSERT INTO public.access_events VALUES ('01a2b20afb3e7225b8f3674990d3864a', 1798283392946, '01a2b20ad38975569e87949614275594', 'admin', NULL, 'read_lineage', '01a2b20ad5d872a183f799b5f6f3c936', '[]', 'BROWSE', 'allowed', NULL, '8f18dc5f-9644-48c0-b0fe-35b122f0dd73', 1);
INSERT INTO public.access_events VALUES ('01a2b20afb3e7225b8f3674a6a1fa680', 1798283392984, '01a2b20ad38975569e87949614275594', 'admin', NULL, 'show_operation', '01a2b20ad38975569e87949614275594', '[]', NULL, 'allowed', NULL, 'c51c2455-09f2-44c2-a14e-6d4e81743eef', 3);
INSERT INTO public.access_events VALUES ('01a2b20afb3e7225b8f3674b374b57b1', 1798283393026, '01a2b20ad38975569e87949614275594', 'admin', NULL, 'export_policy', '01a2b20ad38975569e87949614275594', '[]', 'MANAGE', 'allowed', NULL, '878a7a99-c8f4-4b2b-bc83-66fffd98912e', 1);
INSERT INTO public.access_events VALUES ('01a2b20afb3e7225b8f3674cafc88e8c', 1798283393033, '01a2b20ad38975569e87949614275594', 'admin', NULL, 'list_principals', '01a2b20ad38975569e87949614275594', '[]', 'MANAGE', 'allowed', NULL, 'e427b7e0-6d97-47e0-84ec-fa845d6c3a21', 1);
INSERT INTO public.access_events VALUES ('01a2b20afb3e7225b8f3674df354bb61', 1798283393039, '01a2b20ad38975569e87949614275594', 'admin', NULL, 'list_shares', '01a2b20ad38975569e87949614275594', '[]', NULL, 'allowed', NULL, '507df9ec-b461-483c-b142-fbf617024161', 1);
INSERT INTO public.access_events VALUES ('01a2b20afb3e7225b8f3674e4bb3c744', 1798283393046, '01a2b20ada21770ca31eeea68c79983c', 'admin', NULL, 'load_table', NULL, '["main","inbox","orders"]', 'TABLE_READ_DATA', 'allowed', NULL, '64fe5ffe-5a96-4f9c-88d8-7d84088612e2', 1);
INSERT INTO public.access_events VALUES ('01a2b20afb3e7225b8f3674f2608a81e', 1798283393058, '01a2b20ada21770ca31eeea68c79983c', 'admin', NULL, 'read_tree', '01a2b20ada21770ca31eeea68c79983c', '[]', NULL, 'allowed', NULL, '3a7fd067-2327-4c67-913a-d3f9bb497860', 1);
INSERT INTO public.access_events VALUES ('01a2b20afb3e7225b8f367504fd4b4a7', 1798283393063, '01a2b20ada21770ca31eeea68c79983c', 'admin', NULL, 'list_credentials', '01a2b20ada21770ca31eeea68c79983c', '[]', NULL, 'allowed', NULL, 'b4adac58-c04e-46aa-b75a-6308f7d454f2', 1);
INSERT INTO public.access_events VALUES ('01a2b20afb3e7225b8f3675136c01d48', 1798283393070, '01a2b20ada21770ca31eeea68c79983c', 'admin', NULL, 'list_locations', '01a2b20ada21770ca31eeea68c79983c', '[]', NULL, 'allowed', NULL, 'aa36e4f0-1d0e-43d5-8f8c-dd4d07cc5b71', 1);
INSERT INTO public.access_events VALUES ('01a2b20afb3e7225b8f36752454c7638', 1798283393076, '01a2b20ada21770ca31eeea68c79983c', 'admin', NULL, 'list_connections', '01a2b20ada21770ca31eeea68c79983c', '[]', NULL, 'allowed', NULL, '21f9179d-1511-4b70-ae44-f64fb69cf332', 1);
INSERT INTO public.access_events VALUES ('01a2b20afb3e7225b8f367533a3a1e34', 1798283393079, '01a2b20ada21770ca31eeea68c79983c', 'admin', NULL, 'list_shares', '01a2b20ada21770ca31eeea68c79983c', '[]', NULL, 'allowed', NULL, 'de5fa301-70bf-42c8-81ce-ab53cec69c4b', 1);
INSERT INTO public.access_events VALUES ('01a2b20afb3e7225b8f36754d930ce44', 1798283393085, '01a2b20ada21770ca31eeea68c79983c', 'admin', NULL, 'read_information_schema', '01a2b20ada21770ca31eeea68c79983c', '[]', NULL, 'allowed', NULL, 'd3b5e1e1-1b2d-43b0-ba38-bff01f47c2e2', 1);
INSERT INTO public.access_events VALUES ('01a2b20afb3e7225b8f367556298895a', 1798283393094, '01a2b20ad38975569e87949614275594', 'admin', NULL, 'create_table', '01a2b20ad46c72968dee558202eba83e', '[]', 'TABLE_CREATE', 'allowed', NULL, '1e3be53a-0acf-4769-a01d-31b4f12fe0fd', 1);
INSERT INTO public.access_events VALUES ('01a2b20afd1075b7b3ef1839198bc996', 1798283393347, '01a2b20ad38975569e87949614275594', 'admin', NULL, 'load_table', '01a2b20af847725397ec2b237a528446', '[]', 'TABLE_READ_DATA', 'allowed', NULL, '5397a8d7-9072-43eb-bd15-b7a70c72468c', 1);
INSERT INTO public.access_events VALUES ('01a2b20afd1075b7b3ef183a7d00ccb0', 1798283393381, '01a2b20ad38975569e87949614275594', 'admin', NULL, 'update_table', '01a2b20af847725397ec2b237a528446', '[]', 'TABLE_WRITE_DATA', 'allowed', NULL, '9faaf25f-af5e-45e6-87b8-fe5dcdef43c6', 1);
INSERT INTO public.access_events VALUES ('01a2b20b0318728da13b9a7f6d03c080', 1798283395407, '01a2b20ad38975569e87949614275594', 'admin', NULL, 'create_object', '01a2b20ad46c72968dee558202eba83e', '[]', 'TABLE_CREATE', 'allowed', NULL, '34a56a7a-3c58-46c0-8c56-b7117bb59b88', 1);
INSERT INTO public.access_events VALUES ('01a2b20b0318728da13b9a80adc42396', 1798283395423, '01a2b20ad38975569e87949614275594', 'admin', NULL, 'create_table', '01a2b20ad46c72968dee558202eba83e', '[]', 'TABLE_CREATE', 'allowed', NULL, 'eb94bb60-0bb2-44c2-89f8-799320cbc1df', 1);
INSERT INTO public.access_events VALUES ('01a2b20b0318728da13b9a8102cd15cd', 1798283395478, '01a2b20ad38975569e87949614275594', 'admin', NULL, 'create_table', '01a2b20b015177e9a23a4d4f0a58d19a', '[]', 'TABLE_WRITE_DATA', 'allowed', NULL, 'f648f65f-2b5f-412c-9ec9-68386cb76aa2', 1);
INSERT INTO public.access_events VALUES ('01a2b20b0318728da13b9a8269c6f35c', 1798283395478, '01a2b20ad38975569e87949614275594', 'admin', NULL, 'create_table', '01a2b20ad46c72968dee558202eba83e', '[]', 'TABLE_CREATE', 'allowed', NULL, 'f648f65f-2b5f-412c-9ec9-68386cb76aa2', 1);
INSERT INTO public.access_events VALUES ('01a2b20b0318728da13b9a83331852d8', 1798283395595, '01a2b20ad38975569e87949614275594', 'admin', NULL, 'register_table', '01a2b20ad46c72968dee558202eba83e', '[]', 'TABLE_REGISTER', 'allowed', NULL, 'af0cfd64-3775-44c7-b382-271630929513', 1);
INSERT INTO public.access_events VALUES ('01a2b20b0318728da13b9a84c97efb91', 1798283395647, '01a2b20ad38975569e87949614275594', 'admin', NULL, 'create_table', '01a2b20ad46c72968dee558202eba83e', '[]', 'TABLE_CREATE', 'allowed', NULL, 'ff2d5b71-0686-4894-9d08-672c02e7f2dc', 1);
INSERT INTO public.access_events VALUES ('01a2b20b0318728da13b9a8558831560', 1798283395693, '01a2b20ad38975569e87949614275594', 'admin', NULL, 'update_table', '01a2b20ad46c72968dee558202eba83e', '[]', 'TABLE_CREATE', 'allowed', NULL, '1708ba04-66e1-4273-ab10-36bc86a06386', 1);
INSERT INTO public.access_events VALUES ('01a2b20b0318728da13b9a86f47de03c', 1798283395757, '01a2b20ad38975569e87949614275594', 'admin', NULL, 'create_table', '01a2b20ad46c72968dee558202eba83e', '[]', 'TABLE_CREATE', 'allowed', NULL, 'aafb43c2-4bc3-4663-922e-79abe302ff17', 1);
INSERT INTO public.access_events VALUES ('01a2b20b0318728da13b9a87137d65d3', 1798283395805, '01a2b20ad38975569e87949614275594', 'admin', NULL, 'load_table', '01a2b20b02ae73a5ab323b08b76fbb13', '[]', 'TABLE_READ_DATA', 'allowed', NULL, '538e2f6b-59a0-495a-ac40-75e8b9055c95', 1);
INSERT INTO public.access_events VALUES ('01a2b20b0318728da13b9a8824ef3010', 1798283395820, '01a2b20ad38975569e87949614275594', 'admin', NULL, 'update_table', '01a2b20b02ae73a5ab323b08b76fbb13', '[]', 'TABLE_WRITE_DATA', 'allowed', NULL, 'adc7415b-89e0-48f0-9d10-30db0fb8a305', 1);
INSERT INTO public.access_events VALUES ('01a2b20b0707726aa1c925815c9c111e', 1798283395858, '01a2b20ad38975569e87949614275594', 'admin', NULL, 'register_table', '01a2b20b02ae73a5ab323b08b76fbb13', '[]', 'TABLE_DROP', 'allowed', NULL, 'dab330c2-afb9-47e0-9522-df8c807b07d4', 1);
INSERT INTO public.access_events VALUES ('01a2b20b0707726aa1c925821d634579', 1798283395858, '01a2b20ad38975569e87949614275594', 'admin', NULL, 'register_table', '01a2b20b02ae73a5ab323b08b76fbb13', '[]', 'TABLE_REGISTER', 'allowed', NULL, 'dab330c2-afb9-47e0-9522-df8c807b07d4', 1);
INSERT INTO public.access_events VALUES ('01a2b20b0707726aa1c92583f5715983', 1798283396162, '01a2b20ad38975569e87949614275594', 'admin', NULL, 'create_table', '01a2b20ad46c72968dee558202eba83e', '[]', 'TABLE_CREATE', 'allowed', NULL, '880c759a-cf02-48c0-9720-96ccc70b3665', 1);
INSERT INTO public.access_events VALUES ('01a2b20b0707726aa1c925841dd002b6', 1798283396227, '01a2b20ad38975569e87949614275594', 'admin', NULL, 'load_table', '01a2b20b0442766b8c7815751fe04f88', '[]', 'TABLE_READ_DATA', 'allowed', NULL, '1af264d4-b8f8-4641-af7a-89099c3b9e16', 1);
INSERT INTO public.access_events VALUES ('01a2b20b0707726aa1c9258579091820', 1798283396235, '01a2b20ad38975569e87949614275594', 'admin', NULL, 'update_table', '01a2b20b0442766b8c7815751fe04f88', '[]', 'TABLE_WRITE_DATA', 'allowed', NULL, '35fe2a05-98b8-485f-8d81-ec8c415ec757', 1);
INSERT INTO public.access_events VALUES ('01a2b20b0707726aa1c9258614f023bf', 1798283396277, '01a2b20ad38975569e87949614275594', 'admin', NULL, 'drop_table', '01a2b20b0442766b8c7815751fe04f88', '[]', 'TABLE_DROP', 'allowed', NULL, 'a5b1a781-f411-4cd9-905d-7b6ee1aa576c', 1);
INSERT INTO public.access_events VALUES ('01a2b20b0707726aa1c92587a524df54', 1798283396289, '01a2b20ad38975569e87949614275594', 'admin', NULL, 'register_table', '01a2b20b0442766b8c7815751fe04f88', '[]', 'MANAGE', 'allowed', NULL, 'ae04d371-3e10-4fd5-9567-ffb1df0e37a6', 1);
INSERT INTO public.access_events VALUES ('01a2b20b0707726aa1c9258896e6976c', 1798283396289, '01a2b20ad38975569e87949614275594', 'admin', NULL, 'register_table', '01a2b20ad46c72968dee558202eba83e', '[]', 'TABLE_REGISTER', 'allowed', NULL, 'ae04d371-3e10-4fd5-9567-ffb1df0e37a6', 1);
INSERT INTO public.access_events VALUES ('01a2b20b0707726aa1c9258931b3816d', 1798283396593, '01a2b20ad38975569e87949614275594', 'admin', NULL, 'create_table', '01a2b20ad46c72968dee558202eba83e', '[]', 'TABLE_CREATE', 'allowed', NULL, '798f8d06-e570-4373-a0ef-f798bf202f4a', 1);
INSERT INTO public.access_events VALUES ('01a2b20b0707726aa1c9258a68dafbb6', 1798283396646, '01a2b20ad38975569e87949614275594', 'admin', NULL, 'drop_table', '01a2b20b05f27083891d8f0c7d88ea73', '[]', 'TABLE_DROP', 'allowed', NULL, '574bf7b6-d18f-4cf7-b822-720ac32d9b75', 1);
INSERT INTO public.access_events VALUES ('01a2b20b0707726aa1c9258ba73979de', 1798283396646, '01a2b20ad38975569e87949614275594', 'admin', NULL, 'drop_table', '01a2b20b05f27083891d8f0c7d88ea73', '[]', 'TABLE_WRITE_DATA', 'allowed', NULL, '574bf7b6-d18f-4cf7-b822-720ac32d9b75', 1);
INSERT INTO public.access_events VALUES ('01a2b20b0707726aa1c9258cb4490545', 1798283396707, '01a2b20ad38975569e87949614275594', 'admin', NULL, 'create_table', '01a2b20ad46c72968dee558202eba83e', '[]', 'TABLE_CREATE', 'allowed', NULL, 'fe9f5b8b-b7b8-4c65-a14e-e5aa3a128a41', 1);
INSERT INTO public.access_events VALUES ('01a2b20b0707726aa1c9258d2987ea12', 1798283396762, '01a2b20ad38975569e87949614275594', 'admin', NULL, 'update_table', '01a2b20b066473bf80ab271beebefbb9', '[]', 'TABLE_WRITE_DATA', 'allowed', NULL, 'a5ced22d-a630-4e53-92c5-e7439f71b7a8', 1);
INSERT INTO public.access_events VALUES ('01a2b20b0707726aa1c9258e0982a9e6', 1798283396807, '01a2b20ad38975569e87949614275594', 'admin', NULL, 'create_object', '01a2b20ad46c72968dee558202eba83e', '[]', 'TABLE_CREATE', 'allowed', NULL, 'b88c2c23-22df-4b49-be92-5ae691862d52', 1);
INSERT INTO public.access_events VALUES ('01a2b20b0707726aa1c9258f51647377', 1798283396821, '01a2b20ad38975569e87949614275594', 'admin', NULL, 'create_table', '01a2b20ad46c72968dee558202eba83e', '[]', 'TABLE_CREATE', 'allowed', NULL, '41313207-fdd6-46e6-b150-941a21f3e1f7', 1);
INSERT INTO public.access_events VALUES ('01a2b20b0707726aa1c92590e0b5acbc', 1798283396848, '01a2b20ad38975569e87949614275594', 'admin', NULL, 'create_table', '01a2b20ad46c72968dee558202eba83e', '[]', 'TABLE_CREATE', 'allowed', NULL, 'ef7b3656-bb08-4e18-9917-77f462861728', 1);
INSERT INTO public.access_events VALUES ('01a2b20b0707726aa1c92591f96b46ec', 1798283396848, '01a2b20ad38975569e87949614275594', 'admin', NULL, 'create_table', '01a2b20b06c77271891b64909c1680ff', '[]', 'TABLE_WRITE_DATA', 'allowed', NULL, 'ef7b3656-bb08-4e18-9917-77f462861728', 1);
INSERT INTO public.access_events VALUES ('01a2b20b0b007267b49a5ee60efd610c', 1798283396910, '01a2b20ad38975569e87949614275594', 'admin', NULL, 'register_table', '01a2b20ad46c72968dee558202eba83e', '[]', 'TABLE_REGISTER', 'allowed', NULL, 'ae6f5ea8-d085-406c-971d-a61f7e52be45', 1);
INSERT INTO public.access_events VALUES ('01a2b20b0b007267b49a5ee7a6f35378', 1798283396936, '01a2b20ad38975569e87949614275594', 'admin', NULL, 'create_table', '01a2b20ad46c72968dee558202eba83e', '[]', 'TABLE_CREATE', 'allowed', NULL, 'cb52c4e6-35b1-45dc-9392-5e41ff7923a6', 1);
INSERT INTO public.access_events VALUES ('01a2b20b0b007267b49a5ee83ffeb4c4', 1798283396964, '01a2b20ad38975569e87949614275594', 'admin', NULL, 'update_table', '01a2b20ad46c72968dee558202eba83e', '[]', 'TABLE_CREATE', 'allowed', NULL, '20ed0c62-9c15-43f7-aa6f-a7dadaeefa8e', 1);
INSERT INTO public.access_events VALUES ('01a2b20b0b007267b49a5ee9540d70bf', 1798283396994, '01a2b20ad38975569e87949614275594', 'admin', NULL, 'create_table', '01a2b20ad46c72968dee558202eba83e', '[]', 'TABLE_CREATE', 'allowed', NULL, '55a832b2-3adf-49e5-8d71-263c2737de36', 1);
INSERT INTO public.access_events VALUES ('01a2b20b0b007267b49a5eea3524d6e3', 1798283397055, '01a2b20ad38975569e87949614275594', 'admin', NULL, 'load_table', '01a2b20b07837095b37936aadb92ef1a', '[]', 'TABLE_READ_DATA', 'allowed', NULL, 'a21cbce2-bb7e-4692-91e0-8c5c20fbe7f7', 1);
INSERT INTO public.access_events VALUES ('01a2b20b0b007267b49a5eeb6ff8465d', 1798283397061, '01a2b20ad38975569e87949614275594', 'admin', NULL, 'update_table', '01a2b20b07837095b37936aadb92ef1a', '[]', 'TABLE_WRITE_DATA', 'allowed', NULL, 'da0b0c33-6755-46d8-827d-7b7908ce458b', 1);
INSERT INTO public.access_events VALUES ('01a2b20b0b007267b49a5eecd8ca474f', 1798283397098, '01a2b20ad38975569e87949614275594', 'admin', NULL, 'register_table', '01a2b20b07837095b37936aadb92ef1a', '[]', 'TABLE_DROP', 'allowed', NULL, 'c054b125-87a4-4058-aa9a-4448d6dd5d87', 1);
INSERT INTO public.access_events VALUES ('01a2b20b0b007267b49a5eed9466efe9', 1798283397098, '01a2b20ad38975569e87949614275594', 'admin', NULL, 'register_table', '01a2b20b07837095b37936aadb92ef1a', '[]', 'TABLE_REGISTER', 'allowed', NULL, 'c054b125-87a4-4058-aa9a-4448d6dd5d87', 1);
INSERT INTO public.access_events VALUES ('01a2b20b0b007267b49a5eeef794a596', 1798283397386, '01a2b20ad38975569e87949614275594', 'admin', NULL, 'create_table', '01a2b20ad46c72968dee558202eba83e', '[]', 'TABLE_CREATE', 'allowed', NULL, '1e6e853c-de96-4e5f-9d05-e9657deaac5e', 1);
INSERT INTO public.access_events VALUES ('01a2b20b0b007267b49a5eefa2a6fa0f', 1798283397439, '01a2b20ad38975569e87949614275594', 'admin', NULL, 'load_table', '01a2b20b090c7498bd3de9fbff1ffb5c', '[]', 'TABLE_READ_DATA', 'allowed', NULL, '765e501f-4d76-4a07-80ae-bab5a2909e92', 1);
INSERT INTO public.access_events VALUES ('01a2b20b0b007267b49a5ef07aa799a9', 1798283397446, '01a2b20ad38975569e87949614275594', 'admin', NULL, 'update_table', '01a2b20b090c7498bd3de9fbff1ffb5c', '[]', 'TABLE_WRITE_DATA', 'allowed', NULL, '3610988a-3bed-43bd-9923-f9b7540748bd', 1);
INSERT INTO public.access_events VALUES ('01a2b20b0b007267b49a5ef1965b19de', 1798283397484, '01a2b20ad38975569e87949614275594', 'admin', NULL, 'drop_table', '01a2b20b090c7498bd3de9fbff1ffb5c', '[]', 'TABLE_DROP', 'allowed', NULL, 'fccc961d-8418-4fbe-acbf-7648b3747f74', 1);
INSERT INTO public.access_events VALUES ('01a2b20b0b007267b49a5ef27c4332de', 1798283397493, '01a2b20ad38975569e87949614275594', 'admin', NULL, 'register_table', '01a2b20ad46c72968dee558202eba83e', '[]', 'TABLE_REGISTER', 'allowed', NULL, '698ad80f-00a2-46aa-ab10-5cf0f30303d7', 1);
INSERT INTO public.access_events VALUES ('01a2b20b0b007267b49a5ef342b97571', 1798283397493, '01a2b20ad38975569e87949614275594', 'admin', NULL, 'register_table', '01a2b20b090c7498bd3de9fbff1ffb5c', '[]', 'MANAGE', 'allowed', NULL, '698ad80f-00a2-46aa-ab10-5cf0f30303d7', 1);
INSERT INTO public.access_events VALUES ('01a2b20b0b007267b49a5ef4df9c0940', 1798283397789, '01a2b20ad38975569e87949614275594', 'admin', NULL, 'create_table', '01a2b20ad46c72968dee558202eba83e', '[]', 'TABLE_CREATE', 'allowed', NULL, 'e9a42556-0a77-48f6-9983-b07ebed4abda', 1);
INSERT INTO public.access_events VALUES ('01a2b20b0b007267b49a5ef5ab26607e', 1798283397849, '01a2b20ad38975569e87949614275594', 'admin', NULL, 'drop_table', '01a2b20b0a9e70dbb803b893f7c29f16', '[]', 'TABLE_DROP', 'allowed', NULL, '6f805b75-2952-4daa-9d39-1d678773615d', 1);
INSERT INTO public.access_events VALUES ('01a2b20b0b007267b49a5ef6d7758324', 1798283397849, '01a2b20ad38975569e87949614275594', 'admin', NULL, 'drop_table', '01a2b20b0a9e70dbb803b893f7c29f16', '[]', 'TABLE_WRITE_DATA', 'allowed', NULL, '6f805b75-2952-4daa-9d39-1d678773615d', 1);
INSERT INTO public.catalogs VALUES ('01a2b20ad38d73248c386486e8917594', 'main', 'main', '00000000000000000000000000000000', '{"comment":"It''s \"main\", déjà vu"}', 1798283383693, '01a2b20ad38975569e87949614275594');
INSERT INTO public.catalogs VALUES ('01a2b20ada2c76ec9ce74860a3b2f0e6', 'main', 'main', '00000000000000000000000000000000', '{}', 1798283385388, '01a2b20ada21770ca31eeea68c79983c');
INSERT INTO public.changes VALUES (1, 'workspaces', '01a2b20ad38975569e87949614275594', 1798283383694);
INSERT INTO public.changes VALUES (1, 'catalogs', '01a2b20ad38d73248c386486e8917594', 1798283383697);
INSERT INTO public.changes VALUES (1, 'schemas', '01a2b20ad38d73248c38648790c29241', 1798283383698);
INSERT INTO public.changes VALUES (2, 'principals', '01a2b20ad3957383ad4c9da995442fe2', 1798283383701);
INSERT INTO public.changes VALUES (2, 'principal_grants', '01a2b20ad38975569e87949614275594/01a2b20ad3957383ad4c9da995442fe2/admin', 1798283383702);
INSERT INTO public.changes VALUES (3, 'schemas', '01a2b20ad46c72968dee558202eba83e', 1798283383919);
INSERT INTO public.changes VALUES (4, 'schemas', '01a2b20ad5ad7241b2de034bda329b01', 1798283384238);
INSERT INTO public.changes VALUES (4, 'datasets', '01a2b20ad5a175c695da36474af58538', 1798283384244);
INSERT INTO public.changes VALUES (5, 'datasets', '01a2b20ad5d872a183f799b5f6f3c936', 1798283384280);
INSERT INTO public.changes VALUES (6, 'datasets', '01a2b20ad5d872a183f799b5f6f3c936', 1798283384347);
INSERT INTO public.changes VALUES (7, 'datasets', '01a2b20ad5d872a183f799b5f6f3c936', 1798283384366);
INSERT INTO public.changes VALUES (8, 'datasets', '01a2b20ad63b721698db42bab9698e65', 1798283384380);
INSERT INTO public.changes VALUES (9, 'datasets', '01a2b20ad63b721698db42bab9698e65', 1798283384425);
INSERT INTO public.changes VALUES (10, 'schemas', '01a2b20ad46c72968dee558202eba83e', 1798283384446);
INSERT INTO public.changes VALUES (11, 'catalogs', '01a2b20ad38d73248c386486e8917594', 1798283384465);
INSERT INTO public.changes VALUES (12, 'schemas', '01a2b20ad46c72968dee558202eba83e', 1798283384476);
INSERT INTO public.changes VALUES (14, 'principals', '01a2b20ad6b6726bbb972a9536909628', 1798283384504);
INSERT INTO public.changes VALUES (15, 'principal_grants', '01a2b20ad46c72968dee558202eba83e/01a2b20ad6b6726bbb972a9536909628/editor', 1798283384519);
INSERT INTO public.changes VALUES (16, 'principals', '01a2b20ad6b6726bbb972a9536909628', 1798283384543);
INSERT INTO public.changes VALUES (17, 'principals', '01a2b20ad6eb732888bbab856b7ab864', 1798283384561);
INSERT INTO public.changes VALUES (18, 'principals', '01a2b20ad6eb732888bbab856b7ab864', 1798283384658);
INSERT INTO public.changes VALUES (19, 'principals', '01a2b20ad76f724d9f3f7d837ffedcec', 1798283384689);
INSERT INTO public.changes VALUES (20, 'principals', '01a2b20ad7817394bb1b0abda7818e6c', 1798283384707);
INSERT INTO public.changes VALUES (21, 'principal_grants', '01a2b20ad5d872a183f799b5f6f3c936/01a2b20ad7817394bb1b0abda7818e6c/viewer', 1798283384717);
INSERT INTO public.changes VALUES (22, 'principals', '42f4dfdbe62986b133df74ac5377ac73', 1798283384737);
INSERT INTO public.changes VALUES (22, 'principal_grants', '01a2b20ad5d872a183f799b5f6f3c936/42f4dfdbe62986b133df74ac5377ac73/TABLE_READ_DATA', 1798283384738);
INSERT INTO public.changes VALUES (23, 'principals', '5f83206de627b23789c91a8ea7e45c46', 1798283384747);
INSERT INTO public.changes VALUES (23, 'principal_grants', '01a2b20ad38d73248c386486e8917594/5f83206de627b23789c91a8ea7e45c46/BROWSE', 1798283384748);
INSERT INTO public.changes VALUES (24, 'datasets', '01a2b20ad7b17535b640f9d49f3a44c2', 1798283384754);
INSERT INTO public.changes VALUES (25, 'datasets', '01a2b20ad7b17535b640f9d49f3a44c2', 1798283384801);
INSERT INTO public.changes VALUES (26, 'datasets', '01a2b20ad7f6729bbb2a0d0bb855cd41', 1798283384823);
INSERT INTO public.changes VALUES (27, 'datasets', '01a2b20ad7f6729bbb2a0d0bb855cd41', 1798283384880);
INSERT INTO public.changes VALUES (28, 'principal_grants', '01a2b20ad46c72968dee558202eba83e/01a2b20ad76f724d9f3f7d837ffedcec/TABLE_CREATE', 1798283384897);
INSERT INTO public.changes VALUES (29, 'principal_grants', '01a2b20ad5d872a183f799b5f6f3c936/01a2b20ad76f724d9f3f7d837ffedcec/TABLE_WRITE_DATA', 1798283384905);
INSERT INTO public.changes VALUES (30, 'principal_grants', '01a2b20ad7b17535b640f9d49f3a44c2/01a2b20ad76f724d9f3f7d837ffedcec/TABLE_WRITE_DATA', 1798283384913);
INSERT INTO public.changes VALUES (31, 'principal_grants', '01a2b20ad7f6729bbb2a0d0bb855cd41/01a2b20ad76f724d9f3f7d837ffedcec/TABLE_WRITE_DATA', 1798283384923);
INSERT INTO public.changes VALUES (32, 'operations', '01a2b20ad8cb74e5a5942b78992e6464', 1798283385036);
INSERT INTO public.changes VALUES (33, 'operations', '01a2b20ad8cb74e5a5942b78992e6464', 1798283385088);
INSERT INTO public.changes VALUES (34, 'operations', '01a2b20ad91170bd93822ea96ceb0fa7', 1798283385108);
INSERT INTO public.changes VALUES (35, 'datasets', '01a2b20ad91f71409c77a40db1207d23', 1798283385121);
INSERT INTO public.changes VALUES (36, 'datasets', '01a2b20ad91f71409c77a40db1207d23', 1798283385160);
INSERT INTO public.changes VALUES (37, 'workspaces', '01a2b20ada21770ca31eeea68c79983c', 1798283385390);
INSERT INTO public.changes VALUES (37, 'catalogs', '01a2b20ada2c76ec9ce74860a3b2f0e6', 1798283385392);
INSERT INTO public.changes VALUES (37, 'schemas', '01a2b20ada2c76ec9ce748615a1e3411', 1798283385393);
INSERT INTO public.changes VALUES (38, 'principals', '01a2b20ada3572b491f048e969cc321a', 1798283385398);
INSERT INTO public.changes VALUES (38, 'principal_grants', '01a2b20ada21770ca31eeea68c79983c/01a2b20ada3572b491f048e969cc321a/admin', 1798283385399);
INSERT INTO public.changes VALUES (39, 'resources', '01a2b20ada5872f4877bef777ecad29d', 1798283385434);
INSERT INTO public.changes VALUES (40, 'resources', '01a2b20ada62749b96a5f5c3a009c512', 1798283385443);
INSERT INTO public.changes VALUES (41, 'resources', '01a2b20ada6d76a7a4e956c9c300c386', 1798283385458);
INSERT INTO public.changes VALUES (42, 'resources', '01a2b20ada7b75679194b2e0d469b2d2', 1798283385468);
INSERT INTO public.changes VALUES (43, 'volumes', '01a2b20ada86763da83a5ef3e34fba20', 1798283385489);
INSERT INTO public.changes VALUES (44, 'shares', '01a2b20ada9871db9e0b8a345a9c87e2', 1798283385497);
INSERT INTO public.changes VALUES (45, 'schemas', '01a2b20adaa277738e2083044a4d00c3', 1798283385508);
INSERT INTO public.changes VALUES (45, 'shares', '01a2b20ada9871db9e0b8a345a9c87e2', 1798283385510);
INSERT INTO public.changes VALUES (46, 'shares', '01a2b20adab072d5b2d1f2015a9f7af7', 1798283385522);
INSERT INTO public.changes VALUES (47, 'datasets', '01a2b20adb9074fd999c8ea59bbdac2e', 1798283385751);
INSERT INTO public.changes VALUES (48, 'datasets', '01a2b20adb9074fd999c8ea59bbdac2e', 1798283385809);
INSERT INTO public.changes VALUES (49, 'datasets', '01a2b20adb9074fd999c8ea59bbdac2e', 1798283385824);
INSERT INTO public.changes VALUES (50, 'datasets', '01a2b20adbea71a18faeeb82fe917730', 1798283385838);
INSERT INTO public.changes VALUES (51, 'datasets', '01a2b20ae3c370bc830ba67659d01e16', 1798283387845);
INSERT INTO public.changes VALUES (52, 'datasets', '01a2b20adbea71a18faeeb82fe917730', 1798283390125);
INSERT INTO public.changes VALUES (53, 'datasets', '01a2b20adbea71a18faeeb82fe917730', 1798283390355);
INSERT INTO public.changes VALUES (54, 'datasets', '01a2b20adbea71a18faeeb82fe917730', 1798283390799);
INSERT INTO public.changes VALUES (55, 'datasets', '01a2b20ae3c370bc830ba67659d01e16', 1798283391023);
INSERT INTO public.changes VALUES (56, 'datasets', '01a2b20af132712aa8f58eafb745db24', 1798283391297);
INSERT INTO public.changes VALUES (57, 'datasets', '01a2b20ae3c370bc830ba67659d01e16', 1798283391352);
INSERT INTO public.changes VALUES (58, 'datasets', '01a2b20af132712aa8f58eafb745db24', 1798283391368);
INSERT INTO public.changes VALUES (59, 'principal_grants', '01a2b20af132712aa8f58eafb745db24/01a2b20ad7817394bb1b0abda7818e6c/viewer', 1798283391460);
INSERT INTO public.changes VALUES (60, 'datasets', '01a2b20af132712aa8f58eafb745db24', 1798283391472);
INSERT INTO public.changes VALUES (61, 'datasets', '01a2b20af1fb7563955e4a72fd65116e', 1798283391486);
INSERT INTO public.changes VALUES (62, 'datasets', '01a2b20af20b7668a0e549d6466a041e', 1798283391503);
INSERT INTO public.changes VALUES (63, 'datasets', '01a2b20af21c738aa8b97f15bee258bc', 1798283391518);
INSERT INTO public.changes VALUES (64, 'datasets', '01a2b20af21c738aa8b97f15bee258bc', 1798283391545);
INSERT INTO public.changes VALUES (65, 'datasets', '01a2b20af20b7668a0e549d6466a041e', 1798283391557);
INSERT INTO public.changes VALUES (66, 'datasets', '01a2b20adbea71a18faeeb82fe917730', 1798283391585);
INSERT INTO public.changes VALUES (67, 'datasets', '01a2b20af20b7668a0e549d6466a041e', 1798283391590);
INSERT INTO public.changes VALUES (68, 'datasets', '01a2b20ae3c370bc830ba67659d01e16', 1798283391905);
INSERT INTO public.changes VALUES (69, 'datasets', '01a2b20af847725397ec2b237a528446', 1798283393096);
INSERT INTO public.changes VALUES (70, 'datasets', '01a2b20af847725397ec2b237a528446', 1798283393140);
INSERT INTO public.changes VALUES (71, 'datasets', '01a2b20adbea71a18faeeb82fe917730', 1798283393388);
INSERT INTO public.changes VALUES (72, 'datasets', '01a2b20ae3c370bc830ba67659d01e16', 1798283393401);
INSERT INTO public.changes VALUES (73, 'datasets', '01a2b20b015177e9a23a4d4f0a58d19a', 1798283395414);
INSERT INTO public.changes VALUES (74, 'datasets', '01a2b20b016077648ca7ef5a282fc9df', 1798283395429);
INSERT INTO public.changes VALUES (75, 'datasets', '01a2b20b015177e9a23a4d4f0a58d19a', 1798283395484);
INSERT INTO public.changes VALUES (78, 'datasets', '01a2b20b0240725daa3fafa07ce4c64f', 1798283395681);
INSERT INTO public.changes VALUES (80, 'datasets', '01a2b20b02ae73a5ab323b08b76fbb13', 1798283395761);
INSERT INTO public.changes VALUES (81, 'datasets', '01a2b20b02ae73a5ab323b08b76fbb13', 1798283395797);
INSERT INTO public.changes VALUES (82, 'datasets', '01a2b20b02ae73a5ab323b08b76fbb13', 1798283395867);
INSERT INTO public.changes VALUES (84, 'datasets', '01a2b20b0442766b8c7815751fe04f88', 1798283396164);
INSERT INTO public.changes VALUES (90, 'datasets', '01a2b20b05f27083891d8f0c7d88ea73', 1798283396636);
INSERT INTO public.changes VALUES (92, 'datasets', '01a2b20b066473bf80ab271beebefbb9', 1798283396710);
INSERT INTO public.changes VALUES (93, 'datasets', '01a2b20b066473bf80ab271beebefbb9', 1798283396748);
INSERT INTO public.changes VALUES (94, 'datasets', '01a2b20b06c77271891b64909c1680ff', 1798283396812);
INSERT INTO public.changes VALUES (95, 'datasets', '01a2b20b06d67421a83fc3d3bc6e4958', 1798283396823);
INSERT INTO public.changes VALUES (97, 'datasets', '01a2b20b0731776ab37b01f300df13db', 1798283396914);
INSERT INTO public.changes VALUES (99, 'datasets', '01a2b20b07497532977fefd5c20fa699', 1798283396959);
INSERT INTO public.changes VALUES (102, 'datasets', '01a2b20b07837095b37936aadb92ef1a', 1798283397046);
INSERT INTO public.changes VALUES (103, 'datasets', '01a2b20b07837095b37936aadb92ef1a', 1798283397101);
INSERT INTO public.changes VALUES (105, 'datasets', '01a2b20b090c7498bd3de9fbff1ffb5c', 1798283397391);
INSERT INTO public.changes VALUES (106, 'datasets', '01a2b20b090c7498bd3de9fbff1ffb5c', 1798283397428);
INSERT INTO public.changes VALUES (111, 'datasets', '01a2b20b0a9e70dbb803b893f7c29f16', 1798283397833);
INSERT INTO public.changes VALUES (114, 'datasets', '01a2b20b0aff7779ac4c92576f88545d', 1798283397953);
INSERT INTO public.changes VALUES (116, 'datasets', '01a2b20b0bcd70c7a1234f958ac82211', 1798283398096);
INSERT INTO public.changes VALUES (119, 'datasets', '01a2b20b0c5071f9b8953f8a10463f1b', 1798283398273);
INSERT INTO public.changes VALUES (76, 'datasets', '01a2b20b020c73a3a73f1dee2c36cb44', 1798283395598);
INSERT INTO public.changes VALUES (85, 'datasets', '01a2b20b0442766b8c7815751fe04f88', 1798283396220);
INSERT INTO public.changes VALUES (86, 'datasets', '01a2b20b0442766b8c7815751fe04f88', 1798283396282);
INSERT INTO public.changes VALUES (88, 'datasets', '01a2b20b0442766b8c7815751fe04f88', 1798283396556);
INSERT INTO public.changes VALUES (91, 'datasets', '01a2b20b05f27083891d8f0c7d88ea73', 1798283396648);
INSERT INTO public.changes VALUES (96, 'datasets', '01a2b20b06c77271891b64909c1680ff', 1798283396853);
INSERT INTO public.changes VALUES (100, 'datasets', '01a2b20b07497532977fefd5c20fa699', 1798283396969);
INSERT INTO public.changes VALUES (107, 'datasets', '01a2b20b090c7498bd3de9fbff1ffb5c', 1798283397486);
INSERT INTO public.changes VALUES (109, 'datasets', '01a2b20b090c7498bd3de9fbff1ffb5c', 1798283397757);
INSERT INTO public.changes VALUES (112, 'datasets', '01a2b20b0a9e70dbb803b893f7c29f16', 1798283397854);
INSERT INTO public.changes VALUES (115, 'datasets', '01a2b20b0ba073f3ac571df18d5386ad', 1798283398054);
INSERT INTO public.changes VALUES (77, 'datasets', '01a2b20b0240725daa3fafa07ce4c64f', 1798283395654);
INSERT INTO public.changes VALUES (79, 'datasets', '01a2b20b0240725daa3fafa07ce4c64f', 1798283395698);
INSERT INTO public.changes VALUES (83, 'datasets', '01a2b20b02ae73a5ab323b08b76fbb13', 1798283396133);
INSERT INTO public.changes VALUES (87, 'datasets', '01a2b20b0442766b8c7815751fe04f88', 1798283396292);
INSERT INTO public.changes VALUES (89, 'datasets', '01a2b20b05f27083891d8f0c7d88ea73', 1798283396601);
INSERT INTO public.changes VALUES (98, 'datasets', '01a2b20b07497532977fefd5c20fa699', 1798283396938);
INSERT INTO public.changes VALUES (101, 'datasets', '01a2b20b07837095b37936aadb92ef1a', 1798283397001);
INSERT INTO public.changes VALUES (104, 'datasets', '01a2b20b07837095b37936aadb92ef1a', 1798283397365);
INSERT INTO public.changes VALUES (108, 'datasets', '01a2b20b090c7498bd3de9fbff1ffb5c', 1798283397495);
INSERT INTO public.changes VALUES (110, 'datasets', '01a2b20b0a9e70dbb803b893f7c29f16', 1798283397791);
INSERT INTO public.changes VALUES (113, 'datasets', '01a2b20b0aff7779ac4c92576f88545d', 1798283397897);
INSERT INTO public.changes VALUES (117, 'datasets', '01a2b20b0bcd70c7a1234f958ac82211', 1798283398149);
INSERT INTO public.changes VALUES (118, 'datasets', '01a2b20b0c5071f9b8953f8a10463f1b', 1798283398226);
INSERT INTO public.changes VALUES (120, 'datasets', '01a2b20b0c5071f9b8953f8a10463f1b', 1798283398545);
INSERT INTO public.dataset_details VALUES ('01a2b20ad5a175c695da36474af58538', '01a2b20ad38975569e87949614275594', '[{"id":1,"name":"id","type":"long","required":false},{"id":2,"name":"note","type":"string","required":false}]', NULL, 'null', 'null', 0, 0, 1798283384249, 1798283384249);
INSERT INTO public.dataset_details VALUES ('01a2b20ad63b721698db42bab9698e65', '01a2b20ad38975569e87949614275594', '[{"id":1,"name":"id","type":"long","required":false},{"id":2,"name":"note","type":"string","required":false}]', NULL, 'null', '"select * from orders"', NULL, NULL, 1798283384428, 1798283384428);
INSERT INTO public.dataset_details VALUES ('01a2b20ad5d872a183f799b5f6f3c936', '01a2b20ad38975569e87949614275594', '[{"id":1,"name":"id","type":"long","required":false},{"id":2,"name":"note","type":"string","required":false}]', '"It''s \"main.sales.orders\", déjà vu"', 'null', 'null', 0, 0, 1798283384349, 1798283384349);
INSERT INTO public.dataset_details VALUES ('01a2b20ad7b17535b640f9d49f3a44c2', '01a2b20ad38975569e87949614275594', '[{"id":1,"name":"id","type":"long","required":false},{"id":2,"name":"note","type":"string","required":false}]', NULL, 'null', 'null', 0, 0, 1798283384803, 1798283384803);
INSERT INTO public.dataset_details VALUES ('01a2b20ad7f6729bbb2a0d0bb855cd41', '01a2b20ad38975569e87949614275594', '[{"id":1,"name":"id","type":"long","required":false},{"id":2,"name":"note","type":"string","required":false}]', NULL, 'null', 'null', 0, 0, 1798283384883, 1798283384883);
INSERT INTO public.dataset_details VALUES ('01a2b20ad91f71409c77a40db1207d23', '01a2b20ad38975569e87949614275594', '[{"id":1,"name":"id","type":"long","required":false},{"id":2,"name":"note","type":"string","required":false}]', NULL, 'null', 'null', 0, 0, 1798283385166, 1798283385166);
INSERT INTO public.dataset_details VALUES ('01a2b20adb9074fd999c8ea59bbdac2e', '01a2b20ad38975569e87949614275594', '[{"id":1,"name":"id","type":"long","required":false},{"id":2,"name":"note","type":"string","required":false}]', NULL, 'null', 'null', 0, 0, 1798283385811, 1798283385811);
INSERT INTO public.dataset_details VALUES ('01a2b20af132712aa8f58eafb745db24', '01a2b20ad38975569e87949614275594', '[{"id":1,"name":"id","type":"long","required":false},{"id":2,"name":"note","type":"string","required":false}]', NULL, 'null', 'null', 0, 0, 1798283391372, 1798283391372);
INSERT INTO public.dataset_details VALUES ('01a2b20af847725397ec2b237a528446', '01a2b20ad38975569e87949614275594', '[{"id":1,"name":"id","type":"long","required":false},{"id":2,"name":"note","type":"string","required":false}]', NULL, 'null', 'null', 0, 0, 1798283393142, 1798283393142);
INSERT INTO public.dataset_details VALUES ('01a2b20b02ae73a5ab323b08b76fbb13', '01a2b20ad38975569e87949614275594', '[{"id":1,"name":"id","type":"long","required":false},{"id":2,"name":"note","type":"string","required":false}]', NULL, 'null', 'null', NULL, NULL, 1798283395800, 1798283395821);
INSERT INTO public.dataset_details VALUES ('01a2b20b05f27083891d8f0c7d88ea73', '01a2b20ad38975569e87949614275594', '[{"id":1,"name":"id","type":"long","required":false},{"id":2,"name":"note","type":"string","required":false}]', NULL, 'null', 'null', 0, 0, 1798283396638, 1798283396638);
INSERT INTO public.dataset_details VALUES ('01a2b20b066473bf80ab271beebefbb9', '01a2b20ad38975569e87949614275594', '[{"id":1,"name":"id","type":"long","required":false},{"id":2,"name":"note","type":"string","required":false}]', NULL, 'null', 'null', 0, 0, 1798283396754, 1798283396754);
INSERT INTO public.dataset_details VALUES ('01a2b20b0442766b8c7815751fe04f88', '01a2b20ad38975569e87949614275594', '[{"id":1,"name":"id","type":"long","required":false},{"id":2,"name":"note","type":"string","required":false}]', NULL, 'null', 'null', NULL, NULL, 1798283396221, 1798283396240);
INSERT INTO public.dataset_details VALUES ('01a2b20b0a9e70dbb803b893f7c29f16', '01a2b20ad38975569e87949614275594', '[{"id":1,"name":"id","type":"long","required":false},{"id":2,"name":"note","type":"string","required":false}]', NULL, 'null', 'null', 0, 0, 1798283397838, 1798283397838);
INSERT INTO public.dataset_details VALUES ('01a2b20b07837095b37936aadb92ef1a', '01a2b20ad38975569e87949614275594', '[{"id":1,"name":"id","type":"long","required":false},{"id":2,"name":"note","type":"string","required":false}]', NULL, 'null', 'null', NULL, NULL, 1798283397047, 1798283397062);
INSERT INTO public.dataset_details VALUES ('01a2b20b090c7498bd3de9fbff1ffb5c', '01a2b20ad38975569e87949614275594', '[{"id":1,"name":"id","type":"long","required":false},{"id":2,"name":"note","type":"string","required":false}]', NULL, 'null', 'null', NULL, NULL, 1798283397430, 1798283397446);
INSERT INTO public.dataset_details VALUES ('01a2b20b0aff7779ac4c92576f88545d', '01a2b20ad38975569e87949614275594', '[{"id":1,"name":"id","type":"long","required":false},{"id":2,"name":"note","type":"string","required":false}]', NULL, 'null', 'null', 0, 0, 1798283397955, 1798283397955);
INSERT INTO public.dataset_details VALUES ('01a2b20b0bcd70c7a1234f958ac82211', '01a2b20ad38975569e87949614275594', '[{"id":1,"name":"id","type":"long","required":false},{"id":2,"name":"note","type":"string","required":false}]', NULL, 'null', 'null', 0, 0, 1798283398153, 1798283398153);
INSERT INTO public.dataset_details VALUES ('01a2b20b0c5071f9b8953f8a10463f1b', '01a2b20ad38975569e87949614275594', '[{"id":1,"name":"id","type":"long","required":false},{"id":2,"name":"note","type":"string","required":false}]', NULL, 'null', 'null', 0, 0, 1798283398277, 1798283398277);
INSERT INTO public.dataset_transactions VALUES ('01a2b20ad882736ba3d1c3beea35cdf8', 0, '01a2b20ad38975569e87949614275594', '01a2b20ad5d872a183f799b5f6f3c936', 'label', 'header', '01a2b20ad3957383ad4c9da995442fe2', 'admin', '01a2b20ad3957383ad4c9da995442fe2', 'admin', '', 'append', '{"creates":false,"reshapes":false,"totals":{"rows":null,"bytes":null},"snapshots":[{"id":1,"parent":null,"sequence_number":1,"manifest_list":"file://$ROOT/w_physical/8ec55a5e-70b0-430a-844d-a63550a31772/metadata/snap-1.avro"}]}', 'committed', 'a90eff05-2563-4bd1-838e-970583f6819a', 1798283384962, 1798283409961, 1798283384991, '01ea7bb731290c907c3f35a3fcd7d65d9f306059136bcac7b0c4c88808acd0db', NULL, '');
INSERT INTO public.dataset_transactions VALUES ('01a2b20ad8aa71b2b773c107f9b20c7c', 0, '01a2b20ad38975569e87949614275594', '01a2b20ad5d872a183f799b5f6f3c936', '01a2b20a-d8aa-71b2-b773-c10840aec949', 'generated', '01a2b20ad3957383ad4c9da995442fe2', 'admin', '01a2b20ad3957383ad4c9da995442fe2', 'admin', '', 'append', '{"creates":false,"reshapes":false,"totals":{"rows":null,"bytes":null},"snapshots":[{"id":9,"parent":null,"sequence_number":1,"manifest_list":"file://$ROOT/w_physical/8ec55a5e-70b0-430a-844d-a63550a31772/metadata/snap-9.avro"}]}', 'rejected', 'ed0976e3-d533-42c4-8a7b-e334c5c2702c', 1798283385002, 1798283410001, 1798283385019, '937380ddfe9fd262a2f44e9c06941b7516bdee30a30fe8d067ee11c4b30d59c0', NULL, '01a2b20ad8aa71b2b773c107f9b20c7c');
INSERT INTO public.dataset_transactions VALUES ('01a2b20ad8de75b5a8acc83578f679ef', 0, '01a2b20ad38975569e87949614275594', '01a2b20ad5d872a183f799b5f6f3c936', 'load', 'operation', '01a2b20ad6b6726bbb972a9536909628', 'ann', '01a2b20ad76f724d9f3f7d837ffedcec', 'spark', '', 'append', '{"creates":false,"reshapes":false,"totals":{"rows":12,"bytes":3400},"snapshots":[{"id":2,"parent":1,"sequence_number":2,"manifest_list":"file://$ROOT/w_physical/8ec55a5e-70b0-430a-844d-a63550a31772/metadata/snap-2.avro"}]}', 'committed', 'f318c9a2-fa63-440d-b409-62bb91452c76', 1798283385054, 1798283410053, 1798283385075, 'b18eeb2535860a69d38fce2241ffc3ddddac421bc8be61fe9f307a729f767be4', NULL, '');
INSERT INTO public.dataset_transactions VALUES ('01a2b20ad96b7702806e5bf5f8489b59', 0, '01a2b20ad38975569e87949614275594', '01a2b20ad7f6729bbb2a0d0bb855cd41', 'nightly', 'operation', '01a2b20ad6b6726bbb972a9536909628', 'ann', '01a2b20ad76f724d9f3f7d837ffedcec', 'spark', '', 'append', '{"creates":false,"reshapes":false,"totals":{"rows":null,"bytes":null},"snapshots":[{"id":1,"parent":null,"sequence_number":1,"manifest_list":"file://$ROOT/w_physical/11b7a2e3-3719-4151-8331-e2fcc737fd13/metadata/snap-1.avro"}]}', 'committed', '554c4ca0-e373-40c7-9947-14e4ec5d3590', 1798283385195, 1798283410194, 1798283385227, '84840f7f38d8352676c0d258e78623c2aadda609b99109fd863900bea83009f4', '01a2b20ad91170bd93822ea96ceb0fa7/mainsaleswritten_once', '');
INSERT INTO public.dataset_transactions VALUES ('01a2b20af1b177fc83786cd1c6696662', 0, '01a2b20ad38975569e87949614275594', '01a2b20af132712aa8f58eafb745db24', '01a2b20a-f1b1-77fc-8378-6cd26d4dd870', 'generated', '01a2b20ad3957383ad4c9da995442fe2', 'admin', '01a2b20ad3957383ad4c9da995442fe2', 'admin', '', 'append', '{"creates":false,"reshapes":false,"totals":{"rows":null,"bytes":null},"snapshots":[{"id":1,"parent":null,"sequence_number":1,"manifest_list":"file://$ROOT/w_physical/d76edab7-bc1e-44d1-a580-ae89a1329c4d/metadata/snap-1.avro"}]}', 'committed', '249e38bf-35c1-4bad-9425-7ff7996c811e', 1798283391410, 1798283416406, 1798283391446, '3f26bd3a18e5e1bfe04a11b86c646bfeffd612f8155798e40b240d89759c3c2d', NULL, '');
INSERT INTO public.dataset_transactions VALUES ('01a2b20af96674219c5cc903b28d9a9b', 0, '01a2b20ad38975569e87949614275594', '01a2b20af847725397ec2b237a528446', '01a2b20a-f966-7421-9c5c-c90471e96a19', 'generated', '01a2b20ad3957383ad4c9da995442fe2', 'admin', '01a2b20ad3957383ad4c9da995442fe2', 'admin', '', 'append', '{"creates":false,"reshapes":false,"totals":{"rows":null,"bytes":null},"snapshots":[{"id":1,"parent":null,"sequence_number":1,"manifest_list":"file://$ROOT/w_physical/d6cafff4-38ec-4cb3-b7a0-32aa335f683d/metadata/snap-1.avro"}]}', 'unknown', '9faaf25f-af5e-45e6-87b8-fe5dcdef43c6', 1798283393382, 1798283395381, NULL, '0074deb0665af1d19b2f41f2225b538905b8e5d8e640d07bb5f2908d2cecabc7', NULL, '');
INSERT INTO public.dataset_transactions VALUES ('01a2b20b026e7075b2218a9f660479c1', 0, '01a2b20ad38975569e87949614275594', '01a2b20b0240725daa3fafa07ce4c64f', '01a2b20b-026e-7075-b221-8aa0a489d949', 'generated', '01a2b20ad3957383ad4c9da995442fe2', 'admin', '01a2b20ad3957383ad4c9da995442fe2', 'admin', '', 'create', '{"creates":true,"reshapes":true,"totals":{"rows":null,"bytes":null},"snapshots":[{"id":1,"parent":null,"sequence_number":1,"manifest_list":"file://$ROOT/w_physical/1d24ecbe-0539-40cc-a5f2-bdb49514d0b4/metadata/snap-1.avro"}]}', 'pending', '1708ba04-66e1-4273-ab10-36bc86a06386', 1798283395694, 1798283420693, NULL, 'ecd88e316c97a4ce7194f61e6603646ddf5256553d1659c5a040da2911034d2a', NULL, '');
INSERT INTO public.dataset_transactions VALUES ('01a2b20b02ed7591bac6982e8b23b353', 0, '01a2b20ad38975569e87949614275594', '01a2b20b02ae73a5ab323b08b76fbb13', '01a2b20b-02ed-7591-bac6-982faf7b1003', 'generated', '01a2b20ad3957383ad4c9da995442fe2', 'admin', '01a2b20ad3957383ad4c9da995442fe2', 'admin', '', 'append', '{"creates":false,"reshapes":false,"totals":{"rows":null,"bytes":null},"snapshots":[{"id":1,"parent":null,"sequence_number":1,"manifest_list":"file://$ROOT/w_physical/09189231-3e1b-4aa2-aa4a-8e1ce73a9d36/metadata/snap-1.avro"}]}', 'committed', 'adc7415b-89e0-48f0-9d10-30db0fb8a305', 1798283395821, 1798283420820, 1798283395850, '7e59ae0222b69e37052cee33b03d8686b5500240b11a08e5a35a7843328bdf49', NULL, '');
INSERT INTO public.dataset_transactions VALUES ('01a2b20b049070bda10d290a6bd220aa', 0, '01a2b20ad38975569e87949614275594', '01a2b20b0442766b8c7815751fe04f88', '01a2b20b-0490-70bd-a10d-290b96599ad1', 'generated', '01a2b20ad3957383ad4c9da995442fe2', 'admin', '01a2b20ad3957383ad4c9da995442fe2', 'admin', '', 'append', '{"creates":false,"reshapes":false,"totals":{"rows":null,"bytes":null},"snapshots":[{"id":1,"parent":null,"sequence_number":1,"manifest_list":"file://$ROOT/w_physical/0d030f88-7c87-48b5-b308-b2567c58c2da/metadata/snap-1.avro"}]}', 'committed', '35fe2a05-98b8-485f-8d81-ec8c415ec757', 1798283396240, 1798283421235, 1798283396271, '542e22c2424846bbe01e90a3c3a86717c4beb5de056b3fee209103d7402fa741', NULL, '');
INSERT INTO public.dataset_transactions VALUES ('01a2b20b069b75afac6b468398302d93', 0, '01a2b20ad38975569e87949614275594', '01a2b20b066473bf80ab271beebefbb9', '01a2b20b-069b-75af-ac6b-4684fd100ca8', 'generated', '01a2b20ad3957383ad4c9da995442fe2', 'admin', '01a2b20ad3957383ad4c9da995442fe2', 'admin', '', 'append', '{"creates":false,"reshapes":false,"totals":{"rows":null,"bytes":null},"snapshots":[{"id":1,"parent":null,"sequence_number":1,"manifest_list":"s3://elsewhere/commit_landed.avro"}]}', 'pending', 'a5ced22d-a630-4e53-92c5-e7439f71b7a8', 1798283396763, 1798283421762, NULL, 'd98568e2816159d59e4941833974cd0ca677201b8cd2c2cfc45506e3048eaf3c', NULL, '');
INSERT INTO public.dataset_transactions VALUES ('01a2b20b07657787b7db2093729779ad', 0, '01a2b20ad38975569e87949614275594', '01a2b20b07497532977fefd5c20fa699', '01a2b20b-0765-7787-b7db-20947afc8276', 'generated', '01a2b20ad3957383ad4c9da995442fe2', 'admin', '01a2b20ad3957383ad4c9da995442fe2', 'admin', '', 'create', '{"creates":true,"reshapes":true,"totals":{"rows":null,"bytes":null},"snapshots":[{"id":1,"parent":null,"sequence_number":1,"manifest_list":"file://$ROOT/w_physical/2625d40d-4f9a-4bf3-a102-791e5300f77e/metadata/snap-1.avro"}]}', 'pending', '20ed0c62-9c15-43f7-aa6f-a7dadaeefa8e', 1798283396966, 1798283421964, NULL, 'c78fcb2a4d66286fa0f845beda086a8a02a55bee3a4bdc5d6a0dc67ef37305ad', NULL, '');
INSERT INTO public.dataset_transactions VALUES ('01a2b20b07c67379b8454da31f6d5b7c', 0, '01a2b20ad38975569e87949614275594', '01a2b20b07837095b37936aadb92ef1a', '01a2b20b-07c6-7379-b845-4da43a865c65', 'generated', '01a2b20ad3957383ad4c9da995442fe2', 'admin', '01a2b20ad3957383ad4c9da995442fe2', 'admin', '', 'append', '{"creates":false,"reshapes":false,"totals":{"rows":null,"bytes":null},"snapshots":[{"id":1,"parent":null,"sequence_number":1,"manifest_list":"file://$ROOT/w_physical/8c09f8d0-957e-4cdc-87e0-b279c7e371ee/metadata/snap-1.avro"}]}', 'committed', 'da0b0c33-6755-46d8-827d-7b7908ce458b', 1798283397062, 1798283422061, 1798283397091, 'e48b3d1f4048a621f5cb8eac926115452ab1bca5e5e181fedf7289e53b3e6316', NULL, '');
INSERT INTO public.dataset_transactions VALUES ('01a2b20b0c14774282b96f1c2fdd0bb5', 0, '01a2b20ad38975569e87949614275594', '01a2b20b0bcd70c7a1234f958ac82211', '01a2b20b-0c14-7742-82b9-6f1d48947427', 'generated', '01a2b20ad3957383ad4c9da995442fe2', 'admin', '01a2b20ad3957383ad4c9da995442fe2', 'admin', '', 'metadata', '{"creates":false,"reshapes":false,"totals":null,"snapshots":[]}', 'pending', '90fe9bb2-5253-4c4b-81c5-91b94a9220ae', 1798283398164, 1798283423163, NULL, NULL, NULL, '');
INSERT INTO public.dataset_transactions VALUES ('01a2b20b09467543bc4d211cd54930af', 0, '01a2b20ad38975569e87949614275594', '01a2b20b090c7498bd3de9fbff1ffb5c', '01a2b20b-0946-7543-bc4d-211d664beef6', 'generated', '01a2b20ad3957383ad4c9da995442fe2', 'admin', '01a2b20ad3957383ad4c9da995442fe2', 'admin', '', 'append', '{"creates":false,"reshapes":false,"totals":{"rows":null,"bytes":null},"snapshots":[{"id":1,"parent":null,"sequence_number":1,"manifest_list":"file://$ROOT/w_physical/3e7043a8-eb88-43c2-a84a-4aae500f48c1/metadata/snap-1.avro"}]}', 'committed', '3610988a-3bed-43bd-9923-f9b7540748bd', 1798283397446, 1798283422446, 1798283397479, '3911801dfef9e409639db56a4386e975beeccb92e3fb8b505f3d2b9035dfae6a', NULL, '');
INSERT INTO public.dataset_transactions VALUES ('01a2b20b0c957516b0cead5278299ba0', 0, '01a2b20ad38975569e87949614275594', '01a2b20b0c5071f9b8953f8a10463f1b', '01a2b20b-0c95-7516-b0ce-ad537ea2c8e6', 'generated', '01a2b20ad3957383ad4c9da995442fe2', 'admin', '01a2b20ad3957383ad4c9da995442fe2', 'admin', '', 'append', '{"creates":false,"reshapes":false,"totals":{"rows":null,"bytes":null},"snapshots":[{"id":1,"parent":null,"sequence_number":1,"manifest_list":"file://$ROOT/w_physical/33286bec-b180-461e-95f6-9ea5141d6982/metadata/snap-1.avro"}]}', 'committed', 'c79576f3-929e-4cfd-a823-8267cde85fd9', 1798283398294, 1798283423293, 1798283398323, 'bb84044c5d03332d71452a49099d1fba1dcecd2251fab1fac6fb050897127ef9', NULL, '');
INSERT INTO public.dataset_transactions VALUES ('01a2b20b0b4d7720812044b2990777cb', 0, '01a2b20ad38975569e87949614275594', '01a2b20b0aff7779ac4c92576f88545d', '01a2b20b-0b4d-7720-8120-44b3414a5f79', 'generated', '01a2b20ad3957383ad4c9da995442fe2', 'admin', '01a2b20ad3957383ad4c9da995442fe2', 'admin', '', 'append', '{"creates":false,"reshapes":false,"totals":{"rows":null,"bytes":null},"snapshots":[{"id":1,"parent":null,"sequence_number":1,"manifest_list":"s3://elsewhere/commit_lost.avro"}]}', 'pending', 'd771a876-c55b-4986-9b4d-340d9f0a5ea7', 1798283397965, 1798283422959, NULL, 'a8ed09d404c8f557756322a0fc5db3c462f3d8c9a1258bbad25cdabf8ddca825', NULL, '');
INSERT INTO public.datasets VALUES ('01a2b20ad5a175c695da36474af58538', '01a2b20ad38975569e87949614275594', '01a2b20ad38d73248c386486e8917594', '01a2b20ad5ad7241b2de034bda329b01', 'adopted', 'adopted', 'table', '00000000000000000000000000000000', NULL, 'legacy', 'adopted', '["file://$ROOT/w_physical/bb44b12e-1db8-4644-aa31-34689adece2d"]', 'active', NULL, 1798283384226);
INSERT INTO public.datasets VALUES ('01a2b20af21c738aa8b97f15bee258bc', '01a2b20ad38975569e87949614275594', '01a2b20ad38d73248c386486e8917594', '01a2b20ad46c72968dee558202eba83e', 'staged', NULL, 'table', '01a2b20ad3957383ad4c9da995442fe2', NULL, 'envspace', 'ds_01a2b20af21c738aa8b97f15bee258bc', '["file://$ROOT/w_physical/a8f91481-57c2-4ef9-b5cb-20c2ff34700a"]', 'staged', '{"since":1798283391516,"due":1798369791516,"actor":"01a2b20a-d395-7383-ad4c-9da995442fe2","stage":"a8f91481-57c2-4ef9-b5cb-20c2ff34700a","registered":false,"declared":false,"purge":false}', 1798283391516);
INSERT INTO public.datasets VALUES ('01a2b20ad5d872a183f799b5f6f3c936', '01a2b20ad38975569e87949614275594', '01a2b20ad38d73248c386486e8917594', '01a2b20ad46c72968dee558202eba83e', 'orders', 'orders', 'table', '01a2b20ad3957383ad4c9da995442fe2', NULL, 'envspace', 'ds_01a2b20ad5d872a183f799b5f6f3c936', '["file://$ROOT/w_physical/8ec55a5e-70b0-430a-844d-a63550a31772"]', 'active', NULL, 1798283384280);
INSERT INTO public.datasets VALUES ('01a2b20ad63b721698db42bab9698e65', '01a2b20ad38975569e87949614275594', '01a2b20ad38d73248c386486e8917594', '01a2b20ad46c72968dee558202eba83e', 'report', 'report', 'view', '01a2b20ad3957383ad4c9da995442fe2', NULL, 'envspace', 'ds_01a2b20ad63b721698db42bab9698e65', '["file://$ROOT/w_physical/e0f2ce96-958d-4f07-a97c-50afe46d3c65"]', 'active', NULL, 1798283384379);
INSERT INTO public.datasets VALUES ('01a2b20ad7b17535b640f9d49f3a44c2', '01a2b20ad38975569e87949614275594', '01a2b20ad38d73248c386486e8917594', '01a2b20ad46c72968dee558202eba83e', 'target', 'target', 'table', '01a2b20ad3957383ad4c9da995442fe2', NULL, 'envspace', 'ds_01a2b20ad7b17535b640f9d49f3a44c2', '["file://$ROOT/w_physical/5e19638b-8767-4c75-8861-6fcc87b7efa2"]', 'active', NULL, 1798283384753);
INSERT INTO public.datasets VALUES ('01a2b20ad7f6729bbb2a0d0bb855cd41', '01a2b20ad38975569e87949614275594', '01a2b20ad38d73248c386486e8917594', '01a2b20ad46c72968dee558202eba83e', 'written_once', 'written_once', 'table', '01a2b20ad3957383ad4c9da995442fe2', NULL, 'envspace', 'ds_01a2b20ad7f6729bbb2a0d0bb855cd41', '["file://$ROOT/w_physical/11b7a2e3-3719-4151-8331-e2fcc737fd13"]', 'active', NULL, 1798283384822);
INSERT INTO public.datasets VALUES ('01a2b20ad91f71409c77a40db1207d23', '01a2b20ad38975569e87949614275594', '01a2b20ad38d73248c386486e8917594', '01a2b20ad46c72968dee558202eba83e', 'born', 'born', 'table', '01a2b20ad6b6726bbb972a9536909628', '01a2b20ad91170bd93822ea96ceb0fa7', 'envspace', 'ds_01a2b20ad91f71409c77a40db1207d23', '["file://$ROOT/w_physical/3f4db905-03b2-4d8e-9769-348f810fb35e"]', 'active', NULL, 1798283385119);
INSERT INTO public.datasets VALUES ('01a2b20af847725397ec2b237a528446', '01a2b20ad38975569e87949614275594', '01a2b20ad38d73248c386486e8917594', '01a2b20ad46c72968dee558202eba83e', 'commit_unknown', 'commit_unknown', 'table', '01a2b20ad3957383ad4c9da995442fe2', NULL, 'envspace', 'ds_01a2b20af847725397ec2b237a528446', '["file://$ROOT/w_physical/d6cafff4-38ec-4cb3-b7a0-32aa335f683d"]', 'active', NULL, 1798283393095);
INSERT INTO public.datasets VALUES ('01a2b20adb9074fd999c8ea59bbdac2e', '01a2b20ad38975569e87949614275594', '01a2b20ad38d73248c386486e8917594', '01a2b20ad46c72968dee558202eba83e', 'overdue', NULL, 'table', '01a2b20ad3957383ad4c9da995442fe2', NULL, 'envspace', 'ds_01a2b20adb9074fd999c8ea59bbdac2e', '["file://$ROOT/w_physical/266df3af-8cc0-408a-9dae-c8b6a61e1955"]', 'dropped', '{"since":1798283385822,"due":1798283685822,"actor":"01a2b20a-d395-7383-ad4c-9da995442fe2","registered":false,"declared":false,"purge":false}', 1798283385744);
INSERT INTO public.datasets VALUES ('01a2b20adbea71a18faeeb82fe917730', '01a2b20ad38975569e87949614275594', '01a2b20ad38d73248c386486e8917594', '01a2b20ad46c72968dee558202eba83e', 'abandoned', NULL, 'table', '01a2b20ad3957383ad4c9da995442fe2', NULL, 'envspace', 'ds_01a2b20adbea71a18faeeb82fe917730', '[]', 'abandoned', '{"since":1798283390118,"due":1798283396638,"actor":"00000000-0000-0000-0000-000000000000","registered":false,"declared":false,"purge":false}', 1798283385834);
INSERT INTO public.datasets VALUES ('01a2b20ae3c370bc830ba67659d01e16', '01a2b20ad38975569e87949614275594', '01a2b20ad38d73248c386486e8917594', '01a2b20ad46c72968dee558202eba83e', 'abandoned_late', NULL, 'table', '01a2b20ad3957383ad4c9da995442fe2', NULL, 'envspace', 'ds_01a2b20ae3c370bc830ba67659d01e16', '[]', 'abandoned', '{"since":1798283391019,"due":1798283395759,"actor":"00000000-0000-0000-0000-000000000000","registered":false,"declared":false,"purge":false}', 1798283387843);
INSERT INTO public.datasets VALUES ('01a2b20af132712aa8f58eafb745db24', '01a2b20ad38975569e87949614275594', '01a2b20ad38d73248c386486e8917594', '01a2b20ad46c72968dee558202eba83e', 'kept', NULL, 'table', '01a2b20ad3957383ad4c9da995442fe2', NULL, 'envspace', 'ds_01a2b20af132712aa8f58eafb745db24', '["file://$ROOT/w_physical/d76edab7-bc1e-44d1-a580-ae89a1329c4d"]', 'dropped', '{"since":1798283391470,"due":1798888191470,"actor":"01a2b20a-d395-7383-ad4c-9da995442fe2","registered":false,"declared":false,"purge":false}', 1798283391282);
INSERT INTO public.datasets VALUES ('01a2b20af1fb7563955e4a72fd65116e', '01a2b20ad38975569e87949614275594', '01a2b20ad38d73248c386486e8917594', '01a2b20ad46c72968dee558202eba83e', 'declared', 'declared', 'table', '01a2b20ad3957383ad4c9da995442fe2', NULL, 'envspace', 'ds_01a2b20af1fb7563955e4a72fd65116e', '[]', 'declared', NULL, 1798283391483);
INSERT INTO public.datasets VALUES ('01a2b20b015177e9a23a4d4f0a58d19a', '01a2b20ad38975569e87949614275594', '01a2b20ad38d73248c386486e8917594', '01a2b20ad46c72968dee558202eba83e', 'fill_landed', 'fill_landed', 'table', '01a2b20ad3957383ad4c9da995442fe2', NULL, 'envspace', 'ds_01a2b20b015177e9a23a4d4f0a58d19a', '[]', 'creating', '{"since":1798283395479,"due":1798283397479,"actor":"01a2b20a-d395-7383-ad4c-9da995442fe2","registered":false,"declared":true,"purge":false}', 1798283395409);
INSERT INTO public.datasets VALUES ('01a2b20af20b7668a0e549d6466a041e', '01a2b20ad38975569e87949614275594', '01a2b20ad38d73248c386486e8917594', '01a2b20ad46c72968dee558202eba83e', 'declared_staged', 'declared_staged', 'table', '01a2b20ad3957383ad4c9da995442fe2', NULL, 'envspace', 'ds_01a2b20af20b7668a0e549d6466a041e', '["file://$ROOT/w_physical/9f65df05-ad1a-43ed-a6ae-c07dfedd7470"]', 'declared', '{"since":1798283391555,"due":1798369791555,"actor":"01a2b20a-d395-7383-ad4c-9da995442fe2","stage":"9f65df05-ad1a-43ed-a6ae-c07dfedd7470","registered":false,"declared":true,"purge":false}', 1798283391499);
INSERT INTO public.datasets VALUES ('01a2b20b020c73a3a73f1dee2c36cb44', '01a2b20ad38975569e87949614275594', '01a2b20ad38d73248c386486e8917594', '01a2b20ad46c72968dee558202eba83e', 'register_landed', 'register_landed', 'table', '01a2b20ad3957383ad4c9da995442fe2', NULL, 'envspace', 'ds_01a2b20b020c73a3a73f1dee2c36cb44', '[]', 'creating', '{"since":1798283395596,"due":1798283397596,"actor":"01a2b20a-d395-7383-ad4c-9da995442fe2","registered":true,"declared":false,"purge":false}', 1798283395596);
INSERT INTO public.datasets VALUES ('01a2b20b016077648ca7ef5a282fc9df', '01a2b20ad38975569e87949614275594', '01a2b20ad38d73248c386486e8917594', '01a2b20ad46c72968dee558202eba83e', 'create_landed', 'create_landed', 'table', '01a2b20ad3957383ad4c9da995442fe2', NULL, 'envspace', 'ds_01a2b20b016077648ca7ef5a282fc9df', '[]', 'creating', '{"since":1798283395424,"due":1798283397424,"actor":"01a2b20a-d395-7383-ad4c-9da995442fe2","registered":false,"declared":false,"purge":false}', 1798283395424);
INSERT INTO public.datasets VALUES ('01a2b20b0ba073f3ac571df18d5386ad', '01a2b20ad38975569e87949614275594', '01a2b20ad38d73248c386486e8917594', '01a2b20ad46c72968dee558202eba83e', 'register_steering', 'register_steering', 'table', '01a2b20ad3957383ad4c9da995442fe2', NULL, 'envspace', 'ds_01a2b20b0ba073f3ac571df18d5386ad', '[]', 'creating', '{"since":1798283398048,"due":1798283400048,"actor":"01a2b20a-d395-7383-ad4c-9da995442fe2","registered":true,"declared":false,"purge":false}', 1798283398048);
INSERT INTO public.datasets VALUES ('01a2b20b0240725daa3fafa07ce4c64f', '01a2b20ad38975569e87949614275594', '01a2b20ad38d73248c386486e8917594', '01a2b20ad46c72968dee558202eba83e', 'stage_landed', 'stage_landed', 'table', '01a2b20ad3957383ad4c9da995442fe2', NULL, 'envspace', 'ds_01a2b20b0240725daa3fafa07ce4c64f', '["file://$ROOT/w_physical/1d24ecbe-0539-40cc-a5f2-bdb49514d0b4"]', 'creating', '{"since":1798283395698,"due":1798283397698,"actor":"01a2b20a-d395-7383-ad4c-9da995442fe2","stage":"1d24ecbe-0539-40cc-a5f2-bdb49514d0b4","commit":"01a2b20b-026e-7075-b221-8a9f660479c1","registered":false,"declared":false,"purge":false}', 1798283395648);
INSERT INTO public.datasets VALUES ('01a2b20b02ae73a5ab323b08b76fbb13', '01a2b20ad38975569e87949614275594', '01a2b20ad38d73248c386486e8917594', '01a2b20ad46c72968dee558202eba83e', 'replace_landed', 'replace_landed', 'table', '01a2b20ad3957383ad4c9da995442fe2', NULL, 'envspace', 'ds_01a2b20b02ae73a5ab323b08b76fbb13', '["file://$ROOT/w_physical/09189231-3e1b-4aa2-aa4a-8e1ce73a9d36"]', 'replacing', '{"since":1798283395858,"due":1798283455858,"actor":"01a2b20a-d395-7383-ad4c-9da995442fe2","registered":true,"declared":false,"purge":false,"previous_metadata":"file://$ROOT/w_physical/09189231-3e1b-4aa2-aa4a-8e1ce73a9d36/metadata/00001-93cbe7af-799a-42d1-be56-3fd02592f441.metadata.json"}', 1798283395758);
INSERT INTO public.datasets VALUES ('01a2b20b0442766b8c7815751fe04f88', '01a2b20ad38975569e87949614275594', '01a2b20ad38d73248c386486e8917594', '01a2b20ad46c72968dee558202eba83e', 'revive_landed', 'revive_landed', 'table', '01a2b20ad3957383ad4c9da995442fe2', NULL, 'envspace', 'ds_01a2b20b0442766b8c7815751fe04f88', '["file://$ROOT/w_physical/0d030f88-7c87-48b5-b308-b2567c58c2da"]', 'replacing', '{"since":1798283396290,"due":1798283456290,"actor":"01a2b20a-d395-7383-ad4c-9da995442fe2","registered":true,"declared":false,"purge":false,"previous_metadata":"file://$ROOT/w_physical/0d030f88-7c87-48b5-b308-b2567c58c2da/metadata/00001-fb3a416a-f475-48cc-8274-f8281c1d00e8.metadata.json","was_dropped":{"catalog":"01a2b20a-d38d-7324-8c38-6486e8917594","schema":"01a2b20a-d46c-7296-8dee-558202eba83e","name":"revive_landed_before","drop":{"since":1798283396280,"due":1798888196280,"actor":"01a2b20a-d395-7383-ad4c-9da995442fe2","registered":false,"declared":false,"purge":false}}}', 1798283396162);
INSERT INTO public.datasets VALUES ('01a2b20b06d67421a83fc3d3bc6e4958', '01a2b20ad38975569e87949614275594', '01a2b20ad38d73248c386486e8917594', '01a2b20ad46c72968dee558202eba83e', 'create_lost', 'create_lost', 'table', '01a2b20ad3957383ad4c9da995442fe2', NULL, 'envspace', 'ds_01a2b20b06d67421a83fc3d3bc6e4958', '[]', 'creating', '{"since":1798283396822,"due":1798283398822,"actor":"01a2b20a-d395-7383-ad4c-9da995442fe2","registered":false,"declared":false,"purge":false}', 1798283396822);
INSERT INTO public.datasets VALUES ('01a2b20b0731776ab37b01f300df13db', '01a2b20ad38975569e87949614275594', '01a2b20ad38d73248c386486e8917594', '01a2b20ad46c72968dee558202eba83e', 'register_lost', 'register_lost', 'table', '01a2b20ad3957383ad4c9da995442fe2', NULL, 'envspace', 'ds_01a2b20b0731776ab37b01f300df13db', '[]', 'creating', '{"since":1798283396912,"due":1798283398912,"actor":"01a2b20a-d395-7383-ad4c-9da995442fe2","registered":true,"declared":false,"purge":false}', 1798283396913);
INSERT INTO public.datasets VALUES ('01a2b20b05f27083891d8f0c7d88ea73', '01a2b20ad38975569e87949614275594', '01a2b20ad38d73248c386486e8917594', '01a2b20ad46c72968dee558202eba83e', 'purge_landed', NULL, 'table', '01a2b20ad3957383ad4c9da995442fe2', NULL, 'envspace', 'ds_01a2b20b05f27083891d8f0c7d88ea73', '["file://$ROOT/w_physical/47ebfcef-c5ab-4e55-a1e4-fe877b2a0346"]', 'deleting', '{"since":1798283396646,"due":1798283398646,"actor":"00000000-0000-0000-0000-000000000000","registered":false,"declared":false,"purge":true}', 1798283396594);
INSERT INTO public.datasets VALUES ('01a2b20b066473bf80ab271beebefbb9', '01a2b20ad38975569e87949614275594', '01a2b20ad38d73248c386486e8917594', '01a2b20ad46c72968dee558202eba83e', 'commit_landed', 'commit_landed', 'table', '01a2b20ad3957383ad4c9da995442fe2', NULL, 'envspace', 'ds_01a2b20b066473bf80ab271beebefbb9', '["file://$ROOT/w_physical/58ae7320-31d5-4c90-bef7-0b3c3e05ce01"]', 'active', NULL, 1798283396708);
INSERT INTO public.datasets VALUES ('01a2b20b06c77271891b64909c1680ff', '01a2b20ad38975569e87949614275594', '01a2b20ad38d73248c386486e8917594', '01a2b20ad46c72968dee558202eba83e', 'fill_lost', 'fill_lost', 'table', '01a2b20ad3957383ad4c9da995442fe2', NULL, 'envspace', 'ds_01a2b20b06c77271891b64909c1680ff', '[]', 'creating', '{"since":1798283396849,"due":1798283398849,"actor":"01a2b20a-d395-7383-ad4c-9da995442fe2","registered":false,"declared":true,"purge":false}', 1798283396807);
INSERT INTO public.datasets VALUES ('01a2b20b07497532977fefd5c20fa699', '01a2b20ad38975569e87949614275594', '01a2b20ad38d73248c386486e8917594', '01a2b20ad46c72968dee558202eba83e', 'stage_lost', 'stage_lost', 'table', '01a2b20ad3957383ad4c9da995442fe2', NULL, 'envspace', 'ds_01a2b20b07497532977fefd5c20fa699', '["file://$ROOT/w_physical/2625d40d-4f9a-4bf3-a102-791e5300f77e"]', 'creating', '{"since":1798283396968,"due":1798283398968,"actor":"01a2b20a-d395-7383-ad4c-9da995442fe2","stage":"2625d40d-4f9a-4bf3-a102-791e5300f77e","commit":"01a2b20b-0765-7787-b7db-2093729779ad","registered":false,"declared":false,"purge":false}', 1798283396937);
INSERT INTO public.datasets VALUES ('01a2b20b090c7498bd3de9fbff1ffb5c', '01a2b20ad38975569e87949614275594', '01a2b20ad38d73248c386486e8917594', '01a2b20ad46c72968dee558202eba83e', 'revive_lost', 'revive_lost', 'table', '01a2b20ad3957383ad4c9da995442fe2', NULL, 'envspace', 'ds_01a2b20b090c7498bd3de9fbff1ffb5c', '["file://$ROOT/w_physical/3e7043a8-eb88-43c2-a84a-4aae500f48c1"]', 'replacing', '{"since":1798283397494,"due":1798283457494,"actor":"01a2b20a-d395-7383-ad4c-9da995442fe2","registered":true,"declared":false,"purge":false,"previous_metadata":"file://$ROOT/w_physical/3e7043a8-eb88-43c2-a84a-4aae500f48c1/metadata/00001-7ec0cec8-a866-447e-8ca6-4939979c673f.metadata.json","was_dropped":{"catalog":"01a2b20a-d38d-7324-8c38-6486e8917594","schema":"01a2b20a-d46c-7296-8dee-558202eba83e","name":"revive_lost_before","drop":{"since":1798283397485,"due":1798888197485,"actor":"01a2b20a-d395-7383-ad4c-9da995442fe2","registered":false,"declared":false,"purge":false}}}', 1798283397388);
INSERT INTO public.datasets VALUES ('01a2b20b07837095b37936aadb92ef1a', '01a2b20ad38975569e87949614275594', '01a2b20ad38d73248c386486e8917594', '01a2b20ad46c72968dee558202eba83e', 'replace_lost', 'replace_lost', 'table', '01a2b20ad3957383ad4c9da995442fe2', NULL, 'envspace', 'ds_01a2b20b07837095b37936aadb92ef1a', '["file://$ROOT/w_physical/8c09f8d0-957e-4cdc-87e0-b279c7e371ee"]', 'replacing', '{"since":1798283397099,"due":1798283457099,"actor":"01a2b20a-d395-7383-ad4c-9da995442fe2","registered":true,"declared":false,"purge":false,"previous_metadata":"file://$ROOT/w_physical/8c09f8d0-957e-4cdc-87e0-b279c7e371ee/metadata/00001-798a5071-d1c9-46da-9f2b-54a0933f453e.metadata.json"}', 1798283396995);
INSERT INTO public.datasets VALUES ('01a2b20b0a9e70dbb803b893f7c29f16', '01a2b20ad38975569e87949614275594', '01a2b20ad38d73248c386486e8917594', '01a2b20ad46c72968dee558202eba83e', 'purge_lost', NULL, 'table', '01a2b20ad3957383ad4c9da995442fe2', NULL, 'envspace', 'ds_01a2b20b0a9e70dbb803b893f7c29f16', '["file://$ROOT/w_physical/e78da733-ae6d-4b74-9494-594b0f88adf8"]', 'deleting', '{"since":1798283397852,"due":1798283399852,"actor":"00000000-0000-0000-0000-000000000000","registered":false,"declared":false,"purge":true}', 1798283397790);
INSERT INTO public.datasets VALUES ('01a2b20b0aff7779ac4c92576f88545d', '01a2b20ad38975569e87949614275594', '01a2b20ad38d73248c386486e8917594', '01a2b20ad46c72968dee558202eba83e', 'commit_lost', 'commit_lost', 'table', '01a2b20ad3957383ad4c9da995442fe2', NULL, 'envspace', 'ds_01a2b20b0aff7779ac4c92576f88545d', '["file://$ROOT/w_physical/4285f848-75f2-476e-be25-50576aa64923"]', 'active', NULL, 1798283397887);
INSERT INTO public.datasets VALUES ('01a2b20b0bcd70c7a1234f958ac82211', '01a2b20ad38975569e87949614275594', '01a2b20ad38d73248c386486e8917594', '01a2b20ad46c72968dee558202eba83e', 'commit_traceless', 'commit_traceless', 'table', '01a2b20ad3957383ad4c9da995442fe2', NULL, 'envspace', 'ds_01a2b20b0bcd70c7a1234f958ac82211', '["file://$ROOT/w_physical/9158f0ca-084f-457f-8caa-c13ac9ca1928"]', 'active', NULL, 1798283398093);
INSERT INTO public.datasets VALUES ('01a2b20b0c5071f9b8953f8a10463f1b', '01a2b20ad38975569e87949614275594', '01a2b20ad38d73248c386486e8917594', '01a2b20ad46c72968dee558202eba83e', 'held', 'held', 'table', '01a2b20ad3957383ad4c9da995442fe2', NULL, 'envspace', 'ds_01a2b20b0c5071f9b8953f8a10463f1b', '["file://$ROOT/w_physical/33286bec-b180-461e-95f6-9ea5141d6982"]', 'active', '{"since":1798283398542,"due":1798283638542,"actor":"00000000-0000-0000-0000-000000000000","registered":false,"declared":false,"purge":false}', 1798283398224);
INSERT INTO public.index_state VALUES (120, 0, 'c2fb57e38ddf9128dbe8855d6d21e4ada28c738e354f6610ab18ed320aa7ae3b');
INSERT INTO public.operation_inputs VALUES ('f6ae30a34de7513628de8716890af7d2', '01a2b20ad38975569e87949614275594', 'load', '01a2b20ad63b721698db42bab9698e65', NULL, 1798283385035, 1798283385035);
INSERT INTO public.operation_inputs VALUES ('c69a68527f5ba832639dca68bf0a2f35', '01a2b20ad38975569e87949614275594', 'nightly', '01a2b20ad5d872a183f799b5f6f3c936', NULL, 1798283385105, 1798283385105);
INSERT INTO public.operations VALUES ('01a2b20ad8cb74e5a5942b78992e6464', '01a2b20ad38975569e87949614275594', 'load', '{"id":"01a2b20a-d6b6-726b-bb97-2a9536909628","workspace":"01a2b20a-d389-7556-9e87-949614275594","name":"ann","groups":[]}', '01a2b20ad76f724d9f3f7d837ffedcec', '[["main","sales","orders"]]', 0, 'closed', 1798283385035, 1798284285035, 1798283385087, '["01a2b20a-d63b-7216-98db-42bab9698e65"]');
INSERT INTO public.operations VALUES ('01a2b20ad91170bd93822ea96ceb0fa7', '01a2b20ad38975569e87949614275594', 'nightly', '{"id":"01a2b20a-d6b6-726b-bb97-2a9536909628","workspace":"01a2b20a-d389-7556-9e87-949614275594","name":"ann","groups":[]}', '01a2b20ad76f724d9f3f7d837ffedcec', '[["main","sales","target"],["main","sales","written_once"],["main","sales","born"]]', 1, 'open', 1798283385105, 1798369785105, NULL, '["01a2b20a-d5d8-72a1-83f7-99b5f6f3c936"]');
INSERT INTO public.principal_grants VALUES ('01a2b20ad38975569e87949614275594/01a2b20ad3957383ad4c9da995442fe2/admin', '01a2b20ad38975569e87949614275594', '01a2b20ad3957383ad4c9da995442fe2', 'admin');
INSERT INTO public.principal_grants VALUES ('01a2b20ad46c72968dee558202eba83e/01a2b20ad6b6726bbb972a9536909628/editor', '01a2b20ad46c72968dee558202eba83e', '01a2b20ad6b6726bbb972a9536909628', 'editor');
INSERT INTO public.principal_grants VALUES ('01a2b20ad5d872a183f799b5f6f3c936/01a2b20ad7817394bb1b0abda7818e6c/viewer', '01a2b20ad5d872a183f799b5f6f3c936', '01a2b20ad7817394bb1b0abda7818e6c', 'viewer');
INSERT INTO public.principal_grants VALUES ('01a2b20ad5d872a183f799b5f6f3c936/42f4dfdbe62986b133df74ac5377ac73/TABLE_READ_DATA', '01a2b20ad5d872a183f799b5f6f3c936', '42f4dfdbe62986b133df74ac5377ac73', 'TABLE_READ_DATA');
INSERT INTO public.principal_grants VALUES ('01a2b20ad38d73248c386486e8917594/5f83206de627b23789c91a8ea7e45c46/BROWSE', '01a2b20ad38d73248c386486e8917594', '5f83206de627b23789c91a8ea7e45c46', 'BROWSE');
INSERT INTO public.principal_grants VALUES ('01a2b20ad46c72968dee558202eba83e/01a2b20ad76f724d9f3f7d837ffedcec/TABLE_CREATE', '01a2b20ad46c72968dee558202eba83e', '01a2b20ad76f724d9f3f7d837ffedcec', 'TABLE_CREATE');
INSERT INTO public.principal_grants VALUES ('01a2b20ad5d872a183f799b5f6f3c936/01a2b20ad76f724d9f3f7d837ffedcec/TABLE_WRITE_DATA', '01a2b20ad5d872a183f799b5f6f3c936', '01a2b20ad76f724d9f3f7d837ffedcec', 'TABLE_WRITE_DATA');
INSERT INTO public.principal_grants VALUES ('01a2b20ad7b17535b640f9d49f3a44c2/01a2b20ad76f724d9f3f7d837ffedcec/TABLE_WRITE_DATA', '01a2b20ad7b17535b640f9d49f3a44c2', '01a2b20ad76f724d9f3f7d837ffedcec', 'TABLE_WRITE_DATA');
INSERT INTO public.principal_grants VALUES ('01a2b20ad7f6729bbb2a0d0bb855cd41/01a2b20ad76f724d9f3f7d837ffedcec/TABLE_WRITE_DATA', '01a2b20ad7f6729bbb2a0d0bb855cd41', '01a2b20ad76f724d9f3f7d837ffedcec', 'TABLE_WRITE_DATA');
INSERT INTO public.principal_grants VALUES ('01a2b20ada21770ca31eeea68c79983c/01a2b20ada3572b491f048e969cc321a/admin', '01a2b20ada21770ca31eeea68c79983c', '01a2b20ada3572b491f048e969cc321a', 'admin');
INSERT INTO public.principal_grants VALUES ('01a2b20af132712aa8f58eafb745db24/01a2b20ad7817394bb1b0abda7818e6c/viewer', '01a2b20af132712aa8f58eafb745db24', '01a2b20ad7817394bb1b0abda7818e6c', 'viewer');
INSERT INTO public.principals VALUES ('01a2b20ad3957383ad4c9da995442fe2', '01a2b20ad38975569e87949614275594', 'service', 'admin', 'admin', 0, 0, '[{"id":"01a2b20a-d395-7383-ad4c-9daad5f04879","hash":"3213fd966a86d854aa2d6cd6629b5a25937fcc58406d176debf9a816bbe8a52d","expires_at":null}]', 1798283383701);
INSERT INTO public.principals VALUES ('01a2b20ad6b6726bbb972a9536909628', '01a2b20ad38975569e87949614275594', 'service', 'ann', 'ann', 0, 0, '[{"id":"01a2b20a-d6b6-726b-bb97-2a9655427e35","hash":"95c4ca66a584ebb616df165e5b6df71dbe425c8f31ea69c63727a122fe0923d1","expires_at":1798286984542},{"id":"01a2b20a-d6de-7008-bb89-72a89331ad7f","hash":"8cd4db60fc872d15cac776226352dfe0eb793cb47327d8bbbd644c20db092356","expires_at":null}]', 1798283384502);
INSERT INTO public.principals VALUES ('01a2b20ad6eb732888bbab856b7ab864', '01a2b20ad38975569e87949614275594', 'service', 'disabled', 'disabled', 0, 1, '[{"id":"01a2b20a-d6eb-7328-88bb-ab864e67416a","hash":"c748c85e6ed5065a6589a7aef710c81cae59fcaa24f94f470a98e49ebb3e1afa","expires_at":null}]', 1798283384555);
INSERT INTO public.principals VALUES ('01a2b20ad76f724d9f3f7d837ffedcec', '01a2b20ad38975569e87949614275594', 'service', 'spark', 'spark', 1, 0, '[{"id":"01a2b20a-d76f-724d-9f3f-7d849cea3115","hash":"4350d0d88c52db1a6ff5c7b9b4b0ccec22ddf613193f115f45cfd393037fce7f","expires_at":null}]', 1798283384687);
INSERT INTO public.principals VALUES ('01a2b20ad7817394bb1b0abda7818e6c', '01a2b20ad38975569e87949614275594', 'service', 'reader', 'reader', 0, 0, '[{"id":"01a2b20a-d781-7394-bb1b-0abe5234afa5","hash":"56905de37353d0824436cf0e6eb1716969b8ae006412f1c4922f7eb522b53d4d","expires_at":null}]', 1798283384705);
INSERT INTO public.principals VALUES ('42f4dfdbe62986b133df74ac5377ac73', '01a2b20ad38975569e87949614275594', 'user', 'user:corp:bo', 'user:corp:bo', 0, 0, '[]', 1798283384735);
INSERT INTO public.principals VALUES ('5f83206de627b23789c91a8ea7e45c46', '01a2b20ad38975569e87949614275594', 'group', 'group:corp:analysts', 'group:corp:analysts', 0, 0, '[]', 1798283384746);
INSERT INTO public.principals VALUES ('01a2b20ada3572b491f048e969cc321a', '01a2b20ada21770ca31eeea68c79983c', 'service', 'admin', 'admin', 0, 0, '[{"id":"01a2b20a-da35-72b4-91f0-48ea14ef3e72","hash":"b9f6928c6c952dae5b3c43121bd24b974a444f8a7f25c44d2cae1259a4868067","expires_at":null}]', 1798283385397);
INSERT INTO public.receipts VALUES ('5cf0d57627f289542762a2ea8f6ed6459c22eeec29d42a7d350a2ecd1f9cb4a1', '', 1798283384364);
INSERT INTO public.resources VALUES ('01a2b20ada5872f4877bef777ecad29d', '01a2b20ada21770ca31eeea68c79983c', 'credential/lake', 'credential/lake', '01a2b20ada3572b491f048e969cc321a', '"One of the credentials"', '{"credential":{"role":"arn:aws:iam::1:role/r"}}', 1798283385432);
INSERT INTO public.resources VALUES ('01a2b20ada62749b96a5f5c3a009c512', '01a2b20ada21770ca31eeea68c79983c', 'credential/crm', 'credential/crm', '01a2b20ada3572b491f048e969cc321a', '"One of the credentials"', '{"credential":{"secret":"vault:crm"}}', 1798283385442);
INSERT INTO public.resources VALUES ('01a2b20ada6d76a7a4e956c9c300c386', '01a2b20ada21770ca31eeea68c79983c', 'location/files', 'location/files', '01a2b20ada3572b491f048e969cc321a', '"One of the locations"', '{"location":{"location":"s3://files/partner","credential":"01a2b20a-da58-72f4-877b-ef777ecad29d"}}', 1798283385453);
INSERT INTO public.resources VALUES ('01a2b20ada7b75679194b2e0d469b2d2', '01a2b20ada21770ca31eeea68c79983c', 'connection/crm', 'connection/crm', '01a2b20ada3572b491f048e969cc321a', '"One of the connections"', '{"connection":{"system":"postgresql","address":"crm.test:5432","credential":"01a2b20a-da62-749b-96a5-f5c3a009c512"}}', 1798283385467);
INSERT INTO public.schemas VALUES ('01a2b20ad38d73248c38648790c29241', 'default', 'default', '00000000000000000000000000000000', '{}', 1798283383693, '01a2b20ad38975569e87949614275594', '01a2b20ad38d73248c386486e8917594');
INSERT INTO public.schemas VALUES ('01a2b20ad5ad7241b2de034bda329b01', 'legacy', 'legacy', '00000000000000000000000000000000', '{}', 1798283384237, '01a2b20ad38975569e87949614275594', '01a2b20ad38d73248c386486e8917594');
INSERT INTO public.schemas VALUES ('01a2b20ad46c72968dee558202eba83e', 'sales', 'sales', '01a2b20ad3957383ad4c9da995442fe2', '{"comment":"It''s \"main.sales\", déjà vu","team":"retail"}', 1798283383916, '01a2b20ad38975569e87949614275594', '01a2b20ad38d73248c386486e8917594');
INSERT INTO public.schemas VALUES ('01a2b20ada2c76ec9ce748615a1e3411', 'default', 'default', '00000000000000000000000000000000', '{}', 1798283385388, '01a2b20ada21770ca31eeea68c79983c', '01a2b20ada2c76ec9ce74860a3b2f0e6');
INSERT INTO public.schemas VALUES ('01a2b20adaa277738e2083044a4d00c3', 'inbox', 'inbox', '01a2b20ada3572b491f048e969cc321a', '{}', 1798283385506, '01a2b20ada21770ca31eeea68c79983c', '01a2b20ada2c76ec9ce74860a3b2f0e6');
INSERT INTO public.shares VALUES ('01a2b20ada9871db9e0b8a345a9c87e2', 'orders', '01a2b20ad38975569e87949614275594', '01a2b20ad5d872a183f799b5f6f3c936', '01a2b20ada21770ca31eeea68c79983c', 'acme', 'partner', '01a2b20adaa277738e2083044a4d00c3', 1798283385496);
INSERT INTO public.shares VALUES ('01a2b20adab072d5b2d1f2015a9f7af7', 'legacy', '01a2b20ad38975569e87949614275594', '01a2b20ad5ad7241b2de034bda329b01', '01a2b20ada21770ca31eeea68c79983c', 'acme', 'partner', NULL, 1798283385520);
INSERT INTO public.volumes VALUES ('01a2b20ada86763da83a5ef3e34fba20', '01a2b20ada21770ca31eeea68c79983c', 'media', 'media', '01a2b20ada3572b491f048e969cc321a', '"One of the volumes"', '{"volume":{"location":"s3://files/partner/media"}}', 1798283385478, '01a2b20ada2c76ec9ce74860a3b2f0e6', '01a2b20ada2c76ec9ce748615a1e3411');
INSERT INTO public.workspaces VALUES ('01a2b20ad38975569e87949614275594', 'acme', 'acme', '00000000000000000000000000000000', '{}', 1798283383689, 'w_physical');
INSERT INTO public.workspaces VALUES ('01a2b20ada21770ca31eeea68c79983c', 'partner', 'partner', '00000000000000000000000000000000', '{}', 1798283385377, 'w_physical');
ALTER TABLE ONLY public._sqlx_migrations
    ADD CONSTRAINT _sqlx_migrations_pkey PRIMARY KEY (version);
ALTER TABLE ONLY public.access_events
    ADD CONSTRAINT access_events_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.catalogs
    ADD CONSTRAINT catalogs_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.catalogs
    ADD CONSTRAINT catalogs_workspace_id_name_key_key UNIQUE (workspace_id, name_key);
ALTER TABLE ONLY public.changes
    ADD CONSTRAINT changes_pkey PRIMARY KEY (version, table_name, id);
ALTER TABLE ONLY public.dataset_details
    ADD CONSTRAINT dataset_details_pkey PRIMARY KEY (dataset_id);
ALTER TABLE ONLY public.dataset_transactions
    ADD CONSTRAINT dataset_transactions_pkey PRIMARY KEY (commit_id, part);
ALTER TABLE ONLY public.datasets
    ADD CONSTRAINT datasets_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.datasets
    ADD CONSTRAINT datasets_schema_id_name_key_key UNIQUE (schema_id, name_key);
ALTER TABLE ONLY public.operation_inputs
    ADD CONSTRAINT operation_inputs_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.operations
    ADD CONSTRAINT operations_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.operations
    ADD CONSTRAINT operations_workspace_id_operation_id_key UNIQUE (workspace_id, operation_id);
ALTER TABLE ONLY public.principal_grants
    ADD CONSTRAINT principal_grants_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.principals
    ADD CONSTRAINT principals_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.principals
    ADD CONSTRAINT principals_workspace_id_name_key_key UNIQUE (workspace_id, name_key);
ALTER TABLE ONLY public.receipts
    ADD CONSTRAINT receipts_pkey PRIMARY KEY (fingerprint);
ALTER TABLE ONLY public.resources
    ADD CONSTRAINT resources_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.resources
    ADD CONSTRAINT resources_workspace_id_name_key_key UNIQUE (workspace_id, name_key);
ALTER TABLE ONLY public.schemas
    ADD CONSTRAINT schemas_catalog_id_name_key_key UNIQUE (catalog_id, name_key);
ALTER TABLE ONLY public.schemas
    ADD CONSTRAINT schemas_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.shares
    ADD CONSTRAINT shares_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.volumes
    ADD CONSTRAINT volumes_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.volumes
    ADD CONSTRAINT volumes_schema_id_name_key_key UNIQUE (schema_id, name_key);
ALTER TABLE ONLY public.workspaces
    ADD CONSTRAINT workspaces_name_key_key UNIQUE (name_key);
ALTER TABLE ONLY public.workspaces
    ADD CONSTRAINT workspaces_pkey PRIMARY KEY (id);
CREATE INDEX access_events_by_object ON public.access_events USING btree (object_id, id);
CREATE INDEX access_events_by_workspace ON public.access_events USING btree (workspace_id, id);
CREATE INDEX dataset_details_by_workspace ON public.dataset_details USING btree (workspace_id);
CREATE INDEX inputs_by_object ON public.operation_inputs USING btree (object_id);
CREATE INDEX inputs_by_operation ON public.operation_inputs USING btree (workspace_id, operation_id);
CREATE INDEX inputs_by_time ON public.operation_inputs USING btree (last_at);
CREATE INDEX ledger_by_dataset ON public.dataset_transactions USING btree (dataset_id, commit_id);
CREATE UNIQUE INDEX ledger_by_fingerprint ON public.dataset_transactions USING btree (fingerprint, released) WHERE (fingerprint IS NOT NULL);
CREATE INDEX ledger_by_operation ON public.dataset_transactions USING btree (workspace_id, operation_id);
CREATE INDEX ledger_by_settlement ON public.dataset_transactions USING btree (settled_at);
CREATE UNIQUE INDEX ledger_once ON public.dataset_transactions USING btree (once_key, released) WHERE (once_key IS NOT NULL);
CREATE INDEX operations_by_end ON public.operations USING btree (ended_at);
ALTER TABLE ONLY public.catalogs
    ADD CONSTRAINT catalogs_workspace_id_fkey FOREIGN KEY (workspace_id) REFERENCES public.workspaces(id);
ALTER TABLE ONLY public.datasets
    ADD CONSTRAINT datasets_workspace_id_fkey FOREIGN KEY (workspace_id) REFERENCES public.workspaces(id);
ALTER TABLE ONLY public.principals
    ADD CONSTRAINT principals_workspace_id_fkey FOREIGN KEY (workspace_id) REFERENCES public.workspaces(id);
ALTER TABLE ONLY public.resources
    ADD CONSTRAINT resources_workspace_id_fkey FOREIGN KEY (workspace_id) REFERENCES public.workspaces(id);
ALTER TABLE ONLY public.schemas
    ADD CONSTRAINT schemas_catalog_id_fkey FOREIGN KEY (catalog_id) REFERENCES public.catalogs(id);
ALTER TABLE ONLY public.schemas
    ADD CONSTRAINT schemas_workspace_id_fkey FOREIGN KEY (workspace_id) REFERENCES public.workspaces(id);
ALTER TABLE ONLY public.volumes
    ADD CONSTRAINT volumes_schema_id_fkey FOREIGN KEY (schema_id) REFERENCES public.schemas(id);
ALTER TABLE ONLY public.volumes
    ADD CONSTRAINT volumes_workspace_id_fkey FOREIGN KEY (workspace_id) REFERENCES public.workspaces(id);
