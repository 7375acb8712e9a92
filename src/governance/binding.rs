//! Binds the column of an expectation or a tag to its field id, so that they follow it through renames.

use std::collections::HashMap;
use std::sync::Arc;

use icefront_core::access::Access;
use icefront_core::catalog::{Object, ObjectId, ObjectPath};
use icefront_core::error::{Error, Result};
use icefront_core::protocol::columns::{Column, Field};
use icefront_core::rules::{Expectation, Range, Rule, RuleSpec};
use icefront_core::snapshot::{IndexSnapshot, RecordWrite};

use super::Governance;
use crate::authorize::{Call, System};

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
    fn bound(&self, rule: &Rule) -> Option<Rule> {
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

impl Governance {
    /// Those of the tables among these objects.
    pub(super) async fn columns_at(&self, call: &Call, objects: &[&ObjectPath]) -> Result<Columns> {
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
    pub(super) async fn current_rules(&self, rules: Vec<Arc<Rule>>) -> Result<Vec<Rule>> {
        let columns = self.columns_of(tables_of(&rules)).await?;
        Ok(rules.iter().map(|rule| columns.current(rule)).collect())
    }

    /// Binds the rules that came to a table by name: from its declaration, or from its predecessor in a rebuild.
    pub(super) async fn bind_inherited_rules(&self, system: &System) -> Result<()> {
        let snapshot = system.snapshot();
        let has_table = |rule: &Rule| {
            snapshot
                .dataset(rule.on)
                .is_some_and(|table| table.lifecycle.is_live())
        };
        let unbound: Vec<_> = snapshot
            .all_rules()
            .filter(|rule| rule.is_unbound() && has_table(rule))
            .collect();
        if unbound.is_empty() {
            return Ok(());
        }
        let predecessors = unbound
            .iter()
            .filter_map(|rule| Some(rule.demand.expectation()?.column()?.bound?.0));
        let tables = unbound
            .iter()
            .map(|rule| rule.on)
            .chain(predecessors)
            .collect();
        let columns = self.columns_of(tables).await?;
        let ready: Vec<_> = unbound
            .into_iter()
            .filter_map(|rule| Some((rule, columns.bound(rule)?)))
            .collect();
        if ready.is_empty() {
            return Ok(());
        }
        let plan = |now: &IndexSnapshot| {
            let unchanged = ready
                .into_iter()
                .filter(|(old, _)| now.rule(old.id) == Some(*old));
            Ok((
                unchanged
                    .map(|(_, bound)| RecordWrite::from(bound))
                    .collect(),
                (),
            ))
        };
        system.change("rebuild", plan).await
    }

    pub(super) async fn columns_of(&self, mut tables: Vec<ObjectId>) -> Result<Columns> {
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

/// What becomes of a rule that is set again after its column was dropped, if another column has taken the name.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum DroppedColumn {
    /// Someone who sets one rule means the table as it is now.
    Rebind,
    /// A policy is applied again and again, and means what it meant before.
    Keep,
}

/// `old` is the rule that this one replaces. If that names the same column, it keeps its id, whatever it is called by now.
pub fn bind(
    demand: &mut RuleSpec,
    on: Object<'_>,
    old: Option<&Rule>,
    columns: &Columns,
    dropped: DroppedColumn,
) -> Result<()> {
    let leaves: Vec<_> = columns
        .of(on.id())
        .iter()
        .filter(|field| field.is_leaf())
        .cloned()
        .collect();
    let RuleSpec::Expect { that } = demand else {
        return Ok(());
    };
    let Some(column) = that.column_mut().filter(|_| !leaves.is_empty()) else {
        return Ok(());
    };
    let earlier = old
        .and_then(|old| old.demand.expectation()?.column())
        .filter(|old| old.name == column.name);
    let was_bound = earlier
        .and_then(|earlier| earlier.bound)
        .filter(|(table, _)| *table == on.id());
    let kept = leaves
        .iter()
        .find(|leaf| was_bound == Some((on.id(), leaf.id)));
    let leaf = kept.or_else(|| Field::named(&leaves, &column.name));
    if was_bound.is_some() && kept.is_none() && (leaf.is_none() || dropped == DroppedColumn::Keep) {
        column.bound = was_bound;
        return Ok(());
    }
    let leaf =
        leaf.ok_or_else(|| no_such_column(&column.name, " that holds a single value", &leaves))?;
    column.bound = Some((on.id(), leaf.id));
    if let Expectation::Between { min, max, .. } = that {
        Range::of(leaf, min.as_deref(), max.as_deref()).map_err(Error::bad_request)?;
    }
    Ok(())
}
