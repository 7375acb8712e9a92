//! `repair sort-orders` removes a table's orphan sort orders, which are those on a dropped column.
//!
//! Iceberg has no update that removes a sort order. So the repair writes a metadata file without
//! the orphans, and registers that file over the table.

use anyhow::{Context, Result, anyhow, bail, ensure};
use icefront_core::access::Permit;
use icefront_core::audit::Verb;
use icefront_core::catalog::{Kind, Location, Object};
use icefront_core::error::{Error, ErrorKind};
use icefront_core::protocol::json::Object as Json;
use icefront_core::protocol::metadata::{self, History, Layout, LoadResult, Placement, SortOrder};
use icefront_core::protocol::splice::Splice;
use icefront_core::time::Millis;
use icefront_upstream::Presence;
use icefront_upstream::http::Reply;
use serde::de::DeserializeOwned;

use super::upstream_names::upstream_path;
use super::{Finding, Fleet, Verdict, failure_text, workspace_named};
use crate::authorize::System;
use crate::storage::StorageMode;

impl Fleet {
    /// Repairs the table at `path`. With `back_to`, it undoes an earlier repair instead, by
    /// registering that metadata file again.
    pub(crate) async fn repair_sort_orders(
        &self,
        workspace: &str,
        path: &[String],
        back_to: Option<&str>,
        apply: bool,
    ) -> Result<Vec<Finding>> {
        let permit = self.live_table(workspace, path)?;
        let loaded = self.load_existing(&permit).await?;
        let orphans = read_metadata::<Layout>(&loaded)?.orphan_sort_orders();

        let topic = if back_to.is_some() {
            "restore"
        } else {
            "repair"
        };
        let finding = if back_to.is_none() && orphans.is_empty() {
            Finding::new(Verdict::Ok, "no orphan sort order", "")
        } else if apply {
            let previous = self.replace_under_hold(&permit, back_to).await?;
            let shell_quoted = previous.replace('\'', r"'\''");
            let way_back = format!(
                "to go back, losing every commit since, \
                 run this again with --back-to '{shell_quoted}'"
            );
            Finding::new(Verdict::Done, topic, way_back)
        } else {
            let plan = match back_to {
                Some(file) => format!("register {file}, losing every commit since"),
                None => format!("remove the sort orders {orphans:?}"),
            };
            Finding::new(Verdict::Planned, topic, plan)
        };
        Ok(vec![finding.about(&permit)])
    }

    fn live_table(&self, workspace: &str, path: &[String]) -> Result<Permit> {
        let snapshot = self.system.snapshot();
        let mut found = Some(Object::Container(workspace_named(&snapshot, workspace)?));
        for name in path {
            found = match found {
                Some(Object::Container(parent)) => snapshot.child(parent, name),
                _ => None,
            };
        }

        match found {
            Some(Object::Dataset(dataset))
                if dataset.kind == Kind::Table && dataset.lifecycle.is_live() =>
            {
                Ok(self.system.permit(dataset))
            }
            _ => bail!("Table does not exist: {}", path.join(".")),
        }
    }

    /// Loads a table, and fails if the upstream does not have it.
    async fn load_existing(&self, permit: &Permit) -> Result<Reply> {
        match self.load_with_retries(permit).await {
            Presence::Present(reply) => Ok(reply),
            Presence::Absent => {
                bail!(
                    "the upstream does not have {}",
                    upstream_path(permit.dataset())
                )
            }
            Presence::Unknown(failure) => {
                Err(ErrorKind::Unavailable.with(failure_text(failure)).into())
            }
        }
    }

    /// Runs [`Self::replace_metadata`] while the table takes no commits. A register has no
    /// compare-and-swap, so a commit between the load and the register would be lost.
    async fn replace_under_hold(&self, permit: &Permit, back_to: Option<&str>) -> Result<String> {
        // The hold outlasts the work by as long as the upstream may still act on a register that
        // got no answer.
        let time_limit = 3 * self.config.settle_time();
        let held_until = Millis::now() + time_limit + self.config.settle_time();
        let held = self.datasets.hold(permit, held_until).await?;

        let replacement = self.replace_metadata(&held, back_to);
        let Ok(outcome) = tokio::time::timeout(time_limit, replacement).await else {
            bail!(ErrorKind::StateUnknown.with("the repair took too long"));
        };
        if !outcome.as_ref().is_err_and(is_state_unknown) {
            // If this fails, the reconciler ends the hold when it is due.
            let _ = self.datasets.end_hold(&held).await;
        }
        outcome
    }

