//! The Index on PostgreSQL.
//!
//! A pooler in transaction mode may give each transaction another server connection, and cannot be
//! told from the server itself. So nothing is ever left in a session: no setting, no lock and no
//! prepared statement. A batch of statements goes in one message, with its settings before it and
//! its values as literals, and takes one round trip. Only a statement with a secret has its values
//! bound, which takes round trips of its own, and so a transaction.

use std::ops::ControlFlow;
use std::time::Duration;

use anyhow::{Context, Result};
use futures_util::{StreamExt, TryStreamExt};
use icefront_runtime::config;
use postgres_protocol::escape::{escape_identifier, escape_literal};
use sqlx::postgres::{PgArguments, PgConnectOptions};
use sqlx::{Arguments, AssertSqlSafe, ConnectOptions, Connection, Executor, PgConnection};
use uuid::Uuid;

use super::batch::{Durability, Mode, Receiver, receive_all};
use super::migrations::{cannot_migrate, connect, migrator};
use crate::sql::{Query, Row, Value, query, text};

/// The pause between two tries to connect to a server that is restarting or full.
const RECONNECT_PAUSE: Duration = Duration::from_millis(100);

/// Has the server end a write transaction that idles, so that a replica which freezes cannot keep
/// the version's lock from the others.
const END_IDLE_WRITE: &str = "SET LOCAL idle_in_transaction_session_timeout = 3000";

/// The planner overrates the feed's queue, which is all dead rows. It would spend 40 ms compiling a
/// statement that takes 2.
const NO_JIT: &str = "SET LOCAL jit = off";

/// Stops the statement whose text begins with `$1`. A pooler does not say which server process has
/// it.
const CANCEL: &str = "SELECT pg_cancel_backend(pid) FROM pg_stat_activity \
    WHERE state = 'active' AND starts_with(query, $1)";

/// Makes replicas that start together migrate one after the other. The number is "icefront" in
/// ASCII.
const MIGRATION_LOCK: &str = "SELECT pg_advisory_xact_lock(x'69636566726f6e74'::bigint)";

/// Finds the Index's schema, and whether it exists. It is the first of these that applies:
///
/// 1. `index.schema`, which is `$1`.
/// 2. The schema on the search path that has an Index.
/// 3. Where the search path leads, if the URL chose one, which `$2` says. There is no row if it
///    leads nowhere, or if a pooler has dropped it.
/// 4. The current schema, if `icefront` does not exist and the role may not make it.
/// 5. `icefront`.
const FIND_SCHEMA: &str = "SELECT name, to_regnamespace(quote_ident(name)) IS NOT NULL \
    FROM (SELECT COALESCE( \
        NULLIF($1, ''), \
        (SELECT nspname FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace \
            WHERE c.oid = to_regclass('index_state')), \
        CASE WHEN $2 THEN (SELECT current_schema() FROM pg_settings \
            WHERE name = 'search_path' AND source IN ('client', 'session')) \
        WHEN to_regnamespace('icefront') IS NULL \
            AND NOT has_database_privilege(current_database(), 'CREATE') \
            THEN COALESCE(current_schema(), 'icefront') \
        ELSE 'icefront' END \
    )::text AS name) chosen WHERE name IS NOT NULL";

/// Finds the roles that can use any of the tables `$2`, which are joined by commas, in the schema
/// `$1`. Row security with no policy shows nothing to a role that it binds.
const OTHER_ROLES: &str = "SELECT DISTINCT rolname::text AS name FROM pg_roles r, pg_class c \
    WHERE c.relnamespace = to_regnamespace(quote_ident($1)) AND c.relkind = 'r' \
    AND c.relname = ANY (string_to_array($2, ',')) \
    AND NOT rolsuper AND rolname <> current_user AND r.oid <> c.relowner \
    AND NOT starts_with(rolname, 'pg_') \
    AND has_schema_privilege(r.oid, c.relnamespace, 'USAGE') \
    AND (has_any_column_privilege(r.oid, c.oid, 'SELECT, INSERT, UPDATE') \
        OR has_table_privilege(r.oid, c.oid, 'DELETE, TRUNCATE')) \
    AND (NOT c.relrowsecurity OR rolbypassrls OR pg_has_role(r.oid, c.relowner, 'USAGE') \
        OR EXISTS (SELECT 1 FROM pg_policy WHERE polrelid = c.oid)) \
    ORDER BY name";

