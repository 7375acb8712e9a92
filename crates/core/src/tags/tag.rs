//! A tag, and the column that it may be on.

use serde::{Deserialize, Serialize};

use crate::catalog::fold;
use crate::catalog::{Digest, Name, ObjectId};

/// A key and a value on an object, or on a column of a table.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Tag {
    pub workspace: ObjectId,
    pub on: ObjectId,
    pub column: Option<TaggedColumn>,
    pub key: Name,
    pub value: String,
}

/// The column that a tag is on.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct TaggedColumn {
    /// The table in which `id` is a field's id. After a rebuild that is the predecessor, until the
    /// tag is bound anew.
    pub table: ObjectId,
    pub id: i64,
    /// What it was called when the tag was last set. To a policy, that name still means it.
    pub name: String,
}

impl TaggedColumn {
    /// A column that a declared or a rebuilt table does not have yet. It is known by its name until then.
    pub fn awaited(name: &str) -> Self {
        let digest = Digest::of(&[fold(name).as_bytes()]);
        Self {
            table: ObjectId::NONE,
            id: digest.as_uuid().as_u64_pair().0.cast_signed(),
            name: name.to_owned(),
        }
    }

    pub fn is_awaited(&self) -> bool {
        self.table == ObjectId::NONE
    }
}

impl Tag {
    /// Returns the tag's id within its object. It depends only on the key and the column.
    pub fn id(&self) -> ObjectId {
        let (table, field) = match &self.column {
            Some(column) => (column.table, column.id),
            None => (ObjectId::NONE, 0),
        };
        let key = self.key.key();
        let digest = Digest::of(&[
            table.0.as_bytes(),
            &field.to_be_bytes(),
            key.as_str().as_bytes(),
        ]);
        ObjectId(digest.as_uuid())
    }

    /// Whether its column is [awaited](TaggedColumn::awaited).
    pub fn is_awaited(&self) -> bool {
        self.column.as_ref().is_some_and(TaggedColumn::is_awaited)
    }

    /// Whether its column is still known only by its name, or by a predecessor's field id.
    pub fn is_unbound(&self) -> bool {
        self.column
            .as_ref()
            .is_some_and(|column| column.table != self.on)
    }
}

/// Such as `pii=email`, or `pii` if the value is empty.
impl std::fmt::Display for Tag {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        if self.value.is_empty() {
            write!(f, "{}", self.key)
        } else {
            write!(f, "{}={}", self.key, self.value)
        }
    }
}
