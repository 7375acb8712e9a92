//! What the Index knows of its journal: where it is, how far it reaches, and who is writing it.

use std::time::Duration;

use icefront_core::error::Result;
use icefront_core::time::Millis;
use uuid::Uuid;

use super::operations;
use crate::Index;
use crate::database::Durability;
use crate::sql::{Query, Row, int, maybe_text, query, text, time};

/// A heartbeat is kept this long after a newer one has been read back, in case a slow write brings
/// it back.
const KEEP_HEARTBEATS: Duration = Duration::from_hours(1);

/// Where a journal is kept.
#[derive(Clone, PartialEq, Eq)]
pub struct JournalHome {
    pub warehouse: String,
    pub namespace: String,
}

/// What the Index knows of its journal.
pub struct JournalState {
    /// Where the journal is kept, once it has been written.
    pub home: Option<JournalHome>,
    /// The Index's own version.
    pub version: i64,
    /// The journal has every change up to this version.
    pub journaled: i64,
    /// The newest version that the journal lacks, and when the oldest change that it lacks was
    /// made.
    pub pending: Option<(i64, Millis)>,
    /// The newest version that a replica saw before the Index went back, and could not put back.
    pub lost_version: Option<i64>,
    /// Whether the Index has the heartbeat that was asked about.
    pub has_heartbeat: bool,
}

/// Returns the `FROM` and `WHERE` clauses for the changes that the journal lacks. It keeps no
/// operations, since they end by themselves and are not worth its room.
pub fn unjournaled() -> String {
    format!(
        "FROM changes WHERE version > (SELECT journaled FROM journal_state) AND table_name <> '{}'",
        operations::TABLE.name
    )
}

fn read(row: &Row) -> sqlx::Result<JournalState> {
    let home = row.maybe("warehouse")?.zip(row.maybe("namespace")?);
    Ok(JournalState {
        home: home.map(|(warehouse, namespace)| JournalHome {
            warehouse,
            namespace,
        }),
        version: row.int("last_version")?,
        journaled: row.int("journaled")?,
        pending: row
            .maybe_int("pending")?
            .zip(row.maybe_time("pending_since")?),
        lost_version: Some(row.int("lost_version")?).filter(|version| *version > 0),
        has_heartbeat: row.maybe_int("heartbeat_at")?.is_some(),
    })
}

/// Returns the statements that go with a recovery.
///
/// The Index then counts as the one that made this heartbeat, and as lacking nothing. All details
/// become stale, since the commits that it has missed may have changed any table's columns and
/// size.
pub fn mark_recovered(heartbeat: Option<Uuid>) -> Vec<Query> {
    let now = Millis::now();
    let mut statements = Vec::new();
    if let Some(heartbeat) = heartbeat {
        let insert = "INSERT INTO heartbeats (id, at) VALUES ($1, $2) ON CONFLICT DO NOTHING";
        statements.push(query(insert, [text(heartbeat), time(now)]));
    }

    let reset = "UPDATE journal_state SET lost_version = 0, writer_until = 0, recovered_at = $1";
    statements.push(query(reset, [time(now)]));

    let mark_stale = "INSERT INTO stale_details (dataset_id, since, due_at) \
        SELECT id, $1, $1 FROM datasets WHERE state = 'active' \
        ON CONFLICT (dataset_id) DO UPDATE SET since = $1, due_at = $1";
    statements.push(query(mark_stale, [time(now)]));
    statements
}

impl Index {
    /// Returns the journal's state, and whether the Index has this heartbeat.
    pub async fn journal_state(&self, heartbeat: Option<Uuid>) -> Result<JournalState> {
        let select = format!(
            "SELECT warehouse, namespace, journaled, lost_version, last_version, pending, \
             pending_since, \
             (SELECT at FROM heartbeats WHERE id = $1) AS heartbeat_at \
             FROM journal_state, index_state, \
             (SELECT MAX(version) AS pending, MIN(at) AS pending_since {}) unjournaled",
            unjournaled()
        );
        self.select_one(query(&select, [maybe_text(heartbeat)]), read)
            .await
    }

