//! The five relations, with the SQL standard's column names.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde_json::{Value, json};

use crate::index::StoredDetails;
use crate::model::{Container, Dataset, Details, Kind, Level, Object, Privilege, text_enum};
use crate::policy::{Access, predicate, roles};
use crate::wire::columns::{Column, sql_type};
use crate::wire::json::to_json;

text_enum! {
    Relation {
        Columns = "columns",
        Schemata = "schemata",
        TablePrivileges = "table_privileges",
        Tables = "tables",
        Views = "views",
    }
}

const NUMBERS: &[&str] = &[
    "row_count",
    "size_bytes",
    "ordinal_position",
    "character_maximum_length",
    "numeric_precision",
    "numeric_precision_radix",
    "numeric_scale",
    "datetime_precision",
];

pub struct Rows {
    pub names: Vec<&'static str>,
    pub rows: Vec<Vec<Value>>,
}

impl Rows {
    pub fn is_number(name: &str) -> bool {
        NUMBERS.contains(&name)
    }

    /// An array of objects, whose keys keep the columns' order.
    pub fn to_json(&self) -> String {
        let mut json = b"[".to_vec();
        for row in &self.rows {
            json.extend(if json.len() > 1 { &b","[..] } else { b"" });
            for (at, (name, cell)) in self.names.iter().zip(row).enumerate() {
                json.extend(
                    [if at == 0 { "{\"" } else { ",\"" }, name, "\":", &to_json(cell)]
                        .iter()
                        .flat_map(|part| part.bytes()),
                );
            }
            json.push(b'}');
        }
        json.push(b']');
        String::from_utf8(json).unwrap_or_default()
    }
}

fn yes_no(truth: bool) -> Value {
    if truth { "YES" } else { "NO" }.into()
}

impl Relation {
    pub(super) fn needs_details(self) -> bool {
        matches!(self, Self::Tables | Self::Views | Self::Columns)
    }

    fn column_names(self) -> Vec<&'static str> {
        let own: &[&str] = match self {
            Self::Schemata => return vec!["catalog_name", "schema_name", "schema_owner", "comment"],
            Self::Tables => &["table_type", "table_owner", "comment", "created", "row_count", "size_bytes"],
            Self::Views => &["view_definition"],
            Self::Columns => &[
                "column_name",
                "ordinal_position",
                "is_nullable",
                "data_type",
                "character_maximum_length",
                "numeric_precision",
                "numeric_precision_radix",
                "numeric_scale",
                "datetime_precision",
                "comment",
            ],
            Self::TablePrivileges => &["grantee", "privilege_type", "is_grantable", "inherited_from"],
        };
        [&["table_catalog", "table_schema", "table_name"], own].concat()
    }

    pub(super) fn rows<'a>(
        self,
        access: &Access<'a>,
        root: &'a Arc<Container>,
        details: &StoredDetails,
    ) -> Rows {
        let (mut rows, none) = (Vec::new(), Details::default());
        for schema in schemas(access, root) {
            let path: Vec<Value> = access.snapshot.path(schema.into()).into_iter().map(Value::from).collect();
            if self == Self::Schemata {
                let shown = access.held(schema).has(Privilege::Browse);
                let own = [
                    access.owner(schema.into()).filter(|_| shown),
                    schema.properties.get(Container::COMMENT).map(String::as_str).filter(|_| shown),
                ];
                rows.push(path.into_iter().chain(own.map(Value::from)).collect());
                continue;
            }
            for child in access.children(schema, None) {
                let Object::Dataset(dataset) = child else { continue };
                for own in self.about(access, schema, dataset, details.get(&dataset.id).unwrap_or(&none)) {
                    rows.push(
                        path.iter().cloned().chain([dataset.name.as_str().into()]).chain(own).collect(),
                    );
                }
            }
        }
        Rows { names: self.column_names(), rows }
    }

    /// A dataset's rows, after its three names. What `BROWSE` does not cover is NULL without `TABLE_READ_DATA`.
    fn about(
        self,
        access: &Access<'_>,
        schema: &Arc<Container>,
        dataset: &Arc<Dataset>,
        details: &Details,
    ) -> Vec<Vec<Value>> {
        let held = access.held(dataset);
        let given = |privilege, cell: Value| if held.has(privilege) { cell } else { Value::Null };
        match (self, dataset.kind) {
            (Self::Tables, kind) => vec![vec![
                if kind == Kind::View { "VIEW" } else { "BASE TABLE" }.into(),
                given(Privilege::Browse, access.owner(dataset.into()).into()),
                given(Privilege::Browse, json!(details.comment)),
                dataset.created_at.to_string().into(),
                given(Privilege::ReadData, details.totals.rows.into()),
                given(Privilege::ReadData, details.totals.bytes.into()),
            ]],
            (Self::Views, Kind::View) => {
                vec![vec![given(Privilege::ReadData, json!(details.view_definition))]]
            }
            (Self::Columns, _) if held.has(Privilege::Browse) => {
                let columns: Vec<Column> = serde_json::from_str(&details.columns).unwrap_or_default();
                (1_i64..).zip(columns).map(|(position, column)| column_row(position, column)).collect()
            }
            (Self::TablePrivileges, _) => privilege_rows(access, schema, dataset.into()),
            _ => Vec::new(),
        }
    }
}

fn schemas<'a>(access: &Access<'a>, root: &'a Arc<Container>) -> Vec<&'a Arc<Container>> {
    if root.level == Level::Schema {
        return vec![root];
    }
    let below =
        |child| if let Object::Container(child) = child { schemas(access, child) } else { Vec::new() };
    access.children(root, None).flat_map(below).collect()
}

fn column_row(position: i64, column: Column) -> Vec<Value> {
    let sql = sql_type(&column.iceberg_type);
    // No Iceberg type has a length in characters.
    let numbers = [None, sql.precision, sql.radix, sql.scale, sql.datetime_precision].map(Value::from);
    let first = [column.name.into(), position.into(), yes_no(!column.required), sql.name.into()];
    first.into_iter().chain(numbers).chain([column.doc.into()]).collect()
}

/// Each privilege that a grant gives on a dataset, once, from the nearest grant. A caller who does not manage
/// the dataset sees only its own and its groups'.
fn privilege_rows(access: &Access<'_>, schema: &Arc<Container>, dataset: Object<'_>) -> Vec<Vec<Value>> {
    let (snapshot, caller) = (access.snapshot, &access.caller);
    let granted_on = if dataset.workspace() == schema.workspace { dataset } else { schema.into() };
    let (manages, most) =
        (access.held(granted_on).has(Privilege::Manage), predicate::ceiling(snapshot, caller, dataset));
    let mut nearest = BTreeMap::new();
    for grant in granted_on.ancestry().flat_map(|id| snapshot.grants_on(id)) {
        if manages || grant.principal == caller.id || caller.groups.contains(&grant.principal) {
            let grantee = snapshot.principal(grant.principal).map_or("", |principal| &principal.name);
            nearest.extend(
                (roles::expand(&grant.privilege) & most)
                    .iter()
                    .map(|privilege| ((grantee, privilege), grant.object)),
            );
        }
    }
    let row = |(&(grantee, privilege), on): (&(&str, Privilege), &_)| {
        let grantable =
            privilege != Privilege::Register && nearest.contains_key(&(grantee, Privilege::Manage));
        let above = snapshot
            .container(*on)
            .map_or("NONE".to_owned(), |container| container.level.as_str().to_uppercase());
        vec![grantee.into(), privilege.as_str().into(), yes_no(grantable), above.into()]
    };
    nearest.iter().map(row).collect()
}
