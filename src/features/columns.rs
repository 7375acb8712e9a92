//! Tables' current columns, for the features whose records follow a column through renames.

use std::collections::HashMap;
use std::sync::Arc;

use icefront_core::access::Access;
use icefront_core::catalog::{ObjectId, ObjectPath};
use icefront_core::error::{Error, Result};
use icefront_core::protocol::columns::{Column, Field};
use icefront_core::rules::Rule;
use icefront_index::Index;

use crate::authorize::{Authorizer, Call};
use crate::components::Components;

/// Some tables' columns. A table that has only been declared has none.
#[derive(Default)]
pub struct Columns(HashMap<ObjectId, Vec<Field>>);

impl Columns {
    pub fn of(&self, table: ObjectId) -> &[Field] {
        self.0.get(&table).map_or(&[], Vec::as_slice)
    }

    fn field(&self, table: ObjectId, id: i64) -> Option<&Field> {
        self.of(table).iter().find(|field| field.id == id)
    }

    /// A rule as it is to be shown: with the name that its column has now.
    pub fn current(&self, rule: &Rule) -> Rule {
        let field = rule.field_id().and_then(|id| self.field(rule.on, id));
        field.map_or_else(
            || rule.clone(),
            |field| rule.with_column(field.id, &field.path),
        )
    }

    /// Whether the column that a rule follows has been dropped.
    pub fn has_lost_column(&self, rule: &Rule) -> bool {
        !self.of(rule.on).is_empty()
            && rule
                .field_id()
                .is_some_and(|id| self.field(rule.on, id).is_none())
    }

    /// An unbound rule, following the column of its table that has the name which its own had last.
    pub fn bound(&self, rule: &Rule) -> Option<Rule> {
        let column = rule.demand.expectation()?.column()?;
        let in_predecessor = column.bound.and_then(|(table, id)| self.field(table, id));
        let names = in_predecessor
            .map(|field| &field.path)
            .into_iter()
            .chain([&column.name]);
        let field = names
            .filter_map(|name| Field::named(self.of(rule.on), name))
            .find(|field| field.is_leaf())?;
        // It keeps the name with which it was set, since a policy file may have that.
        Some(rule.with_column(field.id, &column.name))
    }
}

/// The tables whose columns it takes to show these rules.
pub fn tables_of<'r>(rules: impl IntoIterator<Item = &'r Arc<Rule>>) -> Vec<ObjectId> {
    rules
        .into_iter()
        .filter(|rule| rule.field_id().is_some())
        .map(|rule| rule.on)
        .collect()
}

/// Reads columns from the details that the Index keeps. It asks no upstream.
pub struct ColumnReader {
    index: Arc<Index>,
    authorizer: Arc<Authorizer>,
}

impl ColumnReader {
    pub fn new(components: &Components) -> Self {
        Self {
            index: components.index.clone(),
            authorizer: components.authorizer.clone(),
        }
    }

    /// Those of the tables among these objects.
    pub(crate) async fn columns_at(&self, call: &Call, objects: &[&ObjectPath]) -> Result<Columns> {
        if objects.is_empty() {
            return Ok(Columns::default());
        }
        self.index.refresh().await?;
        let find =
            |access: &Access<'_>| Ok(objects.iter().filter_map(|on| access.id_at(on)).collect());
        self.columns_of(self.authorizer.read(call, find).await?)
            .await
    }

    /// [`Columns::current`] of each.
    pub(crate) async fn current_rules(&self, rules: Vec<Arc<Rule>>) -> Result<Vec<Rule>> {
        let columns = self.columns_of(tables_of(&rules)).await?;
        Ok(rules.iter().map(|rule| columns.current(rule)).collect())
    }

    pub(crate) async fn columns_of(&self, mut tables: Vec<ObjectId>) -> Result<Columns> {
        tables.sort_unstable();
        tables.dedup();
        let details = self.index.details_of(&tables).await?;
        Ok(Columns(
            details
                .into_iter()
                .map(|(id, details)| (id, Field::all_in(&Column::all_in(&details))))
                .collect(),
        ))
    }
}

/// The refusal of a column's name. `what` goes on from it.
pub fn no_such_column(name: &str, what: &str, fields: &[Field]) -> Error {
    let known: Vec<_> = fields
        .iter()
        .take(20)
        .map(|field| field.path.as_str())
        .collect();
    let more = if fields.len() > known.len() {
        " and more"
    } else {
        ""
    };
    Error::bad_request(format!(
        "The table has no column {name:?}{what}. It has {}{more}",
        known.join(", ")
    ))
}
