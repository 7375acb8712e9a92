//! The checks of `doctor` that need the Index, the upstream, the issuers or the object store.

use bytes::Bytes;
use icefront_core::access::Permit;
use icefront_core::catalog::{Container, Location, ObjectId};
use icefront_core::error::Result;
use icefront_core::protocol::metadata::Placement;
use icefront_files::FileError;
use icefront_runtime::config::Readers;
use icefront_upstream::http::Reply;
use icefront_upstream::{Delegation, Feature, Presence, Warehouse};

use super::upstream_names::upstream_path;
use super::{Finding, Fleet, Verdict, failure_text, with_retries};
use crate::auth::Tokens;
use crate::storage::{StorageAccess, StorageMode};

impl Fleet {
    /// Reports the size of the Index, and warns if other database roles can reach it.
    pub(crate) async fn check_index(&self) -> Vec<Finding> {
        let snapshot = self.system.snapshot();
        let place = match self.index.schema() {
            Some(schema) => format!(", in the schema {schema}"),
            None => String::new(),
        };
        let size = format!(
            "{} workspaces and {} datasets{place}",
            snapshot.workspaces().count(),
            snapshot.datasets().len()
        );
        let mut findings = vec![Finding::new(Verdict::Ok, "index", size)];

        match self.index.other_roles().await {
            Ok(roles) if roles.is_empty() => {}
            Ok(roles) => {
                let detail = format!(
                    "warning: other database roles can read or change the Index: {}. \
                     One that can change it is an admin of everything, \
                     and so is a reader unless `auth.signing_key` is set. Revoke their rights",
                    roles.join(", ")
                );
                findings.push(Finding::new(Verdict::Note, "exposed", detail));
            }
            Err(error) => {
                findings.push(Finding::new(
                    Verdict::CouldNotTell,
                    "exposed",
                    error.message,
                ));
            }
        }
        findings
    }

    /// Checks that each issuer publishes a signing key.
    pub(crate) async fn check_issuers(tokens: &Tokens) -> Vec<Finding> {
        let mut findings = Vec::new();
        for (name, key_count) in tokens.count_issuer_keys().await {
            let (verdict, detail) = match key_count {
                Ok(0) => (
                    Verdict::Wrong,
                    format!("{name} publishes no key that signs"),
                ),
                Ok(count) => (Verdict::Ok, format!("{name} has {count} keys")),
                Err(error) => (
                    Verdict::CouldNotTell,
                    format!("the keys of {name}: {error:#}"),
                ),
            };
            findings.push(Finding::new(verdict, "issuer", detail));
        }
        findings
    }

    /// Says whose a user's token is, or all that it lacks.
    pub(crate) async fn check_token(tokens: &Tokens, token: &str) -> Vec<Finding> {
        let finding = |verdict, detail: String| Finding::new(verdict, "token", detail);
        let diagnosis = match tokens.diagnose(token).await {
            Ok(diagnosis) => diagnosis,
            Err(error) => return vec![finding(Verdict::Wrong, error.to_string())],
        };

        let faults = diagnosis.faults.into_iter();
        let mut findings: Vec<_> = faults.map(|fault| finding(Verdict::Wrong, fault)).collect();
        if let Some((name, mut groups)) = diagnosis.accepted_as {
            groups.insert(0, format!("it is of {name}"));
            findings.push(finding(Verdict::Ok, groups.join(", in ")));
        }
        findings.extend(
            diagnosis
                .lack_of_groups
                .map(|lack| finding(Verdict::Note, lack)),
        );
        findings
    }

