//! The table of cases for an undo's plan.

use std::cell::RefCell;
use std::time::Duration;

use super::*;
use crate::catalog::{Kind, PrincipalId, Properties, UpstreamName};
use crate::grants::Grant;
use crate::principals::{Caller, Principal};
use crate::rules::{Rule, RuleMode, RuleSpec};
use crate::snapshot::IndexSnapshot;
use crate::time::Millis;
use crate::undo::NameChange;

const NAME_TAKEN: &str = "Another dataset has the name that it had. Undo what put that there first";
const PURGED: &str =
    "It has been purged, a new table has its location, or its time for an undrop is up";

/// One table's names, each as `SCHEMA.NAME` or `-` for none: before the operation, after it, and
/// now. A table that is dropped now can be undropped, unless its name now is `purged`.
type Names = [&'static str; 3];

/// The schemas `main.s` and `main.t`, some tables, and `ann`, who wants to undo what `bob` did.
struct Fixture {
    snapshot: IndexSnapshot,
    ann: Caller,
    schemas: BTreeMap<&'static str, Container>,
    /// The tables' ids, in the order in which they were given.
    tables: Vec<ObjectId>,
    histories: NameHistories,
}

fn dropped(table: &Dataset) -> Dataset {
    table.dropped(
        PrincipalId::NONE,
        Millis::now() + Duration::from_mins(10),
        false,
    )
}

impl Fixture {
    /// `role` is what `ann` has on the catalog.
    fn new(role: &str, tables: &[Names]) -> Self {
        let workspace = Container::workspace(ObjectId::generate(), "w", None).unwrap();
        let child = |parent: &Container, name| {
            parent
                .new_child(name, PrincipalId::NONE, Properties::new())
                .unwrap()
        };
        let catalog = child(&workspace, "main");
        let ann = Principal::new(workspace.id, "ann").unwrap();
        let mut ids: Vec<_> = tables.iter().map(|_| ObjectId::generate()).collect();
        ids.sort_unstable();

        let mut fixture = Self {
            snapshot: IndexSnapshot::default(),
            ann: Caller::new(ann.id, workspace.id, "ann".into()),
            schemas: ["s", "t"].map(|name| (name, child(&catalog, name))).into(),
            tables: ids.clone(),
            histories: NameHistories::new(),
        };
        let grant = Grant::new(catalog.id, ann.id, role);
        fixture.store(workspace);
        fixture.store(catalog);
        for schema in fixture.schemas.clone().into_values() {
            fixture.store(schema);
        }
        fixture.store(ann);
        fixture.store(grant);

        for (id, names) in ids.into_iter().zip(tables) {
            fixture.add_table(id, *names);
        }
        fixture
    }

    fn store(&mut self, record: impl Into<RecordWrite>) {
        self.snapshot.apply(record.into());
    }

    fn place(&self, path: &str) -> Option<Place> {
        let (schema_name, name) = path.split_once('.')?;
        let schema = &self.schemas[schema_name];
        let names = ["main", schema_name, name].map(str::to_owned).into();
        Some(Place {
            catalog: schema.parent,
            schema: schema.id,
            names,
        })
    }

    fn add_table(&mut self, id: ObjectId, [before, after, now]: Names) {
        let change = NameChange {
            dataset: id,
            principal: "bob".to_owned(),
            from: self.place(before),
            to: self.place(after),
            at: Millis::now(),
        };
        self.histories
            .extend(NameHistory::from_changes(vec![change]));

        let last_name = [now, after, before]
            .into_iter()
            .find_map(|path| path.split_once('.'));
        let (schema, name) = last_name.unwrap_or(("s", "gone"));
        let name = Name::new(name).unwrap();
        let declared = Dataset::new(
            &self.schemas[schema],
            name,
            Kind::Table,
            UpstreamName::in_env("env"),
        );
        let table = Dataset {
            id,
            lifecycle: Lifecycle::Active,
            ..declared
        };
        match now {
            "purged" => {}
            "-" => self.store(dropped(&table)),
            _ => self.store(table),
        }
    }

    fn history(&mut self, table: usize) -> &mut NameHistory {
        self.histories.get_mut(&self.tables[table]).unwrap()
    }

    fn set_rule(&mut self, schema: &str, spec: RuleSpec) {
        self.store(Rule {
            id: ObjectId::generate(),
            workspace: self.ann.workspace,
            name: Name::new("keep").unwrap(),
            on: self.schemas[schema].id,
            spec,
            except: Vec::new(),
            mode: RuleMode::Refuse,
            since: Millis::now(),
        });
    }

    fn as_ann<T>(&self, act: impl FnOnce(&Access<'_>) -> T) -> T {
        let snapshot = Arc::new(self.snapshot.clone());
        let decisions = RefCell::default();
        act(&Access::on_behalf_of(&snapshot, &self.ann, &decisions).unwrap())
    }

    /// Returns what a partial undo does with each table, or why it cannot.
    fn plan(&self) -> Vec<String> {
        let plan = self
            .as_ann(|access| access.plan_names(&self.histories, true))
            .unwrap();
        let describe = |id| {
            let Some(name_move) = plan.moves.get(id) else {
                return plan
                    .impossible
                    .get(id)
                    .map_or("nothing", String::as_str)
                    .to_owned();
            };
            match &name_move.to {
                None => "drop".to_owned(),
                Some((schema, name)) if name_move.is_undrop() => {
                    format!("undrop as {}.{name}", schema.name)
                }
                Some((schema, name)) => format!("rename to {}.{name}", schema.name),
            }
        };
        self.tables.iter().map(describe).collect()
    }

    fn undo(&mut self) {
        let writes = self.as_ann(|access| {
            let plan = access.plan_names(&self.histories, false).unwrap();
            access.writes_for_name_plan(&plan, &self.histories, dropped)
        });
        for write in writes {
            self.store(write);
        }
    }
}

#[test]
fn one_table_goes_back_unless_it_has_changed_since() {
    let changed = "It has been renamed, dropped or undropped since";
    for (names, expected) in [
        (["-", "s.a", "s.a"], "drop"),
        (["s.a", "s.b", "s.b"], "rename to s.a"),
        (["s.a", "t.a", "t.a"], "rename to s.a"),
        (["s.a", "-", "-"], "undrop as s.a"),
        (["-", "s.a", "-"], "nothing"),
        (["-", "s.a", "purged"], "nothing"),
        (["s.a", "s.b", "s.a"], "nothing"),
        (["s.a", "s.a", "s.c"], "nothing"),
        (["-", "s.a", "s.b"], changed),
        (["s.a", "s.b", "-"], changed),
        (["s.a", "-", "s.b"], changed),
        (["s.a", "-", "purged"], PURGED),
    ] {
        assert_eq!(
            Fixture::new("admin", &[names]).plan(),
            [expected],
            "{names:?}"
        );
    }
}

#[test]
fn a_move_is_blocked_by_a_table_that_stays() {
    let replaced = "It stays, since the table that it replaced cannot come back";
    let cases: [(&[Names], &[&str]); 6] = [
        // A swap, and a drop with a create, free the names that they need.
        (
            &[["s.a", "s.b", "s.b"], ["s.b", "s.a", "s.a"]],
            &["rename to s.a", "rename to s.b"],
        ),
        (
            &[["s.a", "-", "-"], ["-", "s.a", "s.a"]],
            &["undrop as s.a", "drop"],
        ),
        (
            &[["s.a", "-", "-"], ["s.x", "s.x", "s.A"]],
            &[NAME_TAKEN, "nothing"],
        ),
        (
            &[["s.a", "-", "-"], ["s.a", "-", "-"]],
            &["undrop as s.a", NAME_TAKEN],
        ),
        (
            &[["s.a", "-", "purged"], ["-", "s.a", "s.a"]],
            &[PURGED, replaced],
        ),
        // The second table cannot leave `s.a`, so the first cannot have it back.
        (
            &[
                ["s.a", "-", "-"],
                ["s.b", "s.a", "s.a"],
                ["s.x", "s.x", "s.b"],
            ],
            &[NAME_TAKEN, NAME_TAKEN, "nothing"],
        ),
    ];
    for (tables, expected) in cases {
        assert_eq!(Fixture::new("admin", tables).plan(), expected, "{tables:?}");
    }
}

#[test]
fn a_table_needs_its_schema_its_metadata_and_its_successor_to_go_back() {
    let mut fixture = Fixture::new(
        "admin",
        &[
            ["t.a", "s.a", "s.a"],
            ["s.b", "-", "-"],
            ["s.c", "-", "-"],
            ["s.x", "s.x", "s.y"],
        ],
    );
    let schema = &fixture.schemas["t"];
    fixture.store(RecordWrite::RemoveContainer((schema.level, schema.id)));
    fixture.history(1).unloadable = Some("Its metadata is gone".to_owned());
    fixture.history(2).successor = Some(fixture.tables[3]);

    let expected = [
        "The schema that it was in has been dropped",
        "Its metadata is gone",
        "Its successor has been renamed or rebuilt since. Undo that first",
        "nothing",
    ];
    assert_eq!(fixture.plan(), expected);
}

#[test]
fn a_move_needs_the_privileges_of_the_change_that_it_is() {
    for (role, names, expected) in [
        ("editor", ["-", "s.a", "s.a"], "drop"),
        ("editor", ["s.a", "s.b", "s.b"], "rename to s.a"),
        ("editor", ["s.a", "t.a", "t.a"], "MANAGE"),
        ("editor", ["s.a", "-", "-"], "MANAGE"),
        ("viewer", ["-", "s.a", "s.a"], "TABLE_DROP"),
        ("TABLE_DROP", ["s.a", "s.b", "s.b"], "TABLE_CREATE"),
    ] {
        let fixture = Fixture::new(role, &[names]);
        let planned = fixture.plan().remove(0);
        assert!(planned.contains(expected), "{role} {names:?}: {planned}");

        // Unless the undo is partial, a lack of privileges fails all of it.
        let whole = fixture.as_ann(|access| access.plan_names(&fixture.histories, false));
        let refusal = whole.err().map(|error| error.message);
        assert_eq!(refusal, (planned != expected).then_some(planned));
    }
}

#[test]
fn an_editor_may_take_back_its_own_drop() {
    let mut fixture = Fixture::new("editor", &[["s.a", "-", "-"]]);
    fixture.history(0).by.insert("ann".to_owned());
    assert_eq!(fixture.plan(), ["undrop as s.a"]);
}

#[test]
fn a_move_obeys_rules() {
    for (spec, names, expected) in [
        (RuleSpec::AppendOnly, ["s.a", "s.b", "s.b"], "rename to s.a"),
        (RuleSpec::AppendOnly, ["s.a", "-", "-"], "undrop as s.a"),
        (
            RuleSpec::AppendOnly,
            ["-", "s.a", "s.a"],
            "this would drop it.",
        ),
        (
            RuleSpec::AppendOnly,
            ["t.a", "s.a", "s.a"],
            "this would move it out of the rule's reach.",
        ),
        (
            RuleSpec::Frozen,
            ["s.a", "s.b", "s.b"],
            "this would rename it.",
        ),
        (RuleSpec::Frozen, ["s.a", "-", "-"], "this would create it."),
        (
            RuleSpec::Frozen,
            ["s.a", "t.a", "t.a"],
            "this would bring it here with whatever it holds.",
        ),
    ] {
        let mut fixture = Fixture::new("admin", &[names]);
        fixture.set_rule("s", spec);
        let planned = fixture.plan().remove(0);
        assert!(planned.contains(expected), "{names:?}: {planned}");
    }
}

#[test]
fn undoing_a_rebuild_hands_the_successors_owner_and_grants_back() {
    let mut fixture = Fixture::new("editor", &[["s.a", "-", "-"], ["-", "s.a", "s.a"]]);
    let [old, new] = fixture.tables[..] else {
        unreachable!()
    };
    fixture.history(0).successor = Some(new);
    let owner = PrincipalId::generate();
    let successor = Dataset::clone(fixture.snapshot.dataset(new).unwrap());
    fixture.store(Dataset { owner, ..successor });
    fixture.store(Grant::new(new, fixture.ann.id, "viewer"));

    fixture.undo();

    let snapshot = &fixture.snapshot;
    let holder = snapshot.child(&fixture.schemas["s"], "a").unwrap();
    assert_eq!((holder.id(), holder.owner()), (old, owner));
    assert!(
        snapshot
            .dataset(new)
            .unwrap()
            .lifecycle
            .as_dropped()
            .is_some()
    );
    assert_eq!(snapshot.grants_on(old).count(), 1);
    assert_eq!(snapshot.grants_on(new).count(), 0);
    assert_eq!(fixture.plan(), ["nothing", "nothing"]);
}
