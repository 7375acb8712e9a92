//! Waits for the commits that were checked before a rule was stored, so that none of them lands
//! after the rule has been acknowledged.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use icefront_core::access::Access;
use icefront_core::catalog::{CommitId, ObjectId};
use icefront_core::error::{Error, ErrorKind, Result};
use icefront_core::ledger::LedgerEntry;
use icefront_core::rules::{Rule, RuleMode};
use icefront_index::LedgerFilter;
use icefront_runtime::telemetry::Wait;
use icefront_upstream::retry_delays;
use tokio::time::timeout;

use super::RuleService;
use crate::authorize::Call;

/// How long after a rule's `since` a commit may still have missed it: storing the rule takes time,
/// and clocks differ.
const STORING_TIME: Duration = Duration::from_mins(1);

/// Commits that may still land, each with its table's full name if the caller may see it.
type OpenCommits = BTreeMap<CommitId, Option<Vec<String>>>;

impl RuleService {
    /// Waits for the commits that may have missed these rules, which are stored already. If the
    /// wait fails, the error begins with `done`, and advises `repeat`.
    pub(crate) async fn wait_for_earlier_commits(
        &self,
        call: &Call,
        rules: &[Rule],
        done: &str,
        repeat: &str,
    ) -> Result<()> {
        let refusing: Vec<_> = rules
            .iter()
            .filter(|rule| rule.mode == RuleMode::Refuse)
            .collect();
        let Some(workspace) = refusing.first().map(|rule| rule.workspace) else {
            return Ok(());
        };

        let mut earlier = OpenCommits::new();
        let wait = async {
            earlier = self.commits_that_missed(call, workspace, &refusing).await?;
            for pause in retry_delays() {
                if earlier.is_empty() {
                    break;
                }
                Wait::Upstream.sleep(pause).await;
                let entries = self.open_entries(workspace).await?;
                let still_open: BTreeSet<_> = entries.iter().map(|entry| entry.commit).collect();
                earlier.retain(|commit, _| still_open.contains(commit));
            }
            Ok::<_, Error>(())
        };
        let waited = timeout(self.config.commits.wait, wait).await;

        let doubt = match earlier.first_key_value() {
            None if matches!(waited, Ok(Ok(()))) => return Ok(()),
            None => "icefront could not find out whether an earlier commit is still on its way"
                .to_owned(),
            Some((commit, table)) => {
                let table = table
                    .as_ref()
                    .map_or_else(|| "a table".to_owned(), |names| names.join("."));
                format!("the earlier commit {commit} to {table} is still on its way, and may land")
            }
        };
        let message =
            format!("{done}, and binds every new commit. But {doubt}. {repeat} to wait again");
        Err(match waited {
            Ok(Err(error)) => error.reworded(ErrorKind::StateUnknown, message),
            _ => ErrorKind::StateUnknown.with(message),
        })
    }

    /// Finds the open commits that one of the rules reaches, and that may have been checked without
    /// it.
    async fn commits_that_missed(
        &self,
        call: &Call,
        workspace: ObjectId,
        rules: &[&Rule],
    ) -> Result<OpenCommits> {
        let entries = self.open_entries(workspace).await?;
        let find = |access: &Access<'_>| {
            let mut commits = OpenCommits::new();
            for entry in &entries {
                let may_have_missed = rules.iter().any(|rule| {
                    entry.created_at < rule.since + STORING_TIME
                        && access.is_within(entry.dataset, &[rule.on])
                });
                if may_have_missed {
                    commits.insert(entry.commit, access.path_of(entry.dataset));
                }
            }
            Ok(commits)
        };
        self.authorizer.read(call, find).await
    }

    /// Reads the ledger's entries for every commit in the workspace that may still land.
    async fn open_entries(&self, workspace: ObjectId) -> Result<Vec<LedgerEntry>> {
        let filter = LedgerFilter {
            open_only: true,
            with_watched: true,
            ..LedgerFilter::of(workspace, u32::MAX)
        };
        self.index.entries(filter).await
    }
}
