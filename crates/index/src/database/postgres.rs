//! The Index on PostgreSQL.
//!
//! A pooler in transaction mode may give each transaction another server connection, and cannot be
//! told from the server itself. So nothing is ever left in a session: no setting, no lock and no
//! prepared statement. Each statement goes in one message, with its settings before it and its
//! values as literals, and takes one round trip. Only a statement with a secret has its values
//! bound, which takes a second round trip, and so a transaction.

use std::time::Duration;

use anyhow::{Context, Result};
use futures_util::TryStreamExt;
use futures_util::stream::BoxStream;
use icefront_runtime::config;
use postgres_protocol::escape::{escape_identifier, escape_literal};
use sqlx::postgres::{PgConnectOptions, PgPoolOptions, PgRow};
use sqlx::{AssertSqlSafe, ConnectOptions, Connection, PgConnection, PgPool, RawSql};

use super::{Durability, Transaction, Visit, cannot_migrate, connect, migrator};
use crate::sql::{Query, Row, Value, query, text};

/// A connection that was used this recently is not worth a round trip to check.
const SKIP_PING_WITHIN: Duration = Duration::from_millis(200);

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

#[derive(Clone)]
pub struct Postgres {
    pool: PgPool,
    pub schema: String,
    /// The setting that every transaction begins with.
    in_schema: String,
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

        let pool = PgPoolOptions::new()
            .max_connections(settings.connections)
            .acquire_timeout(settings.timeout)
            .test_before_acquire(false)
            .before_acquire(|connection, usage| {
                Box::pin(async move {
                    Ok(usage.idle_for < SKIP_PING_WITHIN || connection.ping().await.is_ok())
                })
            });
        Ok(Self {
            pool: pool.connect_lazy_with(options),
            in_schema: in_schema(&schema),
            schema,
        })
    }

    pub async fn fetch(&self, query: &Query) -> sqlx::Result<Vec<Row>> {
        let rows = with_literals(&self.in_schema, [query])?
            .fetch_all(&self.pool)
            .await?;
        Ok(rows.into_iter().map(Row::Postgres).collect())
    }

    pub async fn visit(&self, query: &Query, visitor: impl Visit) -> sqlx::Result<()> {
        let rows = with_literals(&self.in_schema, [query])?.fetch(&self.pool);
        visit(rows, visitor).await
    }

    /// Sends the statements in one message, which makes them one transaction.
    pub async fn execute_all(
        &self,
        queries: &[Query],
        durability: Durability,
    ) -> sqlx::Result<Vec<u64>> {
        let settings = match durability {
            Durability::Synced => self.in_schema.clone(),
            Durability::Unsynced => {
                format!("{}SET LOCAL synchronous_commit = off; ", self.in_schema)
            }
        };
        let results = with_literals(&settings, queries)?.execute_many(&self.pool);
        let mut counts: Vec<_> = results
            .map_ok(|result| result.rows_affected())
            .try_collect()
            .await?;
        // The settings have counts too, which come first.
        Ok(counts.split_off(counts.len().saturating_sub(queries.len())))
    }

    pub async fn begin_read(&self) -> sqlx::Result<Transaction> {
        self.begin("BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY")
            .await
    }

    /// Begins a transaction that the server ends if it idles, so that a replica which freezes
    /// cannot keep the version's lock from the others.
    pub async fn begin_write(&self) -> sqlx::Result<Transaction> {
        self.begin("BEGIN; SET LOCAL idle_in_transaction_session_timeout = 3000")
            .await
    }

    async fn begin(&self, begin: &str) -> sqlx::Result<Transaction> {
        self.pool
            .begin_with(AssertSqlSafe(format!("{begin}; {}", self.in_schema)))
            .await
            .map(Transaction::Postgres)
    }

    pub async fn other_roles(&self, tables: &[&str]) -> sqlx::Result<Vec<String>> {
        let select = query(OTHER_ROLES, [text(&self.schema), text(tables.join(","))]);
        let rows = self.fetch(&select).await?;
        rows.iter().map(|row| row.text("name")).collect()
    }

    pub async fn close(&self) {
        self.pool.close().await;
    }
}

fn in_schema(schema: &str) -> String {
    format!("SET LOCAL search_path = {}; ", escape_identifier(schema))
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

pub async fn visit(
    mut rows: BoxStream<'_, sqlx::Result<PgRow>>,
    mut visit: impl Visit,
) -> sqlx::Result<()> {
    while let Some(row) = rows.try_next().await?
        && visit(&Row::Postgres(row))?.is_continue()
    {}
    Ok(())
}

/// Runs a statement in an open transaction, and returns how many rows it changed.
pub async fn execute(connection: &mut PgConnection, query: Query) -> sqlx::Result<u64> {
    let is_secret = |value: &Value| matches!(value, Value::Secret(_));
    if !query.values.iter().any(is_secret) {
        let result = with_literals("", [&query])?.execute(connection).await?;
        return Ok(result.rows_affected());
    }

    let mut statement = sqlx::query(AssertSqlSafe(query.statement)).persistent(false);
    for value in query.values {
        statement = match value {
            Value::Text(text) => statement.bind(text),
            Value::Secret(text) => statement.bind(text),
            Value::Int(int) => statement.bind(int),
        };
    }
    Ok(statement.execute(connection).await?.rows_affected())
}

/// Returns `settings`, followed by the statements with a literal in place of each `$n`. Only the
/// statements are searched for placeholders.
pub fn with_literals<'q>(
    settings: &str,
    queries: impl IntoIterator<Item = &'q Query>,
) -> sqlx::Result<RawSql> {
    let mut sql = settings.to_owned();
    for query in queries {
        write_with_literals(&mut sql, query)?;
    }
    Ok(sqlx::raw_sql(AssertSqlSafe(sql)))
}

fn write_with_literals(sql: &mut String, query: &Query) -> sqlx::Result<()> {
    let mut parts = query.statement.split('$');
    sql.push_str(parts.next().unwrap_or_default());
    for part in parts {
        let digits = part.bytes().take_while(u8::is_ascii_digit).count();
        let (number, rest) = part.split_at(digits);
        let position = number.parse::<usize>().ok().and_then(|n| n.checked_sub(1));
        let Some(value) = position.and_then(|position| query.values.get(position)) else {
            return Err(sqlx::Error::Encode(
                format!("no value for ${number}").into(),
            ));
        };
        sql.push_str(&literal(value)?);
        sql.push_str(rest);
    }
    sql.push(';');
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
    use sqlx::Execute;

    use super::*;
    use crate::sql::{int, secret};

    fn sent(statement: &str, values: impl IntoIterator<Item = Value>) -> Option<String> {
        let sql = with_literals("", [&query(statement, values)]).ok()?;
        Some(Execute::<sqlx::Postgres>::sql(sql).as_str().to_owned())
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
