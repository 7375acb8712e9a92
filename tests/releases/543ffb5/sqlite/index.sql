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
INSERT INTO _sqlx_migrations VALUES(1,'index','2026-12-26 11:09:26',1,X'c9030601c6aa14aa59545169809efbaa0fa79ae67636f1d5a73809801847b394fadadf2997533d58a6edf644be111a86',10809570);
INSERT INTO _sqlx_migrations VALUES(2,'details','2026-12-26 11:09:26',1,X'c0c5b30a5b0c7936edc5c5f02147c75325da11f8686ec6ab9be2262b821418e2ce834e4518343315b334a1e6901b623c',5388935);
INSERT INTO _sqlx_migrations VALUES(3,'places','2026-12-26 11:09:26',1,X'a3b59ab2b3b19c5c659318e5ad7f3496abdfc647ac006100f5bf9452ba7e090ff798431dbdc9bf2ca96ba5844934dc8c',12034827);
CREATE TABLE index_state (
    version BIGINT NOT NULL,
    -- `changes` is complete for every version after this one.
    changes_after BIGINT NOT NULL,
    signing_key TEXT
);
INSERT INTO index_state VALUES(120,0,'a7d39a1cd31d83eb434258e20fdbbb839b88873eb3aef9ac5fd45de9a53ab392');
CREATE TABLE changes (
    version BIGINT NOT NULL,
    table_name TEXT NOT NULL,
    id TEXT NOT NULL,
    at BIGINT NOT NULL,
    PRIMARY KEY (version, table_name, id)
);
INSERT INTO changes VALUES(1,'workspaces','01a2b20a919571bd9f20c5b9c3515ed2',1798283366821);
INSERT INTO changes VALUES(1,'catalogs','01a2b20a91a175cfbc7d0fa253572bd6',1798283366822);
INSERT INTO changes VALUES(1,'schemas','01a2b20a91a175cfbc7d0fa300a76603',1798283366823);
INSERT INTO changes VALUES(2,'principals','01a2b20a91ad7720b95daa6c769c715e',1798283366829);
INSERT INTO changes VALUES(2,'principal_grants','01a2b20a919571bd9f20c5b9c3515ed2/01a2b20a91ad7720b95daa6c769c715e/admin',1798283366830);
INSERT INTO changes VALUES(3,'schemas','01a2b20a928c764792a10c0892091fa4',1798283367056);
INSERT INTO changes VALUES(4,'schemas','01a2b20a936877379dc5f78af52dc38e',1798283367273);
INSERT INTO changes VALUES(4,'datasets','01a2b20a935e70ada14863584edce761',1798283367274);
INSERT INTO changes VALUES(5,'datasets','01a2b20a9394726f8731bf384bcd541f',1798283367317);
INSERT INTO changes VALUES(6,'datasets','01a2b20a9394726f8731bf384bcd541f',1798283367392);
INSERT INTO changes VALUES(7,'datasets','01a2b20a9394726f8731bf384bcd541f',1798283367422);
INSERT INTO changes VALUES(8,'datasets','01a2b20a940975b581521fc432efef8c',1798283367437);
INSERT INTO changes VALUES(9,'datasets','01a2b20a940975b581521fc432efef8c',1798283367480);
INSERT INTO changes VALUES(10,'schemas','01a2b20a928c764792a10c0892091fa4',1798283367496);
INSERT INTO changes VALUES(11,'catalogs','01a2b20a91a175cfbc7d0fa253572bd6',1798283367513);
INSERT INTO changes VALUES(12,'schemas','01a2b20a928c764792a10c0892091fa4',1798283367531);
INSERT INTO changes VALUES(14,'principals','01a2b20a948276c18d5c32edf2ec33bc',1798283367555);
INSERT INTO changes VALUES(15,'principal_grants','01a2b20a928c764792a10c0892091fa4/01a2b20a948276c18d5c32edf2ec33bc/editor',1798283367573);
INSERT INTO changes VALUES(16,'principals','01a2b20a948276c18d5c32edf2ec33bc',1798283367597);
INSERT INTO changes VALUES(17,'principals','01a2b20a94b976318fe4e7777d5b1919',1798283367610);
INSERT INTO changes VALUES(18,'principals','01a2b20a94b976318fe4e7777d5b1919',1798283367729);
INSERT INTO changes VALUES(19,'principals','01a2b20a954a779dae61b477306fc6c2',1798283367755);
INSERT INTO changes VALUES(20,'principals','01a2b20a955676bca304a03a87cfdd6e',1798283367767);
INSERT INTO changes VALUES(21,'principal_grants','01a2b20a9394726f8731bf384bcd541f/01a2b20a955676bca304a03a87cfdd6e/viewer',1798283367780);
INSERT INTO changes VALUES(22,'principals','40d3bb710d98421d455ea4f634977233',1798283367799);
INSERT INTO changes VALUES(22,'principal_grants','01a2b20a9394726f8731bf384bcd541f/40d3bb710d98421d455ea4f634977233/TABLE_READ_DATA',1798283367799);
INSERT INTO changes VALUES(23,'principals','d6ace25392e9f9c244cdb48cc4b88233',1798283367814);
INSERT INTO changes VALUES(23,'principal_grants','01a2b20a91a175cfbc7d0fa253572bd6/d6ace25392e9f9c244cdb48cc4b88233/BROWSE',1798283367814);
INSERT INTO changes VALUES(24,'datasets','01a2b20a9593727b98589717c207d3a6',1798283367828);
INSERT INTO changes VALUES(25,'datasets','01a2b20a9593727b98589717c207d3a6',1798283367866);
INSERT INTO changes VALUES(26,'datasets','01a2b20a95d3741eb9e9f746b9aa6995',1798283367897);
INSERT INTO changes VALUES(27,'datasets','01a2b20a95d3741eb9e9f746b9aa6995',1798283367940);
INSERT INTO changes VALUES(28,'principal_grants','01a2b20a928c764792a10c0892091fa4/01a2b20a954a779dae61b477306fc6c2/TABLE_CREATE',1798283367962);
INSERT INTO changes VALUES(29,'principal_grants','01a2b20a9394726f8731bf384bcd541f/01a2b20a954a779dae61b477306fc6c2/TABLE_WRITE_DATA',1798283367969);
INSERT INTO changes VALUES(30,'principal_grants','01a2b20a9593727b98589717c207d3a6/01a2b20a954a779dae61b477306fc6c2/TABLE_WRITE_DATA',1798283367979);
INSERT INTO changes VALUES(31,'principal_grants','01a2b20a95d3741eb9e9f746b9aa6995/01a2b20a954a779dae61b477306fc6c2/TABLE_WRITE_DATA',1798283367992);
INSERT INTO changes VALUES(32,'operations','01a2b20a96bf70449cb7424c895f3b0a',1798283368128);
INSERT INTO changes VALUES(33,'operations','01a2b20a96bf70449cb7424c895f3b0a',1798283368201);
INSERT INTO changes VALUES(34,'operations','01a2b20a971d7050a1af9c0aa7d67fb8',1798283368222);
INSERT INTO changes VALUES(35,'datasets','01a2b20a972a7748acfc46f3c5906e8a',1798283368236);
INSERT INTO changes VALUES(36,'datasets','01a2b20a972a7748acfc46f3c5906e8a',1798283368283);
INSERT INTO changes VALUES(37,'workspaces','01a2b20a983674b9b5db12f3498e98c7',1798283368517);
INSERT INTO changes VALUES(37,'catalogs','01a2b20a983e76db8bd0b1798231c602',1798283368518);
INSERT INTO changes VALUES(37,'schemas','01a2b20a983e76db8bd0b17a9f7a8a88',1798283368518);
INSERT INTO changes VALUES(38,'principals','01a2b20a984f7084902364352e917e7f',1798283368532);
INSERT INTO changes VALUES(38,'principal_grants','01a2b20a983674b9b5db12f3498e98c7/01a2b20a984f7084902364352e917e7f/admin',1798283368537);
INSERT INTO changes VALUES(39,'resources','01a2b20a987f72b9817bb5fac543dd32',1798283368576);
INSERT INTO changes VALUES(40,'resources','01a2b20a98917736914e41007d896c1c',1798283368596);
INSERT INTO changes VALUES(41,'resources','01a2b20a989c77d6b5847236f98214a9',1798283368609);
INSERT INTO changes VALUES(42,'resources','01a2b20a98a976d3945d25518488383c',1798283368621);
INSERT INTO changes VALUES(43,'volumes','01a2b20a98b8755ebfec6ccd5082274e',1798283368637);
INSERT INTO changes VALUES(44,'shares','01a2b20a98c9750696a0c763973a16d0',1798283368650);
INSERT INTO changes VALUES(45,'schemas','01a2b20a98d977a0b73758510f3ef7ff',1798283368669);
INSERT INTO changes VALUES(45,'shares','01a2b20a98c9750696a0c763973a16d0',1798283368669);
INSERT INTO changes VALUES(46,'shares','01a2b20a98e470079cf8848859e5f56e',1798283368681);
INSERT INTO changes VALUES(47,'datasets','01a2b20a99f571b98bb1ff3b3d231329',1798283368953);
INSERT INTO changes VALUES(48,'datasets','01a2b20a99f571b98bb1ff3b3d231329',1798283369021);
INSERT INTO changes VALUES(49,'datasets','01a2b20a99f571b98bb1ff3b3d231329',1798283369041);
INSERT INTO changes VALUES(50,'datasets','01a2b20a9a6074b8af24e32ab0cc0e6e',1798283369061);
INSERT INTO changes VALUES(51,'datasets','01a2b20aa23574fb81b221d73ce6bc1f',1798283371062);
INSERT INTO changes VALUES(52,'datasets','01a2b20a9a6074b8af24e32ab0cc0e6e',1798283373309);
INSERT INTO changes VALUES(53,'datasets','01a2b20a9a6074b8af24e32ab0cc0e6e',1798283373534);
INSERT INTO changes VALUES(54,'datasets','01a2b20a9a6074b8af24e32ab0cc0e6e',1798283373975);
INSERT INTO changes VALUES(55,'datasets','01a2b20aa23574fb81b221d73ce6bc1f',1798283374194);
INSERT INTO changes VALUES(56,'datasets','01a2b20aaf7e76d69735214755597734',1798283374464);
INSERT INTO changes VALUES(57,'datasets','01a2b20aa23574fb81b221d73ce6bc1f',1798283374482);
INSERT INTO changes VALUES(58,'datasets','01a2b20aaf7e76d69735214755597734',1798283374523);
INSERT INTO changes VALUES(59,'principal_grants','01a2b20aaf7e76d69735214755597734/01a2b20a955676bca304a03a87cfdd6e/viewer',1798283374634);
INSERT INTO changes VALUES(60,'datasets','01a2b20aaf7e76d69735214755597734',1798283374655);
INSERT INTO changes VALUES(61,'datasets','01a2b20ab0507225bcf702fcbc67c875',1798283374677);
INSERT INTO changes VALUES(62,'datasets','01a2b20ab06e75809b9b66a6e029f7c7',1798283374705);
INSERT INTO changes VALUES(63,'datasets','01a2b20a9a6074b8af24e32ab0cc0e6e',1798283374726);
INSERT INTO changes VALUES(64,'datasets','01a2b20ab08f74c58ee02e9fbab711db',1798283374736);
INSERT INTO changes VALUES(65,'datasets','01a2b20ab08f74c58ee02e9fbab711db',1798283374777);
INSERT INTO changes VALUES(66,'datasets','01a2b20ab06e75809b9b66a6e029f7c7',1798283374797);
INSERT INTO changes VALUES(67,'datasets','01a2b20ab06e75809b9b66a6e029f7c7',1798283374835);
INSERT INTO changes VALUES(68,'datasets','01a2b20aa23574fb81b221d73ce6bc1f',1798283375193);
INSERT INTO changes VALUES(69,'datasets','01a2b20ab6fc76c38b33e7e4346ffa2f',1798283376386);
INSERT INTO changes VALUES(70,'datasets','01a2b20ab6fc76c38b33e7e4346ffa2f',1798283376443);
INSERT INTO changes VALUES(71,'datasets','01a2b20a9a6074b8af24e32ab0cc0e6e',1798283376734);
INSERT INTO changes VALUES(72,'datasets','01a2b20aa23574fb81b221d73ce6bc1f',1798283376754);
INSERT INTO changes VALUES(73,'datasets','01a2b20ac04877c7815aad7b28926b21',1798283378763);
INSERT INTO changes VALUES(74,'datasets','01a2b20ac05974fabe7a0b09c189ff71',1798283378778);
INSERT INTO changes VALUES(75,'datasets','01a2b20ac04877c7815aad7b28926b21',1798283378849);
INSERT INTO changes VALUES(76,'datasets','01a2b20ac11471b1afe812c20a278169',1798283378965);
INSERT INTO changes VALUES(77,'datasets','01a2b20ac13d7313ab0d26672ea7ef90',1798283379014);
INSERT INTO changes VALUES(78,'datasets','01a2b20ac13d7313ab0d26672ea7ef90',1798283379049);
INSERT INTO changes VALUES(79,'datasets','01a2b20ac13d7313ab0d26672ea7ef90',1798283379065);
INSERT INTO changes VALUES(80,'datasets','01a2b20ac1ae71de9672219d6ee8131d',1798283379121);
INSERT INTO changes VALUES(81,'datasets','01a2b20ac1ae71de9672219d6ee8131d',1798283379180);
INSERT INTO changes VALUES(82,'datasets','01a2b20ac1ae71de9672219d6ee8131d',1798283379283);
INSERT INTO changes VALUES(83,'datasets','01a2b20ac1ae71de9672219d6ee8131d',1798283379552);
INSERT INTO changes VALUES(84,'datasets','01a2b20ac37b729094c52fde9178711b',1798283379584);
INSERT INTO changes VALUES(85,'datasets','01a2b20ac37b729094c52fde9178711b',1798283379624);
INSERT INTO changes VALUES(86,'datasets','01a2b20ac37b729094c52fde9178711b',1798283379690);
INSERT INTO changes VALUES(87,'datasets','01a2b20ac37b729094c52fde9178711b',1798283379701);
INSERT INTO changes VALUES(88,'datasets','01a2b20ac37b729094c52fde9178711b',1798283379966);
INSERT INTO changes VALUES(89,'datasets','01a2b20ac515709fa1d0a98eeb1664f5',1798283379990);
INSERT INTO changes VALUES(90,'datasets','01a2b20ac515709fa1d0a98eeb1664f5',1798283380031);
INSERT INTO changes VALUES(91,'datasets','01a2b20ac515709fa1d0a98eeb1664f5',1798283380054);
INSERT INTO changes VALUES(92,'datasets','01a2b20ac58573b9b2a7a49731ea4364',1798283380102);
INSERT INTO changes VALUES(93,'datasets','01a2b20ac58573b9b2a7a49731ea4364',1798283380146);
INSERT INTO changes VALUES(94,'datasets','01a2b20ac5f9709388143d6adfae6998',1798283380218);
INSERT INTO changes VALUES(95,'datasets','01a2b20ac60871bfaa3e3b82604bedb1',1798283380233);
INSERT INTO changes VALUES(96,'datasets','01a2b20ac5f9709388143d6adfae6998',1798283380253);
INSERT INTO changes VALUES(97,'datasets','01a2b20ac65f710e85b1191be312f985',1798283380329);
INSERT INTO changes VALUES(98,'datasets','01a2b20ac674745298f2e587c8312326',1798283380345);
INSERT INTO changes VALUES(99,'datasets','01a2b20ac674745298f2e587c8312326',1798283380377);
INSERT INTO changes VALUES(100,'datasets','01a2b20ac674745298f2e587c8312326',1798283380402);
INSERT INTO changes VALUES(101,'datasets','01a2b20ac6c674a38d10a9d4586977ef',1798283380425);
INSERT INTO changes VALUES(102,'datasets','01a2b20ac6c674a38d10a9d4586977ef',1798283380475);
INSERT INTO changes VALUES(103,'datasets','01a2b20ac6c674a38d10a9d4586977ef',1798283380565);
INSERT INTO changes VALUES(104,'datasets','01a2b20ac6c674a38d10a9d4586977ef',1798283380837);
INSERT INTO changes VALUES(105,'datasets','01a2b20ac87e739ea5986c29163dba4b',1798283380864);
INSERT INTO changes VALUES(106,'datasets','01a2b20ac87e739ea5986c29163dba4b',1798283380909);
INSERT INTO changes VALUES(107,'datasets','01a2b20ac87e739ea5986c29163dba4b',1798283381001);
INSERT INTO changes VALUES(108,'datasets','01a2b20ac87e739ea5986c29163dba4b',1798283381021);
INSERT INTO changes VALUES(109,'datasets','01a2b20ac87e739ea5986c29163dba4b',1798283381285);
INSERT INTO changes VALUES(110,'datasets','01a2b20aca397158a5ca885b8ddd5bd0',1798283381307);
INSERT INTO changes VALUES(111,'datasets','01a2b20aca397158a5ca885b8ddd5bd0',1798283381349);
INSERT INTO changes VALUES(112,'datasets','01a2b20aca397158a5ca885b8ddd5bd0',1798283381379);
INSERT INTO changes VALUES(113,'datasets','01a2b20aca92773dbdbb20a5c9abdd3e',1798283381397);
INSERT INTO changes VALUES(114,'datasets','01a2b20aca92773dbdbb20a5c9abdd3e',1798283381455);
INSERT INTO changes VALUES(115,'datasets','01a2b20acb3172509ce4c5b3ede7d331',1798283381557);
INSERT INTO changes VALUES(116,'datasets','01a2b20acb57708f8651b391db285490',1798283381597);
INSERT INTO changes VALUES(117,'datasets','01a2b20acb57708f8651b391db285490',1798283381645);
INSERT INTO changes VALUES(118,'datasets','01a2b20acbda72278b16149d7abb485c',1798283381724);
INSERT INTO changes VALUES(119,'datasets','01a2b20acbda72278b16149d7abb485c',1798283381772);
INSERT INTO changes VALUES(120,'datasets','01a2b20acbda72278b16149d7abb485c',1798283381989);
CREATE TABLE workspaces (
    id TEXT PRIMARY KEY,
    name TEXT NOT NULL,
    name_key TEXT NOT NULL UNIQUE,
    owner_id TEXT NOT NULL,
    properties TEXT NOT NULL,
    created_at BIGINT NOT NULL,
    warehouse TEXT NOT NULL
);
INSERT INTO workspaces VALUES('01a2b20a919571bd9f20c5b9c3515ed2','acme','acme','00000000000000000000000000000000','{}',1798283366805,'w_physical');
INSERT INTO workspaces VALUES('01a2b20a983674b9b5db12f3498e98c7','partner','partner','00000000000000000000000000000000','{}',1798283368502,'w_physical');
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
INSERT INTO catalogs VALUES('01a2b20a91a175cfbc7d0fa253572bd6','main','main','00000000000000000000000000000000','{"comment":"It''s \"main\", déjà vu"}',1798283366817,'01a2b20a919571bd9f20c5b9c3515ed2');
INSERT INTO catalogs VALUES('01a2b20a983e76db8bd0b1798231c602','main','main','00000000000000000000000000000000','{}',1798283368510,'01a2b20a983674b9b5db12f3498e98c7');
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
INSERT INTO schemas VALUES('01a2b20a91a175cfbc7d0fa300a76603','default','default','00000000000000000000000000000000','{}',1798283366817,'01a2b20a919571bd9f20c5b9c3515ed2','01a2b20a91a175cfbc7d0fa253572bd6');
INSERT INTO schemas VALUES('01a2b20a928c764792a10c0892091fa4','sales','sales','01a2b20a91ad7720b95daa6c769c715e','{"comment":"It''s \"main.sales\", déjà vu","team":"retail"}',1798283367052,'01a2b20a919571bd9f20c5b9c3515ed2','01a2b20a91a175cfbc7d0fa253572bd6');
INSERT INTO schemas VALUES('01a2b20a936877379dc5f78af52dc38e','legacy','legacy','00000000000000000000000000000000','{}',1798283367272,'01a2b20a919571bd9f20c5b9c3515ed2','01a2b20a91a175cfbc7d0fa253572bd6');
INSERT INTO schemas VALUES('01a2b20a983e76db8bd0b17a9f7a8a88','default','default','00000000000000000000000000000000','{}',1798283368510,'01a2b20a983674b9b5db12f3498e98c7','01a2b20a983e76db8bd0b1798231c602');
INSERT INTO schemas VALUES('01a2b20a98d977a0b73758510f3ef7ff','inbox','inbox','01a2b20a984f7084902364352e917e7f','{}',1798283368665,'01a2b20a983674b9b5db12f3498e98c7','01a2b20a983e76db8bd0b1798231c602');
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
INSERT INTO datasets VALUES('01a2b20a935e70ada14863584edce761','01a2b20a919571bd9f20c5b9c3515ed2','01a2b20a91a175cfbc7d0fa253572bd6','01a2b20a936877379dc5f78af52dc38e','adopted','adopted','table','00000000000000000000000000000000',NULL,'legacy','adopted','["file://$ROOT/w_physical/62b40d09-d22a-4df0-ae82-2a709e82d641"]','active',NULL,1798283367262);
INSERT INTO datasets VALUES('01a2b20a9394726f8731bf384bcd541f','01a2b20a919571bd9f20c5b9c3515ed2','01a2b20a91a175cfbc7d0fa253572bd6','01a2b20a928c764792a10c0892091fa4','orders','orders','table','01a2b20a91ad7720b95daa6c769c715e',NULL,'envspace','ds_01a2b20a9394726f8731bf384bcd541f','["file://$ROOT/w_physical/e087c673-3273-46a6-8014-e39e45be6bc1"]','active',NULL,1798283367316);
INSERT INTO datasets VALUES('01a2b20a940975b581521fc432efef8c','01a2b20a919571bd9f20c5b9c3515ed2','01a2b20a91a175cfbc7d0fa253572bd6','01a2b20a928c764792a10c0892091fa4','report','report','view','01a2b20a91ad7720b95daa6c769c715e',NULL,'envspace','ds_01a2b20a940975b581521fc432efef8c','["file://$ROOT/w_physical/d3144cd1-f38b-4305-afdb-280421a67407"]','active',NULL,1798283367433);
INSERT INTO datasets VALUES('01a2b20a9593727b98589717c207d3a6','01a2b20a919571bd9f20c5b9c3515ed2','01a2b20a91a175cfbc7d0fa253572bd6','01a2b20a928c764792a10c0892091fa4','target','target','table','01a2b20a91ad7720b95daa6c769c715e',NULL,'envspace','ds_01a2b20a9593727b98589717c207d3a6','["file://$ROOT/w_physical/fa3ae5ce-2685-4948-9ff8-afbf2e3b839c"]','active',NULL,1798283367827);
INSERT INTO datasets VALUES('01a2b20a95d3741eb9e9f746b9aa6995','01a2b20a919571bd9f20c5b9c3515ed2','01a2b20a91a175cfbc7d0fa253572bd6','01a2b20a928c764792a10c0892091fa4','written_once','written_once','table','01a2b20a91ad7720b95daa6c769c715e',NULL,'envspace','ds_01a2b20a95d3741eb9e9f746b9aa6995','["file://$ROOT/w_physical/28f55496-c410-4e6a-9e5a-cf99739eaa30"]','active',NULL,1798283367891);
INSERT INTO datasets VALUES('01a2b20a972a7748acfc46f3c5906e8a','01a2b20a919571bd9f20c5b9c3515ed2','01a2b20a91a175cfbc7d0fa253572bd6','01a2b20a928c764792a10c0892091fa4','born','born','table','01a2b20a948276c18d5c32edf2ec33bc','01a2b20a971d7050a1af9c0aa7d67fb8','envspace','ds_01a2b20a972a7748acfc46f3c5906e8a','["file://$ROOT/w_physical/5f948898-66ec-4b48-a155-83b4fde5a6c0"]','active',NULL,1798283368234);
INSERT INTO datasets VALUES('01a2b20a99f571b98bb1ff3b3d231329','01a2b20a919571bd9f20c5b9c3515ed2','01a2b20a91a175cfbc7d0fa253572bd6','01a2b20a928c764792a10c0892091fa4','overdue',NULL,'table','01a2b20a91ad7720b95daa6c769c715e',NULL,'envspace','ds_01a2b20a99f571b98bb1ff3b3d231329','["file://$ROOT/w_physical/c3745f1f-dfae-4a70-a802-6830fac8600d"]','dropped','{"since":1798283369039,"due":1798283669039,"actor":"01a2b20a-91ad-7720-b95d-aa6c769c715e","registered":false,"declared":false,"purge":false}',1798283368949);
INSERT INTO datasets VALUES('01a2b20a9a6074b8af24e32ab0cc0e6e','01a2b20a919571bd9f20c5b9c3515ed2','01a2b20a91a175cfbc7d0fa253572bd6','01a2b20a928c764792a10c0892091fa4','abandoned',NULL,'table','01a2b20a91ad7720b95daa6c769c715e',NULL,'envspace','ds_01a2b20a9a6074b8af24e32ab0cc0e6e','[]','abandoned','{"since":1798283373306,"due":1798283380132,"actor":"00000000-0000-0000-0000-000000000000","registered":false,"declared":false,"purge":false}',1798283369056);
INSERT INTO datasets VALUES('01a2b20aa23574fb81b221d73ce6bc1f','01a2b20a919571bd9f20c5b9c3515ed2','01a2b20a91a175cfbc7d0fa253572bd6','01a2b20a928c764792a10c0892091fa4','abandoned_late',NULL,'table','01a2b20a91ad7720b95daa6c769c715e',NULL,'envspace','ds_01a2b20aa23574fb81b221d73ce6bc1f','[]','abandoned','{"since":1798283374193,"due":1798283379269,"actor":"00000000-0000-0000-0000-000000000000","registered":false,"declared":false,"purge":false}',1798283371061);
INSERT INTO datasets VALUES('01a2b20aaf7e76d69735214755597734','01a2b20a919571bd9f20c5b9c3515ed2','01a2b20a91a175cfbc7d0fa253572bd6','01a2b20a928c764792a10c0892091fa4','kept',NULL,'table','01a2b20a91ad7720b95daa6c769c715e',NULL,'envspace','ds_01a2b20aaf7e76d69735214755597734','["file://$ROOT/w_physical/daab2ae4-1a85-4139-86bb-4214f9518cba"]','dropped','{"since":1798283374653,"due":1798888174653,"actor":"01a2b20a-91ad-7720-b95d-aa6c769c715e","registered":false,"declared":false,"purge":false}',1798283374462);
INSERT INTO datasets VALUES('01a2b20ab0507225bcf702fcbc67c875','01a2b20a919571bd9f20c5b9c3515ed2','01a2b20a91a175cfbc7d0fa253572bd6','01a2b20a928c764792a10c0892091fa4','declared','declared','table','01a2b20a91ad7720b95daa6c769c715e',NULL,'envspace','ds_01a2b20ab0507225bcf702fcbc67c875','[]','declared',NULL,1798283374672);
INSERT INTO datasets VALUES('01a2b20ab06e75809b9b66a6e029f7c7','01a2b20a919571bd9f20c5b9c3515ed2','01a2b20a91a175cfbc7d0fa253572bd6','01a2b20a928c764792a10c0892091fa4','declared_staged','declared_staged','table','01a2b20a91ad7720b95daa6c769c715e',NULL,'envspace','ds_01a2b20ab06e75809b9b66a6e029f7c7','["file://$ROOT/w_physical/2b66e609-6c91-4a58-acf8-db94ae256395"]','declared','{"since":1798283374791,"due":1798369774791,"actor":"01a2b20a-91ad-7720-b95d-aa6c769c715e","stage":"2b66e609-6c91-4a58-acf8-db94ae256395","registered":false,"declared":true,"purge":false}',1798283374702);
INSERT INTO datasets VALUES('01a2b20ab08f74c58ee02e9fbab711db','01a2b20a919571bd9f20c5b9c3515ed2','01a2b20a91a175cfbc7d0fa253572bd6','01a2b20a928c764792a10c0892091fa4','staged',NULL,'table','01a2b20a91ad7720b95daa6c769c715e',NULL,'envspace','ds_01a2b20ab08f74c58ee02e9fbab711db','["file://$ROOT/w_physical/f4f5f7c0-c3a3-4733-a518-740747dd54db"]','staged','{"since":1798283374735,"due":1798369774735,"actor":"01a2b20a-91ad-7720-b95d-aa6c769c715e","stage":"f4f5f7c0-c3a3-4733-a518-740747dd54db","registered":false,"declared":false,"purge":false}',1798283374735);
INSERT INTO datasets VALUES('01a2b20ab6fc76c38b33e7e4346ffa2f','01a2b20a919571bd9f20c5b9c3515ed2','01a2b20a91a175cfbc7d0fa253572bd6','01a2b20a928c764792a10c0892091fa4','commit_unknown','commit_unknown','table','01a2b20a91ad7720b95daa6c769c715e',NULL,'envspace','ds_01a2b20ab6fc76c38b33e7e4346ffa2f','["file://$ROOT/w_physical/6feab544-1bf9-4769-9aa3-138fe771ef81"]','active',NULL,1798283376380);
INSERT INTO datasets VALUES('01a2b20ac04877c7815aad7b28926b21','01a2b20a919571bd9f20c5b9c3515ed2','01a2b20a91a175cfbc7d0fa253572bd6','01a2b20a928c764792a10c0892091fa4','fill_landed','fill_landed','table','01a2b20a91ad7720b95daa6c769c715e',NULL,'envspace','ds_01a2b20ac04877c7815aad7b28926b21','[]','creating','{"since":1798283378842,"due":1798283380842,"actor":"01a2b20a-91ad-7720-b95d-aa6c769c715e","registered":false,"declared":true,"purge":false}',1798283378760);
INSERT INTO datasets VALUES('01a2b20ac05974fabe7a0b09c189ff71','01a2b20a919571bd9f20c5b9c3515ed2','01a2b20a91a175cfbc7d0fa253572bd6','01a2b20a928c764792a10c0892091fa4','create_landed','create_landed','table','01a2b20a91ad7720b95daa6c769c715e',NULL,'envspace','ds_01a2b20ac05974fabe7a0b09c189ff71','[]','creating','{"since":1798283378777,"due":1798283380777,"actor":"01a2b20a-91ad-7720-b95d-aa6c769c715e","registered":false,"declared":false,"purge":false}',1798283378777);
INSERT INTO datasets VALUES('01a2b20ac11471b1afe812c20a278169','01a2b20a919571bd9f20c5b9c3515ed2','01a2b20a91a175cfbc7d0fa253572bd6','01a2b20a928c764792a10c0892091fa4','register_landed','register_landed','table','01a2b20a91ad7720b95daa6c769c715e',NULL,'envspace','ds_01a2b20ac11471b1afe812c20a278169','[]','creating','{"since":1798283378964,"due":1798283380964,"actor":"01a2b20a-91ad-7720-b95d-aa6c769c715e","registered":true,"declared":false,"purge":false}',1798283378964);
INSERT INTO datasets VALUES('01a2b20ac13d7313ab0d26672ea7ef90','01a2b20a919571bd9f20c5b9c3515ed2','01a2b20a91a175cfbc7d0fa253572bd6','01a2b20a928c764792a10c0892091fa4','stage_landed','stage_landed','table','01a2b20a91ad7720b95daa6c769c715e',NULL,'envspace','ds_01a2b20ac13d7313ab0d26672ea7ef90','["file://$ROOT/w_physical/0ac1f544-64eb-4852-b516-dc7c0cb8e38e"]','creating','{"since":1798283379065,"due":1798283381065,"actor":"01a2b20a-91ad-7720-b95d-aa6c769c715e","stage":"0ac1f544-64eb-4852-b516-dc7c0cb8e38e","commit":"01a2b20a-c175-77bf-a7de-5d5e0b1bcdcb","registered":false,"declared":false,"purge":false}',1798283379005);
INSERT INTO datasets VALUES('01a2b20ac1ae71de9672219d6ee8131d','01a2b20a919571bd9f20c5b9c3515ed2','01a2b20a91a175cfbc7d0fa253572bd6','01a2b20a928c764792a10c0892091fa4','replace_landed','replace_landed','table','01a2b20a91ad7720b95daa6c769c715e',NULL,'envspace','ds_01a2b20ac1ae71de9672219d6ee8131d','["file://$ROOT/w_physical/f3d3cc78-4540-43b3-900f-73b860d24f6f"]','replacing','{"since":1798283379281,"due":1798283439281,"actor":"01a2b20a-91ad-7720-b95d-aa6c769c715e","registered":true,"declared":false,"purge":false,"previous_metadata":"file://$ROOT/w_physical/f3d3cc78-4540-43b3-900f-73b860d24f6f/metadata/00001-28b26c78-a01e-48e0-bf52-fb7415698706.metadata.json"}',1798283379118);
INSERT INTO datasets VALUES('01a2b20ac37b729094c52fde9178711b','01a2b20a919571bd9f20c5b9c3515ed2','01a2b20a91a175cfbc7d0fa253572bd6','01a2b20a928c764792a10c0892091fa4','revive_landed','revive_landed','table','01a2b20a91ad7720b95daa6c769c715e',NULL,'envspace','ds_01a2b20ac37b729094c52fde9178711b','["file://$ROOT/w_physical/106341aa-3273-4f9c-9568-f72278ac835b"]','replacing','{"since":1798283379700,"due":1798283439700,"actor":"01a2b20a-91ad-7720-b95d-aa6c769c715e","registered":true,"declared":false,"purge":false,"previous_metadata":"file://$ROOT/w_physical/106341aa-3273-4f9c-9568-f72278ac835b/metadata/00001-b593e12e-d6c9-4450-85bb-a672ad398152.metadata.json","was_dropped":{"catalog":"01a2b20a-91a1-75cf-bc7d-0fa253572bd6","schema":"01a2b20a-928c-7647-92a1-0c0892091fa4","name":"revive_landed_before","drop":{"since":1798283379689,"due":1798888179689,"actor":"01a2b20a-91ad-7720-b95d-aa6c769c715e","registered":false,"declared":false,"purge":false}}}',1798283379579);
INSERT INTO datasets VALUES('01a2b20ac515709fa1d0a98eeb1664f5','01a2b20a919571bd9f20c5b9c3515ed2','01a2b20a91a175cfbc7d0fa253572bd6','01a2b20a928c764792a10c0892091fa4','purge_landed',NULL,'table','01a2b20a91ad7720b95daa6c769c715e',NULL,'envspace','ds_01a2b20ac515709fa1d0a98eeb1664f5','["file://$ROOT/w_physical/6ebcabf3-0541-4261-9107-66de59eb99e3"]','deleting','{"since":1798283380052,"due":1798283382052,"actor":"00000000-0000-0000-0000-000000000000","registered":false,"declared":false,"purge":true}',1798283379989);
INSERT INTO datasets VALUES('01a2b20ac58573b9b2a7a49731ea4364','01a2b20a919571bd9f20c5b9c3515ed2','01a2b20a91a175cfbc7d0fa253572bd6','01a2b20a928c764792a10c0892091fa4','commit_landed','commit_landed','table','01a2b20a91ad7720b95daa6c769c715e',NULL,'envspace','ds_01a2b20ac58573b9b2a7a49731ea4364','["file://$ROOT/w_physical/fb749982-d674-46bd-889c-fc13321dd8d7"]','active',NULL,1798283380101);
INSERT INTO datasets VALUES('01a2b20ac5f9709388143d6adfae6998','01a2b20a919571bd9f20c5b9c3515ed2','01a2b20a91a175cfbc7d0fa253572bd6','01a2b20a928c764792a10c0892091fa4','fill_lost','fill_lost','table','01a2b20a91ad7720b95daa6c769c715e',NULL,'envspace','ds_01a2b20ac5f9709388143d6adfae6998','[]','creating','{"since":1798283380249,"due":1798283382249,"actor":"01a2b20a-91ad-7720-b95d-aa6c769c715e","registered":false,"declared":true,"purge":false}',1798283380217);
INSERT INTO datasets VALUES('01a2b20ac60871bfaa3e3b82604bedb1','01a2b20a919571bd9f20c5b9c3515ed2','01a2b20a91a175cfbc7d0fa253572bd6','01a2b20a928c764792a10c0892091fa4','create_lost','create_lost','table','01a2b20a91ad7720b95daa6c769c715e',NULL,'envspace','ds_01a2b20ac60871bfaa3e3b82604bedb1','[]','creating','{"since":1798283380232,"due":1798283382232,"actor":"01a2b20a-91ad-7720-b95d-aa6c769c715e","registered":false,"declared":false,"purge":false}',1798283380232);
INSERT INTO datasets VALUES('01a2b20ac65f710e85b1191be312f985','01a2b20a919571bd9f20c5b9c3515ed2','01a2b20a91a175cfbc7d0fa253572bd6','01a2b20a928c764792a10c0892091fa4','register_lost','register_lost','table','01a2b20a91ad7720b95daa6c769c715e',NULL,'envspace','ds_01a2b20ac65f710e85b1191be312f985','[]','creating','{"since":1798283380319,"due":1798283382319,"actor":"01a2b20a-91ad-7720-b95d-aa6c769c715e","registered":true,"declared":false,"purge":false}',1798283380319);
INSERT INTO datasets VALUES('01a2b20ac674745298f2e587c8312326','01a2b20a919571bd9f20c5b9c3515ed2','01a2b20a91a175cfbc7d0fa253572bd6','01a2b20a928c764792a10c0892091fa4','stage_lost','stage_lost','table','01a2b20a91ad7720b95daa6c769c715e',NULL,'envspace','ds_01a2b20ac674745298f2e587c8312326','["file://$ROOT/w_physical/3dbe9707-1bbf-4c0d-8cc6-95c7cec6a99b"]','creating','{"since":1798283380402,"due":1798283382402,"actor":"01a2b20a-91ad-7720-b95d-aa6c769c715e","stage":"3dbe9707-1bbf-4c0d-8cc6-95c7cec6a99b","commit":"01a2b20a-c6ac-76de-819f-eb4f22af56f1","registered":false,"declared":false,"purge":false}',1798283380340);
INSERT INTO datasets VALUES('01a2b20ac6c674a38d10a9d4586977ef','01a2b20a919571bd9f20c5b9c3515ed2','01a2b20a91a175cfbc7d0fa253572bd6','01a2b20a928c764792a10c0892091fa4','replace_lost','replace_lost','table','01a2b20a91ad7720b95daa6c769c715e',NULL,'envspace','ds_01a2b20ac6c674a38d10a9d4586977ef','["file://$ROOT/w_physical/4eff0cd1-96aa-4cb4-82ea-29304aa5fde6"]','replacing','{"since":1798283380562,"due":1798283440562,"actor":"01a2b20a-91ad-7720-b95d-aa6c769c715e","registered":true,"declared":false,"purge":false,"previous_metadata":"file://$ROOT/w_physical/4eff0cd1-96aa-4cb4-82ea-29304aa5fde6/metadata/00001-f8e65550-79a1-4c7f-845f-80f681c0b17d.metadata.json"}',1798283380422);
INSERT INTO datasets VALUES('01a2b20ac87e739ea5986c29163dba4b','01a2b20a919571bd9f20c5b9c3515ed2','01a2b20a91a175cfbc7d0fa253572bd6','01a2b20a928c764792a10c0892091fa4','revive_lost','revive_lost','table','01a2b20a91ad7720b95daa6c769c715e',NULL,'envspace','ds_01a2b20ac87e739ea5986c29163dba4b','["file://$ROOT/w_physical/2e12e4a9-48fc-4128-9796-5ea8fe5acd63"]','replacing','{"since":1798283381012,"due":1798283441012,"actor":"01a2b20a-91ad-7720-b95d-aa6c769c715e","registered":true,"declared":false,"purge":false,"previous_metadata":"file://$ROOT/w_physical/2e12e4a9-48fc-4128-9796-5ea8fe5acd63/metadata/00001-2228ec7a-ba29-4639-b3b9-e82aaf35bdb0.metadata.json","was_dropped":{"catalog":"01a2b20a-91a1-75cf-bc7d-0fa253572bd6","schema":"01a2b20a-928c-7647-92a1-0c0892091fa4","name":"revive_lost_before","drop":{"since":1798283380995,"due":1798888180995,"actor":"01a2b20a-91ad-7720-b95d-aa6c769c715e","registered":false,"declared":false,"purge":false}}}',1798283380862);
INSERT INTO datasets VALUES('01a2b20aca397158a5ca885b8ddd5bd0','01a2b20a919571bd9f20c5b9c3515ed2','01a2b20a91a175cfbc7d0fa253572bd6','01a2b20a928c764792a10c0892091fa4','purge_lost',NULL,'table','01a2b20a91ad7720b95daa6c769c715e',NULL,'envspace','ds_01a2b20aca397158a5ca885b8ddd5bd0','["file://$ROOT/w_physical/f319d56e-c82c-4d93-9469-665dc7477055"]','deleting','{"since":1798283381376,"due":1798283383376,"actor":"00000000-0000-0000-0000-000000000000","registered":false,"declared":false,"purge":true}',1798283381305);
INSERT INTO datasets VALUES('01a2b20aca92773dbdbb20a5c9abdd3e','01a2b20a919571bd9f20c5b9c3515ed2','01a2b20a91a175cfbc7d0fa253572bd6','01a2b20a928c764792a10c0892091fa4','commit_lost','commit_lost','table','01a2b20a91ad7720b95daa6c769c715e',NULL,'envspace','ds_01a2b20aca92773dbdbb20a5c9abdd3e','["file://$ROOT/w_physical/cc58f907-1445-4efc-8abd-e57408903bb5"]','active',NULL,1798283381394);
INSERT INTO datasets VALUES('01a2b20acb3172509ce4c5b3ede7d331','01a2b20a919571bd9f20c5b9c3515ed2','01a2b20a91a175cfbc7d0fa253572bd6','01a2b20a928c764792a10c0892091fa4','register_steering','register_steering','table','01a2b20a91ad7720b95daa6c769c715e',NULL,'envspace','ds_01a2b20acb3172509ce4c5b3ede7d331','[]','creating','{"since":1798283381553,"due":1798283383553,"actor":"01a2b20a-91ad-7720-b95d-aa6c769c715e","registered":true,"declared":false,"purge":false}',1798283381553);
INSERT INTO datasets VALUES('01a2b20acb57708f8651b391db285490','01a2b20a919571bd9f20c5b9c3515ed2','01a2b20a91a175cfbc7d0fa253572bd6','01a2b20a928c764792a10c0892091fa4','commit_traceless','commit_traceless','table','01a2b20a91ad7720b95daa6c769c715e',NULL,'envspace','ds_01a2b20acb57708f8651b391db285490','["file://$ROOT/w_physical/e7e6244b-0932-4188-bce8-399202b67a9c"]','active',NULL,1798283381591);
INSERT INTO datasets VALUES('01a2b20acbda72278b16149d7abb485c','01a2b20a919571bd9f20c5b9c3515ed2','01a2b20a91a175cfbc7d0fa253572bd6','01a2b20a928c764792a10c0892091fa4','held','held','table','01a2b20a91ad7720b95daa6c769c715e',NULL,'envspace','ds_01a2b20acbda72278b16149d7abb485c','["file://$ROOT/w_physical/0ffa0d7e-005f-48e3-81a1-db03bb0a5eca"]','active','{"since":1798283381987,"due":1798283621987,"actor":"00000000-0000-0000-0000-000000000000","registered":false,"declared":false,"purge":false}',1798283381723);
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
INSERT INTO principals VALUES('01a2b20a91ad7720b95daa6c769c715e','01a2b20a919571bd9f20c5b9c3515ed2','service','admin','admin',0,0,'[{"id":"01a2b20a-91ad-7720-b95d-aa6d9bc9b069","hash":"1b800c61c524bc14e162cb6ab783dc800f76b01c98dc237527c52edcd39e835d","expires_at":null}]',1798283366829);
INSERT INTO principals VALUES('01a2b20a948276c18d5c32edf2ec33bc','01a2b20a919571bd9f20c5b9c3515ed2','service','ann','ann',0,0,'[{"id":"01a2b20a-9482-76c1-8d5c-32ee190e8afe","hash":"d93857f2af2c577c48b1cc60bb5e2480bc347b84d2f2ed66d48201499dcda256","expires_at":1798286967594},{"id":"01a2b20a-94aa-7206-a774-eb194e91564e","hash":"4f36cb283b42c0f5e3eef9a5a0f42a9a058f00deb799af710cf733f0be804250","expires_at":null}]',1798283367554);
INSERT INTO principals VALUES('01a2b20a94b976318fe4e7777d5b1919','01a2b20a919571bd9f20c5b9c3515ed2','service','disabled','disabled',0,1,'[{"id":"01a2b20a-94b9-7631-8fe4-e7786b665ecc","hash":"0aac71b99b9ac1b7a1fa11978338424001f4e2d70ff6d49291c4e6d46e022878","expires_at":null}]',1798283367609);
INSERT INTO principals VALUES('01a2b20a954a779dae61b477306fc6c2','01a2b20a919571bd9f20c5b9c3515ed2','service','spark','spark',1,0,'[{"id":"01a2b20a-954a-779d-ae61-b47847eecd2b","hash":"f9c17e89ac232d40d500883737951bf30d9845795e6c4d5d38f97633d47ed13f","expires_at":null}]',1798283367754);
INSERT INTO principals VALUES('01a2b20a955676bca304a03a87cfdd6e','01a2b20a919571bd9f20c5b9c3515ed2','service','reader','reader',0,0,'[{"id":"01a2b20a-9556-76bc-a304-a03ba82eeec6","hash":"42eb7b83fbd35f799f93a54eba22f7a11708bd5f3f5687aa825322bb85c63d47","expires_at":null}]',1798283367766);
INSERT INTO principals VALUES('40d3bb710d98421d455ea4f634977233','01a2b20a919571bd9f20c5b9c3515ed2','user','user:corp:bo','user:corp:bo',0,0,'[]',1798283367797);
INSERT INTO principals VALUES('d6ace25392e9f9c244cdb48cc4b88233','01a2b20a919571bd9f20c5b9c3515ed2','group','group:corp:analysts','group:corp:analysts',0,0,'[]',1798283367812);
INSERT INTO principals VALUES('01a2b20a984f7084902364352e917e7f','01a2b20a983674b9b5db12f3498e98c7','service','admin','admin',0,0,'[{"id":"01a2b20a-9850-721d-94eb-d585fbc5e006","hash":"ad28aa06e05ab1c7357509bd27c15168fe1f77613136044254c9b4449a3ca1a6","expires_at":null}]',1798283368527);
CREATE TABLE principal_grants (
    -- The other three columns, joined by `/`.
    id TEXT PRIMARY KEY,
    object_id TEXT NOT NULL,
    principal_id TEXT NOT NULL,
    privilege TEXT NOT NULL
);
INSERT INTO principal_grants VALUES('01a2b20a919571bd9f20c5b9c3515ed2/01a2b20a91ad7720b95daa6c769c715e/admin','01a2b20a919571bd9f20c5b9c3515ed2','01a2b20a91ad7720b95daa6c769c715e','admin');
INSERT INTO principal_grants VALUES('01a2b20a928c764792a10c0892091fa4/01a2b20a948276c18d5c32edf2ec33bc/editor','01a2b20a928c764792a10c0892091fa4','01a2b20a948276c18d5c32edf2ec33bc','editor');
INSERT INTO principal_grants VALUES('01a2b20a9394726f8731bf384bcd541f/01a2b20a955676bca304a03a87cfdd6e/viewer','01a2b20a9394726f8731bf384bcd541f','01a2b20a955676bca304a03a87cfdd6e','viewer');
INSERT INTO principal_grants VALUES('01a2b20a9394726f8731bf384bcd541f/40d3bb710d98421d455ea4f634977233/TABLE_READ_DATA','01a2b20a9394726f8731bf384bcd541f','40d3bb710d98421d455ea4f634977233','TABLE_READ_DATA');
INSERT INTO principal_grants VALUES('01a2b20a91a175cfbc7d0fa253572bd6/d6ace25392e9f9c244cdb48cc4b88233/BROWSE','01a2b20a91a175cfbc7d0fa253572bd6','d6ace25392e9f9c244cdb48cc4b88233','BROWSE');
INSERT INTO principal_grants VALUES('01a2b20a928c764792a10c0892091fa4/01a2b20a954a779dae61b477306fc6c2/TABLE_CREATE','01a2b20a928c764792a10c0892091fa4','01a2b20a954a779dae61b477306fc6c2','TABLE_CREATE');
INSERT INTO principal_grants VALUES('01a2b20a9394726f8731bf384bcd541f/01a2b20a954a779dae61b477306fc6c2/TABLE_WRITE_DATA','01a2b20a9394726f8731bf384bcd541f','01a2b20a954a779dae61b477306fc6c2','TABLE_WRITE_DATA');
INSERT INTO principal_grants VALUES('01a2b20a9593727b98589717c207d3a6/01a2b20a954a779dae61b477306fc6c2/TABLE_WRITE_DATA','01a2b20a9593727b98589717c207d3a6','01a2b20a954a779dae61b477306fc6c2','TABLE_WRITE_DATA');
INSERT INTO principal_grants VALUES('01a2b20a95d3741eb9e9f746b9aa6995/01a2b20a954a779dae61b477306fc6c2/TABLE_WRITE_DATA','01a2b20a95d3741eb9e9f746b9aa6995','01a2b20a954a779dae61b477306fc6c2','TABLE_WRITE_DATA');
INSERT INTO principal_grants VALUES('01a2b20a983674b9b5db12f3498e98c7/01a2b20a984f7084902364352e917e7f/admin','01a2b20a983674b9b5db12f3498e98c7','01a2b20a984f7084902364352e917e7f','admin');
INSERT INTO principal_grants VALUES('01a2b20aaf7e76d69735214755597734/01a2b20a955676bca304a03a87cfdd6e/viewer','01a2b20aaf7e76d69735214755597734','01a2b20a955676bca304a03a87cfdd6e','viewer');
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
INSERT INTO operations VALUES('01a2b20a96bf70449cb7424c895f3b0a','01a2b20a919571bd9f20c5b9c3515ed2','load','{"id":"01a2b20a-9482-76c1-8d5c-32edf2ec33bc","workspace":"01a2b20a-9195-71bd-9f20-c5b9c3515ed2","name":"ann","groups":[]}','01a2b20a954a779dae61b477306fc6c2','[["main","sales","orders"]]',0,'closed',1798283368127,1798284268127,1798283368200,'["01a2b20a-9409-75b5-8152-1fc432efef8c"]');
INSERT INTO operations VALUES('01a2b20a971d7050a1af9c0aa7d67fb8','01a2b20a919571bd9f20c5b9c3515ed2','nightly','{"id":"01a2b20a-9482-76c1-8d5c-32edf2ec33bc","workspace":"01a2b20a-9195-71bd-9f20-c5b9c3515ed2","name":"ann","groups":[]}','01a2b20a954a779dae61b477306fc6c2','[["main","sales","target"],["main","sales","written_once"],["main","sales","born"]]',1,'open',1798283368221,1798369768221,NULL,'["01a2b20a-9394-726f-8731-bf384bcd541f"]');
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
INSERT INTO dataset_transactions VALUES('01a2b20a9664721ab3172f85f535265f',0,'01a2b20a919571bd9f20c5b9c3515ed2','01a2b20a9394726f8731bf384bcd541f','label','header','01a2b20a91ad7720b95daa6c769c715e','admin','01a2b20a91ad7720b95daa6c769c715e','admin','','append','{"creates":false,"reshapes":false,"totals":{"rows":null,"bytes":null},"snapshots":[{"id":1,"parent":null,"sequence_number":1,"manifest_list":"file://$ROOT/w_physical/e087c673-3273-46a6-8014-e39e45be6bc1/metadata/snap-1.avro"}]}','committed','c8d957c4-772f-4e79-8447-0d123b8639f3',1798283368036,1798283393035,1798283368079,'e484555f2d4ea76929bc34ca11892a00a8ee1981b675be8ee8810381ff98ea07',NULL,'');
INSERT INTO dataset_transactions VALUES('01a2b20a969b748c903b3372d5103c76',0,'01a2b20a919571bd9f20c5b9c3515ed2','01a2b20a9394726f8731bf384bcd541f','01a2b20a-969b-748c-903b-33735de7a1e6','generated','01a2b20a91ad7720b95daa6c769c715e','admin','01a2b20a91ad7720b95daa6c769c715e','admin','','append','{"creates":false,"reshapes":false,"totals":{"rows":null,"bytes":null},"snapshots":[{"id":9,"parent":null,"sequence_number":1,"manifest_list":"file://$ROOT/w_physical/e087c673-3273-46a6-8014-e39e45be6bc1/metadata/snap-9.avro"}]}','rejected','88da870d-57c7-46d3-adf3-cba6fd605932',1798283368091,1798283393090,1798283368113,'0461c083632a8810e7c7ffaa13543650db3d97ae4aa89fca0bea3b3d5c8ed598',NULL,'01a2b20a969b748c903b3372d5103c76');
INSERT INTO dataset_transactions VALUES('01a2b20a96da73efbf088c5bd4d9c654',0,'01a2b20a919571bd9f20c5b9c3515ed2','01a2b20a9394726f8731bf384bcd541f','load','operation','01a2b20a948276c18d5c32edf2ec33bc','ann','01a2b20a954a779dae61b477306fc6c2','spark','','append','{"creates":false,"reshapes":false,"totals":{"rows":12,"bytes":3400},"snapshots":[{"id":2,"parent":1,"sequence_number":2,"manifest_list":"file://$ROOT/w_physical/e087c673-3273-46a6-8014-e39e45be6bc1/metadata/snap-2.avro"}]}','committed','8ca39b20-fffe-4460-a6de-da5d2d5329ed',1798283368154,1798283393153,1798283368191,'6db4bd96e4b6132c40e415a4159df1b50a9af25cadd928bc44e1d6b68ad051ea',NULL,'');
INSERT INTO dataset_transactions VALUES('01a2b20a977777e6badea3a8b78bf5b6',0,'01a2b20a919571bd9f20c5b9c3515ed2','01a2b20a95d3741eb9e9f746b9aa6995','nightly','operation','01a2b20a948276c18d5c32edf2ec33bc','ann','01a2b20a954a779dae61b477306fc6c2','spark','','append','{"creates":false,"reshapes":false,"totals":{"rows":null,"bytes":null},"snapshots":[{"id":1,"parent":null,"sequence_number":1,"manifest_list":"file://$ROOT/w_physical/28f55496-c410-4e6a-9e5a-cf99739eaa30/metadata/snap-1.avro"}]}','committed','2622d619-0585-45fc-8afc-030514f62dbd',1798283368312,1798283393310,1798283368346,'3d2ae59ba196d4b3c8db433b923bc05e51fc1edfabd440a7ef5f65160817b9b2','01a2b20a971d7050a1af9c0aa7d67fb8/mainsaleswritten_once','');
INSERT INTO dataset_transactions VALUES('01a2b20aafe9744ca93d924ef25471d8',0,'01a2b20a919571bd9f20c5b9c3515ed2','01a2b20aaf7e76d69735214755597734','01a2b20a-afe9-744c-a93d-924fd8472c6f','generated','01a2b20a91ad7720b95daa6c769c715e','admin','01a2b20a91ad7720b95daa6c769c715e','admin','','append','{"creates":false,"reshapes":false,"totals":{"rows":null,"bytes":null},"snapshots":[{"id":1,"parent":null,"sequence_number":1,"manifest_list":"file://$ROOT/w_physical/daab2ae4-1a85-4139-86bb-4214f9518cba/metadata/snap-1.avro"}]}','committed','21f176f8-ba4a-4617-8594-514679154e27',1798283374569,1798283399564,1798283374614,'58911a6aba5eca2a1eec31b051d877b9a7eabebf5001503f7f481aa44d2934f5',NULL,'');
INSERT INTO dataset_transactions VALUES('01a2b20ab871701bba5c2a38b58f7b7b',0,'01a2b20a919571bd9f20c5b9c3515ed2','01a2b20ab6fc76c38b33e7e4346ffa2f','01a2b20a-b871-701b-ba5c-2a39198d3c75','generated','01a2b20a91ad7720b95daa6c769c715e','admin','01a2b20a91ad7720b95daa6c769c715e','admin','','append','{"creates":false,"reshapes":false,"totals":{"rows":null,"bytes":null},"snapshots":[{"id":1,"parent":null,"sequence_number":1,"manifest_list":"file://$ROOT/w_physical/6feab544-1bf9-4769-9aa3-138fe771ef81/metadata/snap-1.avro"}]}','unknown','a939e85c-f258-48ba-98b3-51347a4c12ec',1798283376753,1798283378734,NULL,'dc75ce2261602af1b1024d372670c155a8e4c40a7a8b7c249b5787448a819a50',NULL,'');
INSERT INTO dataset_transactions VALUES('01a2b20ac17577bfa7de5d5e0b1bcdcb',0,'01a2b20a919571bd9f20c5b9c3515ed2','01a2b20ac13d7313ab0d26672ea7ef90','01a2b20a-c175-77bf-a7de-5d5ffe64cd49','generated','01a2b20a91ad7720b95daa6c769c715e','admin','01a2b20a91ad7720b95daa6c769c715e','admin','','create','{"creates":true,"reshapes":true,"totals":{"rows":null,"bytes":null},"snapshots":[{"id":1,"parent":null,"sequence_number":1,"manifest_list":"file://$ROOT/w_physical/0ac1f544-64eb-4852-b516-dc7c0cb8e38e/metadata/snap-1.avro"}]}','pending','e4ea6fdd-13d7-45aa-a7fd-0c2e891d37c8',1798283379061,1798283404058,NULL,'2754c524e4fd7bd4bb92d289cc1aa3fabc5bad586a87000e519f86248fb51b77',NULL,'');
INSERT INTO dataset_transactions VALUES('01a2b20ac20f745888229d803768154e',0,'01a2b20a919571bd9f20c5b9c3515ed2','01a2b20ac1ae71de9672219d6ee8131d','01a2b20a-c20f-7458-8822-9d818c08e312','generated','01a2b20a91ad7720b95daa6c769c715e','admin','01a2b20a91ad7720b95daa6c769c715e','admin','','append','{"creates":false,"reshapes":false,"totals":{"rows":null,"bytes":null},"snapshots":[{"id":1,"parent":null,"sequence_number":1,"manifest_list":"file://$ROOT/w_physical/f3d3cc78-4540-43b3-900f-73b860d24f6f/metadata/snap-1.avro"}]}','committed','09538601-1f4e-4c94-abfe-3530adba4806',1798283379215,1798283404213,1798283379259,'0721142cdfdfc5e62a3683c9f89dd368595dcc7fe484b8f972e84d679d13fb5c',NULL,'');
INSERT INTO dataset_transactions VALUES('01a2b20ac3c574f4abb53165ffe2a073',0,'01a2b20a919571bd9f20c5b9c3515ed2','01a2b20ac37b729094c52fde9178711b','01a2b20a-c3c5-74f4-abb5-3166f8d5aa00','generated','01a2b20a91ad7720b95daa6c769c715e','admin','01a2b20a91ad7720b95daa6c769c715e','admin','','append','{"creates":false,"reshapes":false,"totals":{"rows":null,"bytes":null},"snapshots":[{"id":1,"parent":null,"sequence_number":1,"manifest_list":"file://$ROOT/w_physical/106341aa-3273-4f9c-9568-f72278ac835b/metadata/snap-1.avro"}]}','committed','fb03a3c3-fb64-46b1-88a9-0bc72a546c5d',1798283379653,1798283404652,1798283379683,'48c386a7aaff5c8f53f3ed7ea7863cc716e312a2b9e703f73b8741a7903ec7a5',NULL,'');
INSERT INTO dataset_transactions VALUES('01a2b20ac5cf716f992e886644500d64',0,'01a2b20a919571bd9f20c5b9c3515ed2','01a2b20ac58573b9b2a7a49731ea4364','01a2b20a-c5cf-716f-992e-8867bbd639ba','generated','01a2b20a91ad7720b95daa6c769c715e','admin','01a2b20a91ad7720b95daa6c769c715e','admin','','append','{"creates":false,"reshapes":false,"totals":{"rows":null,"bytes":null},"snapshots":[{"id":1,"parent":null,"sequence_number":1,"manifest_list":"s3://elsewhere/commit_landed.avro"}]}','pending','858c4695-4708-404f-a8e1-1cfd3b9d6f17',1798283380176,1798283405175,NULL,'2a360d309c088fd39a2682249c11d6b51b28bfb642fca0909990b4c3f1424825',NULL,'');
INSERT INTO dataset_transactions VALUES('01a2b20ac6ac76de819feb4f22af56f1',0,'01a2b20a919571bd9f20c5b9c3515ed2','01a2b20ac674745298f2e587c8312326','01a2b20a-c6ac-76de-819f-eb504be2be58','generated','01a2b20a91ad7720b95daa6c769c715e','admin','01a2b20a91ad7720b95daa6c769c715e','admin','','create','{"creates":true,"reshapes":true,"totals":{"rows":null,"bytes":null},"snapshots":[{"id":1,"parent":null,"sequence_number":1,"manifest_list":"file://$ROOT/w_physical/3dbe9707-1bbf-4c0d-8cc6-95c7cec6a99b/metadata/snap-1.avro"}]}','pending','ac178551-d579-4bb2-ae61-b5bb837e1187',1798283380396,1798283405391,NULL,'81c7f0fbaf447f3fbe987415b2c992e4af0b88bc14c5c4d4384d5329f234f7a3',NULL,'');
INSERT INTO dataset_transactions VALUES('01a2b20ac72075cbbb73061abf1f3b8b',0,'01a2b20a919571bd9f20c5b9c3515ed2','01a2b20ac6c674a38d10a9d4586977ef','01a2b20a-c720-75cb-bb73-061bdf25b078','generated','01a2b20a91ad7720b95daa6c769c715e','admin','01a2b20a91ad7720b95daa6c769c715e','admin','','append','{"creates":false,"reshapes":false,"totals":{"rows":null,"bytes":null},"snapshots":[{"id":1,"parent":null,"sequence_number":1,"manifest_list":"file://$ROOT/w_physical/4eff0cd1-96aa-4cb4-82ea-29304aa5fde6/metadata/snap-1.avro"}]}','committed','906e35d2-7006-4d12-acc5-f480e71aa5d2',1798283380512,1798283405510,1798283380551,'c843294829cba3d12db8f0ee73720e2114fbaeda595323241585da8716c4f8f7',NULL,'');
INSERT INTO dataset_transactions VALUES('01a2b20ac8ce74cda6e71ffe2bea82c1',0,'01a2b20a919571bd9f20c5b9c3515ed2','01a2b20ac87e739ea5986c29163dba4b','01a2b20a-c8ce-74cd-a6e7-1fff16d42b52','generated','01a2b20a91ad7720b95daa6c769c715e','admin','01a2b20a91ad7720b95daa6c769c715e','admin','','append','{"creates":false,"reshapes":false,"totals":{"rows":null,"bytes":null},"snapshots":[{"id":1,"parent":null,"sequence_number":1,"manifest_list":"file://$ROOT/w_physical/2e12e4a9-48fc-4128-9796-5ea8fe5acd63/metadata/snap-1.avro"}]}','committed','847e1d59-d1c0-4b50-8711-6bda141619be',1798283380942,1798283405941,1798283380987,'4f09564d3436c97107ce57a689949d6313bd48376264acabe8ff8fb2ff9da2ee',NULL,'');
INSERT INTO dataset_transactions VALUES('01a2b20acae874ac9ff3db746935f5d2',0,'01a2b20a919571bd9f20c5b9c3515ed2','01a2b20aca92773dbdbb20a5c9abdd3e','01a2b20a-cae8-74ac-9ff3-db7557db4c9b','generated','01a2b20a91ad7720b95daa6c769c715e','admin','01a2b20a91ad7720b95daa6c769c715e','admin','','append','{"creates":false,"reshapes":false,"totals":{"rows":null,"bytes":null},"snapshots":[{"id":1,"parent":null,"sequence_number":1,"manifest_list":"s3://elsewhere/commit_lost.avro"}]}','pending','7d44e165-18cf-402f-8fdd-d7bbe91c11c3',1798283381480,1798283406479,NULL,'116cf54c52d93448e8987216076d6fd6d8883d6cdb631b90d22bdc0a7d78aef1',NULL,'');
INSERT INTO dataset_transactions VALUES('01a2b20acb9f733a9da4369b9eaba56d',0,'01a2b20a919571bd9f20c5b9c3515ed2','01a2b20acb57708f8651b391db285490','01a2b20a-cb9f-733a-9da4-369cc2587f0a','generated','01a2b20a91ad7720b95daa6c769c715e','admin','01a2b20a91ad7720b95daa6c769c715e','admin','','metadata','{"creates":false,"reshapes":false,"totals":null,"snapshots":[]}','pending','10367939-7cf8-4f51-bcec-0df332a3a6fe',1798283381663,1798283406661,NULL,NULL,NULL,'');
INSERT INTO dataset_transactions VALUES('01a2b20acc2774a4910404671cd03371',0,'01a2b20a919571bd9f20c5b9c3515ed2','01a2b20acbda72278b16149d7abb485c','01a2b20a-cc27-74a4-9104-046838a4aa7b','generated','01a2b20a91ad7720b95daa6c769c715e','admin','01a2b20a91ad7720b95daa6c769c715e','admin','','append','{"creates":false,"reshapes":false,"totals":{"rows":null,"bytes":null},"snapshots":[{"id":1,"parent":null,"sequence_number":1,"manifest_list":"file://$ROOT/w_physical/0ffa0d7e-005f-48e3-81a1-db03bb0a5eca/metadata/snap-1.avro"}]}','committed','c82f6c87-6878-44d3-b4b4-8d5f862e5c1c',1798283381799,1798283406798,1798283381831,'c09784139b642f61c4909da76f3bfb6cfa373630fb5a46e586f190181d7b6361',NULL,'');
CREATE TABLE receipts (
    fingerprint TEXT PRIMARY KEY,
    outcome TEXT NOT NULL,
    created_at BIGINT NOT NULL
);
INSERT INTO receipts VALUES('a0633dc7484ffc3e132f95fa73aae7808309719da36c074cc8e47ec09e99667f','',1798283367421);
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
INSERT INTO access_events VALUES('01a2b20ab5ea741298a62ab1aa2277bf',1798283375202,'01a2b20a919571bd9f20c5b9c3515ed2','reader',NULL,'load_table','01a2b20a9394726f8731bf384bcd541f','[]','TABLE_READ_DATA','allowed',NULL,'ad1acbfa-396b-431e-a488-8c9609d002fd',1);
INSERT INTO access_events VALUES('01a2b20ab5ea741298a62ab21c625273',1798283375232,'01a2b20a919571bd9f20c5b9c3515ed2','reader',NULL,'update_table','01a2b20a9394726f8731bf384bcd541f','[]','TABLE_WRITE_DATA','denied',NULL,'8112d302-9408-48ed-97e7-e47404b3ade0',1);
INSERT INTO access_events VALUES('01a2b20ab5ea741298a62ab35462bf4a',1798283375256,'01a2b20a919571bd9f20c5b9c3515ed2','reader',NULL,'load_table','01a2b20a9593727b98589717c207d3a6','[]',NULL,'hidden',NULL,'7f6944bc-4f99-4103-adbe-76eb72505eb8',1);
INSERT INTO access_events VALUES('01a2b20ab5ea741298a62ab4dd6af03e',1798283375266,'01a2b20a919571bd9f20c5b9c3515ed2','reader',NULL,'load_table',NULL,'["main","sales","missing"]',NULL,'missing',NULL,'3718a8c4-cc82-4ccf-b5d8-917dc5a7b134',1);
INSERT INTO access_events VALUES('01a2b20ab5ea741298a62ab5dbdea199',1798283375282,'01a2b20a919571bd9f20c5b9c3515ed2','admin',NULL,'read_access_events','01a2b20a919571bd9f20c5b9c3515ed2','[]','MANAGE','allowed',NULL,'1fe66158-20f7-4303-9308-b4c4adf4ef87',25);
INSERT INTO access_events VALUES('01a2b20ab9da763db09bd684d5fc5a61',1798283376137,'01a2b20a919571bd9f20c5b9c3515ed2','admin',NULL,'read_access_events','01a2b20a919571bd9f20c5b9c3515ed2','[]','MANAGE','allowed',NULL,'6d540dd5-34a5-4c3e-85bd-1d62066a62a1',2);
INSERT INTO access_events VALUES('01a2b20ab9da763db09bd685bc498c5d',1798283376153,'01a2b20a919571bd9f20c5b9c3515ed2','admin',NULL,'load_table','01a2b20a9394726f8731bf384bcd541f','[]','TABLE_READ_DATA','allowed',NULL,'88b049d9-da91-4c14-8b73-e181a38e28db',1);
INSERT INTO access_events VALUES('01a2b20ab9da763db09bd6864c361d41',1798283376178,'01a2b20a919571bd9f20c5b9c3515ed2','admin',NULL,'load_table','01a2b20a935e70ada14863584edce761','[]','TABLE_READ_DATA','allowed',NULL,'f0fd65ce-5d63-464d-ae6b-701b3dd3a76a',1);
INSERT INTO access_events VALUES('01a2b20ab9da763db09bd6878933b12d',1798283376194,'01a2b20a919571bd9f20c5b9c3515ed2','admin',NULL,'load_namespace','01a2b20a928c764792a10c0892091fa4','[]',NULL,'allowed',NULL,'7a96571b-4810-41e3-9fee-77e1a8821928',1);
INSERT INTO access_events VALUES('01a2b20ab9da763db09bd6889db136a1',1798283376198,'01a2b20a919571bd9f20c5b9c3515ed2','admin',NULL,'load_view','01a2b20a940975b581521fc432efef8c','[]','TABLE_READ_DATA','allowed',NULL,'a7e91d41-dcae-455e-ba7f-5d6b60456762',1);
INSERT INTO access_events VALUES('01a2b20ab9da763db09bd689f37be487',1798283376212,'01a2b20a919571bd9f20c5b9c3515ed2','admin',NULL,'list_children','01a2b20a919571bd9f20c5b9c3515ed2','[]',NULL,'allowed',NULL,'db3d0438-967d-4cc4-9fb4-6d5af86be290',1);
INSERT INTO access_events VALUES('01a2b20ab9da763db09bd68a862777b6',1798283376218,'01a2b20a919571bd9f20c5b9c3515ed2','admin',NULL,'list_children','01a2b20a91a175cfbc7d0fa253572bd6','[]',NULL,'allowed',NULL,'ecdae2ea-6131-4fc1-8861-6517d14beb20',1);
INSERT INTO access_events VALUES('01a2b20ab9da763db09bd68b025f728d',1798283376226,'01a2b20a919571bd9f20c5b9c3515ed2','admin',NULL,'show_object','01a2b20a9394726f8731bf384bcd541f','[]',NULL,'allowed',NULL,'2051294c-3c49-44a4-b539-500ddd7bb19d',1);
INSERT INTO access_events VALUES('01a2b20ab9da763db09bd68c2a1a9ffe',1798283376238,'01a2b20a919571bd9f20c5b9c3515ed2','admin',NULL,'show_object','01a2b20a940975b581521fc432efef8c','[]',NULL,'allowed',NULL,'2df64988-04d3-436a-af58-d1d0b78a0d09',1);
INSERT INTO access_events VALUES('01a2b20ab9da763db09bd68db20aae53',1798283376244,'01a2b20a919571bd9f20c5b9c3515ed2','admin',NULL,'show_object','01a2b20ab0507225bcf702fcbc67c875','[]',NULL,'allowed',NULL,'ff6eba5b-def5-4244-849e-966f777aa45c',1);
INSERT INTO access_events VALUES('01a2b20ab9da763db09bd68e65787a48',1798283376255,'01a2b20a919571bd9f20c5b9c3515ed2','admin',NULL,'read_history','01a2b20a9394726f8731bf384bcd541f','[]','TABLE_READ_DATA','allowed',NULL,'edd40b2a-d885-4d9f-97cf-9175eba8b02c',1);
INSERT INTO access_events VALUES('01a2b20ab9da763db09bd68f190857c9',1798283376267,'01a2b20a919571bd9f20c5b9c3515ed2','admin',NULL,'read_ledger','01a2b20a9394726f8731bf384bcd541f','[]','MANAGE','allowed',NULL,'7d7c8cfe-bed6-4c60-8090-ea96bca9334d',1);
INSERT INTO access_events VALUES('01a2b20ab9da763db09bd690451293bb',1798283376275,'01a2b20a919571bd9f20c5b9c3515ed2','admin',NULL,'read_lineage','01a2b20a9394726f8731bf384bcd541f','[]','BROWSE','allowed',NULL,'202294af-10c0-4712-b32e-f85ebf0b9049',1);
INSERT INTO access_events VALUES('01a2b20ab9da763db09bd691aead2167',1798283376288,'01a2b20a919571bd9f20c5b9c3515ed2','admin',NULL,'show_operation','01a2b20a919571bd9f20c5b9c3515ed2','[]',NULL,'allowed',NULL,'6ccd4844-dd60-4ba8-af31-0d50b253dedc',3);
INSERT INTO access_events VALUES('01a2b20ab9da763db09bd6925cbcb03c',1798283376307,'01a2b20a919571bd9f20c5b9c3515ed2','admin',NULL,'export_policy','01a2b20a919571bd9f20c5b9c3515ed2','[]','MANAGE','allowed',NULL,'2e56ec0d-9a9c-4057-aadf-b2541783649b',1);
INSERT INTO access_events VALUES('01a2b20ab9da763db09bd6935b1bd108',1798283376311,'01a2b20a919571bd9f20c5b9c3515ed2','admin',NULL,'list_principals','01a2b20a919571bd9f20c5b9c3515ed2','[]','MANAGE','allowed',NULL,'9ce7b954-3377-4894-b016-81e573e75631',1);
INSERT INTO access_events VALUES('01a2b20ab9da763db09bd69438ec99af',1798283376315,'01a2b20a919571bd9f20c5b9c3515ed2','admin',NULL,'list_shares','01a2b20a919571bd9f20c5b9c3515ed2','[]',NULL,'allowed',NULL,'68e5460b-31af-4787-9ea2-204a46d983e1',1);
INSERT INTO access_events VALUES('01a2b20ab9da763db09bd695372e9419',1798283376318,'01a2b20a983674b9b5db12f3498e98c7','admin',NULL,'load_table',NULL,'["main","inbox","orders"]','TABLE_READ_DATA','allowed',NULL,'e6b0a2f1-b44c-46ff-99c1-499ef192baa5',1);
INSERT INTO access_events VALUES('01a2b20ab9da763db09bd6965205e882',1798283376330,'01a2b20a983674b9b5db12f3498e98c7','admin',NULL,'read_tree','01a2b20a983674b9b5db12f3498e98c7','[]',NULL,'allowed',NULL,'a030a269-4bdf-4f4a-8d85-acc149471849',1);
INSERT INTO access_events VALUES('01a2b20ab9da763db09bd69762c2e7b3',1798283376339,'01a2b20a983674b9b5db12f3498e98c7','admin',NULL,'list_credentials','01a2b20a983674b9b5db12f3498e98c7','[]',NULL,'allowed',NULL,'9e4da340-50a1-43f5-8893-8144620dc646',1);
INSERT INTO access_events VALUES('01a2b20ab9da763db09bd69815a07bd5',1798283376348,'01a2b20a983674b9b5db12f3498e98c7','admin',NULL,'list_locations','01a2b20a983674b9b5db12f3498e98c7','[]',NULL,'allowed',NULL,'12820b25-65cc-41cb-963b-e3d573c0c8a3',1);
INSERT INTO access_events VALUES('01a2b20ab9da763db09bd699db2fa9a5',1798283376354,'01a2b20a983674b9b5db12f3498e98c7','admin',NULL,'list_connections','01a2b20a983674b9b5db12f3498e98c7','[]',NULL,'allowed',NULL,'f6a1b8ff-3296-4d7f-af60-cd9968c28cab',1);
INSERT INTO access_events VALUES('01a2b20ab9da763db09bd69a91043277',1798283376361,'01a2b20a983674b9b5db12f3498e98c7','admin',NULL,'list_shares','01a2b20a983674b9b5db12f3498e98c7','[]',NULL,'allowed',NULL,'7b58bf56-a56f-470e-bb64-88560add14c4',1);
INSERT INTO access_events VALUES('01a2b20ab9da763db09bd69b9eefa441',1798283376365,'01a2b20a983674b9b5db12f3498e98c7','admin',NULL,'read_information_schema','01a2b20a983674b9b5db12f3498e98c7','[]',NULL,'allowed',NULL,'34ddabce-0841-45dc-be71-392ed3328ae5',1);
INSERT INTO access_events VALUES('01a2b20ab9da763db09bd69cdba2f463',1798283376379,'01a2b20a919571bd9f20c5b9c3515ed2','admin',NULL,'create_table','01a2b20a928c764792a10c0892091fa4','[]','TABLE_CREATE','allowed',NULL,'86eeb4e5-3bcb-4de6-a780-261e0cbe56ff',1);
INSERT INTO access_events VALUES('01a2b20abbf0762b95373f8ffc0e0a69',1798283376664,'01a2b20a919571bd9f20c5b9c3515ed2','admin',NULL,'load_table','01a2b20ab6fc76c38b33e7e4346ffa2f','[]','TABLE_READ_DATA','allowed',NULL,'1bc70517-15c1-4ff7-9f74-94fb82027c63',1);
INSERT INTO access_events VALUES('01a2b20abbf0762b95373f90a70d6fc1',1798283376734,'01a2b20a919571bd9f20c5b9c3515ed2','admin',NULL,'update_table','01a2b20ab6fc76c38b33e7e4346ffa2f','[]','TABLE_WRITE_DATA','allowed',NULL,'a939e85c-f258-48ba-98b3-51347a4c12ec',2);
INSERT INTO access_events VALUES('01a2b20ac1b3760fbf0390042c2c1750',1798283378759,'01a2b20a919571bd9f20c5b9c3515ed2','admin',NULL,'create_object','01a2b20a928c764792a10c0892091fa4','[]','TABLE_CREATE','allowed',NULL,'afde7ed6-f572-4f7d-a561-ce4129226a78',1);
INSERT INTO access_events VALUES('01a2b20ac1b3760fbf0390053ae800d9',1798283378774,'01a2b20a919571bd9f20c5b9c3515ed2','admin',NULL,'create_table','01a2b20a928c764792a10c0892091fa4','[]','TABLE_CREATE','allowed',NULL,'18b53beb-a0fd-4e5b-82af-0bc2acb96d5d',1);
INSERT INTO access_events VALUES('01a2b20ac1b47200aa5b0288ce3a29d3',1798283378841,'01a2b20a919571bd9f20c5b9c3515ed2','admin',NULL,'create_table','01a2b20a928c764792a10c0892091fa4','[]','TABLE_CREATE','allowed',NULL,'c192e3ed-ccd7-4f5d-afbb-75fb4e06ace2',1);
INSERT INTO access_events VALUES('01a2b20ac1b47200aa5b0289d6e0dc25',1798283378841,'01a2b20a919571bd9f20c5b9c3515ed2','admin',NULL,'create_table','01a2b20ac04877c7815aad7b28926b21','[]','TABLE_WRITE_DATA','allowed',NULL,'c192e3ed-ccd7-4f5d-afbb-75fb4e06ace2',1);
INSERT INTO access_events VALUES('01a2b20ac1b47200aa5b028a451456ea',1798283378963,'01a2b20a919571bd9f20c5b9c3515ed2','admin',NULL,'register_table','01a2b20a928c764792a10c0892091fa4','[]','TABLE_REGISTER','allowed',NULL,'811689be-2266-4ea0-884c-77999f122ce0',1);
INSERT INTO access_events VALUES('01a2b20ac1b47200aa5b028b7c952561',1798283379003,'01a2b20a919571bd9f20c5b9c3515ed2','admin',NULL,'create_table','01a2b20a928c764792a10c0892091fa4','[]','TABLE_CREATE','allowed',NULL,'5e5eace1-2401-4eb9-943a-eaebffcb0f2a',1);
INSERT INTO access_events VALUES('01a2b20ac1b47200aa5b028ca0045bc2',1798283379058,'01a2b20a919571bd9f20c5b9c3515ed2','admin',NULL,'update_table','01a2b20a928c764792a10c0892091fa4','[]','TABLE_CREATE','allowed',NULL,'e4ea6fdd-13d7-45aa-a7fd-0c2e891d37c8',1);
INSERT INTO access_events VALUES('01a2b20ac1b47200aa5b028deb3f82d2',1798283379118,'01a2b20a919571bd9f20c5b9c3515ed2','admin',NULL,'create_table','01a2b20a928c764792a10c0892091fa4','[]','TABLE_CREATE','allowed',NULL,'57f5291d-8672-4554-befb-2cde1f387b8b',1);
INSERT INTO access_events VALUES('01a2b20ac5a8727abfcc1bc90c7b5d39',1798283379201,'01a2b20a919571bd9f20c5b9c3515ed2','admin',NULL,'load_table','01a2b20ac1ae71de9672219d6ee8131d','[]','TABLE_READ_DATA','allowed',NULL,'1575035b-6652-4a0c-bbc2-d927b84df8b6',1);
INSERT INTO access_events VALUES('01a2b20ac5a8727abfcc1bca9b837aaa',1798283379213,'01a2b20a919571bd9f20c5b9c3515ed2','admin',NULL,'update_table','01a2b20ac1ae71de9672219d6ee8131d','[]','TABLE_WRITE_DATA','allowed',NULL,'09538601-1f4e-4c94-abfe-3530adba4806',1);
INSERT INTO access_events VALUES('01a2b20ac5a8727abfcc1bcba129b290',1798283379276,'01a2b20a919571bd9f20c5b9c3515ed2','admin',NULL,'register_table','01a2b20ac1ae71de9672219d6ee8131d','[]','TABLE_DROP','allowed',NULL,'f68dd127-3c5a-437a-af26-ecbb2b587082',1);
INSERT INTO access_events VALUES('01a2b20ac5a8727abfcc1bcc3b001d70',1798283379276,'01a2b20a919571bd9f20c5b9c3515ed2','admin',NULL,'register_table','01a2b20ac1ae71de9672219d6ee8131d','[]','TABLE_REGISTER','allowed',NULL,'f68dd127-3c5a-437a-af26-ecbb2b587082',1);
INSERT INTO access_events VALUES('01a2b20ac5a8727abfcc1bcd80b6c2f8',1798283379578,'01a2b20a919571bd9f20c5b9c3515ed2','admin',NULL,'create_table','01a2b20a928c764792a10c0892091fa4','[]','TABLE_CREATE','allowed',NULL,'369e7177-23df-4aba-983e-4eb1a3013d9e',1);
INSERT INTO access_events VALUES('01a2b20ac5a8727abfcc1bceb2d0b4ea',1798283379641,'01a2b20a919571bd9f20c5b9c3515ed2','admin',NULL,'load_table','01a2b20ac37b729094c52fde9178711b','[]','TABLE_READ_DATA','allowed',NULL,'0024a2de-83a0-4dd8-86a9-bbec020a8fad',1);
INSERT INTO access_events VALUES('01a2b20ac5a8727abfcc1bcf48475c95',1798283379652,'01a2b20a919571bd9f20c5b9c3515ed2','admin',NULL,'update_table','01a2b20ac37b729094c52fde9178711b','[]','TABLE_WRITE_DATA','allowed',NULL,'fb03a3c3-fb64-46b1-88a9-0bc72a546c5d',1);
INSERT INTO access_events VALUES('01a2b20ac5a8727abfcc1bd0a883a3e2',1798283379689,'01a2b20a919571bd9f20c5b9c3515ed2','admin',NULL,'drop_table','01a2b20ac37b729094c52fde9178711b','[]','TABLE_DROP','allowed',NULL,'5f85fcb4-968c-4134-b5cb-9b4a6ed5ad2f',1);
INSERT INTO access_events VALUES('01a2b20ac5a8727abfcc1bd10502a33e',1798283379699,'01a2b20a919571bd9f20c5b9c3515ed2','admin',NULL,'register_table','01a2b20a928c764792a10c0892091fa4','[]','TABLE_REGISTER','allowed',NULL,'59f803b5-45fe-4e95-bd79-b7f0364c0881',1);
INSERT INTO access_events VALUES('01a2b20ac5a8727abfcc1bd2e3cfe62b',1798283379699,'01a2b20a919571bd9f20c5b9c3515ed2','admin',NULL,'register_table','01a2b20ac37b729094c52fde9178711b','[]','MANAGE','allowed',NULL,'59f803b5-45fe-4e95-bd79-b7f0364c0881',1);
INSERT INTO access_events VALUES('01a2b20ac5a8727abfcc1bd3d5f45de0',1798283379988,'01a2b20a919571bd9f20c5b9c3515ed2','admin',NULL,'create_table','01a2b20a928c764792a10c0892091fa4','[]','TABLE_CREATE','allowed',NULL,'89b11e35-d782-4ccb-851d-96824f004557',1);
INSERT INTO access_events VALUES('01a2b20ac5a8727abfcc1bd42992d352',1798283380048,'01a2b20a919571bd9f20c5b9c3515ed2','admin',NULL,'drop_table','01a2b20ac515709fa1d0a98eeb1664f5','[]','TABLE_DROP','allowed',NULL,'accef95d-2e36-4b36-89d8-6dc4076cadcb',1);
INSERT INTO access_events VALUES('01a2b20ac5a8727abfcc1bd53653a2d6',1798283380048,'01a2b20a919571bd9f20c5b9c3515ed2','admin',NULL,'drop_table','01a2b20ac515709fa1d0a98eeb1664f5','[]','TABLE_WRITE_DATA','allowed',NULL,'accef95d-2e36-4b36-89d8-6dc4076cadcb',1);
INSERT INTO access_events VALUES('01a2b20ac5a8727abfcc1bd65fe43ac0',1798283380095,'01a2b20a919571bd9f20c5b9c3515ed2','admin',NULL,'create_table','01a2b20a928c764792a10c0892091fa4','[]','TABLE_CREATE','allowed',NULL,'d561497e-a593-4b14-b515-c50dfdecc02a',1);
INSERT INTO access_events VALUES('01a2b20ac9a476bb915584f9d8dfcb7e',1798283380175,'01a2b20a919571bd9f20c5b9c3515ed2','admin',NULL,'update_table','01a2b20ac58573b9b2a7a49731ea4364','[]','TABLE_WRITE_DATA','allowed',NULL,'858c4695-4708-404f-a8e1-1cfd3b9d6f17',1);
INSERT INTO access_events VALUES('01a2b20ac9a5701fb0a827ff2375f1e9',1798283380213,'01a2b20a919571bd9f20c5b9c3515ed2','admin',NULL,'create_object','01a2b20a928c764792a10c0892091fa4','[]','TABLE_CREATE','allowed',NULL,'a756ca52-65e3-4798-b23f-d8bfd0325b9d',1);
INSERT INTO access_events VALUES('01a2b20ac9a5701fb0a82800d920662f',1798283380231,'01a2b20a919571bd9f20c5b9c3515ed2','admin',NULL,'create_table','01a2b20a928c764792a10c0892091fa4','[]','TABLE_CREATE','allowed',NULL,'23836a9f-18d7-4249-8b9a-8dbe88fe47c6',1);
INSERT INTO access_events VALUES('01a2b20ac9a5701fb0a828015ca673d2',1798283380248,'01a2b20a919571bd9f20c5b9c3515ed2','admin',NULL,'create_table','01a2b20a928c764792a10c0892091fa4','[]','TABLE_CREATE','allowed',NULL,'10f761ed-5d79-4398-8323-d7f17507b59b',1);
INSERT INTO access_events VALUES('01a2b20ac9a5701fb0a82802f7d37bda',1798283380248,'01a2b20a919571bd9f20c5b9c3515ed2','admin',NULL,'create_table','01a2b20ac5f9709388143d6adfae6998','[]','TABLE_WRITE_DATA','allowed',NULL,'10f761ed-5d79-4398-8323-d7f17507b59b',1);
INSERT INTO access_events VALUES('01a2b20ac9a5701fb0a82803744a1160',1798283380319,'01a2b20a919571bd9f20c5b9c3515ed2','admin',NULL,'register_table','01a2b20a928c764792a10c0892091fa4','[]','TABLE_REGISTER','allowed',NULL,'4750faa6-106b-467d-905f-4390bb91a67d',1);
INSERT INTO access_events VALUES('01a2b20ac9a5701fb0a828044e005917',1798283380339,'01a2b20a919571bd9f20c5b9c3515ed2','admin',NULL,'create_table','01a2b20a928c764792a10c0892091fa4','[]','TABLE_CREATE','allowed',NULL,'438f7fd7-6925-4d23-9e94-bdd5cb826111',1);
INSERT INTO access_events VALUES('01a2b20ac9a5701fb0a828059bf8bfb2',1798283380391,'01a2b20a919571bd9f20c5b9c3515ed2','admin',NULL,'update_table','01a2b20a928c764792a10c0892091fa4','[]','TABLE_CREATE','allowed',NULL,'ac178551-d579-4bb2-ae61-b5bb837e1187',1);
INSERT INTO access_events VALUES('01a2b20ac9a5701fb0a82806991ecd4d',1798283380421,'01a2b20a919571bd9f20c5b9c3515ed2','admin',NULL,'create_table','01a2b20a928c764792a10c0892091fa4','[]','TABLE_CREATE','allowed',NULL,'274452af-5b8e-44a1-a642-3f349c818386',1);
INSERT INTO access_events VALUES('01a2b20ac9a5701fb0a8280794e2852c',1798283380493,'01a2b20a919571bd9f20c5b9c3515ed2','admin',NULL,'load_table','01a2b20ac6c674a38d10a9d4586977ef','[]','TABLE_READ_DATA','allowed',NULL,'9fd83bce-13e7-49fe-a102-d4a78765fc04',1);
INSERT INTO access_events VALUES('01a2b20ac9a5701fb0a828088638fc6c',1798283380510,'01a2b20a919571bd9f20c5b9c3515ed2','admin',NULL,'update_table','01a2b20ac6c674a38d10a9d4586977ef','[]','TABLE_WRITE_DATA','allowed',NULL,'906e35d2-7006-4d12-acc5-f480e71aa5d2',1);
INSERT INTO access_events VALUES('01a2b20ac9a5701fb0a828097ea5a9b0',1798283380561,'01a2b20a919571bd9f20c5b9c3515ed2','admin',NULL,'register_table','01a2b20ac6c674a38d10a9d4586977ef','[]','TABLE_DROP','allowed',NULL,'a987f7e1-199a-4b50-b629-d3cfd413857d',1);
INSERT INTO access_events VALUES('01a2b20ac9a5701fb0a8280ab9ec2bf4',1798283380561,'01a2b20a919571bd9f20c5b9c3515ed2','admin',NULL,'register_table','01a2b20ac6c674a38d10a9d4586977ef','[]','TABLE_REGISTER','allowed',NULL,'a987f7e1-199a-4b50-b629-d3cfd413857d',1);
INSERT INTO access_events VALUES('01a2b20ac9a5701fb0a8280bbb5e0ef0',1798283380861,'01a2b20a919571bd9f20c5b9c3515ed2','admin',NULL,'create_table','01a2b20a928c764792a10c0892091fa4','[]','TABLE_CREATE','allowed',NULL,'21e0b25d-60f4-4815-91b7-4f159504395e',1);
INSERT INTO access_events VALUES('01a2b20ac9a5701fb0a8280c9a75379d',1798283380925,'01a2b20a919571bd9f20c5b9c3515ed2','admin',NULL,'load_table','01a2b20ac87e739ea5986c29163dba4b','[]','TABLE_READ_DATA','allowed',NULL,'d7e39a7a-086a-46ee-80ca-b3af3d7028b7',1);
INSERT INTO access_events VALUES('01a2b20ac9a5701fb0a8280d7cf0755a',1798283380941,'01a2b20a919571bd9f20c5b9c3515ed2','admin',NULL,'update_table','01a2b20ac87e739ea5986c29163dba4b','[]','TABLE_WRITE_DATA','allowed',NULL,'847e1d59-d1c0-4b50-8711-6bda141619be',1);
INSERT INTO access_events VALUES('01a2b20ac9a5701fb0a8280e714b2e01',1798283380994,'01a2b20a919571bd9f20c5b9c3515ed2','admin',NULL,'drop_table','01a2b20ac87e739ea5986c29163dba4b','[]','TABLE_DROP','allowed',NULL,'877dc899-8494-43ea-b634-4f9bc00a19e6',1);
INSERT INTO access_events VALUES('01a2b20ac9a5701fb0a8280f9406fd1d',1798283381012,'01a2b20a919571bd9f20c5b9c3515ed2','admin',NULL,'register_table','01a2b20a928c764792a10c0892091fa4','[]','TABLE_REGISTER','allowed',NULL,'496e7d2e-0cca-4926-a95a-7d53996edf28',1);
INSERT INTO access_events VALUES('01a2b20ac9a5701fb0a82810dd3e3c52',1798283381012,'01a2b20a919571bd9f20c5b9c3515ed2','admin',NULL,'register_table','01a2b20ac87e739ea5986c29163dba4b','[]','MANAGE','allowed',NULL,'496e7d2e-0cca-4926-a95a-7d53996edf28',1);
INSERT INTO access_events VALUES('01a2b20acd9c74218f37b8dcd727dc29',1798283381301,'01a2b20a919571bd9f20c5b9c3515ed2','admin',NULL,'create_table','01a2b20a928c764792a10c0892091fa4','[]','TABLE_CREATE','allowed',NULL,'e4daf202-7cc5-4294-b3a3-18685752b7f4',1);
INSERT INTO access_events VALUES('01a2b20acd9c74218f37b8ddecb97f9d',1798283381371,'01a2b20a919571bd9f20c5b9c3515ed2','admin',NULL,'drop_table','01a2b20aca397158a5ca885b8ddd5bd0','[]','TABLE_WRITE_DATA','allowed',NULL,'76dd5246-cae5-414b-bc87-7c857c5e0314',1);
INSERT INTO access_events VALUES('01a2b20acd9c74218f37b8de179bbd62',1798283381371,'01a2b20a919571bd9f20c5b9c3515ed2','admin',NULL,'drop_table','01a2b20aca397158a5ca885b8ddd5bd0','[]','TABLE_DROP','allowed',NULL,'76dd5246-cae5-414b-bc87-7c857c5e0314',1);
INSERT INTO access_events VALUES('01a2b20acd9c74218f37b8df42f3b78b',1798283381393,'01a2b20a919571bd9f20c5b9c3515ed2','admin',NULL,'create_table','01a2b20a928c764792a10c0892091fa4','[]','TABLE_CREATE','allowed',NULL,'f8a8b923-ccf9-42c7-89e8-d4d2c85ff433',1);
INSERT INTO access_events VALUES('01a2b20acd9c74218f37b8e0b391d9b5',1798283381479,'01a2b20a919571bd9f20c5b9c3515ed2','admin',NULL,'update_table','01a2b20aca92773dbdbb20a5c9abdd3e','[]','TABLE_WRITE_DATA','allowed',NULL,'7d44e165-18cf-402f-8fdd-d7bbe91c11c3',1);
INSERT INTO access_events VALUES('01a2b20acd9c74218f37b8e1257be5be',1798283381552,'01a2b20a919571bd9f20c5b9c3515ed2','admin',NULL,'register_table','01a2b20a928c764792a10c0892091fa4','[]','TABLE_REGISTER','allowed',NULL,'db6566c6-3ae4-40df-bc38-a32310d296a9',1);
INSERT INTO access_events VALUES('01a2b20acd9c74218f37b8e238d24048',1798283381590,'01a2b20a919571bd9f20c5b9c3515ed2','admin',NULL,'create_table','01a2b20a928c764792a10c0892091fa4','[]','TABLE_CREATE','allowed',NULL,'d19b4c30-2865-4fee-87d3-dc4398807680',1);
INSERT INTO access_events VALUES('01a2b20acd9c74218f37b8e31b43ed9c',1798283381661,'01a2b20a919571bd9f20c5b9c3515ed2','admin',NULL,'update_table','01a2b20acb57708f8651b391db285490','[]','TABLE_WRITE_PROPERTIES','allowed',NULL,'10367939-7cf8-4f51-bcec-0df332a3a6fe',1);
INSERT INTO access_events VALUES('01a2b20acd9c74218f37b8e4184563e8',1798283381722,'01a2b20a919571bd9f20c5b9c3515ed2','admin',NULL,'create_table','01a2b20a928c764792a10c0892091fa4','[]','TABLE_CREATE','allowed',NULL,'addb5b7c-dc90-47bc-9445-19d632cc855b',1);
INSERT INTO access_events VALUES('01a2b20acd9c74218f37b8e5e2f28b5f',1798283381788,'01a2b20a919571bd9f20c5b9c3515ed2','admin',NULL,'load_table','01a2b20acbda72278b16149d7abb485c','[]','TABLE_READ_DATA','allowed',NULL,'3f327cc3-7d29-4489-8a4f-5d6e0b1cc237',1);
INSERT INTO access_events VALUES('01a2b20acd9c74218f37b8e63a929c22',1798283381798,'01a2b20a919571bd9f20c5b9c3515ed2','admin',NULL,'update_table','01a2b20acbda72278b16149d7abb485c','[]','TABLE_WRITE_DATA','allowed',NULL,'c82f6c87-6878-44d3-b4b4-8d5f862e5c1c',1);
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
INSERT INTO dataset_details VALUES('01a2b20a935e70ada14863584edce761','01a2b20a919571bd9f20c5b9c3515ed2','[{"id":1,"name":"id","type":"long","required":false},{"id":2,"name":"note","type":"string","required":false}]',NULL,'null','null',0,0,1798283367280,1798283367280);
INSERT INTO dataset_details VALUES('01a2b20a9394726f8731bf384bcd541f','01a2b20a919571bd9f20c5b9c3515ed2','[{"id":1,"name":"id","type":"long","required":false},{"id":2,"name":"note","type":"string","required":false}]','"It''s \"main.sales.orders\", déjà vu"','null','null',0,0,1798283367396,1798283367396);
INSERT INTO dataset_details VALUES('01a2b20a940975b581521fc432efef8c','01a2b20a919571bd9f20c5b9c3515ed2','[{"id":1,"name":"id","type":"long","required":false},{"id":2,"name":"note","type":"string","required":false}]',NULL,'null','"select * from orders"',NULL,NULL,1798283367482,1798283367482);
INSERT INTO dataset_details VALUES('01a2b20a9593727b98589717c207d3a6','01a2b20a919571bd9f20c5b9c3515ed2','[{"id":1,"name":"id","type":"long","required":false},{"id":2,"name":"note","type":"string","required":false}]',NULL,'null','null',0,0,1798283367873,1798283367873);
INSERT INTO dataset_details VALUES('01a2b20a95d3741eb9e9f746b9aa6995','01a2b20a919571bd9f20c5b9c3515ed2','[{"id":1,"name":"id","type":"long","required":false},{"id":2,"name":"note","type":"string","required":false}]',NULL,'null','null',0,0,1798283367944,1798283367944);
INSERT INTO dataset_details VALUES('01a2b20a972a7748acfc46f3c5906e8a','01a2b20a919571bd9f20c5b9c3515ed2','[{"id":1,"name":"id","type":"long","required":false},{"id":2,"name":"note","type":"string","required":false}]',NULL,'null','null',0,0,1798283368292,1798283368292);
INSERT INTO dataset_details VALUES('01a2b20a99f571b98bb1ff3b3d231329','01a2b20a919571bd9f20c5b9c3515ed2','[{"id":1,"name":"id","type":"long","required":false},{"id":2,"name":"note","type":"string","required":false}]',NULL,'null','null',0,0,1798283369023,1798283369023);
INSERT INTO dataset_details VALUES('01a2b20aaf7e76d69735214755597734','01a2b20a919571bd9f20c5b9c3515ed2','[{"id":1,"name":"id","type":"long","required":false},{"id":2,"name":"note","type":"string","required":false}]',NULL,'null','null',0,0,1798283374528,1798283374528);
INSERT INTO dataset_details VALUES('01a2b20ab6fc76c38b33e7e4346ffa2f','01a2b20a919571bd9f20c5b9c3515ed2','[{"id":1,"name":"id","type":"long","required":false},{"id":2,"name":"note","type":"string","required":false}]',NULL,'null','null',0,0,1798283376453,1798283376453);
INSERT INTO dataset_details VALUES('01a2b20ac1ae71de9672219d6ee8131d','01a2b20a919571bd9f20c5b9c3515ed2','[{"id":1,"name":"id","type":"long","required":false},{"id":2,"name":"note","type":"string","required":false}]',NULL,'null','null',NULL,NULL,1798283379183,1798283379215);
INSERT INTO dataset_details VALUES('01a2b20ac37b729094c52fde9178711b','01a2b20a919571bd9f20c5b9c3515ed2','[{"id":1,"name":"id","type":"long","required":false},{"id":2,"name":"note","type":"string","required":false}]',NULL,'null','null',NULL,NULL,1798283379628,1798283379653);
INSERT INTO dataset_details VALUES('01a2b20ac515709fa1d0a98eeb1664f5','01a2b20a919571bd9f20c5b9c3515ed2','[{"id":1,"name":"id","type":"long","required":false},{"id":2,"name":"note","type":"string","required":false}]',NULL,'null','null',0,0,1798283380036,1798283380036);
INSERT INTO dataset_details VALUES('01a2b20ac58573b9b2a7a49731ea4364','01a2b20a919571bd9f20c5b9c3515ed2','[{"id":1,"name":"id","type":"long","required":false},{"id":2,"name":"note","type":"string","required":false}]',NULL,'null','null',0,0,1798283380152,1798283380152);
INSERT INTO dataset_details VALUES('01a2b20ac6c674a38d10a9d4586977ef','01a2b20a919571bd9f20c5b9c3515ed2','[{"id":1,"name":"id","type":"long","required":false},{"id":2,"name":"note","type":"string","required":false}]',NULL,'null','null',NULL,NULL,1798283380481,1798283380512);
INSERT INTO dataset_details VALUES('01a2b20ac87e739ea5986c29163dba4b','01a2b20a919571bd9f20c5b9c3515ed2','[{"id":1,"name":"id","type":"long","required":false},{"id":2,"name":"note","type":"string","required":false}]',NULL,'null','null',NULL,NULL,1798283380912,1798283380942);
INSERT INTO dataset_details VALUES('01a2b20aca397158a5ca885b8ddd5bd0','01a2b20a919571bd9f20c5b9c3515ed2','[{"id":1,"name":"id","type":"long","required":false},{"id":2,"name":"note","type":"string","required":false}]',NULL,'null','null',0,0,1798283381356,1798283381356);
INSERT INTO dataset_details VALUES('01a2b20aca92773dbdbb20a5c9abdd3e','01a2b20a919571bd9f20c5b9c3515ed2','[{"id":1,"name":"id","type":"long","required":false},{"id":2,"name":"note","type":"string","required":false}]',NULL,'null','null',0,0,1798283381463,1798283381463);
INSERT INTO dataset_details VALUES('01a2b20acb57708f8651b391db285490','01a2b20a919571bd9f20c5b9c3515ed2','[{"id":1,"name":"id","type":"long","required":false},{"id":2,"name":"note","type":"string","required":false}]',NULL,'null','null',0,0,1798283381648,1798283381648);
INSERT INTO dataset_details VALUES('01a2b20acbda72278b16149d7abb485c','01a2b20a919571bd9f20c5b9c3515ed2','[{"id":1,"name":"id","type":"long","required":false},{"id":2,"name":"note","type":"string","required":false}]',NULL,'null','null',NULL,NULL,1798283381775,1798283381799);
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
INSERT INTO volumes VALUES('01a2b20a98b8755ebfec6ccd5082274e','01a2b20a983674b9b5db12f3498e98c7','media','media','01a2b20a984f7084902364352e917e7f','"One of the volumes"','{"volume":{"location":"s3://files/partner/media"}}',1798283368633,'01a2b20a983e76db8bd0b1798231c602','01a2b20a983e76db8bd0b17a9f7a8a88');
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
INSERT INTO resources VALUES('01a2b20a987f72b9817bb5fac543dd32','01a2b20a983674b9b5db12f3498e98c7','credential/lake','credential/lake','01a2b20a984f7084902364352e917e7f','"One of the credentials"','{"credential":{"role":"arn:aws:iam::1:role/r"}}',1798283368575);
INSERT INTO resources VALUES('01a2b20a98917736914e41007d896c1c','01a2b20a983674b9b5db12f3498e98c7','credential/crm','credential/crm','01a2b20a984f7084902364352e917e7f','"One of the credentials"','{"credential":{"secret":"vault:crm"}}',1798283368593);
INSERT INTO resources VALUES('01a2b20a989c77d6b5847236f98214a9','01a2b20a983674b9b5db12f3498e98c7','location/files','location/files','01a2b20a984f7084902364352e917e7f','"One of the locations"','{"location":{"location":"s3://files/partner","credential":"01a2b20a-987f-72b9-817b-b5fac543dd32"}}',1798283368604);
INSERT INTO resources VALUES('01a2b20a98a976d3945d25518488383c','01a2b20a983674b9b5db12f3498e98c7','connection/crm','connection/crm','01a2b20a984f7084902364352e917e7f','"One of the connections"','{"connection":{"system":"postgresql","address":"crm.test:5432","credential":"01a2b20a-9891-7736-914e-41007d896c1c"}}',1798283368617);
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
INSERT INTO shares VALUES('01a2b20a98c9750696a0c763973a16d0','orders','01a2b20a919571bd9f20c5b9c3515ed2','01a2b20a9394726f8731bf384bcd541f','01a2b20a983674b9b5db12f3498e98c7','acme','partner','01a2b20a98d977a0b73758510f3ef7ff',1798283368649);
INSERT INTO shares VALUES('01a2b20a98e470079cf8848859e5f56e','legacy','01a2b20a919571bd9f20c5b9c3515ed2','01a2b20a936877379dc5f78af52dc38e','01a2b20a983674b9b5db12f3498e98c7','acme','partner',NULL,1798283368676);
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
INSERT INTO operation_inputs VALUES('3bffbf5c4da4f779ff7aca2cdb93f269','01a2b20a919571bd9f20c5b9c3515ed2','load','01a2b20a940975b581521fc432efef8c',NULL,1798283368127,1798283368127);
INSERT INTO operation_inputs VALUES('28a7cff5f7ddd0b0a3a289dbca65b0eb','01a2b20a919571bd9f20c5b9c3515ed2','nightly','01a2b20a9394726f8731bf384bcd541f',NULL,1798283368221,1798283368221);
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
