//! What the restrictions on one table come to for one caller.

use std::sync::Arc;

use uuid::Uuid;

use super::restriction::{MaskKind, Restriction};
use crate::catalog::{Digest, ObjectId, PrincipalId};
use crate::filter::Filter;

/// A caller's outcome on a table. Callers with the same `key` read the same copy.
pub struct Restricted {
    pub key: Uuid,
    /// The ids of the caller, its groups and its shares that lead to this outcome.
    pub audience: Vec<PrincipalId>,
    /// Whether a rebuild has left columns to be bound. No copy is made until they are.
    pub is_pending: bool,
    pub(super) parts: Vec<Part>,
}

/// What one restriction hides.
pub(super) struct Part {
    pub restriction: Arc<Restriction>,
    /// Whether it is set in a workspace that receives the table through a share.
    pub is_recipients: bool,
    /// A row must pass one of these. `None` keeps every row.
    pub filters: Option<Vec<Filter>>,
    pub masks: Vec<(MaskedColumn, MaskKind)>,
}

/// The field with this id, and every field that has or has had this name.
pub(super) struct MaskedColumn {
    pub id: Option<i64>,
    pub name: String,
    /// Whether it was named for this very table, and has not been found there.
    pub is_expected: bool,
}

impl Restricted {
    pub(super) fn new(parts: Vec<Part>, audience: Vec<PrincipalId>, is_pending: bool) -> Self {
        let mut described = Vec::with_capacity(256);
        for part in &parts {
            part.describe(&mut described);
        }
        Self {
            key: Digest::of(&[&described]).as_uuid(),
            audience,
            is_pending,
            parts,
        }
    }

    /// The workspaces whose keys its hashes take.
    pub fn hashing_workspaces(&self) -> impl Iterator<Item = ObjectId> {
        let hashes = |part: &&Part| part.masks.iter().any(|(_, with)| *with == MaskKind::Hash);
        self.parts
            .iter()
            .filter(hashes)
            .map(|part| part.restriction.workspace)
    }
}

impl Part {
    /// Writes all that decides what it hides. Each item has its length, so that no two parts give
    /// the same bytes.
    fn describe(&self, out: &mut Vec<u8>) {
        let mut item = |kind: u8, bytes: &[u8]| {
            out.push(kind);
            out.extend((bytes.len() as u64).to_le_bytes());
            out.extend(bytes);
        };
        item(
            self.filters.is_some().into(),
            self.restriction.workspace.0.as_bytes(),
        );
        for filter in self.filters.iter().flatten() {
            item(b'f', &filter.digest().0);
            for name in filter.columns() {
                item(
                    b'c',
                    &self.restriction.field_id(name).unwrap_or(-1).to_le_bytes(),
                );
            }
        }
        for (column, with) in &self.masks {
            item(b'm', with.as_str().as_bytes());
            item(b'i', &column.id.unwrap_or(-1).to_le_bytes());
            item(
                if column.is_expected { b'e' } else { b'n' },
                column.name.as_bytes(),
            );
        }
    }
}
