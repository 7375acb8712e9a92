//! Making room for a table where a dropped one lies. Some upstreams must let go of the old table first, so it is
//! registered there again if the new one comes to nothing. No file is deleted.

use icefront_core::access::guards::{Guards, Taken};
use icefront_core::access::{Access, Permit, WriteAccess};
use icefront_core::audit::Verb;
use icefront_core::catalog::{Dataset, Kind, Lifecycle, Location, ObjectId, Transition};
use icefront_core::error::{Error, ErrorKind, Result};
use icefront_core::protocol::metadata::Placement;
use icefront_upstream::{Failure, Feature, Load, Presence};
use tokio::time::timeout_at;

use super::{Datasets, becoming};
use crate::authorize::{Call, Plan};

/// The dropped datasets that lie in the locations which a create names, and that it may end.
pub(super) struct InTheWay(Vec<Permit>);

impl InTheWay {
    pub fn of(writing: &WriteAccess<'_, '_>, named: &[String]) -> Result<Self> {
        let locations = named.iter().filter_map(|text| Location::parse(text).ok());
        let mut permits: Vec<_> = locations
            .flat_map(|location| writing.displaceable(&location))
            .collect();
        permits.sort_by_key(|permit| permit.dataset().id);
        permits.dedup_by_key(|permit| permit.dataset().id);
        permits
            .iter()
            .try_for_each(|old| writing.obey_drop(old.dataset()))?;
        Ok(Self(permits))
    }

    pub fn ids(&self) -> Vec<ObjectId> {
        self.0.iter().map(|permit| permit.dataset().id).collect()
    }

    /// Only those that have made room already.
    pub fn displaced(mut self) -> Self {
        self.0
            .retain(|permit| matches!(permit.dataset().lifecycle, Lifecycle::Displaced(_)));
        self
    }

    fn displacing(self) -> Plan<Vec<Permit>> {
        let plans = self
            .0
            .iter()
            .map(|old| becoming(old, old.dataset().displaced()));
        let (changes, permits): (Vec<_>, _) = plans.unzip();
        (changes.concat(), permits)
    }
}

/// What became of a displaced table.
#[derive(PartialEq, Eq)]
pub(super) enum Fate {
    Undecided,
    /// It is among the dropped again.
    Restored,
    Ended,
}

