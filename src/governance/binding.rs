//! Binds the column of an expectation or a tag to its field id, so that they follow it through renames.

use std::collections::HashMap;
use std::sync::Arc;

use super::Governance;
use crate::authorize::Call;
use crate::model::{Demand, Error, Expectation, Object, ObjectId, Result, Rule};
use crate::policy::Access;
use crate::policy::rules::Range;
use crate::wire::admin::ObjectPath;
use crate::wire::columns::{Column, Field};

/// Some tables' columns. A table that has only been declared has none.
#[derive(Default)]
pub struct Columns(HashMap<ObjectId, Vec<Field>>);

impl Columns {
    pub fn of(&self, table: ObjectId) -> &[Field] {
        self.0.get(&table).map_or(&[], Vec::as_slice)
    }

    /// A rule as it is to be shown: with the column that it means now, by that one's name now.
    pub fn current(&self, rule: &Rule) -> Rule {
        let fields = self.of(rule.on);
        let field = rule.field_id().and_then(|id| {
            let by_name = || Field::named(fields, &rule.demand.expectation()?.column()?.name);
            fields.iter().find(|field| field.id == id).or_else(by_name)
        });
        field.map_or_else(|| rule.clone(), |field| rule.with_column(field.id, &field.path))
    }
}

/// The tables whose columns it takes to show these rules.
pub fn tables_of<'r>(rules: impl IntoIterator<Item = &'r Arc<Rule>>) -> Vec<ObjectId> {
    rules.into_iter().filter(|rule| rule.field_id().is_some()).map(|rule| rule.on).collect()
}

impl Governance {
    /// Those of the tables among these objects.
    pub(super) async fn columns_at(&self, call: &Call, objects: &[&ObjectPath]) -> Result<Columns> {
        if objects.is_empty() {
            return Ok(Columns::default());
        }
        self.index.refresh().await?;
        let find = |access: &Access<'_>| Ok(objects.iter().filter_map(|on| access.id_at(on)).collect());
        self.columns_of(self.authorizer.read(call, find).await?).await
    }

    /// [`Columns::current`] of each.
    pub(super) async fn current_rules(&self, rules: Vec<Arc<Rule>>) -> Result<Vec<Rule>> {
        let columns = self.columns_of(tables_of(&rules)).await?;
        Ok(rules.iter().map(|rule| columns.current(rule)).collect())
    }

    pub(super) async fn columns_of(&self, mut tables: Vec<ObjectId>) -> Result<Columns> {
        tables.sort_unstable();
        tables.dedup();
        let details = self.index.details_of(&tables).await?;
        Ok(Columns(
            details.into_iter().map(|(id, details)| (id, Field::all_in(&Column::all_in(&details)))).collect(),
        ))
    }
}

/// The refusal of a column's name. `what` goes on from it.
pub fn no_such_column(name: &str, what: &str, fields: &[Field]) -> Error {
    let known: Vec<_> = fields.iter().take(20).map(|field| field.path.as_str()).collect();
    let more = if fields.len() > known.len() { " and more" } else { "" };
    Error::bad_request(format!("The table has no column {name:?}{what}. It has {}{more}", known.join(", ")))
}

/// `old` is the rule that this one replaces. If that names the same column, it keeps its id, whatever it is called by now.
pub fn bind(demand: &mut Demand, on: Object<'_>, old: Option<&Rule>, columns: &Columns) -> Result<()> {
    let leaves: Vec<_> = columns.of(on.id()).iter().filter(|field| field.is_leaf()).cloned().collect();
    let Demand::Expect { that } = demand else { return Ok(()) };
    let Some(column) = that.column_mut().filter(|_| !leaves.is_empty()) else { return Ok(()) };
    let earlier =
        old.and_then(|old| old.demand.expectation()?.column()).filter(|old| old.name == column.name);
    let was_bound = earlier.and_then(|earlier| earlier.bound).filter(|(table, _)| *table == on.id());
    let kept = leaves.iter().find(|leaf| was_bound == Some((on.id(), leaf.id)));
    let leaf = kept.or_else(|| Field::named(&leaves, &column.name));
    if leaf.is_none() && was_bound.is_some() {
        // Its column has been dropped. That must not stop the policy that lists it.
        column.bound = was_bound;
        return Ok(());
    }
    let leaf = leaf.ok_or_else(|| no_such_column(&column.name, " that holds a single value", &leaves))?;
    column.bound = Some((on.id(), leaf.id));
    if let Expectation::Between { min, max, .. } = that {
        Range::of(leaf, min.as_deref(), max.as_deref()).map_err(Error::bad_request)?;
    }
    Ok(())
}
