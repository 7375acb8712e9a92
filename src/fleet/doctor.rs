//! The part of `doctor` that needs the Index, the upstream, the issuers and the store.

use http::{Method, StatusCode};
use icefront_core::access::Permit;
use icefront_core::catalog::{Container, Location, ObjectId};
use icefront_core::protocol::metadata::Placement;
use icefront_runtime::config::Readers;
use icefront_upstream::http::Reply;
use icefront_upstream::{Delegation, Feature, Presence, S3Request, Warehouse};

use super::{Finding, Fleet, Verdict, retried, upstream_path, why};
use crate::auth::Tokens;
use crate::storage::{Mode, StorageAccess};

/// Such as `flavor nessie, without views`.
fn described(warehouse: &Warehouse) -> String {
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
    let without = if lacking.is_empty() {
        String::new()
    } else {
        format!(", without {}", lacking.join(" or "))
    };
    format!("flavor {}{without}", warehouse.flavor)
}

/// What dbt and dlt need of the schema that they write in.
fn check_schema(schema: &Container) -> Finding {
    let rebuilds = if schema.keeps_rebuilds() {
        "keeps its grants"
    } else {
        "loses its grants: dbt and dlt need icefront.rebuilds=keep"
    };
    let places = if schema.location().is_some() {
        "anyone who may create can choose one under the schema's"
    } else {
        "choosing one, as dlt does, takes TABLE_REGISTER, since the schema has no `location`"
    };
    let verdict = if schema.keeps_rebuilds() && schema.location().is_some() {
        Verdict::Ok
    } else {
        Verdict::Note
    };
    Finding::new(
        verdict,
        "schema",
        format!(
            "in {}, a rebuilt table {rebuilds}. As for locations, {places}",
            schema.name
        ),
    )
}

impl Fleet {
    pub async fn check_index(&self) -> Vec<Finding> {
        let snapshot = self.system.snapshot();
        let place = self
            .index
            .schema()
            .map(|schema| format!(", in the schema {schema}"))
            .unwrap_or_default();
        let size = format!(
            "{} workspaces and {} datasets{place}",
            snapshot.workspaces().count(),
            snapshot.datasets().len()
        );
        let exposure = match self.index.other_roles().await {
            Ok(roles) if roles.is_empty() => None,
            Ok(roles) => Some(Finding::new(
                Verdict::Note,
                "exposed",
                format!(
                    "warning: other database roles can read or change the Index: {}. One that can change it is an \
                     admin of everything, and so is a reader unless `auth.signing_key` is set. Revoke their rights",
                    roles.join(", ")
                ),
            )),
            Err(error) => Some(Finding::new(
                Verdict::CouldNotTell,
                "exposed",
                error.message,
            )),
        };
        [Finding::new(Verdict::Ok, "index", size)]
            .into_iter()
            .chain(exposure)
            .collect()
    }

    pub async fn check_issuers(tokens: &Tokens) -> Vec<Finding> {
        let finding = |(name, keys): (&str, anyhow::Result<usize>)| match keys {
            Ok(0) => Finding::new(
                Verdict::Wrong,
                "issuer",
                format!("{name} publishes no key that signs"),
            ),
            Ok(count) => Finding::new(Verdict::Ok, "issuer", format!("{name} has {count} keys")),
            Err(error) => Finding::new(
                Verdict::CouldNotTell,
                "issuer",
                format!("the keys of {name}: {error:#}"),
            ),
        };
        tokens
            .count_issuers_keys()
            .await
            .into_iter()
            .map(finding)
            .collect()
    }

