//! Binds an expectation's column to its field id, so that it follows the column through renames.

use icefront_core::catalog::Object;
use icefront_core::error::{Error, Result};
use icefront_core::protocol::columns::Field;
use icefront_core::rules::{Expectation, Range, Rule, RuleSpec};
use icefront_core::snapshot::{IndexSnapshot, RecordWrite};

use super::RuleService;
use crate::authorize::System;
use crate::features::columns::{Columns, no_such_column};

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

impl RuleService {
    /// Binds the rules that came to a table by name: from its declaration, or from its predecessor in a rebuild.
    pub(crate) async fn bind_inherited_rules(&self, system: &System) -> Result<()> {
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
        let columns = self.columns.columns_of(tables).await?;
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
}