    /// Checks that the upstream answers for each workspace's warehouse.
    pub(crate) async fn check_warehouses(&self) -> Vec<Finding> {
        let mut findings = Vec::new();
        for workspace in self.system.snapshot().workspaces() {
            let label = format!("warehouse {} of {}", workspace.warehouse, workspace.name);
            let discovered = with_retries(|| self.upstream.discover(&workspace.warehouse)).await;
            let verdict = match &discovered {
                Ok(_) => Verdict::Ok,
                Err(failure) if failure.refusal_status().is_some() => Verdict::Wrong,
                Err(_) => Verdict::CouldNotTell,
            };
            let detail = match discovered {
                Ok(warehouse) => format!("{label} answers: {}", describe_warehouse(&warehouse)),
                Err(failure) => format!("{label}: {}", failure_text(failure)),
            };
            findings.push(Finding::new(verdict, "upstream", detail));
        }
        findings
    }

    /// Checks that the journal has the Index's changes, and can be written.
    pub(crate) async fn check_journal(&self) -> Finding {
        self.try_journal().await.unwrap_or_else(|error| {
            let detail = format!("a backup could not be brought up to date: {error}");
            Finding::new(Verdict::Note, "journal", detail)
        })
    }

    async fn try_journal(&self) -> Result<Finding> {
        if self.journal.plan_recovery(false).await?.is_some() {
            let detail = "the Index is a copy, or lacks changes; see `recover`";
            return Ok(Finding::new(Verdict::Wrong, "journal", detail));
        }
        self.journal.start().await;
        self.journal.flush().await?;
        Ok(Finding::new(
            Verdict::Ok,
            "journal",
            "the upstream keeps it",
        ))
    }

    /// Checks a table that a running gateway has just made. That gateway may have another config.
    pub(crate) async fn check_new_table(&self, id: ObjectId) -> Vec<Finding> {
        let report = |verdict, detail: &str| vec![Finding::new(verdict, "birth", detail)];

        if let Err(error) = self.index.refresh().await {
            return report(Verdict::CouldNotTell, &error.message);
        }
        let snapshot = self.system.snapshot();
        let Some(dataset) = snapshot.dataset(id) else {
            let detail = "the running gateway uses another Index than this config";
            return report(Verdict::Wrong, detail);
        };

        let permit = self.system.permit(dataset);
        let created_as = upstream_path(dataset);
        let loaded = match self.load_with_retries(&permit).await {
            Presence::Present(loaded) => loaded,
            Presence::Unknown(failure) => {
                return report(Verdict::CouldNotTell, &failure_text(failure));
            }
            Presence::Absent => {
                let detail = format!(
                    "{created_as} is not in this config's upstream; \
                     the running gateway uses another"
                );
                return report(Verdict::Wrong, &detail);
            }
        };
        let env = &self.config.env;
        if !dataset.upstream.is_in_env(env) {
            let detail =
                format!("a new table was born as {created_as}, and this config's env is {env}");
            return report(Verdict::Wrong, &detail);
        }

        let mut findings = report(
            Verdict::Ok,
            &format!("a new table was born as {created_as}"),
        );
        findings.push(self.check_storage(&permit, &loaded).await);
        if let Some(schema) = snapshot.container(dataset.schema) {
            findings.push(check_schema(schema));
        }
        findings
    }

    /// Gets storage access to a table as a reader's load would, and reports what it allows.
    async fn check_storage(&self, permit: &Permit, loaded: &Reply) -> Finding {
        let readers = self.config.storage.readers.unwrap_or(Readers::SignOnly);
        let mode = match readers {
            Readers::ShareWriteCredentials => {
                let detail = "share-write-credentials: every reader can write and delete files";
                return Finding::new(Verdict::Note, "storage", detail);
            }
            Readers::Sts | Readers::R2 => StorageMode::OwnKeys(None),
            Readers::ReaderIdentity => StorageMode::ReaderIdentity(Delegation::Any),
            Readers::SignOnly => StorageMode::SignOnly,
        };

        let locations = &permit.dataset().locations;
        let is_local = locations
            .iter()
            .all(|location| location.local_path().is_some());
        let (verdict, detail) = match self.storage.access(permit, mode).await {
            Err(error) => (Verdict::CouldNotTell, error.message),
            Ok(storage) if storage.has_keys() => self.try_keys(loaded, &storage).await,
            Ok(_) if is_local => {
                let detail = "tables are local files, which grants cannot protect";
                (Verdict::Note, detail.to_owned())
            }
            Ok(storage) if mode == StorageMode::SignOnly && storage.upstream_signer().is_some() => {
                let detail = "readers get remote signing. \
                              DuckDB and Polars cannot sign, so their read-only users cannot read";
                (Verdict::Note, detail.to_owned())
            }
            Ok(_) => {
                let detail = "readers get no keys, \
                              so they can read only by signing or with access of their own";
                (Verdict::Wrong, detail.to_owned())
            }
        };
        Finding::new(verdict, "storage", format!("{readers}: {detail}"))
    }

