//! Making room for a new table in a location where a dropped one lies.
//!
//! Some upstreams must drop the old table before they create the new one. So the old one is
//! registered there again if the new one comes to nothing. No file is deleted.

use icefront_core::access::guards::{Guards, LocationTaken};
use icefront_core::access::{Access, Permit, WriteAccess};
use icefront_core::audit::Verb;
use icefront_core::catalog::{Dataset, Dropped, Kind, Lifecycle, Location, ObjectId, Transition};
use icefront_core::error::{Blame, Error, ErrorKind, Result};
use icefront_core::protocol::metadata::Placement;
use icefront_upstream::{Failure, Feature, Presence};
use tokio::time::{Instant, timeout, timeout_at};

use super::{Datasets, load_refs_only, plan_to_store};
use crate::authorize::{Call, Plan};

/// The dropped datasets that lie in the locations which a create names, and that it may delete.
pub(super) struct Displaceable(Vec<Permit>);

impl Displaceable {
    /// Finds them in `locations`. Fails if a rule forbids dropping any of them.
    pub(super) fn find(writing: &WriteAccess<'_, '_>, locations: &[String]) -> Result<Self> {
        let mut permits: Vec<_> = locations
            .iter()
            .filter_map(|text| Location::parse(text).ok())
            .flat_map(|location| writing.displaceable(&location))
            .collect();
        permits.sort_by_key(|permit| permit.dataset().id);
        permits.dedup_by_key(|permit| permit.dataset().id);

        for permit in &permits {
            writing.check_drop_rules(permit.dataset())?;
        }
        Ok(Self(permits))
    }

    pub(super) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub(super) fn ids(&self) -> Vec<ObjectId> {
        self.0.iter().map(|permit| permit.dataset().id).collect()
    }

    /// Keeps only the datasets that are displaced already.
    pub(super) fn already_displaced(mut self) -> Self {
        self.0
            .retain(|permit| matches!(permit.dataset().lifecycle, Lifecycle::Displaced(_)));
        self
    }

    /// The plan that stores each of them as displaced.
    fn plan(self) -> Plan<Vec<Permit>> {
        let mut writes = Vec::new();
        let mut permits = Vec::new();
        for old in &self.0 {
            let (dataset_writes, displaced) = plan_to_store(old, old.dataset().displaced());
            writes.extend(dataset_writes);
            permits.push(displaced);
        }
        (writes, permits)
    }
}

/// What became of a displaced table.
#[derive(PartialEq, Eq)]
pub(super) enum DisplacedOutcome {
    Undecided,
    /// It is `Dropped` again, and can be undropped.
    Restored,
    Deleted,
}

