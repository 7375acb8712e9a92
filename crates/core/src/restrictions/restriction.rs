//! The record of a restriction.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use itertools::Itertools;
use serde::{Deserialize, Serialize};

use crate::catalog::{Digest, Name, ObjectId, PrincipalId, fold};
use crate::filter::Filter;
use crate::protocol::columns::Field;
use crate::tags::Tag;
use crate::time::Millis;

crate::text_enum! {
    /// What a mask shows in place of a value.
    MaskKind {
        /// The table has no such column.
        Hide = "hide",
        Null = "null",
        /// A keyed hash. Equal values have equal hashes throughout the workspace.
        Hash = "hash",
        ShowFirst4 = "show-first-4",
        ShowLast4 = "show-last-4",
        TruncateToYear = "truncate-to-year",
        TruncateToMonth = "truncate-to-month",
    }
}

impl MaskKind {
    /// Whether it can mask a value of this primitive type. One that cannot gives null.
    pub fn fits(self, primitive: &str) -> bool {
        match self {
            Self::Hide | Self::Null => true,
            Self::Hash => matches!(primitive, "string" | "int" | "long" | "binary" | "uuid"),
            Self::ShowFirst4 | Self::ShowLast4 => primitive == "string",
            Self::TruncateToYear | Self::TruncateToMonth => {
                primitive == "date" || primitive.starts_with("timestamp")
            }
        }
    }

