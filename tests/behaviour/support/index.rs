//! A fresh Index for a test, and ways to break it.

use std::path::Path;

use sqlx::{AnyConnection, AssertSqlSafe, Connection, Row};

/// The database of one test: a SQLite file, or a database at `ICEFRONT_TEST_POSTGRES` if that is
/// set.
pub struct TestIndex {
    /// The gateway's URL for it. It leads through the pooler at `ICEFRONT_TEST_POOLER`, if there is
    /// one.
    pub url: String,
    /// The test's own URL for it, which goes through no pooler.
    direct: String,
    /// The server's URL and the database's name, on PostgreSQL.
    postgres: Option<(String, String)>,
}

/// The tables that foreign keys refer to, in the order in which they must be filled.
const REFERRED_TO: [&str; 3] = ["workspaces", "catalogs", "schemas"];

async fn run(url: &str, statements: &str) {
    let mut connection = AnyConnection::connect(url).await.unwrap();
    sqlx::raw_sql(AssertSqlSafe(statements))
        .execute(&mut connection)
        .await
        .unwrap();
    connection.close().await.unwrap();
}

impl TestIndex {
    pub async fn new(dir: &Path) -> Self {
        sqlx::any::install_default_drivers();
        let Ok(server) = std::env::var("ICEFRONT_TEST_POSTGRES") else {
            return Self::sqlite(dir);
        };
        let name = format!("icefront_test_{}", uuid::Uuid::new_v4().simple());
        run(&server, &format!("CREATE DATABASE {name}")).await;
        let base = server.rsplit_once('/').unwrap().0;
        let url = format!(
            "{}/{name}",
            std::env::var("ICEFRONT_TEST_POOLER")
                .as_deref()
                .unwrap_or(base)
        );
        let direct = format!("{base}/{name}?options=-c%20search_path%3Dicefront,public");
        Self {
            url,
            direct,
            postgres: Some((server, name)),
        }
    }

    /// Returns the SQLite file that `dev` would use in this folder, even if the other tests run on
    /// PostgreSQL.
    pub fn sqlite(dir: &Path) -> Self {
        sqlx::any::install_default_drivers();
        let url = format!("sqlite://{}/index.sqlite", dir.display());
        Self {
            direct: url.clone(),
            url,
            postgres: None,
        }
    }

    pub fn is_postgres(&self) -> bool {
        self.postgres.is_some()
    }

    /// Fills an Index that no gateway has opened yet.
    pub async fn load_dump(&self, dump: &str) {
        run(
            &format!(
                "{}{}",
                self.direct,
                if self.is_postgres() { "" } else { "?mode=rwc" }
            ),
            dump,
        )
        .await;
    }

    pub async fn execute(&self, statements: &str) {
        run(&self.direct, statements).await;
    }

    /// Whether the database runs this statement.
    pub async fn accepts(&self, statement: &str) -> bool {
        let mut connection = AnyConnection::connect(&self.direct).await.unwrap();
        sqlx::raw_sql(AssertSqlSafe(statement))
            .execute(&mut connection)
            .await
            .is_ok()
    }

    /// Runs a query with one text column, and returns its values.
    pub async fn column(&self, query: &str) -> Vec<String> {
        let mut connection = AnyConnection::connect(&self.direct).await.unwrap();
        let rows = sqlx::query(AssertSqlSafe(query))
            .fetch_all(&mut connection)
            .await
            .unwrap();
        connection.close().await.unwrap();
        rows.iter().map(|row| row.get(0)).collect()
    }

    /// Returns the Index's own tables, each before those that refer to it.
    async fn tables(&self) -> Vec<String> {
        let list = match self.postgres {
            Some(_) => "SELECT tablename::text FROM pg_tables WHERE schemaname = current_schema()",
            None => "SELECT name FROM sqlite_master WHERE type = 'table'",
        };
        let mut tables = self.column(list).await;
        tables.retain(|table| !table.starts_with("backup_") && table != "_sqlx_migrations");
        tables.sort_by_key(|table| {
            REFERRED_TO
                .iter()
                .position(|one| one == table)
                .unwrap_or(usize::MAX)
        });
        tables
    }

    /// Copies every table at one moment, as a backup does.
    pub async fn back_up(&self) {
        let copy = |table: &String| {
            format!(
                "DROP TABLE IF EXISTS backup_{table}; CREATE TABLE backup_{table} AS SELECT * FROM {table};"
            )
        };
        let begin = if self.postgres.is_some() {
            "BEGIN ISOLATION LEVEL REPEATABLE READ"
        } else {
            "BEGIN IMMEDIATE"
        };
        let copies = self
            .tables()
            .await
            .iter()
            .map(copy)
            .collect::<Vec<_>>()
            .concat();
        self.execute(&format!("{begin}; {copies} COMMIT")).await;
    }

