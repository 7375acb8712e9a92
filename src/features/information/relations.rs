//! Builds each relation's rows. What `BROWSE` does not cover is NULL without `TABLE_READ_DATA`.

use std::sync::Arc;

use icefront_core::access::Access;
use icefront_core::catalog::{
    Container, Dataset, Details, Kind, Level, Object, ObjectId, Relation,
};
use icefront_core::grants::Privilege;
use icefront_core::maintenance::Figures;
use icefront_core::protocol::columns::{Column, Field, sql_type};
use icefront_core::restrictions::Restriction;
use icefront_core::rules::{Rule, RuleFields};
use icefront_index::{StoredDetails, StoredUsage};

use super::types::{
    ColumnTagsRow, ColumnsRow, Rows, SchemaTagsRow, SchemataRow, TablePrivilegesRow,
    TableRestrictionsRow, TableRulesRow, TableTagsRow, TableUsageRow, TablesRow, ViewsRow,
};
use crate::features::tags::named_tags_on;
use crate::features::tags::types::NamedTag;

/// A page ends with the dataset whose rows bring it to this many.
const PAGE_ROWS: usize = 1000;

/// A dataset that the caller may see, in one of the schemas that it shows in.
struct VisibleDataset<'s, 'a> {
    access: &'s Access<'a>,
    schema: &'a Arc<Container>,
    dataset: &'a Arc<Dataset>,
    details: &'s Details,
}

/// What rows are about: a schema, or a dataset in it.
pub struct Subject {
    schema: Arc<Container>,
    dataset: Option<Arc<Dataset>>,
}

impl Subject {
    pub fn dataset_id(&self) -> Option<ObjectId> {
        self.dataset.as_ref().map(|dataset| dataset.id)
    }
}

/// Returns all the subjects of a relation that the caller may see, in the order of its rows.
pub fn subjects<'a>(
    relation: Relation,
    access: &Access<'a>,
    root: &'a Arc<Container>,
) -> Vec<Subject> {
    let schemas = schemas(access, root).into_iter();
    if matches!(relation, Relation::Schemata | Relation::SchemaTags) {
        return schemas
            .map(|schema| Subject {
                schema: schema.clone(),
                dataset: None,
            })
            .collect();
    }
    let has_rows = |dataset: &'a Arc<Dataset>| match relation {
        Relation::Views => dataset.kind == Kind::View,
        Relation::TableUsage => {
            !access.own_tables(dataset.into()).is_empty()
                && access.held(dataset).has(Privilege::ReadData)
        }
        Relation::TableTags | Relation::ColumnTags => {
            access.tags_on(dataset.into()).next().is_some()
        }
        _ => true,
    };
    let datasets = |schema: &'a Arc<Container>| {
        access
            .children(schema, None)
            .filter_map(move |child| match child {
                Object::Dataset(dataset) if has_rows(dataset) => Some(Subject {
                    schema: schema.clone(),
                    dataset: Some(dataset.clone()),
                }),
                _ => None,
            })
    };
    schemas.flat_map(datasets).collect()
}

/// Returns the rows of as many of `subjects` as fill a page, and how many subjects those are.
pub fn page(
    relation: Relation,
    access: &Access<'_>,
    subjects: &[Subject],
    details: &StoredDetails,
    usage: &StoredUsage,
) -> (Rows, usize) {
    fn fill<S, Row, Of: IntoIterator<Item = Row>>(
        subjects: &mut impl Iterator<Item = S>,
        rows_of: impl Fn(S) -> Of,
    ) -> Vec<Row> {
        let mut rows = Vec::new();
        while rows.len() < PAGE_ROWS
            && let Some(subject) = subjects.next()
        {
            rows.extend(rows_of(subject));
        }
        rows
    }
    let mut rest = subjects.iter();
    let no_details = &Details::default();
    let datasets = &mut rest.by_ref().filter_map(|Subject { schema, dataset }| {
        let dataset = dataset.as_ref()?;
        Some(VisibleDataset {
            access,
            schema,
            dataset,
            details: details.get(&dataset.id).unwrap_or(no_details),
        })
    });
    let rows = match relation {
        Relation::Schemata => {
            Rows::Schemata(fill(&mut rest, |one| [schema_row(access, &one.schema)]))
        }
        Relation::Tables => Rows::Tables(fill(datasets, |one| [one.table_row()])),
        Relation::Views => Rows::Views(fill(datasets, |one| [one.view_row()])),
        Relation::Columns => Rows::Columns(fill(datasets, |one| one.column_rows())),
        Relation::TablePrivileges => {
            Rows::TablePrivileges(fill(datasets, |one| one.privilege_rows()))
        }
        Relation::SchemaTags => {
            Rows::SchemaTags(fill(&mut rest, |one| schema_tag_rows(access, &one.schema)))
        }
        Relation::TableTags => Rows::TableTags(fill(datasets, |one| one.tag_rows())),
        Relation::ColumnTags => Rows::ColumnTags(fill(datasets, |one| one.column_tag_rows())),
        Relation::TableUsage => Rows::TableUsage(fill(datasets, |one| [one.usage_row(usage)])),
        Relation::TableRestrictions => {
            Rows::TableRestrictions(fill(datasets, |one| one.restriction_rows()))
        }
        Relation::TableRules => Rows::TableRules(fill(datasets, |one| one.rule_rows())),
    };
    (rows, subjects.len() - rest.len())
}

