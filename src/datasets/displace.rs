//! Making room for a table where a dropped one lies. That ends the old one's undrop, and deletes no file.

use super::delete::Deletion;
use super::{Datasets, becoming};
use crate::authorize::{Call, Plan};
use crate::model::{Error, ErrorKind, Location, ObjectId, Result};
use crate::policy::{Access, Permit, WriteAccess};

/// The dropped datasets that lie in the locations which a create names, and that it may end.
pub(super) struct InTheWay(Vec<Permit>);

impl InTheWay {
    pub fn of(writing: &WriteAccess<'_, '_>, named: &[String]) -> Result<Self> {
        let locations = named.iter().filter_map(|text| Location::parse(text).ok());
        let mut permits: Vec<_> = locations.flat_map(|location| writing.displaceable(&location)).collect();
        permits.sort_by_key(|permit| permit.dataset().id);
        permits.dedup_by_key(|permit| permit.dataset().id);
        permits.iter().try_for_each(|old| writing.obey_drop(old.dataset()))?;
        Ok(Self(permits))
    }

    pub fn ids(&self) -> Vec<ObjectId> {
        self.0.iter().map(|permit| permit.dataset().id).collect()
    }

    fn ending(self, access: &Access<'_>) -> Plan<Vec<Permit>> {
        let plans = self.0.iter().map(|old| becoming(old, old.dataset().deleting(access.caller.id, false)));
        let (changes, permits): (Vec<_>, _) = plans.unzip();
        (changes.concat(), permits)
    }
}

impl Datasets {
    /// Drops upstream what `find` says is in a create's way. `find` refuses if the create would be refused anyway.
    pub(super) async fn make_room(
        &self,
        call: &Call,
        find: impl Fn(&Access<'_>) -> Result<InTheWay>,
    ) -> Result<()> {
        for old in self.authorizer.change(call, |access| Ok(find(access)?.ending(access))).await? {
            match self.finish_deleting(&old).await {
                Deletion::Done => {}
                Deletion::Refused(_, refusal) => {
                    return Err(Error::bad_request(format!(
                        "A dropped table lies in this location, and the upstream will not let go of it: {refusal}"
                    )));
                }
                Deletion::NotYet | Deletion::Undropped => {
                    return Err(ErrorKind::Unavailable
                        .with("A dropped table is still being removed from this location. Try again later"));
                }
            }
        }
        Ok(())
    }
}
