//! What a commit claims in the Index before it is sent: a staged table's name, and new locations.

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

/// What one commit claims for one dataset.
pub struct Claim<'a> {
    /// If the commit ends a stage, this has the dataset with the name and owner that it is to get.
    pub permit: &'a Permit,
    pub ends_stage: bool,
    /// The locations that the dataset does not have yet. If the commit is refused, they are freed.
    pub locations: Vec<Location>,
}

/// The refusal of a staged table's commit, when something else has taken its name meanwhile.
pub(crate) fn name_taken_meanwhile(name: &dyn std::fmt::Display) -> Error {
    ErrorKind::AlreadyExists.with(format!("Requirement failed: table already exists: {name}"))
}

impl Claim<'_> {
    /// The transition that takes the name and the locations, if they are free.
    fn take(
        &self,
        current: Option<&Dataset>,
        guards: Guards<'_>,
        commit: CommitId,
    ) -> Result<Transition> {
        let wanted = self.permit.dataset();
        let missing = || Kind::Table.not_found(self.permit.display_name());
        let transition = match current {
            Some(current) if self.ends_stage => current.commit_stage(wanted, commit),
            Some(current) if current.lifecycle.is_live() => Transition::To(current.clone()),
            _ => Transition::Stay,
        };
        let Transition::To(next) = transition else {
            return Err(missing());
        };

        if self.ends_stage && guards.is_name_taken(wanted).ok_or_else(missing)? {
            return Err(name_taken_meanwhile(&self.permit.display_name()));
        }
        for location in &self.locations {
            guards.refuse_overlap_among_remains(next.id, location)?;
        }
        Ok(Transition::To(next.with_locations(&self.locations)))
    }

    /// The transition that undoes [`Self::take`].
    fn release(&self, current: &Dataset, commit: CommitId) -> Transition {
        let locations = current
            .locations
            .iter()
            .filter(|location| !self.locations.contains(location))
            .cloned()
            .collect();
        let released = Dataset {
            locations,
            ..current.clone()
        };

        if self.ends_stage {
            released.return_to_stage(&self.permit.dataset().lifecycle, commit)
        } else {
            Transition::To(released)
        }
    }
}

impl Datasets {
    /// Takes all of a commit's claims, or none. Each claim sees the ones before it, since two in
    /// one transaction may collide.
    pub(crate) async fn claim(&self, commit: CommitId, claims: &[Claim<'_>]) -> Result<()> {
        let permits: Vec<_> = claims.iter().map(|claim| claim.permit).collect();
        for permit in &permits {
            self.free_old_view_locations(permit).await?;
        }

        self.authorizer
            .advance_all(&permits, |position, current, guards| {
                let claim = &claims[position];
                let transition = claim.take(current, guards, commit)?;
                if let Transition::To(next) = &transition
                    && !claim.locations.is_empty()
                {
                    guards.refuse_over_quota(&self.config.quotas, next)?;
                }
                Ok(transition)
            })
            .await?;
        Ok(())
    }

    /// Frees what a refused commit claimed. If this fails, the reconciler frees a name later, but
    /// locations stay claimed.
    pub(crate) async fn release_claims(&self, commit: CommitId, claims: &[Claim<'_>]) {
        for claim in claims {
            let _ = self
                .advance(claim.permit, |current, _| claim.release(current, commit))
                .await;
        }
    }

    /// Whether a dataset is in a state that is left by a create which did not arrive in time.
    pub(crate) fn was_given_up(dataset: &Dataset) -> bool {
        matches!(
            dataset.lifecycle,
            Lifecycle::Abandoned(_) | Lifecycle::Declared(_)
        )
    }

    /// Takes back the name and locations of a staged table whose commit landed after its create was
    /// given up. `loaded` is the table as the upstream has it.
    ///
    /// Returns false if they are no longer free, or if a rule now forbids the create.
    pub(crate) async fn reclaim(
        &self,
        permit: &Permit,
        landed: &LedgerEntry,
        loaded: &Reply,
    ) -> Result<bool> {
        let placement = loaded.metadata::<Placement>()?.metadata;
        let opener_name = landed.opener_name.as_str().into();
        let opener = Caller::new(landed.opener, landed.workspace, opener_name);
        let rules_allow = permit.judge(&opener, Act::Create).result().is_ok();

        let step = |current: &Dataset, guards: Guards<'_>| {
            let may_reclaim = rules_allow
                && Self::was_given_up(current)
                && guards.is_name_taken(current) == Some(false);
            if !may_reclaim {
                return Ok(Transition::Stay);
            }

            let next = creating_again(current, landed, &placement);
            let Ok(locations) = locations_in(&next, &placement) else {
                return Ok(Transition::Stay);
            };
            let is_taken = |location| guards.refuse_overlap(current.id, location).is_err();
            if locations.iter().any(is_taken) {
                return Ok(Transition::Stay);
            }
            Ok(Transition::To(next.with_locations(&locations)))
        };

        let Some(after) = self.authorizer.advance(permit, step).await? else {
            return Ok(false);
        };
        let state = &after.dataset().lifecycle;
        Ok(state.has_table() || matches!(state, Lifecycle::Creating(_)))
    }

    /// Publishes a staged table whose commit has landed. If this fails, the reconciler does it.
    pub(crate) async fn publish_committed(&self, permit: &Permit) {
        let _ = self.publish(permit, Dataset::finish_create, &[]).await;
    }
}

/// A dataset that was given up, back in the state of being created by the commit `landed`.
fn creating_again(given_up: &Dataset, landed: &LedgerEntry, placement: &Placement) -> Dataset {
    let creating = Creating {
        by: landed.executor,
        since: Millis::now(),
        declared: given_up.lifecycle.declaration(),
        origin: Origin::Commit {
            commit: landed.commit,
            table: placement.table_uuid.unwrap_or_default(),
            storage: Properties::new(),
        },
    };
    Dataset {
        lifecycle: Lifecycle::Creating(creating.into()),
        ..given_up.clone()
    }
}