fn schemas<'a>(access: &Access<'a>, root: &'a Arc<Container>) -> Vec<&'a Arc<Container>> {
    if root.level == Level::Schema {
        return vec![root];
    }
    let below = |child| {
        if let Object::Container(child) = child {
            schemas(access, child)
        } else {
            Vec::new()
        }
    };
    access.children(root, None).flat_map(below).collect()
}

fn catalog_name<'a>(access: &Access<'a>, schema: &'a Arc<Container>) -> String {
    access
        .parent(schema)
        .map(|catalog| catalog.name.to_string())
        .unwrap_or_default()
}

fn joined(items: &[impl ToString]) -> String {
    items
        .iter()
        .map(ToString::to_string)
        .collect::<Vec<_>>()
        .join("; ")
}

fn yes_no(truth: bool) -> String {
    if truth { "YES" } else { "NO" }.to_owned()
}

fn schema_row<'a>(access: &Access<'a>, schema: &'a Arc<Container>) -> SchemataRow {
    let browses = access.held(schema).has(Privilege::Browse);
    SchemataRow {
        catalog_name: catalog_name(access, schema),
        schema_name: schema.name.to_string(),
        schema_owner: access
            .owner_name(schema.into())
            .filter(|_| browses)
            .map(str::to_owned),
        comment: schema
            .properties
            .get(Container::COMMENT)
            .filter(|_| browses)
            .cloned(),
    }
}

fn schema_tag_rows<'a>(access: &Access<'a>, schema: &'a Arc<Container>) -> Vec<SchemaTagsRow> {
    let row = |tag: NamedTag| SchemaTagsRow {
        catalog_name: catalog_name(access, schema),
        schema_name: schema.name.to_string(),
        tag_name: tag.key,
        tag_value: tag.value,
    };
    named_tags_on(access, schema.into(), &[])
        .into_iter()
        .map(row)
        .collect()
}

impl VisibleDataset<'_, '_> {
    fn names(&self) -> [String; 3] {
        [
            catalog_name(self.access, self.schema),
            self.schema.name.to_string(),
            self.dataset.name.to_string(),
        ]
    }

    fn allows(&self, privilege: Privilege) -> bool {
        self.access.held(self.dataset).has(privilege)
    }

    fn table_row(&self) -> TablesRow {
        let [table_catalog, table_schema, table_name] = self.names();
        let browses = self.allows(Privilege::Browse);
        let reads = self.allows(Privilege::ReadData);
        let row_count = self.details.totals.rows.filter(|_| reads);
        let table_type = if self.dataset.kind == Kind::View {
            "VIEW"
        } else {
            "BASE TABLE"
        };
        TablesRow {
            table_catalog,
            table_schema,
            table_name,
            table_type: table_type.to_owned(),
            table_owner: self
                .access
                .owner_name(self.dataset.into())
                .filter(|_| browses)
                .map(str::to_owned),
            comment: self.details.comment.clone().filter(|_| browses),
            created: self.dataset.created_at.to_string(),
            row_count,
            size_bytes: self.details.totals.bytes.filter(|_| reads),
            row_count_exact: row_count.map(|_| yes_no(self.details.totals.exact)),
        }
    }

    fn usage_row(&self, all: &StoredUsage) -> TableUsageRow {
        let [table_catalog, table_schema, table_name] = self.names();
        let usage = all.get(&self.dataset.id).cloned().unwrap_or_default();
        let figure =
            |pick: fn(&Figures) -> Option<u64>| pick(usage.figures.as_ref()?)?.try_into().ok();
        TableUsageRow {
            table_catalog,
            table_schema,
            table_name,
            row_count: usage.rows,
            row_count_exact: usage.rows.map(|_| yes_no(usage.rows_exact)),
            data_files: figure(|figures| figures.data_files),
            delete_files: figure(|figures| figures.delete_files),
            manifests: figure(|figures| figures.manifests),
            snapshots: figure(|figures| Some(figures.snapshots)),
            live_bytes: figure(|figures| figures.live_bytes),
            stored_bytes: figure(|figures| figures.stored_bytes),
            last_read_at: usage.read_at.map(|at| at.to_string()),
            last_written_at: usage.written_at.map(|at| at.to_string()),
            advice: Some(usage.advice().join(" ")).filter(|text| !text.is_empty()),
        }
    }

