//! Decides which of a table's snapshots and refs expire, by the specification's retention policy.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use super::setting::MaintenanceOptions;
use crate::access::Permit;
use crate::catalog::PrincipalId;
use crate::error::{ErrorKind, Result};
use crate::ledger::MAIN;
use crate::principals::Caller;
use crate::protocol::table_state::{Ref, TableState};
use crate::protocol::updates::{Step, Updates};
use crate::rules::Act;
use crate::time::Millis;

/// How long a table keeps its history, where a ref does not say for itself.
#[derive(Clone, Copy, Debug)]
pub struct Retention {
    pub snapshot_age: Duration,
    min_snapshots: usize,
    ref_age: Option<Duration>,
}

/// The snapshots and refs that are to go.
#[derive(Debug, Default, PartialEq, Eq)]
pub struct Expiry {
    pub snapshots: BTreeSet<i64>,
    pub refs: Vec<String>,
    /// When more is to go, if the table stays as it is.
    pub next_at: Option<Millis>,
}

/// A file of an expired snapshot, which is deleted once readers have had time to finish.
#[derive(Clone, Debug)]
pub struct ReleasedFile {
    pub path: String,
    /// Whether it is a manifest list, and so stands for all that it leads to.
    pub is_list: bool,
    /// When its table was first seen not to refer to it.
    pub since: Option<Millis>,
}

fn from_millis(millis: i64) -> Duration {
    Millis(millis).since(Millis(0))
}

impl Retention {
    /// The table's own `history.expire.*` properties count before `options`.
    pub fn of(table: &TableState, options: &MaintenanceOptions) -> Result<Self> {
        let property = |name: &str| {
            let name = format!("history.expire.{name}");
            let parse = |text: &String| {
                let refusal = format!("the table's {name} cannot be {text:?}");
                let number = text.trim().parse::<u64>();
                number.map_err(|_| ErrorKind::Unprocessable.with(refusal))
            };
            table.properties.get(&name).map(parse).transpose()
        };
        let snapshot_age = property("max-snapshot-age-ms")?.map(Duration::from_millis);
        let min_snapshots = property("min-snapshots-to-keep")?;
        let min_snapshots = min_snapshots.unwrap_or(options.min_snapshots.into());
        Ok(Self {
            snapshot_age: snapshot_age.unwrap_or(options.keep),
            min_snapshots: min_snapshots.try_into().unwrap_or(usize::MAX),
            ref_age: property("max-ref-age-ms")?.map(Duration::from_millis),
        })
    }

    /// Plans an expiry at the moment `now`. The snapshots in `pinned` stay, and so do the refs for
    /// which `may_remove` is false.
    fn plan(
        &self,
        table: &TableState,
        now: Millis,
        pinned: &BTreeSet<i64>,
        may_remove: impl Fn(&str) -> bool,
    ) -> Expiry {
        let born = |id: &i64| Some(Millis(table.snapshots.get(id)?.timestamp_ms));
        let mut expiry = Expiry::default();

        // Until when each snapshot is needed. `None` is for good.
        let mut needed = BTreeMap::<i64, Option<Millis>>::new();
        let mut need = |id, until: Option<Millis>| {
            let known = needed.entry(id).or_insert(until);
            *known = known.zip(until).map(|(one, other)| one.max(other));
        };
        for (name, target) in &table.refs {
            let max_age = target.max_ref_age_ms.map(from_millis).or(self.ref_age);
            let end = max_age.and_then(|age| Some(born(&target.snapshot_id)? + age));
            let end = end.filter(|_| name != MAIN && may_remove(name));
            if end.is_some_and(|end| end <= now) {
                expiry.refs.push(name.clone());
                continue;
            }
            expiry.next_at = Millis::earliest(expiry.next_at, end);

            let (count, age) = self.of_ref(target);
            let length = if target.is_tag() { 1 } else { usize::MAX };
            let history = table.ancestry(Some(target.snapshot_id)).take(length);
            // A snapshot goes no later than its child, so that a branch's history has no gap.
            let mut until = None;
            for (position, id) in history.enumerate() {
                if position >= count {
                    until = Millis::earliest(until, born(&id).map(|at| at + age));
                }
                need(id, until);
            }
        }

        for (id, snapshot) in &table.snapshots {
            let unreferenced = Some(Millis(snapshot.timestamp_ms) + self.snapshot_age);
            match needed.get(id).copied().unwrap_or(unreferenced) {
                Some(until) if until <= now && !pinned.contains(id) => {
                    expiry.snapshots.insert(*id);
                }
                until => expiry.next_at = Millis::earliest(expiry.next_at, until),
            }
        }
        expiry
    }

    /// How many of a ref's snapshots stay whatever their age, and to what age the others do.
    fn of_ref(&self, target: &Ref) -> (usize, Duration) {
        let own_count = target.min_snapshots_to_keep;
        let count = own_count.and_then(|count| count.try_into().ok());
        let age = target.max_snapshot_age_ms.map(from_millis);
        (
            count.unwrap_or(self.min_snapshots).max(1),
            age.unwrap_or(self.snapshot_age),
        )
    }
}