    /// The mask that hides all that either does. Both must fit one type.
    pub(super) fn and(self, other: Self) -> Self {
        let hides_most = [Self::Hide, Self::Null, Self::Hash, Self::TruncateToYear];
        let stronger = hides_most
            .into_iter()
            .find(|kind| [self, other].contains(kind));
        stronger.unwrap_or(if self == other { self } else { Self::Null })
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Restriction {
    pub id: ObjectId,
    pub workspace: ObjectId,
    pub name: Name,
    /// The table, or the container all of whose tables it reaches.
    pub on: ObjectId,
    /// The principals, groups and shares that it does not bind, sorted.
    pub except: Vec<PrincipalId>,
    /// `None` if it filters no rows.
    pub rows: Option<Vec<RowFilter>>,
    pub masks: Vec<Mask>,
    /// Only a restriction on a table has these.
    pub bound: Option<BoundColumns>,
    /// The restriction that left it with an object which was replaced or dropped.
    pub left_by: Option<ObjectId>,
    /// Whether it was left with a table by a container, whose masks name columns that some tables lack.
    pub is_from_above: bool,
    /// The paths that its container has left and that no other has taken since, the latest last.
    pub former_paths: Vec<FormerPath>,
    /// Whether its container is gone. It reaches nothing until another takes one of those paths.
    pub is_waiting: bool,
    /// When it was set as it is now.
    pub since: Millis,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct FormerPath {
    pub names: Vec<String>,
    pub left_at: Millis,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct RowFilter {
    /// Sorted.
    pub to: Vec<PrincipalId>,
    pub filter: Filter,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Mask {
    pub target: MaskTarget,
    pub with: MaskKind,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum MaskTarget {
    /// The columns that have this tag: `key`, with any value, or `key=value`.
    Tag(String),
    Column(String),
}

/// The field ids that a restriction's names of columns had in one table.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct BoundColumns {
    /// After a rebuild this is the predecessor, and for a declared table none, until they are bound anew.
    pub table: ObjectId,
    pub ids: BTreeMap<String, i64>,
}

impl Mask {
    pub fn goes_by(&self, tag: &Tag) -> bool {
        let MaskTarget::Tag(wanted) = &self.target else {
            return false;
        };
        let (key, value) = wanted.split_once('=').unwrap_or((wanted, &tag.value));
        tag.column.is_some()
            && fold(key) == fold(tag.key.as_str())
            && fold(value) == fold(&tag.value)
    }
}

impl Restriction {
    /// Derives its id from its name, which is its identity within its workspace.
    pub fn id_of(workspace: ObjectId, name: &Name) -> ObjectId {
        let key = name.key();
        let digest = Digest::of(&[
            b"restriction",
            workspace.0.as_bytes(),
            key.as_str().as_bytes(),
        ]);
        ObjectId(digest.as_uuid())
    }

    pub fn is_left_behind(&self) -> bool {
        self.left_by.is_some()
    }

    /// The restriction that a manager has set: itself, or the one that left it behind.
    pub fn origin(&self) -> ObjectId {
        self.left_by.unwrap_or(self.id)
    }

    /// The object whose managers may see and change it.
    pub fn managed_at(&self) -> ObjectId {
        if self.is_waiting {
            self.workspace
        } else {
            self.on
        }
    }

    /// The path at which it waits for a container, if it does.
    pub fn awaited_path(&self) -> Option<&[String]> {
        let last = self.former_paths.last().filter(|_| self.is_waiting)?;
        Some(&last.names)
    }

    /// Whether a masked column was named for this very table, and has not been found there.
    pub fn expects(&self, name: &str, table: ObjectId) -> bool {
        self.on == table && !self.is_from_above && self.field_id(name).is_none()
    }

    pub fn filters(&self) -> impl Iterator<Item = &Filter> {
        self.rows.iter().flatten().map(|entry| &entry.filter)
    }

    /// The columns that its filters and masks name.
    pub fn columns(&self) -> BTreeSet<&str> {
        let masked = self.masks.iter().filter_map(|mask| match &mask.target {
            MaskTarget::Column(name) => Some(name),
            MaskTarget::Tag(_) => None,
        });
        self.filters()
            .flat_map(Filter::columns)
            .chain(masked)
            .map(String::as_str)
            .collect()
    }

    /// Everyone whom it names.
    pub fn principals(&self) -> impl Iterator<Item = PrincipalId> {
        let given_rows = self.rows.iter().flatten().flat_map(|entry| &entry.to);
        self.except.iter().chain(given_rows).copied()
    }

    pub fn field_id(&self, name: &str) -> Option<i64> {
        let bound = self.bound.as_ref().filter(|bound| bound.table == self.on)?;
        bound.ids.get(name).copied()
    }

    /// The field that one of its names of columns means, among a table's current fields.
    pub fn field<'f>(&self, fields: &'f [Field], name: &str) -> Option<&'f Field> {
        match self.field_id(name) {
            Some(id) => fields.iter().find(|field| field.id == id),
            None => Field::named(fields, name),
        }
    }

    /// Whether one of its masks covers a current field of a table with these tags, by id or by name.
    pub fn covers<'t>(
        &self,
        mask: &Mask,
        field: &Field,
        tags: impl Iterator<Item = &'t Arc<Tag>>,
    ) -> bool {
        let is_field = |id: Option<i64>, name: &str| {
            id == Some(field.id) || fold(name) == fold(&field.path) || field.may_hold(name)
        };
        match &mask.target {
            MaskTarget::Column(name) => is_field(self.field_id(name), name),
            MaskTarget::Tag(_) => tags
                .filter(|tag| mask.goes_by(tag) && !tag.is_unbound())
                .filter_map(|tag| tag.column.as_ref())
                .any(|column| is_field(Some(column.id), &column.name)),
        }
    }

    /// The restriction as it is to be shown: by the names that its table's `fields` have now. Set anew
    /// like this, it hides the same.
    #[must_use]
    pub fn with_current_names(&self, fields: &[Field]) -> Self {
        let new_name = |name: &str| {
            let path = self.field(fields, name)?.path.as_str();
            (fold(path) != fold(name)).then_some(path)
        };
        let mut shown = self.clone();
        for entry in shown.rows.iter_mut().flatten() {
            entry.filter = entry.filter.with_names(new_name);
        }
        shown.masks.clear();
        for mask in &self.masks {
            let mut is_named = true;
            if let MaskTarget::Column(name) = &mask.target
                && let Some(path) = new_name(name)
            {
                let target = MaskTarget::Column(path.to_owned());
                shown.masks.push(Mask { target, ..*mask });
                is_named = Field::named(fields, name).is_some();
            }
            shown.masks.extend(is_named.then(|| mask.clone()));
        }
        shown.masks = shown.masks.into_iter().unique().collect();
        shown
    }

    /// Whether its columns are still known only by their names, or by a predecessor's field ids.
    pub fn is_unbound(&self) -> bool {
        self.bound
            .as_ref()
            .is_some_and(|bound| bound.table != self.on)
    }

    pub fn goes_by(&self, tag: &Tag) -> bool {
        self.masks.iter().any(|mask| mask.goes_by(tag))
    }

    pub fn hashes(&self) -> bool {
        self.masks.iter().any(|mask| mask.with == MaskKind::Hash)
    }

    /// The same restriction, with no mention of these principals.
    #[must_use]
    pub(crate) fn without(&self, gone: &BTreeSet<PrincipalId>) -> Self {
        let mut rest = self.clone();
        rest.except.retain(|id| !gone.contains(id));
        if let Some(rows) = &mut rest.rows {
            for entry in &mut *rows {
                entry.to.retain(|id| !gone.contains(id));
            }
            rows.retain(|entry| !entry.to.is_empty());
        }
        rest
    }
}