    fn view_row(&self) -> ViewsRow {
        let [table_catalog, table_schema, table_name] = self.names();
        let view_definition = self
            .details
            .view_definition
            .clone()
            .filter(|_| self.allows(Privilege::ReadData));
        ViewsRow {
            table_catalog,
            table_schema,
            table_name,
            view_definition,
        }
    }

    fn column_rows(&self) -> Vec<ColumnsRow> {
        let row = |(ordinal_position, column): (i64, Column)| {
            let [table_catalog, table_schema, table_name] = self.names();
            let sql = sql_type(&column.iceberg_type);
            ColumnsRow {
                table_catalog,
                table_schema,
                table_name,
                column_name: column.name,
                ordinal_position,
                is_nullable: yes_no(!column.required),
                data_type: sql.name,
                character_maximum_length: None,
                numeric_precision: sql.precision,
                numeric_precision_radix: sql.radix,
                numeric_scale: sql.scale,
                datetime_precision: sql.datetime_precision,
                comment: column.doc,
            }
        };
        if self.allows(Privilege::Browse) {
            (1..).zip(Column::all_in(self.details)).map(row).collect()
        } else {
            Vec::new()
        }
    }

    fn tag_rows(&self) -> Vec<TableTagsRow> {
        let row = |tag: NamedTag| {
            let [catalog_name, schema_name, table_name] = self.names();
            TableTagsRow {
                catalog_name,
                schema_name,
                table_name,
                tag_name: tag.key,
                tag_value: tag.value,
            }
        };
        named_tags_on(self.access, self.dataset.into(), &[])
            .into_iter()
            .map(row)
            .collect()
    }

    fn column_tag_rows(&self) -> Vec<ColumnTagsRow> {
        let row = |tag: NamedTag| {
            let [catalog_name, schema_name, table_name] = self.names();
            Some(ColumnTagsRow {
                catalog_name,
                schema_name,
                table_name,
                column_name: tag.column?,
                tag_name: tag.key,
                tag_value: tag.value,
            })
        };
        let fields = Field::all_in(&Column::all_in(self.details));
        named_tags_on(self.access, self.dataset.into(), &fields)
            .into_iter()
            .filter_map(row)
            .collect()
    }

    fn rule_rows(&self) -> Vec<TableRulesRow> {
        let row = |rule: &Arc<Rule>| {
            let [table_catalog, table_schema, table_name] = self.names();
            let above = self
                .access
                .visible_by_id(rule.on)
                .filter(|on| on.id() != self.dataset.id);
            TableRulesRow {
                table_catalog,
                table_schema,
                table_name,
                rule_name: rule.name.to_string(),
                rule_kind: rule.spec.kind().to_string(),
                ref_name: RuleFields::from(&rule.spec).r#ref,
                expectation: rule.spec.reported_check(),
                rule_mode: rule.mode.to_string(),
                inherited_from: above.map_or("NONE", |on| on.kind().as_str()).to_uppercase(),
            }
        };
        self.access
            .rules_reaching(self.dataset.into())
            .map(row)
            .collect()
    }

    fn restriction_rows(&self) -> Vec<TableRestrictionsRow> {
        let row = |restriction: &Arc<Restriction>| {
            let [table_catalog, table_schema, table_name] = self.names();
            let details = self
                .access
                .restriction_details(restriction, &self.access.caller);
            let above = self
                .access
                .visible_by_id(restriction.on)
                .filter(|on| on.id() != self.dataset.id);
            TableRestrictionsRow {
                table_catalog,
                table_schema,
                table_name,
                restriction_name: details.name,
                binds_caller: yes_no(details.binds),
                exceptions: details.except.as_deref().map(joined),
                row_filters: details.rows.as_deref().map(joined),
                masks: details.masks.as_deref().map(joined),
                inherited_from: above.map_or("NONE", |on| on.kind().as_str()).to_uppercase(),
            }
        };
        self.access
            .restrictions_reaching(self.dataset.into())
            .map(row)
            .collect()
    }

    /// Returns each privilege that a grant gives on the dataset, once, from the nearest grant.
    fn privilege_rows(&self) -> Vec<TablePrivilegesRow> {
        let nearest = self.access.privileges_on(self.schema, self.dataset);
        let row = |(&(grantee, privilege), level): (&(&str, Privilege), &Option<Level>)| {
            let [table_catalog, table_schema, table_name] = self.names();
            TablePrivilegesRow {
                table_catalog,
                table_schema,
                table_name,
                grantee: grantee.to_owned(),
                privilege_type: privilege.to_string(),
                is_grantable: yes_no(
                    privilege != Privilege::Register
                        && nearest.contains_key(&(grantee, Privilege::Manage)),
                ),
                inherited_from: level.map_or("NONE", Level::as_str).to_uppercase(),
            }
        };
        nearest.iter().map(row).collect()
    }
}