impl Datasets {
    /// Has the upstream let go of what `find` says is in a create's way. `find` refuses if the create would be refused
    /// anyway. What this returns is to be given to [`Datasets::settle_room`], once the create has its outcome.
    pub(super) async fn make_room(
        &self,
        call: &Call,
        find: impl Fn(&Access<'_>) -> Result<InTheWay>,
    ) -> Result<Vec<Permit>> {
        let displaced = self
            .authorizer
            .change(call, |access| Ok(find(access)?.displacing()))
            .await?;
        let deadline = call.deadline(&self.config.commits);
        for (at, old) in displaced.iter().enumerate() {
            let noted = timeout_at(deadline, self.note_metadata_file(old)).await;
            let failure = match noted.unwrap_or(Err(Failure::NeverSent)) {
                Ok(false) => continue,
                Ok(true) => match timeout_at(deadline, self.upstream.delete(old, false)).await {
                    Ok(Ok(())) => continue,
                    Ok(Err(failure)) => failure,
                    Err(_) => Failure::MaybeSent,
                },
                Err(failure) => failure,
            };
            // A drop that may still arrive would undo the way back, so that table is left to the reconciler.
            let mut settled = displaced.clone();
            if !failure.is_sure() {
                settled.remove(at);
            }
            self.settle_room(call, &settled).await;
            return Err(if failure.is_lasting() {
                Error::bad_request(format!(
                    "A dropped table lies in this location, and the upstream will not let go of it: {}",
                    Error::from(failure)
                ))
            } else {
                ErrorKind::Unavailable.with(
                    "A dropped table is still being removed from this location. Try again later",
                )
            });
        }
        Ok(displaced)
    }

    /// Stores the way back for a displaced table. False if the upstream cannot register, and so must keep it for now.
    async fn note_metadata_file(&self, old: &Permit) -> Result<bool, Failure> {
        let register = if old.dataset().kind == Kind::View {
            Feature::RegisterView
        } else {
            Feature::Register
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
        let file = match self
            .upstream
            .load(
                old,
                Load {
                    refs_only: true,
                    ..Load::default()
                },
            )
            .await
        {
            Ok(loaded) => {
                loaded
                    .metadata::<Placement>()
                    .map_err(|_| Failure::NeverSent)?
                    .metadata_location
            }
            Err(failure) if failure.is_absence() || failure.is_missing_file() => return Ok(true),
            Err(failure) if failure.is_sure() => return Err(failure),
            Err(_) => return Err(Failure::NeverSent),
        };
        let Some(file) = file else { return Ok(false) };
        let noted = self
            .advance(old, |now, seen| now.record_metadata_file(seen, &file))
            .await;
        let is_ours = |now: Permit| now.dataset().lifecycle.is_still(&old.dataset().lifecycle);
        if noted.map_err(Failure::NotDone)?.is_some_and(is_ours) {
            Ok(true)
        } else {
            Err(Failure::NeverSent)
        }
    }

    /// Ends the tables that made room, or puts them back. What is not done here, the reconciler does.
    pub(super) async fn settle_room(&self, call: &Call, displaced: &[Permit]) {
        for old in displaced.iter().filter_map(|old| self.still_displaced(old)) {
            let settling =
                tokio::time::timeout(self.config.commits.wait, self.settle_displaced(&old, true));
            if let Ok(Ok(Fate::Ended)) = settling.await {
                call.alters(
                    old.dataset().into(),
                    Verb::Delete.alone().was(old.path().join(".")),
                );
            }
        }
    }

    fn still_displaced(&self, old: &Permit) -> Option<Permit> {
        self.authorizer
            .current(old)
            .filter(|now| now.dataset().lifecycle.is_still(&old.dataset().lifecycle))
    }

    /// `may_restore` says that its drop upstream can no longer be on its way.
    pub(super) async fn settle_displaced(&self, old: &Permit, may_restore: bool) -> Result<Fate> {
        match old.is_place_taken() {
            Taken::Yes => self.delete(old, false).await.map(|_| Fate::Ended),
            Taken::No if may_restore => self.restore(old).await,
            Taken::No | Taken::NotYet => Ok(Fate::Undecided),
        }
    }

    async fn restore(&self, old: &Permit) -> Result<Fate> {
        let Lifecycle::Displaced(displaced) = &old.dataset().lifecycle else {
            return Ok(Fate::Undecided);
        };
        let is_lost = match (self.upstream.find(old).await, &displaced.metadata_file) {
            (Presence::Unknown(failure), _) if !failure.is_missing_file() => {
                return Err(failure.into());
            }
            (Presence::Present(_) | Presence::Unknown(_), _) => false,
            (Presence::Absent, None) => true,
            (Presence::Absent, Some(file)) => {
                match self.upstream.register(old, file, false).await {
                    Ok(_) => false,
                    Err(failure)
                        if failure.is_missing_file() || displaced.drop.until.has_passed() =>
                    {
                        true
                    }
                    Err(failure) => return Err(failure.into()),
                }
            }
        };
        if is_lost {
            return self.delete(old, false).await.map(|_| Fate::Ended);
        }
        let step = |now: &Dataset, guards: Guards<'_>| match guards.is_place_taken(now) {
            Taken::No => Ok(now.undo_displacement(&old.dataset().lifecycle)),
            Taken::Yes | Taken::NotYet => Ok(Transition::Stay),
        };
        let now = self.authorizer.advance(old, step).await?;
        match now.as_ref().map(|now| &now.dataset().lifecycle) {
            Some(Lifecycle::Dropped(_)) => Ok(Fate::Restored),
            // Another create has ended it meanwhile, and the register would leave a stray.
            None | Some(Lifecycle::Deleted(_)) => Ok(self
                .upstream
                .delete(old, false)
                .await
                .map(|()| Fate::Undecided)?),
            Some(_) => Ok(Fate::Undecided),
        }
    }
}
