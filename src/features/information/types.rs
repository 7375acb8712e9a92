//! The relations of `information_schema`. Columns have the SQL standard's names, and for tags,
//! Databricks's.

use icefront_core::catalog::Relation;
use serde::{Deserialize, Serialize};
use utoipa::openapi::schema::AnyOfBuilder;
use utoipa::openapi::{Array, RefOr, Schema};
use utoipa::{IntoParams, PartialSchema, ToSchema};

#[derive(Serialize, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct RelationQuery {
    /// Only this catalog.
    pub catalog: Option<String>,
}

#[derive(Clone, Copy)]
pub enum CellType {
    Text,
    Number,
}

trait RowCell {
    const TYPE: CellType;
}

impl RowCell for String {
    const TYPE: CellType = CellType::Text;
}

impl RowCell for i64 {
    const TYPE: CellType = CellType::Number;
}

impl<T: RowCell> RowCell for Option<T> {
    const TYPE: CellType = T::TYPE;
}

/// Declares each relation's row, and [`Rows`] with a variant for each.
macro_rules! relations {
    ($($relation:ident: $row:ident { $($(#[$doc:meta])* $column:ident: $type:ty),+ $(,)? })+) => {
        $(
            #[derive(Serialize, ToSchema)]
            pub struct $row {
                $($(#[$doc])* #[schema(required)] pub $column: $type),+
            }
        )+

        #[derive(Serialize)]
        #[serde(untagged)]
        pub enum Rows {
            $($relation(Vec<$row>)),+
        }

        /// The name and the type of each column of a relation.
        pub fn columns_of(relation: Relation) -> &'static [(&'static str, CellType)] {
            match relation {
                $(Relation::$relation => &[$((stringify!($column), <$type as RowCell>::TYPE)),+]),+
            }
        }

        impl Rows {
            /// Each row's cells, in the order of the columns.
            pub fn cells(&self) -> Box<dyn ExactSizeIterator<Item = Vec<serde_json::Value>> + '_> {
                match self {
                    $(Self::$relation(rows) => Box::new(rows.iter().map(|row| vec![$(row.$column.clone().into()),+]))),+
                }
            }
        }

        /// An empty list is one of every relation, so this cannot be the derived `oneOf`.
        impl PartialSchema for Rows {
            fn schema() -> RefOr<Schema> {
                Schema::AnyOf(AnyOfBuilder::new()$(.item(Schema::Array(Array::new($row::schema()))))+.build()).into()
            }
        }
    };
}

impl ToSchema for Rows {}

relations! {
    Schemata: SchemataRow {
        catalog_name: String,
        schema_name: String,
        schema_owner: Option<String>,
        comment: Option<String>,
    }
    Tables: TablesRow {
        table_catalog: String,
        table_schema: String,
        table_name: String,
        /// `BASE TABLE` or `VIEW`.
        table_type: String,
        table_owner: Option<String>,
        comment: Option<String>,
        /// In RFC 3339.
        created: String,
        row_count: Option<i64>,
        size_bytes: Option<i64>,
        /// `NO` if delete files may hide some rows, so that `row_count` is an upper bound.
        row_count_exact: Option<String>,
    }
    Views: ViewsRow {
        table_catalog: String,
        table_schema: String,
        table_name: String,
        view_definition: Option<String>,
    }
    Columns: ColumnsRow {
        table_catalog: String,
        table_schema: String,
        table_name: String,
        column_name: String,
        /// From 1.
        ordinal_position: i64,
        /// `YES` or `NO`.
        is_nullable: String,
        data_type: String,
        /// Always null, since no Iceberg type has a length in characters.
        character_maximum_length: Option<i64>,
        numeric_precision: Option<i64>,
        numeric_precision_radix: Option<i64>,
        numeric_scale: Option<i64>,
        datetime_precision: Option<i64>,
        comment: Option<String>,
    }
    TablePrivileges: TablePrivilegesRow {
        table_catalog: String,
        table_schema: String,
        table_name: String,
        grantee: String,
        privilege_type: String,
        /// `YES` or `NO`.
        is_grantable: String,
        /// `NONE`, `SCHEMA`, `CATALOG` or `WORKSPACE`.
        inherited_from: String,
    }
    SchemaTags: SchemaTagsRow {
        catalog_name: String,
        schema_name: String,
        tag_name: String,
        tag_value: String,
    }
    TableTags: TableTagsRow {
        catalog_name: String,
        schema_name: String,
        table_name: String,
        tag_name: String,
        tag_value: String,
    }
    ColumnTags: ColumnTagsRow {
        catalog_name: String,
        schema_name: String,
        table_name: String,
        /// A field of a struct is `struct.field`.
        column_name: String,
        tag_name: String,
        tag_value: String,
    }
    TableUsage: TableUsageRow {
        table_catalog: String,
        table_schema: String,
        table_name: String,
        row_count: Option<i64>,
        row_count_exact: Option<String>,
        data_files: Option<i64>,
        delete_files: Option<i64>,
        manifests: Option<i64>,
        snapshots: Option<i64>,
        live_bytes: Option<i64>,
        stored_bytes: Option<i64>,
        /// In RFC 3339.
        last_read_at: Option<String>,
        last_written_at: Option<String>,
        /// What the table needs, in whole sentences.
        advice: Option<String>,
    }
    TableRestrictions: TableRestrictionsRow {
        table_catalog: String,
        table_schema: String,
        table_name: String,
        restriction_name: String,
        /// `YES` if it binds the caller.
        binds_caller: String,
        /// This and the next two are NULL unless the caller manages the restriction's object.
        exceptions: Option<String>,
        row_filters: Option<String>,
        masks: Option<String>,
        /// `NONE`, `SCHEMA`, `CATALOG` or `WORKSPACE`.
        inherited_from: String,
    }
    TableRules: TableRulesRow {
        table_catalog: String,
        table_schema: String,
        table_name: String,
        rule_name: String,
        rule_kind: String,
        ref_name: Option<String>,
        /// Such as `not-null id`.
        expectation: Option<String>,
        /// `refuse` or `warn`.
        rule_mode: String,
        /// `NONE`, `SCHEMA`, `CATALOG` or `WORKSPACE`.
        inherited_from: String,
    }
}
