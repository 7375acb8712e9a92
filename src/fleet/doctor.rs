//! The part of `doctor` that needs the Index and the upstream.

use super::{Finding, Fleet, Verdict, retried, upstream_path, why};
use crate::config::Readers;
use crate::model::ObjectId;
use crate::policy::Permit;
use crate::storage::Mode;
use crate::upstream::{Delegation, Presence};

impl Fleet {
    pub fn check_index(&self) -> Finding {
        let snapshot = self.system.snapshot();
        let size = format!(
            "{} workspaces and {} datasets",
            snapshot.workspaces().count(),
            snapshot.datasets().len()
        );
        Finding::new(Verdict::Ok, "index", size)
    }

    pub async fn check_warehouses(&self) -> Vec<Finding> {
        let mut findings = Vec::new();
        for workspace in self.system.snapshot().workspaces() {
            let about = format!("warehouse {} of {}", workspace.warehouse, workspace.name);
            findings.push(match retried(|| self.upstream.discover(&workspace.warehouse)).await {
                Ok(_) => Finding::new(Verdict::Ok, "upstream", format!("{about} answers")),
                Err(failure) if failure.refused_with().is_some() => {
                    Finding::new(Verdict::Wrong, "upstream", format!("{about}: {}", why(failure)))
                }
                Err(failure) => {
                    Finding::new(Verdict::CouldNotTell, "upstream", format!("{about}: {}", why(failure)))
                }
            });
        }
        findings
    }

    /// Looks at a table that a running gateway has just made. That gateway's settings may not be these.
    pub async fn check_new_table(&self, id: ObjectId) -> Vec<Finding> {
        let one = |verdict, detail: String| vec![Finding::new(verdict, "birth", detail)];
        if let Err(error) = self.index.refresh().await {
            return one(Verdict::CouldNotTell, error.message);
        }
        let snapshot = self.system.snapshot();
        let Some(dataset) = snapshot.dataset(id) else {
            return one(Verdict::Wrong, "the running gateway uses another Index than this config".to_owned());
        };
        let (permit, created_as, env) =
            (self.system.permit(dataset), upstream_path(dataset), &self.config.env);
        match self.find_patiently(&permit).await {
            Presence::Unknown(failure) => one(Verdict::CouldNotTell, why(failure)),
            Presence::Absent => one(
                Verdict::Wrong,
                format!("{created_as} is not in this config's upstream; the running gateway uses another"),
            ),
            Presence::Present(_) if !dataset.upstream.is_in_env(env) => one(
                Verdict::Wrong,
                format!("a new table was born as {created_as}, and this config's env is {env}"),
            ),
            Presence::Present(_) => [
                one(Verdict::Ok, format!("a new table was born as {created_as}")),
                vec![self.check_storage(&permit).await],
            ]
            .concat(),
        }
    }

    /// Does for this table what a reader's load would.
    async fn check_storage(&self, permit: &Permit) -> Finding {
        let readers = self.config.storage.readers.unwrap_or(Readers::SignOnly);
        let mode = match readers {
            Readers::ShareWriteCredentials => {
                return Finding::new(
                    Verdict::Note,
                    "storage",
                    "share-write-credentials: every reader can write and delete files",
                );
            }
            Readers::Sts => Mode::Sts,
            Readers::ReaderIdentity => Mode::ReaderIdentity(Delegation::Any),
            Readers::SignOnly => Mode::SignOnly,
        };
        let (verdict, detail) = match self.storage.access(permit, mode).await {
            Err(error) => (Verdict::CouldNotTell, error.message),
            Ok(storage) if storage.has_keys() => (Verdict::Ok, "readers get keys".to_owned()),
            Ok(_) if permit.dataset().locations.iter().all(|at| at.local_path().is_some()) => {
                (Verdict::Note, "tables are local files, which grants cannot protect".to_owned())
            }
            Ok(storage) if mode == Mode::SignOnly && storage.upstream_signer().is_some() => {
                (Verdict::Note, "readers get remote signing. DuckDB and Polars cannot sign, so their read-only users cannot read".to_owned())
            }
            Ok(_) => (Verdict::Wrong, "readers get no keys, so they can read only by signing or with access of their own".to_owned()),
        };
        Finding::new(verdict, "storage", format!("{readers}: {detail}"))
    }
}
