//! Who wrote a table: its snapshots, joined to the ledger.

use std::collections::HashMap;

use serde::Serialize;

use crate::model::{Entry, ErrorKind, Ident, Kind, Millis, Privilege, Result, Status, Totals};
use crate::policy::Permit;
use crate::service::load::garbled;
use crate::service::{Call, Gateway};
use crate::upstream::Load;
use crate::upstream::http::Reply;
use crate::wire::metadata::{self, Answer, History};

#[derive(Serialize)]
pub struct Written {
    pub snapshot_id: String,
    #[serde(skip)]
    pub time: Millis,
    at: String,
    current: bool,
    change: Option<String>,
    rows: Option<i64>,
    /// These two are what the snapshot's stamp says.
    pub operation_id: Option<String>,
    pub principal: Option<String>,
    /// These three are from the ledger. Without them, anyone who could write the files could have made the stamp.
    pub status: Option<Status>,
    executor: Option<String>,
    engine: Option<String>,
}

impl Gateway {
    /// Newest first. Whoever can load the table can read its stamps, so this takes no more.
    pub async fn history(&self, call: &Call, on: &[String], snapshot: Option<i64>) -> Result<Vec<Written>> {
        let ident = Ident::from_path(on)?;
        let permit = self
            .decide(call, |access| access.permit(access.dataset(&ident, Kind::Table)?, Privilege::ReadData))
            .await?;
        let mut history = self.written(&permit, &self.upstream.load(&permit, Load::default()).await?).await?;
        let Some(wanted) = snapshot.map(|id| id.to_string()) else { return Ok(history) };
        history.retain(|one| one.snapshot_id == wanted);
        if history.is_empty() {
            return Err(ErrorKind::NotFound.with(format!(
                "{ident} has no snapshot {wanted}. If it has expired, the ledger may still have it"
            )));
        }
        Ok(history)
    }

    pub(in crate::service) async fn written(&self, permit: &Permit, loaded: &Reply) -> Result<Vec<Written>> {
        let mut table =
            metadata::read::<Answer<History>>(&loaded.body).map_err(|error| garbled(&error))?.metadata;
        // Who wrote a shared table is its provider's business.
        let is_own = !permit.is_shared();
        let entries = if is_own { self.index.history(permit.dataset().id).await? } else { Vec::new() };
        let by_file: HashMap<(i64, &str), &Entry> = entries
            .iter()
            .flat_map(|entry| {
                entry
                    .evidence
                    .snapshots
                    .iter()
                    .map(move |added| ((added.id, added.manifest_list.as_str()), entry))
            })
            .collect();
        table
            .snapshots
            .sort_by_key(|snapshot| std::cmp::Reverse((snapshot.sequence_number, snapshot.timestamp_ms)));
        let written = table.snapshots.iter().map(|snapshot| {
            let entry =
                by_file.get(&(snapshot.snapshot_id, snapshot.manifest_list.as_deref().unwrap_or_default()));
            let stamped = |key: &str| {
                snapshot
                    .summary
                    .get(&format!("{}.{key}", self.config.commits.prefix))
                    .filter(|_| is_own)
                    .cloned()
            };
            Written {
                snapshot_id: snapshot.snapshot_id.to_string(),
                time: Millis(snapshot.timestamp_ms),
                at: Millis(snapshot.timestamp_ms).to_string(),
                current: table.current_snapshot_id == Some(snapshot.snapshot_id),
                change: snapshot.summary.get("operation").cloned(),
                rows: Totals::from_summary(|key| snapshot.summary.get(key).cloned()).rows,
                operation_id: stamped("operation-id"),
                principal: stamped("principal"),
                status: entry.map(|entry| entry.status),
                executor: entry.map(|entry| entry.executor_name.clone()),
                engine: entry.map(|entry| entry.engine.clone()),
            }
        });
        Ok(written.collect())
    }
}
