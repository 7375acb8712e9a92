//! What both databases need to migrate an Index.

use std::time::Duration;

use anyhow::{Result, anyhow, bail};
use icefront_core::error::ErrorKind;
use sqlx::migrate::{MigrateError, Migration, MigrationType, Migrator};
use sqlx::{ConnectOptions, SqlSafeStr};

/// Each file in `src/migrations` with its version and description, as `build.rs` lists them.
const MIGRATIONS: &[(i64, &str, &str)] = include!(concat!(env!("OUT_DIR"), "/migrations.rs"));

/// Opens the connection that migrates, and says what is wrong if that fails.
pub async fn connect<O: ConnectOptions<Connection: Sized>>(
    options: &O,
    timeout: Duration,
) -> Result<O::Connection> {
    let why = match tokio::time::timeout(timeout, options.connect()).await {
        Ok(Ok(connection)) => return Ok(connection),
        Ok(Err(error)) => error.to_string(),
        Err(_) => "it did not answer in time".to_owned(),
    };
    bail!(ErrorKind::Unavailable.with(format!("cannot open the Index: {why}")))
}

pub fn migrator() -> Migrator {
    let mut migrations = Vec::new();
    for &(version, description, sql) in MIGRATIONS {
        let outside_transaction = false;
        migrations.push(Migration::new(
            version,
            description.into(),
            MigrationType::Simple,
            sql.into_sql_str(),
            outside_transaction,
        ));
    }
    Migrator::with_migrations(migrations)
}

pub fn cannot_migrate(error: &MigrateError) -> anyhow::Error {
    match error {
        MigrateError::VersionMissing(_) => {
            anyhow!("cannot migrate the Index; is it from a newer icefront? {error}")
        }
        _ => anyhow!("cannot migrate the Index: {error}"),
    }
}
