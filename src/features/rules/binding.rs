//! Binds an expectation's column to its field id, so that it follows the column through renames.

use icefront_core::catalog::Object;
use icefront_core::error::Result;
use icefront_core::protocol::columns::Field;
use icefront_core::rules::{Rule, RuleSpec};
use icefront_core::snapshot::{IndexSnapshot, RecordWrite};

use super::RuleService;
use crate::authorize::System;
use crate::features::columns::{TableColumns, no_such_column};

/// What becomes of a rule that is set again after its column was dropped, if another column has
/// taken the name.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum DroppedColumn {
    /// Someone who sets one rule means the table as it is now.
    Rebind,
    /// A policy is applied again and again, and means what it meant before.
    Keep,
}

/// Binds the column of `spec`, if it has one, to a field of the table `on`. `old` is the rule that
/// this one replaces. If that names the same column, the field stays the same, whatever it is
/// called by now.
pub(super) fn bind(
    spec: &mut RuleSpec,
    on: Object<'_>,
    old: Option<&Rule>,
    columns: &TableColumns,
    dropped: DroppedColumn,
) -> Result<()> {
    let Some(mut column) = spec.column().cloned() else {
        return Ok(());
    };
    let fields = columns.of(on.id()).iter();
    let leaves: Vec<_> = fields.filter(|field| field.is_leaf()).cloned().collect();
    if leaves.is_empty() {
        return Ok(());
    }

    let old_binding = old
        .and_then(|old| old.spec.column())
        .filter(|old| old.name == column.name)
        .and_then(|old| old.bound)
        .filter(|(table, _)| *table == on.id());
    let same_field = leaves
        .iter()
        .find(|leaf| old_binding == Some((on.id(), leaf.id)));
    let leaf = same_field.or_else(|| Field::named(&leaves, &column.name));

    let was_dropped = old_binding.is_some() && same_field.is_none();
    if was_dropped && (leaf.is_none() || dropped == DroppedColumn::Keep) {
        column.bound = old_binding;
        spec.set_column(column);
        return Ok(());
    }

    let leaf =
        leaf.ok_or_else(|| no_such_column(&column.name, " that holds a single value", &leaves))?;
    column.bound = Some((on.id(), leaf.id));
    spec.set_column(column);
    spec.logic().validate_column(leaf)
}

impl RuleService {
    /// Binds the rules that came to a table by name: from its declaration, or from its predecessor
    /// in a rebuild.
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

        let mut tables = Vec::new();
        for rule in &unbound {
            tables.push(rule.on);
            if let Some((predecessor, _)) = rule.spec.column().and_then(|column| column.bound) {
                tables.push(predecessor);
            }
        }
        let columns = self.columns.columns_of(tables).await?;
        let ready: Vec<_> = unbound
            .into_iter()
            .filter_map(|rule| Some((rule, columns.bound(rule)?)))
            .collect();
        if ready.is_empty() {
            return Ok(());
        }

        let plan = |now: &IndexSnapshot| {
            let mut changes = Vec::new();
            for (old, bound) in ready {
                // A rule that was set or removed meanwhile is left alone.
                if now.rule(old.id) == Some(old) {
                    changes.push(RecordWrite::from(bound));
                }
            }
            Ok((changes, ()))
        };
        system.change("rebuild", plan).await
    }
}