pub struct Postgres {
    options: PgConnectOptions,
    pub schema: String,
}

impl Postgres {
    pub async fn open(url: &str, settings: &config::Index) -> Result<Self> {
        let options = url
            .parse::<PgConnectOptions>()
            .context("invalid `index.url`")?;
        // A pooler refuses a start-up parameter that it does not know, and the Index stores no
        // floats.
        let options = options
            .disable_statement_logging()
            .extra_float_digits(None)
            .statement_cache_capacity(0);

        let mut connection = connect(&options, settings.timeout).await?;
        let chose_path = options
            .get_options()
            .is_some_and(|options| options.contains("search_path"));
        let schema = migrate(&mut connection, &settings.schema, chose_path).await?;
        connection.close().await?;
        Ok(Self { options, schema })
    }

    /// Connects, and keeps trying while the server is restarting or full. This has no time limit
    /// of its own.
    pub async fn connect(&self) -> sqlx::Result<PostgresConnection> {
        let is_passing = |error: &sqlx::Error| match error {
            sqlx::Error::Io(error) => error.kind() == std::io::ErrorKind::ConnectionRefused,
            sqlx::Error::Database(error) => error.is_transient_in_connect_phase(),
            _ => false,
        };
        loop {
            match self.options.connect().await {
                Ok(inner) => {
                    let tag = format!("/* icefront {} */ ", Uuid::new_v4().simple());
                    return Ok(PostgresConnection { inner, tag });
                }
                Err(error) if is_passing(&error) => tokio::time::sleep(RECONNECT_PAUSE).await,
                Err(error) => return Err(error),
            }
        }
    }

    pub fn opening(&self, mode: Mode, limit: Duration) -> Vec<Query> {
        let millis = limit.as_millis().clamp(1, i32::MAX.unsigned_abs().into());
        let set = |setting| query(&format!("SET LOCAL {setting} = {millis}"), []);

        let mut statements = match mode {
            Mode::Single => Vec::new(),
            Mode::Read => vec![
                query("BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY", []),
                set("idle_in_transaction_session_timeout"),
            ],
            Mode::Write(_) => vec![query("BEGIN", []), query(END_IDLE_WRITE, [])],
        };
        if mode == Mode::Write(Durability::Unsynced) {
            statements.push(query("SET LOCAL synchronous_commit = off", []));
        }
        statements.push(query(&in_schema(&self.schema), []));
        statements.push(set("statement_timeout"));
        statements.push(query(NO_JIT, []));
        statements
    }

    /// Closes a connection, and stops its statement from another one. The server would not notice
    /// the closing before the statement has ended.
    pub async fn cancel(&self, abandoned: PostgresConnection) -> sqlx::Result<()> {
        let cancel = query(CANCEL, [text(&abandoned.tag)]);
        drop(abandoned);

        let mut other = self.connect().await?;
        let ignore = &mut |_| Ok(ControlFlow::Continue(()));
        other.run(&[cancel], ignore).await.map(drop)?;
        other.inner.close().await
    }

    /// Returns a query for the `name` of each role that can use any of these tables.
    pub fn select_other_roles(&self, tables: &[&str]) -> Query {
        query(OTHER_ROLES, [text(&self.schema), text(tables.join(","))])
    }
}

fn in_schema(schema: &str) -> String {
    format!("SET LOCAL search_path = {}", escape_identifier(schema))
}

/// Migrates in one transaction, and so on one server connection. Returns the Index's schema.
async fn migrate(connection: &mut PgConnection, setting: &str, chose_path: bool) -> Result<String> {
    let mut transaction = connection.begin().await?;
    sqlx::raw_sql(MIGRATION_LOCK)
        .execute(&mut *transaction)
        .await?;
    let found = sqlx::query_as(FIND_SCHEMA)
        .bind(setting)
        .bind(chose_path)
        .fetch_optional(&mut *transaction)
        .await?;
    let (schema, exists): (String, bool) = found.context(
        "the search path in `index.url` names no schema that exists, or a pooler has dropped it. Use `index.schema` instead",
    )?;
    if !exists {
        let create = sqlx::raw_sql(AssertSqlSafe(format!(
            "CREATE SCHEMA {}",
            escape_identifier(&schema)
        )));
        create
            .execute(&mut *transaction)
            .await
            .with_context(|| format!("cannot create the schema {schema} for the Index"))?;
    }
    sqlx::raw_sql(AssertSqlSafe(in_schema(&schema)))
        .execute(&mut *transaction)
        .await?;
    let mut migrator = migrator();
    migrator.set_locking(false);
    migrator
        .run(&mut *transaction)
        .await
        .map_err(|error| cannot_migrate(&error).context(format!("in the schema {schema}")))?;
    transaction.commit().await?;
    Ok(schema)
}

