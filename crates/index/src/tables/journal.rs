//! What the Index knows of its journal: where it is, how far it reaches, and who is writing it.

use std::time::Duration;

use icefront_core::error::Result;
use icefront_core::time::Millis;
use uuid::Uuid;

use super::operations;
use crate::Index;
use crate::database::Durability;
use crate::sql::{Query, Row, int, maybe_text, query, text, time};

/// A heartbeat is kept this long after a newer one has been read back, in case a slow write brings it back.
const KEEP_HEARTBEATS: Duration = Duration::from_hours(1);

/// Where a journal is kept.
#[derive(Clone, PartialEq, Eq)]
pub struct JournalHome {
    pub warehouse: String,
    pub namespace: String,
}

pub struct JournalState {
    pub home: Option<JournalHome>,
    /// The Index's own version.
    pub version: i64,
    /// The journal has every change up to this version.
    pub journaled: i64,
    /// The newest version that it lacks, and when the oldest was made.
    pub pending: Option<(i64, Millis)>,
    /// The newest version that a replica saw before the Index went back, and could not put back.
    pub lost_version: Option<i64>,
    /// Whether the Index has the heartbeat that was asked about.
    pub has_heartbeat: bool,
}

/// The changes that the journal lacks. Operations end by themselves, and are not worth its room.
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

/// The statements that go with a recovery: the Index counts as the one that made this heartbeat, and lacks nothing.
/// The commits that it has missed may have changed any table's columns and size.
pub fn recovered(heartbeat: Option<Uuid>) -> Vec<Query> {
    let insert = "INSERT INTO heartbeats (id, at) VALUES ($1, $2) ON CONFLICT DO NOTHING";
    let known = heartbeat.map(|id| query(insert, [text(id), time(Millis::now())]));
    let stale = "INSERT INTO stale_details (dataset_id, since, due_at) SELECT id, $1, $1 FROM datasets WHERE state = 'active' \
        ON CONFLICT (dataset_id) DO UPDATE SET since = $1, due_at = $1";
    let whole = "UPDATE journal_state SET lost_version = 0, writer_until = 0, recovered_at = $1";
    known
        .into_iter()
        .chain([whole, stale].map(|statement| query(statement, [time(Millis::now())])))
        .collect()
}

impl Index {
    pub async fn journal_state(&self, heartbeat: Option<Uuid>) -> Result<JournalState> {
        let select = format!(
            "SELECT warehouse, namespace, journaled, lost_version, last_version, pending, pending_since, \
             (SELECT at FROM heartbeats WHERE id = $1) AS heartbeat_at \
             FROM journal_state, index_state, (SELECT MAX(version) AS pending, MIN(at) AS pending_since {}) unjournaled",
            unjournaled()
        );
        self.select_one(query(&select, [maybe_text(heartbeat)]), read)
            .await
    }

    /// The ledger and the history of names are whole from this time on.
    pub async fn recovered_at(&self) -> Result<Millis> {
        self.select_one(query("SELECT recovered_at FROM journal_state", []), |row| {
            row.time("recovered_at")
        })
        .await
    }

    /// Stores a new heartbeat, and makes its maker the journal's writer until then. False if another replica is.
    /// `previous` is the heartbeat that the journal names now.
    pub async fn claim_journal(
        &self,
        home: &JournalHome,
        heartbeat: Uuid,
        previous: Option<Uuid>,
        until: Millis,
    ) -> Result<bool> {
        let claim = "UPDATE journal_state SET writer = $1, writer_until = $2, warehouse = $4, namespace = $5 WHERE writer_until <= $3";
        let keep = i64::try_from(KEEP_HEARTBEATS.as_millis()).unwrap_or(i64::MAX);
        let statements = vec![
            query(
                claim,
                [
                    text(heartbeat),
                    time(until),
                    time(Millis::now()),
                    text(&home.warehouse),
                    text(&home.namespace),
                ],
            ),
            query(
                "INSERT INTO heartbeats (id, at) SELECT writer, $2 FROM journal_state WHERE writer = $1",
                [text(heartbeat), time(Millis::now())],
            ),
            query(
                "DELETE FROM heartbeats WHERE at < (SELECT at - $2 FROM heartbeats WHERE id = $1)",
                [maybe_text(previous), int(keep)],
            ),
        ];
        Ok(self
            .execute_all(statements, Durability::Synced)
            .await?
            .first()
            == Some(&1))
    }

    /// Ends a claim. `written` is the version that the journal now reaches, if changes were added to it.
    pub async fn release_journal(&self, heartbeat: Uuid, written: Option<i64>) -> Result<()> {
        let statements = vec![
            query(
                "UPDATE journal_state SET journaled = $1 WHERE journaled < $1",
                [int(written.unwrap_or(0))],
            ),
            query(
                "UPDATE journal_state SET writer_until = 0 WHERE writer = $1",
                [text(heartbeat)],
            ),
        ];
        self.execute_all(statements, Durability::Unsynced)
            .await
            .map(drop)
    }

    /// Forgets a heartbeat that the upstream has refused, so that they do not pile up where no journal can be kept.
    pub async fn forget_heartbeat(&self, heartbeat: Uuid) -> Result<()> {
        self.execute(query(
            "DELETE FROM heartbeats WHERE id = $1",
            [text(heartbeat)],
        ))
        .await
        .map(drop)
    }

    /// Tells every replica, and `recover`, that the Index lacks changes up to this version.
    pub async fn store_lost_version(&self, version: i64) -> Result<()> {
        let update = "UPDATE journal_state SET lost_version = $1 WHERE lost_version < $1";
        self.execute(query(update, [int(version)])).await.map(drop)
    }
}
