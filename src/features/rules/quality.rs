//! Judges a table or a branch by its rules, without changing it.

use icefront_core::access::Access;
use icefront_core::catalog::Kind;
use icefront_core::error::{ErrorKind, Result};
use icefront_core::grants::Privilege;
use icefront_core::ledger::MAIN;
use icefront_core::protocol::table_state::TableState;
use icefront_core::protocol::updates::Updates;
use icefront_core::rules::{
    Act, CheckOutcome, CheckResult, Content, Delta, Inspection, RowCount, Rule, RuleMode,
};
use icefront_files::{FileError, TableFiles};

use super::RuleService;
use super::types::{Quality, QualityQuery};
use crate::authorize::Call;

impl RuleService {
    pub(super) async fn quality(&self, call: &Call, query: QualityQuery) -> Result<Quality> {
        let name = query.r#ref.as_deref().unwrap_or(MAIN);
        let applies = |access: &Access<'_>, rule: &Rule| match name {
            // The other rules judge a change, so they do not apply to `main` as a whole.
            MAIN => rule.spec.column().is_some(),
            _ => rule.spec.logic().reports_findings() || access.is_bound_by(rule),
        };
        let decide = |access: &Access<'_>| {
            let dataset = access.dataset(&query.on, Kind::Table)?;
            let rules = access
                .rules_reaching(dataset.into())
                .filter(|rule| applies(access, rule));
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

        let results = match to {
            Some(to) if !rules.is_empty() && from != Some(to) => {
                let inspection = Inspection::new(&permit, rules, &table.layout);
                let files = self.files.for_table(&permit);
                match name {
                    MAIN => judge_rows(&files, &table, to, &inspection).await?,
                    _ => judge_publish(&files, &table, to, &inspection).await?,
                }
            }
            _ => Vec::new(),
        };

        let passes = results
            .iter()
            .all(|one| one.outcome == CheckOutcome::Passed || one.mode == RuleMode::Warn);
        Ok(Quality {
            r#ref: name.to_owned(),
            snapshot: to.map(|id| id.to_string()),
            passes,
            results,
        })
    }
}

/// Judges the rows that a reader of a snapshot gets.
async fn judge_rows(
    files: &TableFiles<'_>,
    table: &TableState,
    snapshot: i64,
    inspection: &Inspection,
) -> Result<Vec<CheckResult>> {
    let read = async {
        let mut delta = read_delta(files, table, (None, Some(snapshot)), inspection).await?;
        let data: Vec<_> = delta
            .added
            .iter()
            .filter(|file| file.content == Content::Data)
            .collect();
        if data.len() < delta.added.len() && !inspection.accepts(&data) {
            delta.added = files.live_stats(table, snapshot, inspection).await?;
        }
        Ok(delta)
    };
    let delta = unless_outage(read.await)?;
    Ok(inspection.results(delta.as_ref().map_err(String::as_str)))
}

/// Judges a move of `main` to a snapshot.
async fn judge_publish(
    files: &TableFiles<'_>,
    table: &TableState,
    to: i64,
    inspection: &Inspection,
) -> Result<Vec<CheckResult>> {
    let updates = Updates::moving_main(to);
    let delta = read_delta(files, table, (table.head(MAIN), Some(to)), inspection).await;
    let is_reachable = !matches!(delta, Err(FileError::Unreachable(_)));
    let delta = unless_outage(delta)?;
    let act = Act::Commit(&updates, Some(table));
    Ok(inspection.results_of_move(act, delta.as_ref().map_err(String::as_str), is_reachable))
}

/// Files that cannot be read are a finding. A store that is down is an error.
fn unless_outage(delta: icefront_files::Result<Delta>) -> Result<Result<Delta, String>> {
    match delta {
        Err(fault) if fault.is_outage() => Err(fault.into()),
        other => Ok(other.map_err(|fault| fault.to_string())),
    }
}

/// What a move does to a table's files. A move from no snapshot brings the whole table, so its rows
/// are counted with their deletes applied.
pub(crate) async fn read_delta(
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