    /// Restores the backup in one transaction, even while replicas are running.
    pub async fn restore_backup(&self) {
        let tables = self.tables().await;
        let deletes = tables
            .iter()
            .rev()
            .map(|table| format!("DELETE FROM {table};"));
        let inserts = tables
            .iter()
            .map(|table| format!("INSERT INTO {table} SELECT * FROM backup_{table};"));
        let statements: String = deletes.chain(inserts).collect();
        let begin = match self.postgres {
            Some(_) => format!("BEGIN; LOCK {}", tables.join(", ")),
            None => "BEGIN IMMEDIATE".to_owned(),
        };
        // On PostgreSQL, the locks may deadlock with a replica's.
        super::eventually("the backup is put back", async || {
            self.accepts(&format!("{begin}; {statements} COMMIT")).await
        })
        .await;
    }

    /// Copies this database to a new one. On PostgreSQL, that cuts the connections to this one.
    pub async fn copy(&self, dir: &Path) -> Self {
        let Some((server, original)) = &self.postgres else {
            std::fs::create_dir(dir).unwrap();
            self.execute(&format!("VACUUM INTO '{}/index.sqlite'", dir.display()))
                .await;
            return Self::sqlite(dir);
        };
        let copy = Self::new(dir).await;
        let name = &copy.postgres.as_ref().unwrap().1;
        run(server, &format!("DROP DATABASE {name}")).await;
        self.set_down(true).await;
        run(
            server,
            &format!("CREATE DATABASE {name} TEMPLATE {original}"),
        )
        .await;
        self.set_down(false).await;
        copy
    }

    /// Starts or ends an outage. PostgreSQL cuts and refuses connections. SQLite has none, so its
    /// tables are renamed.
    pub async fn set_down(&self, down: bool) {
        if let Some((server, name)) = &self.postgres {
            run(
                server,
                &format!("ALTER DATABASE {name} ALLOW_CONNECTIONS {}", !down),
            )
            .await;
            run(server, &format!("SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE datname = '{name}' AND {down}")).await;
            return;
        }
        let (from, to) = if down { ("", "_away") } else { ("_away", "") };
        let renames = ["index_state", "dataset_transactions", "access_events"]
            .map(|table| format!("ALTER TABLE {table}{from} RENAME TO {table}{to};"));
        self.execute(&format!("BEGIN IMMEDIATE; {} COMMIT", renames.concat()))
            .await;
    }

    /// Makes the writes of the gateway with this process id fail as on a full disk, or lets them
    /// succeed again.
    #[cfg(target_os = "linux")]
    pub async fn set_full(&self, full: bool, gateway: u32) {
        if self.postgres.is_none() {
            let limit = if full {
                "--fsize=1:"
            } else {
                "--fsize=unlimited:"
            };
            let set = std::process::Command::new("prlimit")
                .args([limit, "--pid", &gateway.to_string()])
                .status();
            return assert!(set.unwrap().success());
        }
        let raise = "CREATE FUNCTION no_room() RETURNS trigger AS 'BEGIN RAISE disk_full; END' LANGUAGE plpgsql;";
        let triggers = ["changes", "dataset_transactions", "receipts"].map(|table| {
            format!("CREATE TRIGGER no_room BEFORE INSERT ON {table} EXECUTE FUNCTION no_room();")
        });
        self.execute(&if full {
            raise.to_owned() + &triggers.concat()
        } else {
            "DROP FUNCTION no_room CASCADE".into()
        })
        .await;
    }

    /// Makes each update and delete in a table fail, which stops the gateway just before that step.
    pub async fn block_writes(&self, table: &str) {
        let statements = if self.postgres.is_some() {
            format!(
                "CREATE OR REPLACE FUNCTION frozen() RETURNS trigger AS 'BEGIN RAISE EXCEPTION ''frozen''; END' LANGUAGE plpgsql;
                 CREATE TRIGGER frozen BEFORE UPDATE OR DELETE ON {table} FOR EACH ROW EXECUTE FUNCTION frozen()"
            )
        } else {
            let trigger = |on| {
                format!(
                    "CREATE TRIGGER frozen_{table}_{on} BEFORE {on} ON {table} BEGIN SELECT RAISE(FAIL, 'frozen'); END;"
                )
            };
            ["UPDATE", "DELETE"].map(trigger).concat()
        };
        self.execute(&statements).await;
    }

    /// Undoes [`Self::block_writes`].
    pub async fn allow_writes(&self, table: &str) {
        let statements = match self.postgres {
            Some(_) => format!("DROP TRIGGER frozen ON {table}"),
            None => {
                format!("DROP TRIGGER frozen_{table}_UPDATE; DROP TRIGGER frozen_{table}_DELETE")
            }
        };
        self.execute(&statements).await;
    }
}

/// Left in place, the databases of one run would take a gigabyte.
impl Drop for TestIndex {
    fn drop(&mut self) {
        let Some((server, name)) = self.postgres.take() else {
            return;
        };
        let dropping = std::thread::spawn(move || {
            let runtime = tokio::runtime::Builder::new_current_thread()
                .enable_all()
                .build()
                .unwrap();
            runtime.block_on(run(&server, &format!("DROP DATABASE {name} WITH (FORCE)")));
        });
        assert!(
            dropping.join().is_ok() || std::thread::panicking(),
            "the test's database was not dropped"
        );
    }
}