impl Expiry {
    pub fn is_empty(&self) -> bool {
        self.snapshots.is_empty() && self.refs.is_empty()
    }
}

impl Permit {
    /// Plans what expires of the table now. The snapshots in `pinned` stay.
    pub fn expiry(
        &self,
        table: &TableState,
        options: &MaintenanceOptions,
        pinned: &BTreeSet<i64>,
    ) -> Result<Expiry> {
        let is_in_use = |name: &str| self.branches().any(|branch| branch.ref_name() == name);
        let may_remove = |name: &str| !is_in_use(name) && self.lets_ref_expire(table, name);
        Ok(Retention::of(table, options)?.plan(table, Millis::now(), pinned, may_remove))
    }

    /// Whether the rules would let anyone remove a ref. If not, a writer could have maintenance do
    /// it, by a property of the table.
    fn lets_ref_expire(&self, table: &TableState, name: &str) -> bool {
        let anyone = Caller::new(PrincipalId::NONE, self.dataset().workspace, "".into());
        let removal = Updates {
            steps: vec![Step::RemoveRef(name.to_owned())],
            ..Updates::default()
        };
        let judgement = self.judge(&anyone, Act::Commit(&removal, Some(table)));
        judgement.result().is_ok()
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    /// `main` is at 5, and each of 1 to 5 is the child of the one before. 6 is a child of 2 that
    /// no ref needs. A snapshot's time is 1000 times its id.
    fn table(mut refs: Value, properties: &Value) -> TableState {
        let snapshot = |id: i64| {
            let parent = if id == 6 { 2 } else { id - 1 };
            json!({"snapshot-id": id, "parent-snapshot-id": parent, "timestamp-ms": id * 1000})
        };
        if refs["main"].is_null() {
            refs["main"] = json!({"type": "branch", "snapshot-id": 5});
        }
        let snapshots: Vec<_> = (1..=6).map(snapshot).collect();
        let metadata = json!({"refs": refs, "snapshots": snapshots, "properties": properties});
        TableState::read(json!({"metadata": metadata}).to_string().as_bytes()).unwrap()
    }

    /// Plans at the time 10,000, for a history of 5.5 s and 2 snapshots.
    fn plan(table: &TableState, pinned: &[i64]) -> Result<Expiry> {
        let options = MaintenanceOptions {
            keep: Duration::from_millis(5500),
            min_snapshots: 2,
            ..MaintenanceOptions::default()
        };
        let pinned = pinned.iter().copied().collect();
        let retention = Retention::of(table, &options)?;
        Ok(retention.plan(table, Millis(10_000), &pinned, |name| name != "guarded"))
    }

    #[test]
    fn what_a_branch_or_a_tag_needs_stays() {
        let branch = |id| json!({"type": "branch", "snapshot-id": id});
        let tag = |id| json!({"type": "tag", "snapshot-id": id});
        let with = |mut target: Value, key: &str, value: i64| {
            target[key] = value.into();
            target
        };
        let old_tag = with(tag(1), "max-ref-age-ms", 1);
        let cases = [
            (json!({}), json!({}), vec![1, 2, 3], vec![]),
            (json!({"v": tag(2)}), json!({}), vec![1, 3], vec![]),
            (json!({"b": branch(6)}), json!({}), vec![1, 3], vec![]),
            (json!({"v": old_tag}), json!({}), vec![1, 2, 3], vec!["v"]),
            (json!({"guarded": old_tag}), json!({}), vec![2, 3], vec![]),
            (
                json!({"main": with(branch(5), "min-snapshots-to-keep", 4)}),
                json!({"history.expire.min-snapshots-to-keep": "1"}),
                vec![1],
                vec![],
            ),
            (
                json!({"main": with(branch(5), "max-snapshot-age-ms", 7500)}),
                json!({}),
                vec![1, 2],
                vec![],
            ),
            (
                json!({"v": tag(1)}),
                json!({
                    "history.expire.max-snapshot-age-ms": "0",
                    "history.expire.min-snapshots-to-keep": "0",
                    "history.expire.max-ref-age-ms": "1",
                }),
                vec![1, 2, 3, 4, 6],
                vec!["v"],
            ),
        ];
        for (refs, properties, snapshots, expired_refs) in cases {
            let expiry = plan(&table(refs.clone(), &properties), &[]).unwrap();
            let expired = Vec::from_iter(expiry.snapshots);
            assert_eq!(expired, snapshots, "{refs} {properties}");
            assert_eq!(expiry.refs, expired_refs, "{refs} {properties}");
        }
    }

    #[test]
    fn it_says_when_the_next_snapshot_goes_and_spares_pinned_ones() {
        let table = table(json!({}), &json!({}));
        assert_eq!(plan(&table, &[]).unwrap().next_at, Some(Millis(11_500)));
        assert_eq!(plan(&table, &[2]).unwrap().snapshots, [1, 3].into());
    }

    #[test]
    fn a_property_that_is_no_number_is_named() {
        let properties = json!({"history.expire.max-snapshot-age-ms": "30d"});
        let error = plan(&table(json!({}), &properties), &[]).unwrap_err();
        assert_eq!(
            error.message,
            r#"the table's history.expire.max-snapshot-age-ms cannot be "30d""#
        );
    }
}