impl Datasets {
    /// Displaces the datasets that `find` returns, and drops their tables upstream. `find` must
    /// refuse if the create would be refused anyway.
    ///
    /// Give the result to [`Self::settle_all_displaced`] once the create has its outcome.
    pub(super) async fn displace(
        &self,
        call: &Call,
        find: impl Fn(&Access<'_>) -> Result<Displaceable>,
    ) -> Result<Vec<Permit>> {
        let plan = |access: &Access<'_>| Ok(find(access)?.plan());
        let displaced = self.authorizer.change(call, plan).await?;

        let deadline = call.deadline(&self.config.commits);
        for (position, old) in displaced.iter().enumerate() {
            let Err(failure) = self.drop_displaced(old, deadline).await else {
                continue;
            };
            // A drop that may still arrive would undo the table's restoration, so that table is
            // left to the reconciler.
            let mut to_settle = displaced.clone();
            if !failure.had_no_effect() {
                to_settle.remove(position);
            }
            self.settle_all_displaced(call, &to_settle).await;
            return Err(cannot_displace(failure));
        }
        Ok(displaced)
    }

    /// Drops a displaced table upstream, if it can be registered there again or is lost anyway.
    async fn drop_displaced(&self, old: &Permit, deadline: Instant) -> Result<(), Failure> {
        let may_drop = timeout_at(deadline, self.store_metadata_file(old))
            .await
            .unwrap_or(Err(Failure::NeverSent))?;
        if !may_drop {
            return Ok(());
        }
        timeout_at(deadline, self.upstream.delete(old, false))
            .await
            .unwrap_or(Err(Failure::MaybeSent))
    }

    /// Stores the metadata file from which a displaced table can be registered again. Returns false
    /// if the upstream could not register it, and so must keep the table for now.
    async fn store_metadata_file(&self, old: &Permit) -> Result<bool, Failure> {
        let register = match old.dataset().kind {
            Kind::Table => Feature::Register,
            Kind::View => Feature::RegisterView,
        };
        if !self
            .upstream
            .warehouse(old.warehouse())
            .await?
            .has(register)
        {
            return Ok(false);
        }

        self.wait_for_commits(old).await.map_err(Failure::NotDone)?;
        let table = match load_refs_only(&self.upstream, old).await {
            Ok(loaded) => loaded
                .metadata::<Placement>()
                .map_err(|_| Failure::NeverSent)?,
            Err(failure) if failure.is_absence() || failure.is_missing_file() => return Ok(true),
            Err(failure) if failure.had_no_effect() => return Err(failure),
            // Whatever became of the load, the drop was not sent.
            Err(_) => return Err(Failure::NeverSent),
        };
        let Some(file) = table.metadata_location else {
            return Ok(false);
        };

        let stored = self
            .advance(old, |current, seen| {
                current.record_metadata_file(seen, &file)
            })
            .await
            .map_err(Failure::NotDone)?;
        match stored {
            Some(current) if is_same_displacement(&current, old) => Ok(true),
            _ => Err(Failure::NeverSent),
        }
    }

    /// Deletes the tables that a create displaced, or puts them back. What is not done here, the
    /// reconciler does.
    pub(super) async fn settle_all_displaced(&self, call: &Call, displaced: &[Permit]) {
        for old in displaced {
            let current = match self.authorizer.current(old) {
                Some(current) if is_same_displacement(&current, old) => current,
                _ => continue,
            };
            let settling = timeout(
                self.config.commits.wait,
                self.settle_displaced(&current, true),
            );
            if let Ok(Ok(DisplacedOutcome::Deleted)) = settling.await {
                let deleted = Verb::Delete.alone().was(current.path().join("."));
                call.audit_change(current.dataset().into(), deleted);
            }
        }
    }

    /// Deletes a displaced table if a new one has its location, and otherwise restores it.
    /// `may_restore` says that its drop can no longer be on its way to the upstream.
    pub(super) async fn settle_displaced(
        &self,
        old: &Permit,
        may_restore: bool,
    ) -> Result<DisplacedOutcome> {
        match old.is_location_taken() {
            LocationTaken::Yes => {
                self.delete_leaving_files(old).await?;
                Ok(DisplacedOutcome::Deleted)
            }
            LocationTaken::No if may_restore => self.restore_displaced(old).await,
            LocationTaken::No | LocationTaken::NotYet => Ok(DisplacedOutcome::Undecided),
        }
    }

    /// Makes a displaced dataset `Dropped` again, or deletes it if its table is lost.
    async fn restore_displaced(&self, old: &Permit) -> Result<DisplacedOutcome> {
        let seen = &old.dataset().lifecycle;
        let Lifecycle::Displaced(displaced) = seen else {
            return Ok(DisplacedOutcome::Undecided);
        };
        let file = displaced.metadata_file.as_deref();
        if !self.restore_upstream(old, file, &displaced.drop).await? {
            self.delete_leaving_files(old).await?;
            return Ok(DisplacedOutcome::Deleted);
        }

        let step = |current: &Dataset, guards: Guards<'_>| match guards.is_location_taken(current) {
            LocationTaken::No => Ok(current.undo_displacement(seen)),
            LocationTaken::Yes | LocationTaken::NotYet => Ok(Transition::Stay),
        };
        let after = self.authorizer.advance(old, step).await?;
        match after.as_ref().map(|after| &after.dataset().lifecycle) {
            Some(Lifecycle::Dropped(_)) => Ok(DisplacedOutcome::Restored),
            // Another create has deleted it meanwhile, so the register has left a table with no
            // dataset.
            None | Some(Lifecycle::Deleted(_)) => {
                self.upstream.delete(old, false).await?;
                Ok(DisplacedOutcome::Undecided)
            }
            Some(_) => Ok(DisplacedOutcome::Undecided),
        }
    }

    /// Registers a displaced table again, unless the upstream has it. Returns false if it is lost.
    async fn restore_upstream(
        &self,
        old: &Permit,
        metadata_file: Option<&str>,
        dropped: &Dropped,
    ) -> Result<bool, Failure> {
        match self.upstream.find(old).await {
            Presence::Present(_) => return Ok(true),
            Presence::Unknown(failure) if failure.is_missing_file() => return Ok(true),
            Presence::Unknown(failure) => return Err(failure),
            Presence::Absent => {}
        }
        let Some(file) = metadata_file else {
            return Ok(false);
        };

        match self.upstream.register(old, file, false).await {
            Ok(_) => Ok(true),
            Err(failure) if failure.is_missing_file() || dropped.until.has_passed() => Ok(false),
            Err(failure) => Err(failure),
        }
    }
}

/// Whether a dataset is still in the displacement that `old` saw, and not in a later one.
fn is_same_displacement(current: &Permit, old: &Permit) -> bool {
    current
        .dataset()
        .lifecycle
        .is_same_state_as(&old.dataset().lifecycle)
}

/// The answer to a create, when a table that it displaces could not be dropped upstream.
fn cannot_displace(failure: Failure) -> Error {
    let is_refusal = failure.is_permanent();
    let cause = Error::from(failure);
    if is_refusal {
        let message = format!(
            "A dropped table lies in this location, and the upstream will not let go of it: {cause}"
        );
        Error::bad_request(message).caused_by(Blame::Upstream, cause)
    } else {
        ErrorKind::Unavailable
            .with("A dropped table is still being removed from this location. Try again later")
            .caused_by(cause.blame(), cause)
    }
}
