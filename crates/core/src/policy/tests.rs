//! Goes from one random policy to another in small steps, and checks every state on the way.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::Step;
use super::order::Key;
use crate::access::quotas::Quotas;
use crate::access::{Access, predicate};
use crate::catalog::{
    Container, Dataset, Kind, Lifecycle, Name, ObjectId, PrincipalId, Properties, UpstreamName,
};
use crate::error::{ErrorKind, Result};
use crate::grants::{Grant, Privilege};
use crate::principals::{Caller, Principal};
use crate::rules::{Rule, RuleMode, RuleSpec};
use crate::snapshot::{IndexSnapshot, RecordWrite};
use crate::time::Millis;

/// A workspace with one schema and two tables. Its first service applies the policies.
struct Fixture {
    base: IndexSnapshot,
    workspace: ObjectId,
    schema: ObjectId,
    tables: [Dataset; 2],
    services: [Principal; 4],
    groups: [Principal; 3],
}

fn with_writes(snapshot: &IndexSnapshot, writes: &[RecordWrite]) -> Arc<IndexSnapshot> {
    let mut next = snapshot.clone();
    for write in writes {
        next.apply(write.clone());
    }
    Arc::new(next)
}

impl Fixture {
    fn new() -> Self {
        let workspace = Container::workspace(ObjectId::generate(), "acme", None).unwrap();
        let child = |parent: &Container| {
            parent
                .new_child("a", PrincipalId::NONE, Properties::new())
                .unwrap()
        };
        let catalog = child(&workspace);
        let schema = child(&catalog);
        let tables = ["t", "u"].map(|name| Dataset {
            lifecycle: Lifecycle::Active,
            ..Dataset::new(
                &schema,
                Name::new(name).unwrap(),
                Kind::Table,
                UpstreamName::in_env("e"),
            )
        });
        let principal = |name: &str| Principal::new(workspace.id, name).unwrap();
        let mut fixture = Self {
            base: IndexSnapshot::default(),
            workspace: workspace.id,
            schema: schema.id,
            tables,
            services: ["admin", "b", "c", "d"].map(principal),
            groups: ["group:x", "group:y", "group:z"].map(principal),
        };

        let mut writes = Vec::from([workspace, catalog, schema].map(RecordWrite::from));
        writes.extend(fixture.tables.clone().map(RecordWrite::from));
        writes.extend(fixture.services.clone().map(RecordWrite::from));
        for write in writes {
            fixture.base.apply(write);
        }
        fixture
    }

