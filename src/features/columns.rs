//! Reads tables' current columns, for the features whose records follow a column through renames.

use std::collections::HashMap;
use std::sync::Arc;

use icefront_core::access::Access;
use icefront_core::catalog::{ObjectId, ObjectPath};
use icefront_core::error::{Error, Result};
use icefront_core::protocol::columns::{Column, Field};
use icefront_core::restrictions::Restriction;
use icefront_core::rules::Rule;
use icefront_index::Index;

use crate::authorize::{Authorizer, Call};
use crate::components::Components;

/// How many of a table's columns an error lists.
const MAX_COLUMNS_NAMED: usize = 20;

/// The columns of some tables. A table that has only been declared has none.
#[derive(Default)]
pub struct TableColumns(HashMap<ObjectId, Vec<Field>>);

impl TableColumns {
    /// Returns a table's fields, or none if they were not read.
    pub fn of(&self, table: ObjectId) -> &[Field] {
        self.0.get(&table).map_or(&[], Vec::as_slice)
    }

    fn field(&self, table: ObjectId, id: i64) -> Option<&Field> {
        self.of(table).iter().find(|field| field.id == id)
    }

    /// Returns a rule as it is to be shown: with the name that its column has now.
    pub fn current(&self, rule: &Rule) -> Rule {
        match rule.field_id().and_then(|id| self.field(rule.on, id)) {
            Some(field) => rule.with_column(field.id, &field.path),
            None => rule.clone(),
        }
    }

    /// Returns a stored rule as it is to be compared with one that is being set. One that came from a
    /// declaration or a rebuild is only bound some seconds later, and counts as bound already.
    pub fn settled(&self, rule: &Rule) -> Rule {
        let bound = self.bound(rule).filter(|_| rule.is_unbound());
        self.current(bound.as_ref().unwrap_or(rule))
    }

    /// Whether the column that a rule follows has been dropped.
    pub fn has_lost_column(&self, rule: &Rule) -> bool {
        !self.of(rule.on).is_empty()
            && rule
                .field_id()
                .is_some_and(|id| self.field(rule.on, id).is_none())
    }

    /// Binds an unbound rule to a column of its table: the one with the name that its column last
    /// had in the table's predecessor, or else with the name in the rule.
    pub fn bound(&self, rule: &Rule) -> Option<Rule> {
        let column = rule.spec.column()?;
        let leaf_named =
            |name: &str| Field::named(self.of(rule.on), name).filter(|field| field.is_leaf());
        let in_predecessor = column.bound.and_then(|(table, id)| self.field(table, id));
        let field = in_predecessor
            .and_then(|old| leaf_named(&old.path))
            .or_else(|| leaf_named(&column.name))?;
        // The rule keeps the name with which it was set, since a policy file may have that.
        Some(rule.with_column(field.id, &column.name))
    }
}

/// Returns the tables whose columns are needed to show these rules.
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

    /// Reads the columns of the object at `on`, if a request names a `column` of it.
    pub(crate) async fn columns_if_named(
        &self,
        call: &Call,
        on: &ObjectPath,
        column: Option<&str>,
    ) -> Result<TableColumns> {
        if column.is_none() {
            return Ok(TableColumns::default());
        }
        self.index.refresh().await?;
        let find = |access: &Access<'_>| Ok(access.id_at(on));
        let table = self.authorizer.read(call, find).await?;
        self.columns_of(Vec::from_iter(table)).await
    }

    /// Returns the rules with the names that their columns have now.
    pub(crate) async fn current_rules(&self, rules: Vec<Arc<Rule>>) -> Result<Vec<Rule>> {
        let columns = self.columns_of(tables_of(&rules)).await?;
        Ok(rules.iter().map(|rule| columns.current(rule)).collect())
    }

    /// Likewise for restrictions.
    pub(crate) async fn current_restrictions(
        &self,
        restrictions: Vec<Arc<Restriction>>,
    ) -> Result<Vec<Restriction>> {
        let bound = restrictions.iter().filter(|one| one.bound.is_some());
        let columns = self.columns_of(bound.map(|one| one.on).collect()).await?;
        Ok(restrictions
            .iter()
            .map(|one| one.with_current_names(columns.of(one.on)))
            .collect())
    }

    /// Reads the columns of these tables, with no check of privileges.
    pub(crate) async fn columns_of(&self, mut tables: Vec<ObjectId>) -> Result<TableColumns> {
        tables.sort_unstable();
        tables.dedup();
        let details = self.index.details_of(&tables).await?;
        let fields = details
            .into_iter()
            .map(|(id, details)| (id, Field::all_in(&Column::all_in(&details))));
        Ok(TableColumns(fields.collect()))
    }
}

/// Builds the error for a column that a table lacks. `qualifier` follows the column's name.
pub fn no_such_column(name: &str, qualifier: &str, fields: &[Field]) -> Error {
    let known: Vec<_> = fields
        .iter()
        .take(MAX_COLUMNS_NAMED)
        .map(|field| field.path.as_str())
        .collect();
    let more = if fields.len() > known.len() {
        " and more"
    } else {
        ""
    };
    Error::bad_request(format!(
        "The table has no column {name:?}{qualifier}. It has {}{more}",
        known.join(", ")
    ))
}
