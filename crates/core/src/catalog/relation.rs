//! The names of the relations of `information_schema`, which every catalog has.

use super::container::Container;
use super::name::{Ident, fold};

crate::text_enum! {
    Relation {
        ColumnTags = "column_tags",
        Columns = "columns",
        SchemaTags = "schema_tags",
        Schemata = "schemata",
        TablePrivileges = "table_privileges",
        TableRestrictions = "table_restrictions",
        TableRules = "table_rules",
        TableTags = "table_tags",
        TableUsage = "table_usage",
        Tables = "tables",
        Views = "views",
    }
}

impl Relation {
    /// The relation that an identifier names, if its namespace ends in `information_schema`.
    pub fn named_by(ident: &Ident) -> Option<Self> {
        let schema = ident.namespace.last()?;
        if fold(schema) != Container::INFORMATION_SCHEMA {
            return None;
        }
        ident.name.parse().ok()
    }
}