    fn as_admin<T>(
        &self,
        snapshot: &Arc<IndexSnapshot>,
        then: impl FnOnce(&Access<'_>) -> Result<T>,
    ) -> Result<T> {
        let decisions = RefCell::default();
        then(&Access::on_behalf_of(
            snapshot,
            &Caller::from(&self.services[0]),
            &decisions,
        )?)
    }

    fn plan(&self, snapshot: &Arc<IndexSnapshot>, writes: Vec<RecordWrite>) -> Vec<Step> {
        let plan = |access: &Access<'_>| access.plan_steps(writes, 2, &Quotas::default());
        self.as_admin(snapshot, plan).unwrap()
    }

    /// Returns the records of a policy under which the first service manages the workspace.
    fn random_policy(&self, rng: &mut fastrand::Rng) -> BTreeMap<Key, RecordWrite> {
        let services = self.services.each_ref().map(|service| service.id);
        let mut principals = services.to_vec();
        let mut managers = vec![services[0]];
        let mut writes = Vec::new();
        for group in &self.groups {
            if rng.u8(..4) == 0 {
                continue;
            }
            let members: BTreeSet<_> = services.into_iter().filter(|_| rng.bool()).collect();
            let mut group = group.with_members(Vec::from_iter(members));
            group.disabled = rng.u8(..5) == 0;
            if !group.disabled && group.members.contains(&services[0]) {
                managers.push(group.id);
            }
            principals.push(group.id);
            writes.push(RecordWrite::from(group));
        }

        let manager = rng.choice(managers).unwrap();
        writes.push(Grant::new(self.workspace, manager, "MANAGE").into());
        let objects = [
            self.tables[0].id,
            self.tables[1].id,
            self.schema,
            self.workspace,
        ];
        for _ in 0..6 {
            let principal = *rng.choice(&principals).unwrap();
            writes.push(Grant::new(rng.choice(objects).unwrap(), principal, "editor").into());
        }
        let rule_objects = &objects[..rng.usize(1..=3)];
        for name in ["p", "q", "r"].map(|name| Name::new(name).unwrap()) {
            let rule = Rule {
                id: Rule::id_of(self.workspace, &name),
                workspace: self.workspace,
                name,
                on: *rng.choice(rule_objects).unwrap(),
                spec: RuleSpec::Frozen,
                except: principals
                    .iter()
                    .copied()
                    .filter(|_| rng.bool())
                    .collect::<BTreeSet<_>>()
                    .into_iter()
                    .collect(),
                mode: RuleMode::Refuse,
                since: Millis(0),
            };
            writes.extend(rng.bool().then(|| rule.into()));
        }
        writes
            .into_iter()
            .map(|write| (Key::of(&write).unwrap(), write))
            .collect()
    }

    /// Returns each service and table for which grants and rules allow a write.
    fn writers(&self, snapshot: &IndexSnapshot) -> BTreeSet<(PrincipalId, ObjectId)> {
        let mut allowed = BTreeSet::new();
        for service in &self.services {
            let caller = snapshot.caller_for(service);
            for table in &self.tables {
                let object = snapshot.object(table.id).unwrap();
                let is_excepted = |rule: &Arc<Rule>| {
                    predicate::principals(&caller).any(|id| rule.except.contains(&id))
                };
                if predicate::held(snapshot, &caller, object).has(Privilege::WriteData)
                    && snapshot.rules_reaching(object).all(is_excepted)
                {
                    allowed.insert((service.id, table.id));
                }
            }
        }
        allowed
    }
}

fn removal_of(key: Key) -> RecordWrite {
    match key {
        Key::Principal(id) => RecordWrite::RemovePrincipal(id),
        Key::Grant(grant) => RecordWrite::RemoveGrant(grant),
        Key::Rule(id) => RecordWrite::RemoveRule(id),
        Key::Restriction(id) => RecordWrite::RemoveRestriction(id),
        Key::Tag(ids) => RecordWrite::RemoveTag(ids),
    }
}

#[test]
fn no_step_allows_what_neither_policy_does_or_locks_the_caller_out() {
    let fixture = Fixture::new();
    let mut all_steps = 0;
    for seed in 0..1000 {
        let mut rng = fastrand::Rng::with_seed(seed);
        let old = fixture.random_policy(&mut rng);
        let new = fixture.random_policy(&mut rng);
        let mut state = with_writes(&fixture.base, &old.values().cloned().collect::<Vec<_>>());
        let mut writes: Vec<_> = new.values().cloned().collect();
        let end = with_writes(&fixture.base, &writes);
        writes.extend(
            old.into_keys()
                .filter(|key| !new.contains_key(key))
                .map(removal_of),
        );
        let allowed = &fixture.writers(&state) | &fixture.writers(&end);

        for step in fixture.plan(&state, writes) {
            let writes = fixture.as_admin(&state, |access| access.writes_of_step(&step));
            state = with_writes(&state, &writes.unwrap().unwrap());
            assert!(fixture.writers(&state).is_subset(&allowed), "seed {seed}");
            all_steps += 1;
        }
        assert!(state.grants == end.grants, "seed {seed}");
        assert!(state.principals == end.principals, "seed {seed}");
        assert_eq!(
            fixture.writers(&state),
            fixture.writers(&end),
            "seed {seed}"
        );
    }
    assert!(all_steps > 5000, "{all_steps}");
}

#[test]
fn a_step_is_stored_only_if_what_it_takes_for_granted_still_holds() {
    let fixture = Fixture::new();
    let [table, other_table] = &fixture.tables;
    let [kept, pruned, _] = &fixture.groups;
    let manage = Grant::new(fixture.workspace, fixture.services[0].id, "MANAGE");
    let grant = Grant::new(table.id, kept.id, "viewer");
    let start = [
        manage.clone().into(),
        kept.clone().into(),
        pruned.clone().into(),
    ];
    let start = with_writes(&fixture.base, &start);
    let writes = vec![
        grant.clone().into(),
        RecordWrite::RemovePrincipal(pruned.id),
    ];
    let steps = fixture.plan(&start, writes);
    assert_eq!(steps.len(), 1);

    let renamed = |table: &Dataset| {
        RecordWrite::from(Dataset {
            name: Name::new("renamed").unwrap(),
            ..table.clone()
        })
    };
    let cases = [
        ("another table is renamed", renamed(other_table), Ok(true)),
        ("its table is renamed", renamed(table), Ok(false)),
        (
            "its table is gone",
            RecordWrite::RemoveDataset(table.id),
            Ok(false),
        ),
        (
            "its grantee is gone",
            RecordWrite::RemovePrincipal(kept.id),
            Ok(false),
        ),
        ("its grant was given", grant.into(), Ok(false)),
        (
            "the pruned group has a new grant",
            Grant::new(table.id, pruned.id, "viewer").into(),
            Ok(false),
        ),
        (
            "the caller is no manager",
            RecordWrite::RemoveGrant(manage),
            Err(ErrorKind::Forbidden),
        ),
    ];
    for (name, meanwhile, expected) in cases {
        let state = with_writes(&start, &[meanwhile]);
        let writes = fixture.as_admin(&state, |access| access.writes_of_step(&steps[0]));
        let is_stored = writes
            .map(|writes| writes.is_some())
            .map_err(|error| error.kind);
        assert_eq!(is_stored, expected, "{name}");
    }
}
