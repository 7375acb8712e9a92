//! How a rule names a column, and which field of a table that name means.

use serde::{Deserialize, Serialize};

use crate::catalog::ObjectId;
use crate::protocol::columns::Field;
use crate::protocol::metadata::Layout;

/// A column as a rule names it.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct ColumnRef {
    pub name: String,
    /// For a rule on one table: that table, and the field id that the name had in it.
    pub bound: Option<(ObjectId, i64)>,
}

impl ColumnRef {
    /// Returns the field id that the column is bound to, if it was bound in this table.
    pub(super) fn field_id_in(&self, table: ObjectId) -> Option<i64> {
        let (bound_table, id) = self.bound?;
        (bound_table == table).then_some(id)
    }

    /// Finds the field that this means in a table's current schema.
    ///
    /// A column that is bound in this table means its own field and no other. Otherwise the name
    /// means the field that has it, or else the one that had it last.
    pub(super) fn resolve(&self, table: ObjectId, layout: &Layout) -> Option<Field> {
        let history = layout.history();
        let current = Field::leaves_in(&history.first()?.fields);
        let current_with_id = |id: i64| current.iter().find(|field| field.id == id).cloned();

        if let Some(id) = self.field_id_in(table) {
            return current_with_id(id);
        }
        history.iter().find_map(|schema| {
            let fields = Field::leaves_in(&schema.fields);
            current_with_id(Field::named(&fields, &self.name)?.id)
        })
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_bound_column_goes_by_its_id_and_any_other_by_its_latest_name() {
        let field = |id, name| json!({"id": id, "name": name, "type": "long"});
        // `old` was renamed to `new`, and `reused` was dropped and added again.
        let layout = json!({"current-schema-id": 1, "schemas": [
            {"schema-id": 0, "fields": [field(1, "old"), field(2, "reused"), field(3, "dropped")]},
            {"schema-id": 1, "fields": [field(1, "new"), field(4, "reused")]},
        ]});
        let layout: Layout = serde_json::from_value(layout).unwrap();
        let table = ObjectId::generate();
        let other_table = ObjectId::generate();

        for (name, bound, expected) in [
            ("new", None, Some(1)),
            ("NEW", None, Some(1)),
            ("old", None, Some(1)),
            ("reused", None, Some(4)),
            ("dropped", None, None),
            ("old", Some((table, 1)), Some(1)),
            ("reused", Some((table, 2)), None),
            ("reused", Some((other_table, 2)), Some(4)),
        ] {
            let column = ColumnRef {
                name: name.to_owned(),
                bound,
            };
            let found = column.resolve(table, &layout).map(|field| field.id);
            assert_eq!(found, expected, "{column:?}");
        }
    }
}
