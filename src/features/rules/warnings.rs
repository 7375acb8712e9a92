//! Warns when a rule depends on files that the gateway cannot read.

use std::collections::{BTreeMap, BTreeSet};

use futures_util::future::join_all;
use icefront_core::access::{Access, Permit};
use icefront_core::rules::Rule;
use icefront_files::FileError;

use super::RuleService;
use crate::authorize::Call;

/// In how many stores one request tries whether files can be read.
const MAX_STORES_TRIED: usize = 32;

impl RuleService {
    /// Returns a warning for each store whose files one of these rules needs, and which the gateway
    /// cannot read.
    pub(crate) async fn unreachable_file_warnings(
        &self,
        call: &Call,
        rules: &[Rule],
    ) -> Vec<String> {
        let mut consequences = BTreeSet::new();
        for rule in rules {
            if let Some(consequence) = rule.spec.logic().unreachable_files_warning(rule.mode) {
                consequences.insert((rule.on, consequence));
            }
        }
        if consequences.is_empty() {
            return Vec::new();
        }

        let choose_tables = |access: &Access<'_>| {
            let mut tables = BTreeMap::new();
            for (on, consequence) in &consequences {
                for (store, permit) in access.one_table_per_store(*on) {
                    tables.entry((store, *consequence)).or_insert(permit);
                }
            }
            Ok(tables)
        };
        let tables = self
            .authorizer
            .read(call, choose_tables)
            .await
            .unwrap_or_default();

        let mut checks = Vec::new();
        for ((_, consequence), permit) in tables.iter().take(MAX_STORES_TRIED) {
            checks.push(self.warning_for_table(permit, consequence));
        }
        join_all(checks).await.into_iter().flatten().collect()
    }

    /// Tries to reach one table's files, and returns a warning if that fails.
    async fn warning_for_table(&self, permit: &Permit, consequence: &str) -> Option<String> {
        let fault = self.files.for_table(permit).check_reachable().await.err()?;
        let table = permit.path().join(".");
        Some(match fault {
            FileError::Unreachable(why) => format!(
                "The files of {table} are out of reach: {why}. For it and the tables beside it, {consequence}"
            ),
            fault => format!(
                "icefront could not find out whether it can read the files of {table}: {fault}"
            ),
        })
    }
}
