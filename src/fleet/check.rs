//! `check` finds datasets whose upstream namespace is not one env token. It reads only the Index.

use icefront_core::access::Permit;
use icefront_core::catalog::fold;
use icefront_core::error::Result;
use icefront_core::protocol::path::SEPARATOR;
use icefront_runtime::config::is_plain_name;

use super::upstream_names::USUAL_ENVS;
use super::{Finding, Fleet, Verdict};

impl Fleet {
    /// Checks the upstream namespace of each dataset that has a table. `extra_envs` are accepted
    /// beside the config's env and the usual ones.
    pub(crate) fn check_upstream_names(
        &self,
        workspace: Option<&str>,
        extra_envs: &[String],
    ) -> Result<Vec<Finding>> {
        let permits = self.datasets_with_tables(workspace)?;
        let findings = permits
            .iter()
            .map(|permit| self.check_namespace(permit, extra_envs).about(permit));
        Ok(findings.collect())
    }

    fn check_namespace(&self, permit: &Permit, extra_envs: &[String]) -> Finding {
        let wrong = |topic, detail: &str| {
            Finding::new(
                Verdict::Wrong,
                topic,
                format!("{detail}; see `consolidate`"),
            )
        };

        let namespace = permit.dataset().upstream_namespace();
        if namespace.contains(SEPARATOR) {
            return wrong("several levels", "its namespace has more than one level");
        }

        let folded = fold(namespace);
        let has_workspace_name = folded
            .split(['_', '-', SEPARATOR])
            .any(|word| word == fold(permit.workspace_name()));
        let has_workspace_id = folded.contains(&permit.dataset().workspace.to_string());
        if (has_workspace_name || has_workspace_id) && folded != self.config.env {
            return wrong("holds the tenant", "its namespace names its workspace");
        }

        let is_known_env = USUAL_ENVS.contains(&namespace)
            || namespace == self.config.env
            || extra_envs.iter().any(|env| env == namespace);
        if !is_plain_name(namespace) || !is_known_env {
            return wrong("not an env", "its namespace is not an env token");
        }

        Finding::new(Verdict::Ok, "in an env", "")
    }
}