    /// Registers `back_to`, or else a repaired metadata file, over the table. Returns the metadata
    /// file that the table had before.
    async fn replace_metadata(&self, permit: &Permit, back_to: Option<&str>) -> Result<String> {
        self.datasets.wait_for_commits(permit).await?;
        let before = self.load_existing(permit).await?;
        let old = metadata::read::<LoadResult<Placement>>(&before.body)?;
        let previous = old
            .metadata_location
            .context("the upstream names no metadata file")?;

        let next = if let Some(file) = back_to {
            ensure!(
                permit.dataset().owns(&Location::parse(file)?),
                "{file} is not in this table's location"
            );
            self.index.store_replacement(permit.dataset()).await?;
            file.to_owned()
        } else {
            self.write_repaired(permit, &previous, &before).await?
        };
        let state_unknown = || {
            ErrorKind::StateUnknown.with(format!(
                "{next} may or may not be registered; the table had {previous}. \
                 Its commits stay held for a few minutes"
            ))
        };

        // Queued first, so that the feed has the change however this process ends.
        let feed_entry = System::replacement_entry(permit);
        self.index.queue_held_change(&feed_entry).await?;
        match self.upstream.register(permit, &next, true).await {
            Ok(_) => {
                let _ = self.index.settle_held_change(&feed_entry, true).await;
            }
            Err(failure) if failure.had_no_effect() => {
                let _ = self.index.settle_held_change(&feed_entry, false).await;
                let reason = failure_text(failure);
                bail!("the upstream did not register {next}: {reason}. The table is as it was")
            }
            Err(_) => bail!(state_unknown()),
        }

        let after = self
            .load_existing(permit)
            .await
            .map_err(|_| state_unknown())?;
        let is_intact = read_metadata::<Placement>(&after)?.table_uuid == old.metadata.table_uuid
            && (back_to.is_some() || count_snapshots(&after)? == count_snapshots(&before)?);
        ensure!(
            is_intact,
            "the table's UUID or snapshots changed. Go back with --back-to '{previous}'"
        );

        self.details.record(permit, &after).await;
        let audit_change = Verb::Update.alone().was(&previous).to(&next);
        self.system
            .record("repair", permit.dataset(), audit_change)
            .await
            .with_context(|| {
                format!("{next} took the place of {previous}, but the audit could not be told")
            })?;
        Ok(previous)
    }

    /// Writes the metadata without its orphan sort orders beside the file `previous`, and returns
    /// the new file's location.
    async fn write_repaired(
        &self,
        permit: &Permit,
        previous: &str,
        loaded: &Reply,
    ) -> Result<String> {
        let orphans = read_metadata::<Layout>(loaded)?.orphan_sort_orders();
        let answer = Json::from_bytes(&loaded.body, "the upstream's answer")?;
        let table = answer.require_object("metadata")?;
        let default_order: i64 = table.require("default-sort-order-id")?;
        ensure!(
            !orphans.contains(&default_order),
            "the default sort order is an orphan. Set another, or WRITE UNORDERED, first"
        );

        let mut kept = table.elements("sort-orders")?;
        kept.retain(|raw| {
            metadata::read::<SortOrder>(raw.as_bytes())
                .is_ok_and(|order| !orphans.contains(&order.order_id))
        });
        let mut splice = Splice::new(table.text.as_bytes());
        splice.set(&table, "sort-orders", format!("[{}]", kept.join(",")));

        let next = next_metadata_file(previous)?;
        let access = self.storage.access(permit, StorageMode::Gateway).await?;
        let settings = access.settings_for_file(&Location::parse(&next)?);
        let signer = self.files.for_table(permit).signer(&*access);
        let store = self.files.with_settings(settings, signer);
        store.write(&next, splice.finish()).await?;
        Ok(next)
    }
}

/// A new location in the folder of the metadata file `previous`, with the next version number.
fn next_metadata_file(previous: &str) -> Result<String> {
    let (folder, name) = previous
        .rsplit_once('/')
        .ok_or_else(|| anyhow!("{previous} is in no folder"))?;
    let number = name.split('-').next().unwrap_or_default();
    let version = number.parse::<u32>().unwrap_or(0) + 1;
    let unique = uuid::Uuid::now_v7();
    Ok(format!("{folder}/{version:05}-{unique}.metadata.json"))
}

/// Reads the part `T` of the table metadata in the answer to a load.
fn read_metadata<T: DeserializeOwned>(loaded: &Reply) -> Result<T> {
    Ok(metadata::read::<LoadResult<T>>(&loaded.body)?.metadata)
}

fn count_snapshots(loaded: &Reply) -> Result<usize> {
    Ok(read_metadata::<History>(loaded)?.snapshots.len())
}

fn is_state_unknown(error: &anyhow::Error) -> bool {
    error
        .downcast_ref::<Error>()
        .is_some_and(|error| error.kind == ErrorKind::StateUnknown)
}