    pub async fn check_warehouses(&self) -> Vec<Finding> {
        let mut findings = Vec::new();
        for workspace in self.system.snapshot().workspaces() {
            let about = format!("warehouse {} of {}", workspace.warehouse, workspace.name);
            findings.push(
                match retried(|| self.upstream.discover(&workspace.warehouse)).await {
                    Ok(found) => Finding::new(
                        Verdict::Ok,
                        "upstream",
                        format!("{about} answers: {}", described(&found)),
                    ),
                    Err(failure) if failure.refused_with().is_some() => Finding::new(
                        Verdict::Wrong,
                        "upstream",
                        format!("{about}: {}", why(failure)),
                    ),
                    Err(failure) => Finding::new(
                        Verdict::CouldNotTell,
                        "upstream",
                        format!("{about}: {}", why(failure)),
                    ),
                },
            );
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
            return one(
                Verdict::Wrong,
                "the running gateway uses another Index than this config".to_owned(),
            );
        };
        let permit = self.system.permit(dataset);
        let created_as = upstream_path(dataset);
        let env = &self.config.env;
        match self.find_patiently(&permit).await {
            Presence::Unknown(failure) => one(Verdict::CouldNotTell, why(failure)),
            Presence::Absent => one(
                Verdict::Wrong,
                format!(
                    "{created_as} is not in this config's upstream; the running gateway uses another"
                ),
            ),
            Presence::Present(_) if !dataset.upstream.is_in_env(env) => one(
                Verdict::Wrong,
                format!("a new table was born as {created_as}, and this config's env is {env}"),
            ),
            Presence::Present(loaded) => [
                one(Verdict::Ok, format!("a new table was born as {created_as}")),
                vec![self.check_storage(&permit, &loaded).await],
                snapshot
                    .container(dataset.schema)
                    .map(|schema| check_schema(schema))
                    .into_iter()
                    .collect(),
            ]
            .concat(),
        }
    }

    /// Does for this table what a reader's load would.
    async fn check_storage(&self, permit: &Permit, loaded: &Reply) -> Finding {
        let readers = self.config.storage.readers.unwrap_or(Readers::SignOnly);
        let mode = match readers {
            Readers::ShareWriteCredentials => {
                return Finding::new(
                    Verdict::Note,
                    "storage",
                    "share-write-credentials: every reader can write and delete files",
                );
            }
            Readers::Sts | Readers::R2 => Mode::OwnKeys(None),
            Readers::ReaderIdentity => Mode::ReaderIdentity(Delegation::Any),
            Readers::SignOnly => Mode::SignOnly,
        };
        let (verdict, detail) = match self.storage.access(permit, mode).await {
            Err(error) => (Verdict::CouldNotTell, error.message),
            Ok(storage) if storage.has_keys() => self.try_keys(permit, loaded, &storage).await,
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

    /// Reads the table's metadata file with a reader's keys, and tries to write a file beside it.
    async fn try_keys(
        &self,
        permit: &Permit,
        loaded: &Reply,
        storage: &StorageAccess,
    ) -> (Verdict, String) {
        let file = loaded
            .metadata::<Placement>()
            .ok()
            .and_then(|table| table.metadata_location)
            .unwrap_or_default();
        let in_s3 = |text: &str| {
            Location::parse(text)
                .ok()
                .filter(|file| file.in_s3().is_some())
        };
        let Some((file, beside)) = in_s3(&file).zip(in_s3(&format!("{file}.doctor"))) else {
            return (
                Verdict::Ok,
                "readers get keys, which were not tried, since the store is not S3".to_owned(),
            );
        };
        let settings = storage.for_file(&file);
        let ask = async |method, file| {
            let request = S3Request {
                max_answer: usize::MAX,
                ..S3Request::new(method, file)
            };
            let reply = self.upstream.ask_s3(permit, request, &settings, None).await;
            reply
                .ok()
                .and_then(Result::ok)
                .map(|reply| reply.status)
                .ok_or(())
        };
        match (
            ask(Method::GET, &file).await,
            ask(Method::PUT, &beside).await,
        ) {
            (_, Ok(write)) if write.is_success() => {
                (Verdict::Wrong, "readers get keys that can write".to_owned())
            }
            (Ok(StatusCode::OK), Ok(write)) if write.is_client_error() => (
                Verdict::Ok,
                "readers get keys that read a table and cannot write it".to_owned(),
            ),
            (Ok(read), _) if read.is_client_error() => (
                Verdict::Wrong,
                format!("readers get keys, and the store answers {read} to a read with them"),
            ),
            _ => (
                Verdict::CouldNotTell,
                "readers get keys, and the store gave no answer to a trial of them".to_owned(),
            ),
        }
    }
}
