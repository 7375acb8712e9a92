//! Compares a policy's rules with the workspace's.

use std::collections::BTreeSet;

use icefront_core::access::Access;
use icefront_core::error::Result;
use icefront_core::rules::{NamedRule, Rule};
use icefront_core::snapshot::RecordWrite;

use super::PolicyService;
use super::position::Position;
use super::types::Differences;
use crate::authorize::Plan;
use crate::features::columns::TableColumns;
use crate::features::rules::binding::DroppedColumn;

/// What a policy's rules come to.
#[derive(Default)]
pub(super) struct PlannedRules {
    pub difference: Differences<NamedRule>,
    /// Every listed rule as it is to be, changed or not.
    pub listed: Vec<Rule>,
}

impl PolicyService {
    /// Returns the writes that make the rules those listed, and what they change.
    pub(super) fn changes_to_rules(
        &self,
        access: &Access<'_>,
        listed: &[NamedRule],
        prune: bool,
        columns: &TableColumns,
    ) -> Result<Plan<PlannedRules>> {
        let mut wanted = BTreeSet::new();
        let mut changes = Vec::new();
        let mut planned = PlannedRules::default();
        for (index, named) in listed.iter().enumerate() {
            let position = Position::new(named.source.as_deref(), "rule", index);
            let request = named.to_request();
            let (principal_records, rule) = self
                .rules
                .check_rule(access, &named.name, &request, columns, DroppedColumn::Keep)
                .map_err(|why| position.error(why))?;
            if !wanted.insert(rule.id) {
                return Err(position.error(format!("an earlier rule is named {} too", rule.name)));
            }

            let old = access.rule_named(&rule.name).map(|(old, _)| old);
            let current = columns.current(&rule);
            if old.is_none_or(|old| columns.settled(old) != current) {
                let shown = NamedRule {
                    except: named.except.clone(),
                    ..access.named_rule(&current)
                };
                planned.difference.note_set(shown, old.is_some());
            }
            // A new name for the same column is no difference, but is stored so that the old one is
            // free.
            if old.is_none_or(|old| **old != rule) {
                changes.extend(principal_records);
                changes.push(rule.clone().into());
            }
            planned.listed.push(rule);
        }

        for rule in access.all_rules()? {
            if wanted.contains(&rule.id) {
                continue;
            }
            if prune {
                changes.push(RecordWrite::RemoveRule(rule.id));
            }
            let shown = access.named_rule(&columns.current(rule));
            planned.difference.note_unlisted(shown, prune);
        }
        Ok((changes, planned))
    }
}
