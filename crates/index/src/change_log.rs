//! The log of which records each version touched, by which replicas and the journal catch up.

use std::collections::BTreeMap;

use icefront_core::error::Result;
use icefront_core::snapshot::RecordWrite;
use icefront_core::time::Millis;

use crate::Index;
use crate::database::Answer;
use crate::records::{RowId, record_tables};
use crate::sql::{Query, int, query, text, time};
use crate::tables::journal;

/// Returns the statement that logs a change. `made_at` is when it was first made, if it is being
/// put back.
pub fn insert(version: i64, row: &RowId, at: Millis, made_at: Option<Millis>) -> Query {
    let insert = "INSERT INTO changes (version, table_name, id, at, made_at) VALUES {rows} \
        ON CONFLICT DO NOTHING";
    query(insert, []).with_row([
        int(version),
        text(row.table),
        text(&row.id),
        time(at),
        time(made_at),
    ])
}

/// Returns the queries for what has changed after this version. They must all see the same version.
pub fn select(version: i64) -> Vec<Query> {
    let log = "SELECT table_name, id, COALESCE(made_at, at) AS at FROM changes \
        WHERE version > $1 ORDER BY version";
    let is_logged = "id IN (SELECT id FROM changes WHERE version > $1 AND table_name = $2)";

    let mut queries = vec![query(log, [int(version)])];
    for table in record_tables() {
        queries.push(query(
            &table.select(is_logged),
            [int(version), text(table.name)],
        ));
    }
    queries
}

/// Reads the answers to [`select`]: each record as it is now, with the time of its last change.
pub fn read(answers: Vec<Answer>) -> sqlx::Result<Vec<(RecordWrite, Millis)>> {
    let mut answers = answers.into_iter();
    let mut times_by_table = BTreeMap::<String, BTreeMap<String, Millis>>::new();
    for row in answers.next().unwrap_or_default().rows {
        let times = times_by_table.entry(row.text("table_name")?).or_default();
        times.insert(row.text("id")?, row.time("at")?);
    }

    let mut changed = Vec::new();
    for (table, answer) in record_tables().zip(answers) {
        let mut times = times_by_table.remove(table.name).unwrap_or_default();
        for row in answer.rows {
            let at = times.remove(row.str("id")?).unwrap_or_default();
            changed.push(((table.read)(&row)?, at));
        }

        // A record that is in the log and has no row was removed.
        for (id, at) in times {
            if let Some(removal) = (table.removal)(&id) {
                changed.push((removal, at));
            }
        }
    }
    Ok(changed)
}

impl Index {
    /// Prunes the log of changes. A replica that is further behind than the log loads everything
    /// again.
    ///
    /// A change goes if it is older than `before`. One that the journal lacks must also be older
    /// than `unjournaled_before`.
    pub async fn prune_changes(&self, before: Millis, unjournaled_before: Millis) -> Result<()> {
        let newest = format!(
            "SELECT COALESCE(MAX(version), 0) AS version FROM changes WHERE at < $1 \
             AND (at < $2 OR COALESCE(version < (SELECT MIN(version) {}), TRUE))",
            journal::unjournaled()
        );
        let newest = query(&newest, [time(before), time(unjournaled_before)]);
        let version = self.select_one(newest, |row| row.int("version")).await?;
        if version < 1 {
            return Ok(());
        }

        // Replicas must learn where the log begins before any of it goes.
        for statement in [
            "UPDATE index_state SET changes_after = $1 WHERE changes_after < $1",
            "DELETE FROM changes WHERE version <= $1",
            "DELETE FROM index_versions WHERE version < $1",
        ] {
            self.execute(query(statement, [int(version)])).await?;
        }
        Ok(())
    }
}