    /// Returns when the Index was last recovered. The ledger and the history of names are whole
    /// from then on.
    pub async fn recovered_at(&self) -> Result<Millis> {
        self.select_one(query("SELECT recovered_at FROM journal_state", []), |row| {
            row.time("recovered_at")
        })
        .await
    }

    /// Stores a new heartbeat, and makes its maker the journal's writer until `until`. Returns
    /// false if another replica is the writer. `previous` is the heartbeat that the journal names
    /// now.
    pub async fn claim_journal(
        &self,
        home: &JournalHome,
        heartbeat: Uuid,
        previous: Option<Uuid>,
        until: Millis,
    ) -> Result<bool> {
        let now = Millis::now();
        let claim = "UPDATE journal_state \
            SET writer = $1, writer_until = $2, warehouse = $4, namespace = $5 \
            WHERE writer_until <= $3";
        let claim = query(
            claim,
            [
                text(heartbeat),
                time(until),
                time(now),
                text(&home.warehouse),
                text(&home.namespace),
            ],
        );

        let store = "INSERT INTO heartbeats (id, at) \
            SELECT writer, $2 FROM journal_state WHERE writer = $1";
        let store = query(store, [text(heartbeat), time(now)]);

        let keep = i64::try_from(KEEP_HEARTBEATS.as_millis()).unwrap_or(i64::MAX);
        let prune =
            "DELETE FROM heartbeats WHERE at < (SELECT at - $2 FROM heartbeats WHERE id = $1)";
        let prune = query(prune, [maybe_text(previous), int(keep)]);

        let counts = self
            .execute_all(vec![claim, store, prune], Durability::Synced)
            .await?;
        Ok(counts.first() == Some(&1))
    }

    /// Ends a claim. `written` is the version that the journal now reaches, if changes were added
    /// to it.
    pub async fn release_journal(&self, heartbeat: Uuid, written: Option<i64>) -> Result<()> {
        // An Index that has gone back since the claim lacks its heartbeat. It must not note the
        // write, or its recovery would pass over the very batches that it needs.
        let advance = "UPDATE journal_state SET journaled = $1 \
            WHERE journaled < $1 AND EXISTS (SELECT 1 FROM heartbeats WHERE id = $2)";
        let statements = vec![
            query(advance, [int(written.unwrap_or(0)), text(heartbeat)]),
            query(
                "UPDATE journal_state SET writer_until = 0 WHERE writer = $1",
                [text(heartbeat)],
            ),
        ];
        self.execute_all(statements, Durability::Unsynced).await?;
        Ok(())
    }

    /// Forgets a heartbeat that the upstream has refused, so that they do not pile up where no
    /// journal can be kept.
    pub async fn forget_heartbeat(&self, heartbeat: Uuid) -> Result<()> {
        let delete = "DELETE FROM heartbeats WHERE id = $1";
        self.execute(query(delete, [text(heartbeat)])).await?;
        Ok(())
    }

    /// Tells every replica, and `recover`, that the Index lacks changes up to this version.
    pub async fn store_lost_version(&self, version: i64) -> Result<()> {
        let update = "UPDATE journal_state SET lost_version = $1 WHERE lost_version < $1";
        self.execute(query(update, [int(version)])).await?;
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use icefront_runtime::config;

    use super::*;

    #[tokio::test]
    async fn a_write_of_the_journal_is_noted_only_by_the_index_that_claimed_it() {
        let dir = tempfile::tempdir().unwrap();
        let url = format!("sqlite://{}/index.sqlite", dir.path().display());
        let settings = config::Index {
            url: Some(url.into()),
            ..config::Index::default()
        };
        let snapshots = Index::open(&settings).await.unwrap();
        let index = snapshots.index();
        let home = JournalHome {
            warehouse: "w".into(),
            namespace: "n".into(),
        };
        let claimed = Uuid::new_v4();
        assert!(
            index
                .claim_journal(&home, claimed, None, Millis::now())
                .await
                .unwrap()
        );

        let lost_in_a_restore = Uuid::new_v4();
        for (heartbeat, written, journaled) in [(claimed, 5, 5), (lost_in_a_restore, 9, 5)] {
            index
                .release_journal(heartbeat, Some(written))
                .await
                .unwrap();
            assert_eq!(
                index.journal_state(None).await.unwrap().journaled,
                journaled
            );
        }
    }
}