pub struct PostgresConnection {
    pub inner: PgConnection,
    /// The comment that each message begins with, by which its statement is found to be cancelled.
    tag: String,
}

impl PostgresConnection {
    pub async fn run(
        &mut self,
        statements: &[Query],
        receive: Receiver<'_>,
    ) -> sqlx::Result<ControlFlow<()>> {
        for some in statements.chunk_by(|a, b| !a.has_secret() && !b.has_secret()) {
            let mut sql = self.tag.clone();
            let parts = match some {
                [statement] if statement.has_secret() => {
                    let arguments = write_with_parameters(&mut sql, statement)?;
                    let bound = sqlx::query_with(AssertSqlSafe(sql), arguments).persistent(false);
                    self.inner.fetch_many(bound)
                }
                _ => {
                    write_with_literals(&mut sql, some)?;
                    self.inner.fetch_many(sqlx::raw_sql(AssertSqlSafe(sql)))
                }
            };

            let parts = parts
                .map_ok(|part| part.map_either(|result| result.rows_affected(), Row::Postgres));
            if receive_all(parts.boxed(), receive).await?.is_break() {
                return Ok(ControlFlow::Break(()));
            }
        }
        Ok(ControlFlow::Continue(()))
    }
}

/// Appends a statement to `sql`, and returns the values to bind to it.
fn write_with_parameters(sql: &mut String, statement: &Query) -> sqlx::Result<PgArguments> {
    let mut arguments = PgArguments::default();
    statement.write(sql, |sql, value| {
        let added = match value {
            Value::Text(text) => arguments.add(text),
            Value::Secret(text) => arguments.add(text),
            Value::Int(int) => arguments.add(int),
        };
        added.map_err(sqlx::Error::Encode)?;
        arguments
            .format_placeholder(sql)
            .map_err(|error| sqlx::Error::Encode(error.into()))
    })?;
    Ok(arguments)
}

/// Appends statements to `sql`, with a literal for each value.
fn write_with_literals(sql: &mut String, statements: &[Query]) -> sqlx::Result<()> {
    for statement in statements {
        statement.write(sql, |sql, value| {
            sql.push_str(&literal(value)?);
            Ok(())
        })?;
    }
    Ok(())
}

fn literal(value: &Value) -> sqlx::Result<String> {
    match value {
        Value::Text(Some(text)) if text.contains('\0') => {
            Err(sqlx::Error::Encode("PostgreSQL's text holds no NUL".into()))
        }
        Value::Secret(_) => Err(sqlx::Error::Encode("a secret is no literal".into())),
        Value::Text(Some(text)) => Ok(escape_literal(text) + "::text"),
        Value::Text(None) => Ok("NULL::text".to_owned()),
        Value::Int(Some(int)) => Ok(format!("'{int}'::bigint")),
        Value::Int(None) => Ok("NULL::bigint".to_owned()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::sql::{int, secret};

    fn sent(statement: &str, values: impl IntoIterator<Item = Value>) -> Option<String> {
        let mut sql = String::new();
        write_with_literals(&mut sql, &[query(statement, values)]).ok()?;
        Some(sql)
    }

    #[test]
    fn a_value_stays_a_value() {
        assert_eq!(
            sent("SELECT $1, 1 -$2, $1", [text(r"$2'; --\"), int(-1)]).unwrap(),
            r"SELECT  E'$2''; --\\'::text, 1 -'-1'::bigint,  E'$2''; --\\'::text;"
        );
        assert_eq!(sent("SELECT $1", [text("a\0'")]), None);
        assert_eq!(sent("SELECT $1", [secret("key")]), None);
        assert_eq!(sent("SELECT $10", [text("a")]), None);
    }
}