    /// Reads the table's metadata file with a reader's keys, and tries to write a file beside it.
    async fn try_keys(&self, loaded: &Reply, storage: &StorageAccess) -> (Verdict, String) {
        let metadata_location = loaded
            .metadata::<Placement>()
            .ok()
            .and_then(|table| table.metadata_location)
            .unwrap_or_default();
        let metadata_file = Location::parse(&metadata_location).ok();
        let Some(metadata_file) = metadata_file.filter(|file| file.in_s3().is_some()) else {
            let detail = "readers get keys, which were not tried, since the store is not S3";
            return (Verdict::Ok, detail.to_owned());
        };

        let settings = storage.settings_for_file(&metadata_file);
        let store = self.files.with_settings(settings, None);
        let trial_file = format!("{metadata_location}.doctor");
        let read = store.read(&metadata_location).await;
        let write = store.write(&trial_file, Bytes::new()).await;

        match (read, write) {
            (_, Ok(())) => (Verdict::Wrong, "readers get keys that can write".to_owned()),
            (Ok(_), Err(FileError::Refused { .. })) => (
                Verdict::Ok,
                "readers get keys that read a table and cannot write it".to_owned(),
            ),
            (Err(FileError::Refused { status, .. }), _) => (
                Verdict::Wrong,
                format!("readers get keys, and the store answers {status} to a read with them"),
            ),
            (Err(fault @ FileError::Invalid(_)), _) => (
                Verdict::Wrong,
                format!("readers get keys, and a read with them fails: {fault}"),
            ),
            _ => (
                Verdict::CouldNotTell,
                "readers get keys, and the store gave no answer to a trial of them".to_owned(),
            ),
        }
    }
}

/// Describes a warehouse's flavor and what it lacks, such as `flavor nessie, without views`.
fn describe_warehouse(warehouse: &Warehouse) -> String {
    let wanted = [
        (Feature::Transactions, "transactions"),
        (Feature::Views, "views"),
        (Feature::Register, "register"),
    ];
    let lacking: Vec<_> = wanted
        .iter()
        .filter(|(feature, _)| !warehouse.has(*feature))
        .map(|(_, name)| *name)
        .collect();

    if lacking.is_empty() {
        format!("flavor {}", warehouse.flavor)
    } else {
        format!(
            "flavor {}, without {}",
            warehouse.flavor,
            lacking.join(" or ")
        )
    }
}

/// Checks that a schema has what dbt and dlt need in order to write in it.
fn check_schema(schema: &Container) -> Finding {
    let rebuilds = if schema.keeps_rebuilds() {
        "keeps its grants"
    } else {
        "loses its grants: dbt and dlt need icefront.rebuilds=keep"
    };
    let locations = if schema.location().is_some() {
        "anyone who may create can choose one under the schema's"
    } else {
        "choosing one, as dlt does, takes TABLE_REGISTER, since the schema has no `location`"
    };
    let verdict = if schema.keeps_rebuilds() && schema.location().is_some() {
        Verdict::Ok
    } else {
        Verdict::Note
    };

    let detail = format!(
        "in {}, a rebuilt table {rebuilds}. As for locations, {locations}",
        schema.name
    );
    Finding::new(verdict, "schema", detail)
}
