//! Judges a table or a branch by its expectations, without changing it.

use icefront_core::access::Access;
use icefront_core::catalog::Kind;
use icefront_core::error::{ErrorKind, Result};
use icefront_core::grants::Privilege;
use icefront_core::ledger::MAIN;
use icefront_core::rules::{CheckOutcome, Inspection, RuleMode, RuleSpec};
use icefront_files::FileError;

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
            results = match files.delta(&table, (from, to), &inspection).await {
                Ok(delta) => inspection.results(Ok(&delta)),
                Err(fault @ FileError::Transient(_)) => return Err(fault.into()),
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
