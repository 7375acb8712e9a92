//! Judges a table or a branch by its expectations, without changing it.

use icefront_core::access::Access;
use icefront_core::catalog::Kind;
use icefront_core::error::{ErrorKind, Result};
use icefront_core::grants::Privilege;
use icefront_core::ledger::MAIN;
use icefront_core::protocol::table_state::TableState;
use icefront_core::rules::{
    CheckOutcome, Content, Delta, Inspection, RowCount, RuleMode, RuleSpec,
};
use icefront_files::TableFiles;

use super::RuleService;
use super::types::{Quality, QualityQuery};
use crate::authorize::Call;

impl RuleService {
    pub(super) async fn quality(&self, call: &Call, query: QualityQuery) -> Result<Quality> {
        let name = query.r#ref.as_deref().unwrap_or(MAIN);
        // A check of row counts judges a change, so it does not apply to `main` as a whole.
        let applies = |spec: &RuleSpec| {
            spec.logic().reports_findings() && (name != MAIN || spec.column().is_some())
        };
        let decide = |access: &Access<'_>| {
            let dataset = access.dataset(&query.on, Kind::Table)?;
            let rules = access
                .rules_reaching(dataset.into())
                .filter(|rule| applies(&rule.spec));
            let rules: Vec<_> = rules.cloned().collect();
            Ok((access.permit(dataset, Privilege::ReadData)?, rules))
        };
        self.index.refresh().await?;
        let (permit, rules) = self.authorizer.read(call, decide).await?;

        let table = self.upstream.table_state(&permit).await?;
        // A branch is compared with `main`, and `main` with an empty table.
        let from = table.head(MAIN).filter(|_| name != MAIN);
        let to = table.head(name);
        if to.is_none() && name != MAIN {
            return Err(
                ErrorKind::NotFound.with(format!("{} has no branch or tag {name:?}", query.on))
            );
        }

        let mut results = Vec::new();
        if !rules.is_empty() && from != to {
            let inspection = Inspection::new(&permit, rules, &table.layout);
            let files = self.files.for_table(&permit);
            results = match read_delta(&files, &table, (from, to), &inspection).await {
                Ok(delta) => inspection.results(Ok(&delta)),
                Err(fault) if fault.is_outage() => return Err(fault.into()),
                Err(fault) => inspection.results(Err(&fault.to_string())),
            };
        }

        let passes = results
            .iter()
            .all(|one| one.outcome == CheckOutcome::Passed || one.mode == RuleMode::Warn);
        Ok(Quality {
            snapshot: to.map(|id| id.to_string()),
            passes,
            results,
        })
    }
}

/// What a move does to a table's files. A move from no snapshot brings the whole table, so its rows
/// are counted with their deletes applied.
async fn read_delta(
    files: &TableFiles<'_>,
    table: &TableState,
    (from, to): (Option<i64>, Option<i64>),
    inspection: &Inspection,
) -> icefront_files::Result<Delta> {
    let mut delta = files.delta(table, (from, to), inspection).await?;
    let (data, deletes): (Vec<_>, Vec<_>) = delta
        .added
        .iter()
        .partition(|file| file.content == Content::Data);
    if let (None, Some(snapshot)) = (from, to)
        && !deletes.is_empty()
    {
        let exact = files.count_rows(table, snapshot).await.ok();
        let stored = data.iter().map(|file| file.rows);
        delta.live_rows_added = Some(RowCount {
            least: exact.unwrap_or(0),
            most: exact.unwrap_or_else(|| stored.fold(0, u64::saturating_add)),
        });
    }
    Ok(delta)
}
