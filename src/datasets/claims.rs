//! What a commit takes in the Index before it is sent: the name of a staged table, and new locations.

use icefront_core::access::Permit;
use icefront_core::access::guards::Guards;
use icefront_core::catalog::{
    CommitId, Creating, Dataset, Kind, Lifecycle, Location, Origin, Properties, Transition,
};
use icefront_core::error::{Error, ErrorKind, Result};
use icefront_core::ledger::LedgerEntry;
use icefront_core::principals::Caller;
use icefront_core::protocol::metadata::Placement;
use icefront_core::rules::Act;
use icefront_core::time::Millis;
use icefront_upstream::http::Reply;

use super::Datasets;
use super::publish::locations_in;

/// What one commit takes for one dataset.
pub struct Claim<'a> {
    /// For the end of a stage, this has the dataset as it is about to be named and owned.
    pub permit: &'a Permit,
    pub ends_stage: bool,
    /// Those that the dataset does not have yet, and that a refusal therefore frees again.
    pub locations: Vec<Location>,
}

pub fn lost_the_name(name: &dyn std::fmt::Display) -> Error {
    ErrorKind::AlreadyExists.with(format!("Requirement failed: table already exists: {name}"))
}

impl Claim<'_> {
    fn take(
        &self,
        now: Option<&Dataset>,
        guards: Guards<'_>,
        commit: CommitId,
    ) -> Result<Transition> {
        let wanted = self.permit.dataset();
        let missing = || Kind::Table.missing(self.permit.label());
        let next = match now {
            Some(now) if self.ends_stage => now.commit_stage(wanted, commit),
            Some(now) if now.lifecycle.is_live() => Transition::To(now.clone()),
            _ => Transition::Stay,
        };
        let Transition::To(next) = next else {
            return Err(missing());
        };
        if self.ends_stage && guards.is_name_taken(wanted).ok_or_else(missing)? {
            return Err(lost_the_name(&self.permit.label()));
        }
        for location in &self.locations {
            guards.refuse_overlap_among_remains(next.id, location)?;
        }
        Ok(Transition::To(next.claiming(&self.locations)))
    }

    fn give_back(&self, now: &Dataset, commit: CommitId) -> Transition {
        let locations = now
            .locations
            .iter()
            .filter(|one| !self.locations.contains(one))
            .cloned()
            .collect();
        let without = Dataset {
            locations,
            ..now.clone()
        };
        if self.ends_stage {
            without.return_to_stage(&self.permit.dataset().lifecycle, commit)
        } else {
            Transition::To(without)
        }
    }
}

impl Datasets {
    /// All or none. Each claim sees the ones before it, since two in one transaction may collide.
    pub async fn claim(&self, commit: CommitId, claims: &[Claim<'_>]) -> Result<()> {
        let permits: Vec<_> = claims.iter().map(|claim| claim.permit).collect();
        for permit in &permits {
            self.free_old_view_locations(permit).await?;
        }
        self.authorizer
            .advance_all(&permits, |at, now, guards| {
                claims[at].take(now, guards, commit)
            })
            .await
            .map(drop)
    }

    /// Frees what a refused commit claimed. If this fails, the reconciler frees a name, and locations stay claimed.
    pub async fn release(&self, commit: CommitId, claims: &[Claim<'_>]) {
        for claim in claims {
            let _ = self
                .advance(claim.permit, |now, _| claim.give_back(now, commit))
                .await;
        }
    }

    /// Whether a dataset is as a create leaves it that did not arrive in time.
    pub fn was_given_up(dataset: &Dataset) -> bool {
        matches!(
            dataset.lifecycle,
            Lifecycle::Abandoned(_) | Lifecycle::Declared(_)
        )
    }

    /// Takes back the name and the locations of a staged table whose commit has landed after its create was given up.
    /// `loaded` is the table. False if they are no longer free, or a rule now forbids the create.
    pub async fn reclaim(
        &self,
        permit: &Permit,
        landed: &LedgerEntry,
        loaded: &Reply,
    ) -> Result<bool> {
        let placement = loaded.metadata::<Placement>()?.metadata;
        let opener = Caller::new(
            landed.opener,
            landed.workspace,
            landed.opener_name.as_str().into(),
        );
        let is_allowed = permit.judge(&opener, Act::Create).result().is_ok();
        let step = |now: &Dataset, guards: Guards<'_>| {
            if !(is_allowed && Self::was_given_up(now) && guards.is_name_taken(now) == Some(false))
            {
                return Ok(Transition::Stay);
            }
            let table = placement.table_uuid.unwrap_or_default();
            let creating = Creating {
                by: landed.executor,
                since: Millis::now(),
                declared: now.lifecycle.declaration(),
                origin: Origin::Commit {
                    commit: landed.commit,
                    table,
                    storage: Properties::new(),
                },
            };
            let next = Dataset {
                lifecycle: Lifecycle::Creating(creating.into()),
                ..now.clone()
            };
            let free = locations_in(&next, &placement).ok().filter(|all| {
                all.iter()
                    .all(|location| guards.refuse_overlap(now.id, location).is_ok())
            });
            Ok(free.map_or(Transition::Stay, |locations| {
                Transition::To(next.claiming(&locations))
            }))
        };
        let after = self.authorizer.advance(permit, step).await?;
        Ok(after.is_some_and(|after| {
            let state = &after.dataset().lifecycle;
            state.has_table() || matches!(state, Lifecycle::Creating(_))
        }))
    }

    /// Publishes a staged table whose commit has landed. If this fails, the reconciler does.
    pub async fn publish_committed(&self, permit: &Permit) {
        let _ = self.publish(permit, Dataset::finish_create, &[]).await;
    }
}
