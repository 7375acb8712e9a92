//! No update removes a sort order, so an orphan goes by writing a metadata file without it and registering that.

use anyhow::{Context, Result, anyhow, bail, ensure};
use icefront_core::access::Permit;
use icefront_core::audit::Verb;
use icefront_core::catalog::{Kind, Location, Object};
use icefront_core::error::ErrorKind;
use icefront_core::protocol::json::Object as Json;
use icefront_core::protocol::metadata::{self, History, Layout, LoadResult, Placement, SortOrder};
use icefront_core::protocol::splice::Splice;
use icefront_core::time::Millis;
use icefront_upstream::http::Reply;
use icefront_upstream::{Delegation, Presence};

use super::{Finding, Fleet, Verdict, why, workspace_named};
use crate::authorize::System;
use crate::storage::Mode;

fn unsure(what: impl Into<String>) -> anyhow::Error {
    ErrorKind::Unavailable.with(what).into()
}

impl Fleet {
    /// With `back_to`, it undoes an earlier repair by registering that file again.
    pub async fn repair_sort_orders(
        &self,
        workspace: &str,
        path: &[String],
        back_to: Option<&str>,
        apply: bool,
    ) -> Result<Vec<Finding>> {
        let snapshot = self.system.snapshot();
        let root = Object::Container(workspace_named(&snapshot, workspace)?);
        let step = |parent, name: &String| {
            if let Object::Container(parent) = parent {
                snapshot.child(parent, name)
            } else {
                None
            }
        };
        let permit = match path.iter().try_fold(root, step) {
            Some(Object::Dataset(dataset))
                if dataset.kind == Kind::Table && dataset.lifecycle.is_live() =>
            {
                self.system.permit(dataset)
            }
            _ => bail!("Table does not exist: {}", path.join(".")),
        };
        let orphans = metadata::read::<LoadResult<Layout>>(&self.loaded(&permit).await?.body)?
            .metadata
            .orphan_sort_orders();
        let finding = match back_to {
            None if orphans.is_empty() => Finding::new(Verdict::Ok, "no orphan sort order", ""),
            None if !apply => Finding::new(
                Verdict::Planned,
                "repair",
                format!("remove the sort orders {orphans:?}"),
            ),
            Some(file) if !apply => Finding::new(
                Verdict::Planned,
                "restore",
                format!("register {file}, losing every commit since"),
            ),
            _ => {
                let previous = self.replace_under_hold(&permit, back_to).await?;
                let way_back = format!(
                    "to go back, losing every commit since, run this again with --back-to '{}'",
                    previous.replace('\'', r"'\''")
                );
                Finding::new(
                    Verdict::Done,
                    if back_to.is_some() {
                        "restore"
                    } else {
                        "repair"
                    },
                    way_back,
                )
            }
        };
        Ok(vec![finding.about(&permit)])
    }

    async fn loaded(&self, permit: &Permit) -> Result<Reply> {
        match self.find_patiently(permit).await {
            Presence::Present(reply) => Ok(reply),
            Presence::Absent => {
                bail!(
                    "the upstream does not have {}",
                    super::upstream_path(permit.dataset())
                )
            }
            Presence::Unknown(failure) => Err(unsure(why(failure))),
        }
    }

    /// Register has no compare-and-swap, so a commit between the load and it would be lost. Returns the old file.
    async fn replace_under_hold(&self, permit: &Permit, file: Option<&str>) -> Result<String> {
        // The hold outlasts the work by as long as the upstream may still act on a register that got no answer.
        let work = 3 * self.config.settle_time();
        let held = self
            .datasets
            .hold(permit, Millis::now() + work + self.config.settle_time())
            .await?;
        let outcome = tokio::time::timeout(work, self.replace_metadata(&held, file)).await;
        let outcome = outcome.unwrap_or_else(|_| {
            Err(ErrorKind::StateUnknown
                .with("the repair took too long")
                .into())
        });
        let unsettled = |error: &anyhow::Error| {
            error
                .downcast_ref::<icefront_core::error::Error>()
                .is_some_and(|error| error.kind == ErrorKind::StateUnknown)
        };
        if !outcome.as_ref().is_err_and(unsettled) {
            // If this fails, the reconciler ends the hold when it is due.
            let _ = self.datasets.end_hold(&held).await;
        }
        outcome
    }

