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
        TableRules = "table_rules",
        TableTags = "table_tags",
        Tables = "tables",
        Views = "views",
    }
}

impl Relation {
    /// The one that these names mean, if they end in `information_schema` and its name.
    pub fn named_by(ident: &Ident) -> Option<Self> {
        let schema = ident
            .namespace
            .last()
            .filter(|schema| fold(schema) == Container::INFORMATION_SCHEMA);
        schema.and_then(|_| ident.name.parse().ok())
    }
}
