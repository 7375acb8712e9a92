//! Which state of its dataset a permit's holder is shown.

use std::sync::Arc;

use super::At;
use crate::access::Permit;
use crate::branches::Branch;
use crate::time::Millis;

#[derive(Clone, Copy)]
pub enum Shown<'a> {
    /// It is outside the branch's catalog, and so is as on `main`.
    Today,
    AsOf(Millis),
    /// It is at the branch's ref, or without one, as it was when the branch was made.
    OnBranch(&'a Arc<Branch>),
}

impl Permit {
    /// The time or the branch that the caller's mount shows.
    pub fn mount(&self) -> Option<At> {
        self.at
    }

    /// The branch that has made its dataset, until that is published.
    pub fn made_on(&self) -> Option<&Arc<Branch>> {
        self.snapshot.branch(self.dataset().branch?)
    }

    /// The same permit, as a mount would give it.
    #[must_use]
    pub fn mounted(&self, at: At) -> Self {
        let mut permit = self.clone();
        permit.at = Some(at);
        permit
    }

    /// `None` if the dataset is shown as the upstream has it: on `main`, and on a branch that has
    /// made it.
    pub fn shown(&self) -> Option<Shown<'_>> {
        let dataset = self.dataset();
        Some(match self.at? {
            At::Time(at) => Shown::AsOf(at),
            At::Branch(id) if dataset.branch == Some(id) => return None,
            At::Branch(id) => match self.snapshot.branch(id) {
                Some(branch)
                    if branch.catalog == dataset.catalog
                        || self.snapshot.branched(id, dataset.id).is_some() =>
                {
                    Shown::OnBranch(branch)
                }
                _ => Shown::Today,
            },
        })
    }
}