    async fn replace_metadata(&self, permit: &Permit, file: Option<&str>) -> Result<String> {
        self.datasets.wait_for_commits(permit).await?;
        let before = self.loaded(permit).await?;
        let LoadResult {
            metadata_location,
            metadata: old,
        } = metadata::read::<LoadResult<Placement>>(&before.body)?;
        let previous = metadata_location.context("the upstream names no metadata file")?;
        let next = if let Some(file) = file {
            ensure!(
                permit.dataset().owns(&Location::parse(file)?),
                "{file} is not in this table's location"
            );
            file.to_owned()
        } else {
            self.write_repaired(permit, &previous, &before).await?
        };
        let unsettled = || {
            ErrorKind::StateUnknown.with(format!("{next} may or may not be registered; the table had {previous}. Its commits stay held for a few minutes"))
        };
        if file.is_some() {
            self.index.store_replacement(permit.dataset()).await?;
        }
        // Queued first, so that the feed has the change however this process ends.
        let change = System::replacement_entry(permit);
        self.index.queue_held_change(&change).await?;
        match self.upstream.register(permit, &next, true).await {
            Ok(_) => drop(self.index.settle_held_change(&change, true).await),
            Err(failure) if failure.is_sure() => {
                let _ = self.index.settle_held_change(&change, false).await;
                bail!(
                    "the upstream did not register {next}: {}. The table is as it was",
                    why(failure)
                )
            }
            Err(_) => bail!(unsettled()),
        }
        let after = self.loaded(permit).await.map_err(|_| unsettled())?;
        let snapshots = |reply: &Reply| {
            metadata::read::<LoadResult<History>>(&reply.body)
                .map(|answer| answer.metadata.snapshots.len())
        };
        let is_whole = metadata::read::<LoadResult<Placement>>(&after.body)?
            .metadata
            .table_uuid
            == old.table_uuid
            && (file.is_some() || snapshots(&after)? == snapshots(&before)?);
        ensure!(
            is_whole,
            "the table's UUID or snapshots changed. Go back with --back-to '{previous}'"
        );
        self.details.record(permit, &after).await;
        let unrecorded =
            || format!("{next} took the place of {previous}, but the audit could not be told");
        let alteration = Verb::Update.alone().was(&previous).to(&next);
        self.system
            .record("repair", permit.dataset(), alteration)
            .await
            .with_context(unrecorded)?;
        Ok(previous)
    }

    /// Writes the metadata without its orphan sort orders beside the `previous` file, and returns where.
    async fn write_repaired(
        &self,
        permit: &Permit,
        previous: &str,
        loaded: &Reply,
    ) -> Result<String> {
        let orphans = metadata::read::<LoadResult<Layout>>(&loaded.body)?
            .metadata
            .orphan_sort_orders();
        let table =
            Json::from_bytes(&loaded.body, "the upstream's answer")?.require_object("metadata")?;
        let default: i64 = table.require("default-sort-order-id")?;
        ensure!(
            !orphans.contains(&default),
            "the default sort order is an orphan. Set another, or WRITE UNORDERED, first"
        );
        let mut kept = table.elements("sort-orders")?;
        kept.retain(|raw| {
            metadata::read::<SortOrder>(raw.as_bytes())
                .is_ok_and(|order| !orphans.contains(&order.order_id))
        });
        let mut splice = Splice::new(table.text.as_bytes());
        splice.set(&table, "sort-orders", format!("[{}]", kept.join(",")));

        let (folder, name) = previous
            .rsplit_once('/')
            .ok_or_else(|| anyhow!("{previous} is in no folder"))?;
        let version = name
            .split('-')
            .next()
            .and_then(|number| number.parse::<u32>().ok())
            .unwrap_or(0)
            + 1;
        let next = format!(
            "{folder}/{version:05}-{}.metadata.json",
            uuid::Uuid::now_v7()
        );
        let storage = self
            .storage
            .access(permit, Mode::Full(Delegation::Any))
            .await?;
        let file = Location::parse(&next)?;
        self.upstream
            .write_file(
                permit,
                &file,
                splice.finish(),
                &storage.for_file(&file),
                storage.upstream_signer(),
            )
            .await?;
        Ok(next)
    }
}
