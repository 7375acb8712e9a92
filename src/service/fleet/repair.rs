//! No update removes a sort order, so an orphan goes by writing a metadata file without it and registering that.

use anyhow::{Context, Result, anyhow, bail, ensure};

use super::{Finding, Verdict, why};
use crate::model::{Dataset, ErrorKind, Kind, Location, Millis, Object, Pending, PrincipalId, State};
use crate::policy::Permit;
use crate::service::Gateway;
use crate::service::admin::workspace_named;
use crate::service::storage::Mode;
use crate::upstream::http::Reply;
use crate::upstream::{Delegation, Presence};
use crate::wire::json::Object as Json;
use crate::wire::metadata::{self, Answer, History, Layout, Placement, SortOrder};
use crate::wire::splice::Splice;

fn unsure(what: impl Into<String>) -> anyhow::Error {
    ErrorKind::Unavailable.with(what).into()
}

impl Gateway {
    /// With `back_to`, it undoes an earlier repair by registering that file again.
    pub async fn repair_sort_orders(
        &self,
        workspace: &str,
        path: &[String],
        back_to: Option<&str>,
        apply: bool,
    ) -> Result<Vec<Finding>> {
        let snapshot = self.index.snapshot();
        let root = Object::Container(workspace_named(&snapshot, workspace)?);
        let step = |parent, name: &String| {
            if let Object::Container(parent) = parent { snapshot.child(parent, name) } else { None }
        };
        let permit = match path.iter().try_fold(root, step) {
            Some(Object::Dataset(dataset))
                if dataset.kind == Kind::Table && dataset.state == State::Active =>
            {
                Permit::for_upkeep(&snapshot, dataset)
            }
            _ => bail!("Table does not exist: {}", path.join(".")),
        };
        let orphans = metadata::read::<Answer<Layout>>(&self.loaded(&permit).await?.body)?
            .metadata
            .orphan_sort_orders();
        let finding = match back_to {
            None if orphans.is_empty() => Finding::new(Verdict::Ok, "no orphan sort order", ""),
            None if !apply => {
                Finding::new(Verdict::Planned, "repair", format!("remove the sort orders {orphans:?}"))
            }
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
                Finding::new(Verdict::Done, if back_to.is_some() { "restore" } else { "repair" }, way_back)
            }
        };
        Ok(vec![finding.about(&permit)])
    }

    async fn loaded(&self, permit: &Permit) -> Result<Reply> {
        match self.find_patiently(permit).await {
            Presence::Present(reply) => Ok(reply),
            Presence::Absent => bail!("the upstream does not have {}", super::physical(permit.dataset())),
            Presence::Unknown(failure) => Err(unsure(why(failure))),
        }
    }

    /// Register has no compare-and-swap, so a commit between the load and it would be lost. Returns the old file.
    async fn replace_under_hold(&self, permit: &Permit, file: Option<&str>) -> Result<String> {
        // The hold outlasts the work by as long as the upstream may still act on a register that got no answer.
        let (work, id) = (3 * self.horizon(), permit.dataset().id);
        let pending = Pending::until(Millis::now() + work + self.horizon(), PrincipalId::NONE);
        let held = self.transition(id, &[State::Active], |_, now| match now.pending {
            None => Ok(Some(now.entering(State::Active, pending))),
            Some(_) => Err(ErrorKind::Conflict.with("Another repair holds this table")),
        });
        let held = held
            .await?
            .filter(|dataset| dataset.state == State::Active)
            .context("the table has just been dropped")?;
        let outcome =
            tokio::time::timeout(work, self.replace_metadata(&permit.following(held.clone()), file)).await;
        let outcome =
            outcome.unwrap_or_else(|_| Err(ErrorKind::StateUnknown.with("the repair took too long").into()));
        let in_doubt = |error: &anyhow::Error| {
            error
                .downcast_ref::<crate::model::Error>()
                .is_some_and(|error| error.kind == ErrorKind::StateUnknown)
        };
        if !outcome.as_ref().is_err_and(in_doubt) {
            // If this fails, the reconciler ends the hold when it is due.
            let _ = self.end_hold(&held).await;
        }
        outcome
    }

    pub(in crate::service) async fn end_hold(&self, held: &Dataset) -> crate::model::Result<()> {
        let is_this_hold = |now: &Dataset| now.pending().since == held.pending().since;
        let ended = self.transition(held.id, &[State::Active], |_, now| {
            Ok(Some(if is_this_hold(now) { now.activated() } else { now.clone() }))
        });
        ended.await.map(drop)
    }

    async fn replace_metadata(&self, permit: &Permit, file: Option<&str>) -> Result<String> {
        self.drain_commits(permit.dataset()).await?;
        let before = self.loaded(permit).await?;
        let Answer { metadata_location, metadata: old } = metadata::read::<Answer<Placement>>(&before.body)?;
        let previous = metadata_location.context("the upstream names no metadata file")?;
        let next = if let Some(file) = file {
            ensure!(permit.dataset().owns(&Location::parse(file)?), "{file} is not in this table's location");
            file.to_owned()
        } else {
            self.write_repaired(permit, &previous, &before).await?
        };
        let in_doubt = || {
            ErrorKind::StateUnknown.with(format!("{next} may or may not be registered; the table had {previous}. Its commits stay held for a few minutes"))
        };
        match self.upstream.register(permit, &next, true).await {
            Ok(_) => {}
            Err(failure) if failure.is_sure() => {
                bail!("the upstream did not register {next}: {}. The table is as it was", why(failure))
            }
            Err(_) => bail!(in_doubt()),
        }
        let after = self.loaded(permit).await.map_err(|_| in_doubt())?;
        let snapshots = |reply: &Reply| {
            metadata::read::<Answer<History>>(&reply.body).map(|answer| answer.metadata.snapshots.len())
        };
        let is_whole = metadata::read::<Answer<Placement>>(&after.body)?.metadata.table_uuid
            == old.table_uuid
            && (file.is_some() || snapshots(&after)? == snapshots(&before)?);
        ensure!(is_whole, "the table's UUID or snapshots changed. Go back with --back-to '{previous}'");
        self.record_details(permit, &after).await;
        Ok(previous)
    }

    /// Writes the metadata without its orphan sort orders beside the `previous` file, and returns where.
    async fn write_repaired(&self, permit: &Permit, previous: &str, loaded: &Reply) -> Result<String> {
        let orphans = metadata::read::<Answer<Layout>>(&loaded.body)?.metadata.orphan_sort_orders();
        let table = Json::from_bytes(&loaded.body, "the upstream's answer")?.require_object("metadata")?;
        let default: i64 = table.require("default-sort-order-id")?;
        ensure!(
            !orphans.contains(&default),
            "the default sort order is an orphan. Set another, or WRITE UNORDERED, first"
        );
        let mut kept = table.elements("sort-orders")?;
        kept.retain(|raw| {
            metadata::read::<SortOrder>(raw.as_bytes()).is_ok_and(|order| !orphans.contains(&order.order_id))
        });
        let mut splice = Splice::new(table.text.as_bytes());
        splice.set(&table, "sort-orders", format!("[{}]", kept.join(",")));

        let (folder, name) =
            previous.rsplit_once('/').ok_or_else(|| anyhow!("{previous} is in no folder"))?;
        let version = name.split('-').next().and_then(|number| number.parse::<u32>().ok()).unwrap_or(0) + 1;
        let next = format!("{folder}/{version:05}-{}.metadata.json", uuid::Uuid::now_v7());
        let storage = self.storage_for(permit, Mode::Full(Delegation::Any)).await?;
        self.upstream
            .write_file(
                permit,
                &Location::parse(&next)?,
                splice.finish(),
                &storage.flattened(),
                storage.upstream_signer(),
            )
            .await?;
        Ok(next)
    }
}
