//! Tables of cases for the predicate. Each row makes a few changes to one small Index, and says
//! what a caller then holds.

use std::cell::RefCell;
use std::sync::Arc;

use Step::{
    Close, CreatedUnder, Disable, DropTable, Give, GiveUntil, Inputs, Join, JoinUntil, Lease,
    NameOperation, Offer, Open, Own, Receive, TokenGroup,
};

use super::{held, held_until, visible};
use crate::access::Access;
use crate::catalog::{
    Container, Dataset, Kind, Name, Object, ObjectId, OperationKey, PrincipalId, Properties,
    UpstreamName,
};
use crate::grants::Privilege::{
    Browse, Create, CreateNamespace, Drop, Manage, ReadData, WriteData, WriteProperties,
};
use crate::grants::{Grant, Privilege};
use crate::operations::{Operation, OperationStatus};
use crate::principals::{Caller, Principal};
use crate::shares::Share;
use crate::snapshot::{IndexSnapshot, RecordWrite};
use crate::time::Millis;

const PAST: Millis = Millis(1);
const SOON: Millis = Millis(i64::MAX - 2);
const LATER: Millis = Millis(i64::MAX - 1);

const NOTHING: &[Privilege] = &[];
const READ: &[Privilege] = &[Browse, ReadData];
const WRITE: &[Privilege] = &[Browse, ReadData, WriteData];
const OWN: &[Privilege] = &[
    Browse,
    ReadData,
    WriteData,
    WriteProperties,
    Create,
    Drop,
    CreateNamespace,
    Manage,
];

/// A local group, and an issuer's group.
const TEAM: &str = "group:team";
const STAFF: &str = "group:corp:staff";

type Text = &'static str;

/// One change to the [`World`]. Principals and objects are given by their own names.
#[derive(Clone, Copy)]
enum Step {
    /// Gives a principal a privilege or role on an object.
    Give(Text, Text, Text),
    GiveUntil(Text, Text, Text, Millis),
    /// Makes a principal the owner of an object.
    Own(Text, Text),
    /// Adds a principal to [`TEAM`].
    Join(Text),
    JoinUntil(Text, Millis),
    /// Puts the caller in [`STAFF`], by a token that lasts until then.
    TokenGroup(Millis),
    Disable(Text),
    DropTable(Text),
    /// Offers an object of the other workspace's, which is not accepted.
    Offer(Text),
    /// Accepts an object of the other workspace's as the schema `inbox`.
    Receive(Text),
    /// Has a principal open an operation for `spark`, with a target in `sales`.
    Open(Text, Text),
    /// Gives the last operation this one input.
    Inputs(Text),
    /// Sets the end of the last operation's lease.
    Lease(Millis),
    /// Closes the last operation.
    Close,
    /// Marks a table as created under the last operation.
    CreatedUnder(Text),
    /// Names the last operation in the caller's request.
    NameOperation,
}

/// Two workspaces in which no one owns or holds anything:
///
/// - `acme`, with `main.sales.orders`, `main.sales.refunds`, `main.hr` and `main.inbox`, the
///   services `ann` and `bob`, the executor `spark`, and two groups;
/// - `other`, with `lake.market.prices` and `lake.market.costs`.
#[derive(Default)]
struct World {
    snapshot: IndexSnapshot,
    last_operation: OperationKey,
    named_operation: Option<OperationKey>,
    token_end: Option<Millis>,
}

impl World {
    fn after(steps: &[Step]) -> Self {
        let mut world = Self::default();
        for name in ["acme", "other"] {
            world.store(Container::workspace(ObjectId::generate(), name, None).unwrap());
        }
        for (parent, name) in [
            ("acme", "main"),
            ("main", "sales"),
            ("main", "hr"),
            ("main", "inbox"),
            ("other", "lake"),
            ("lake", "market"),
        ] {
            let child =
                world
                    .container(parent)
                    .new_child(name, PrincipalId::NONE, Properties::new());
            world.store(child.unwrap());
        }
        for (schema, name) in [
            ("sales", "orders"),
            ("sales", "refunds"),
            ("market", "prices"),
            ("market", "costs"),
        ] {
            let name = Name::new(name).unwrap();
            let upstream = UpstreamName::in_env("prod");
            world.store(
                Dataset::new(&world.container(schema), name, Kind::Table, upstream).adopted(),
            );
        }
        for name in ["ann", "bob", "spark", TEAM, STAFF] {
            let mut principal = Principal::new(world.id("acme"), name).unwrap();
            principal.require_operation = name == "spark";
            world.store(principal);
        }

        for step in steps {
            world.take(*step);
        }
        world
    }

    fn take(&mut self, step: Step) {
        match step {
            Give(who, what, on) => self.store(self.grant(who, what, on)),
            GiveUntil(who, what, on, end) => {
                self.store(self.grant(who, what, on).with_expiry(Some(end)));
            }
            Own(who, name) => {
                let owner = self.principal(who).id;
                match self.object(name) {
                    Object::Dataset(_) => self.store(Dataset {
                        owner,
                        ..self.dataset(name)
                    }),
                    _ => self.store(Container {
                        owner,
                        ..self.container(name)
                    }),
                }
            }
            Join(who) => self.join(who, None),
            JoinUntil(who, end) => self.join(who, Some(end)),
            TokenGroup(end) => self.token_end = Some(end),
            Disable(who) => self.store(Principal {
                disabled: true,
                ..self.principal(who)
            }),
            DropTable(name) => {
                self.store(self.dataset(name).dropped(PrincipalId::NONE, LATER, false));
            }
            Offer(name) => self.share(name, None),
            Receive(name) => self.share(name, Some(self.id("inbox"))),
            Open(opener, target) => self.open(opener, target),
            Inputs(name) => self.store(Operation {
                inputs: vec![self.id(name)],
                ..self.operation()
            }),
            Lease(lease_until) => self.store(Operation {
                lease_until,
                ..self.operation()
            }),
            Close => self.store(Operation {
                status: OperationStatus::Closed,
                ..self.operation()
            }),
            CreatedUnder(name) => self.store(Dataset {
                created_under: Some(self.last_operation),
                ..self.dataset(name)
            }),
            NameOperation => self.named_operation = Some(self.last_operation),
        }
    }

    fn store(&mut self, record: impl Into<RecordWrite>) {
        self.snapshot.apply(record.into());
    }

    fn join(&mut self, who: &str, end: Option<Millis>) {
        let member = self.principal(who).id;
        let mut team = self.principal(TEAM);
        team.members.push(member);
        team.members.sort();
        team.member_ends.extend(end.map(|end| (member, end)));
        self.store(team);
    }

    fn share(&mut self, object: &str, schema: Option<ObjectId>) {
        self.store(Share {
            id: ObjectId::generate(),
            name: Name::new(object).unwrap(),
            provider: self.id("other"),
            object: self.id(object),
            recipient: self.id("acme"),
            provider_name: Name::new("other").unwrap(),
            recipient_name: Name::new("acme").unwrap(),
            schema,
            created_at: PAST,
        });
    }

    fn open(&mut self, opener: &str, target: &str) {
        self.last_operation = OperationKey::generate();
        self.store(Operation {
            key: self.last_operation,
            id: target.parse().unwrap(),
            workspace: self.id("acme"),
            opener: Caller::from(&self.principal(opener)),
            executor: self.principal("spark").id,
            targets: vec![vec!["main".into(), "sales".into(), target.into()]],
            inputs: Vec::new(),
            once: false,
            status: OperationStatus::Open,
            opened_at: PAST,
            lease_until: LATER,
            ended_at: None,
        });
    }

    fn object(&self, name: &str) -> Object<'_> {
        let workspaces = self.snapshot.workspaces();
        let listed = workspaces.flat_map(|workspace| self.snapshot.walk(workspace.into()));
        let mut all = listed.chain(self.snapshot.datasets().map(Object::from));
        all.find(|object| object.name().as_str() == name).unwrap()
    }

    fn id(&self, name: &str) -> ObjectId {
        self.object(name).id()
    }

    fn container(&self, name: &str) -> Container {
        Container::clone(self.snapshot.container(self.id(name)).unwrap())
    }

    fn dataset(&self, name: &str) -> Dataset {
        Dataset::clone(self.snapshot.dataset(self.id(name)).unwrap())
    }

    fn principal(&self, name: &str) -> Principal {
        let found = self.snapshot.principal_named(self.id("acme"), name);
        Principal::clone(found.unwrap())
    }

    fn operation(&self) -> Operation {
        Operation::clone(self.snapshot.operation(self.last_operation).unwrap())
    }

    fn grant(&self, who: &str, what: &str, on: &str) -> Grant {
        Grant::new(self.id(on), self.principal(who).id, what)
    }

    fn caller(&self, name: &str) -> Caller {
        let mut caller = Caller::from(&self.principal(name));
        caller.named_operation = self.named_operation;
        if let Some(end) = self.token_end {
            caller.groups.push(self.principal(STAFF).id);
            caller.vouched = Some(Millis(0)..end);
        }
        self.snapshot.with_groups(caller)
    }
}

/// A row: what it shows, the steps, the object that is asked about, and the answer.
type Case<'a, Answer> = (Text, &'a [Step], Text, Answer);

fn assert_holds(who: &str, cases: &[Case<'_, &[Privilege]>]) {
    for (name, steps, object, expected) in cases {
        let world = World::after(steps);
        let held = held(&world.snapshot, &world.caller(who), world.object(object));
        assert_eq!(held.iter().collect::<Vec<_>>(), *expected, "{name}");
    }
}

#[test]
#[rustfmt::skip]
fn grants_and_ownership_reach_down_the_tree() {
    assert_holds("ann", &[
        ("a new principal", &[], "orders", NOTHING),
        ("a role", &[Give("ann", "viewer", "orders")], "orders", READ),
        ("writing implies reading", &[Give("ann", "TABLE_WRITE_DATA", "orders")], "orders", WRITE),
        ("managing does not", &[Give("ann", "MANAGE", "orders")], "orders", &[Browse, Manage]),
        ("an unknown role", &[Give("ann", "wizard", "orders")], "orders", NOTHING),
        ("another's grant", &[Give("bob", "admin", "orders")], "orders", NOTHING),
        ("from the schema", &[Give("ann", "viewer", "sales")], "orders", READ),
        ("from the catalog", &[Give("ann", "viewer", "main")], "orders", READ),
        ("from the workspace", &[Give("ann", "admin", "acme")], "orders", Privilege::ALL),
        ("not upwards", &[Give("ann", "admin", "orders")], "sales", NOTHING),
        ("not from a sibling", &[Give("ann", "admin", "refunds")], "orders", NOTHING),
        ("not from another schema", &[Give("ann", "admin", "hr")], "orders", NOTHING),
        ("grants add up", &[Give("ann", "viewer", "main"), Give("ann", "TABLE_DROP", "orders")],
            "orders", &[Browse, ReadData, Drop]),
        ("an owner cannot register", &[Own("ann", "orders")], "orders", OWN),
        ("the catalog's owner", &[Own("ann", "main"), Own("bob", "orders")], "orders", OWN),
        ("ownership is not upwards", &[Own("ann", "orders")], "sales", NOTHING),
        ("not expired yet", &[GiveUntil("ann", "viewer", "orders", SOON)], "orders", READ),
        ("expired", &[GiveUntil("ann", "viewer", "orders", PAST)], "orders", NOTHING),
    ]);
}

#[test]
#[rustfmt::skip]
fn a_group_counts_while_it_is_enabled_and_has_the_caller() {
    let team_reads = Give(TEAM, "viewer", "orders");
    let staff_read = Give(STAFF, "viewer", "orders");
    assert_holds("ann", &[
        ("a member", &[team_reads, Join("ann")], "orders", READ),
        ("not a member", &[team_reads, Join("bob")], "orders", NOTHING),
        ("the group owns it", &[Own(TEAM, "sales"), Join("ann")], "orders", OWN),
        ("a member for now", &[team_reads, JoinUntil("ann", SOON)], "orders", READ),
        ("a former member", &[team_reads, JoinUntil("ann", PAST)], "orders", NOTHING),
        ("a disabled group", &[team_reads, Join("ann"), Disable(TEAM)], "orders", NOTHING),
        ("an issuer's group", &[staff_read, TokenGroup(SOON)], "orders", READ),
        ("whose token has ended", &[staff_read, TokenGroup(PAST)], "orders", NOTHING),
        ("or is disabled", &[staff_read, TokenGroup(SOON), Disable(STAFF)], "orders", NOTHING),
        ("through both", &[team_reads, Join(STAFF), TokenGroup(SOON)], "orders", READ),
        ("through a disabled one", &[team_reads, Join(STAFF), TokenGroup(SOON), Disable(STAFF)],
            "orders", NOTHING),
    ]);
}

#[test]
#[rustfmt::skip]
fn a_share_gives_no_more_than_reading() {
    let admin = Give("ann", "admin", "acme");
    assert_holds("ann", &[
        ("not shared", &[admin], "prices", NOTHING),
        ("only offered", &[admin, Offer("prices")], "prices", NOTHING),
        ("a shared table", &[admin, Receive("prices")], "prices", READ),
        ("not its sibling", &[admin, Receive("prices")], "costs", NOTHING),
        ("a shared schema's table", &[admin, Receive("market")], "costs", READ),
        ("not the provider's schema", &[admin, Receive("market")], "market", NOTHING),
        ("the receiving schema", &[admin, Receive("market")], "inbox", &[Browse, ReadData, Manage]),
        ("a dropped table", &[admin, Receive("market"), DropTable("costs")], "costs", NOTHING),
        ("no grant", &[Receive("prices")], "prices", NOTHING),
        ("by the schema", &[Receive("prices"), Give("ann", "viewer", "inbox")], "prices", READ),
        ("not directly", &[Receive("prices"), Give("ann", "viewer", "prices")], "prices", NOTHING),
    ]);
}

#[test]
#[rustfmt::skip]
fn an_executor_holds_only_what_it_and_a_running_operations_opener_both_do() {
    let spark = Give("spark", "TABLE_WRITE_DATA", "sales");
    let ann = Give("ann", "TABLE_WRITE_DATA", "sales");
    let open = Open("ann", "orders");
    assert_holds("spark", &[
        ("no operation", &[spark, ann], "orders", NOTHING),
        ("it still sees schemas", &[spark], "sales", &[Browse]),
        ("a target", &[spark, ann, open], "orders", WRITE),
        ("the opener only reads", &[spark, Give("ann", "viewer", "sales"), open], "orders", READ),
        ("it only reads itself", &[Give("spark", "viewer", "sales"), ann, open], "orders", READ),
        ("the opener has nothing", &[spark, open], "orders", NOTHING),
        ("the opener's group", &[spark, Own(TEAM, "sales"), Join("ann"), open], "orders", WRITE),
        ("no inputs are listed", &[spark, ann, open], "refunds", READ),
        ("an input", &[spark, ann, open, Inputs("refunds")], "refunds", READ),
        ("not an input", &[spark, ann, open, Inputs("orders")], "refunds", NOTHING),
        ("its own operation", &[spark, Open("spark", "orders")], "refunds", NOTHING),
        ("the lease has run out", &[spark, ann, open, Lease(PAST)], "orders", NOTHING),
        ("closed", &[spark, ann, open, Close], "orders", NOTHING),
        ("a disabled opener", &[spark, ann, open, Disable("ann")], "orders", NOTHING),
        ("two operations", &[spark, ann, open, Open("bob", "refunds")], "orders", WRITE),
        ("the request names the other", &[spark, ann, open, Open("bob", "refunds"), NameOperation],
            "orders", NOTHING),
        ("a table that it created", &[Own("ann", "orders"), open, CreatedUnder("orders")],
            "orders", &[Browse, ReadData, WriteData, WriteProperties]),
    ]);
}

#[test]
#[rustfmt::skip]
fn an_object_is_visible_with_a_privilege_on_it_or_below_it() {
    let reads_orders = Give("ann", "viewer", "orders");
    let cases: &[Case<'_, bool>] = &[
        ("its own workspace", &[], "acme", true),
        ("another workspace", &[Give("ann", "admin", "acme")], "other", false),
        ("a catalog, with no grant", &[], "main", false),
        ("the path to a grant", &[reads_orders], "main", true),
        ("the path to what it owns", &[Own("ann", "orders")], "sales", true),
        ("not beside that path", &[reads_orders], "hr", false),
        ("not a sibling", &[reads_orders], "refunds", false),
        ("not by an expired grant", &[GiveUntil("ann", "viewer", "orders", PAST)], "sales", false),
        ("a schema to create in", &[Give("ann", "TABLE_CREATE", "main")], "sales", true),
        ("but not its tables", &[Give("ann", "TABLE_CREATE", "main")], "orders", false),
        ("a catalog to create in", &[Give("ann", "NAMESPACE_CREATE", "acme")], "main", true),
        ("but not its schemas", &[Give("ann", "NAMESPACE_CREATE", "acme")], "sales", false),
        ("a dropped table", &[reads_orders, DropTable("orders")], "orders", false),
        ("a shared table", &[Give("ann", "BROWSE", "inbox"), Receive("prices")], "prices", true),
    ];
    for (name, steps, object, expected) in cases {
        let world = World::after(steps);
        let is_visible = visible(&world.snapshot, &world.caller("ann"), world.object(object));
        assert_eq!(is_visible, *expected, "{name}");
    }
}

#[test]
#[rustfmt::skip]
fn a_privilege_lasts_as_long_as_its_longest_source() {
    let until = |who, end| GiveUntil(who, "viewer", "orders", end);
    let always = |who| Give(who, "viewer", "sales");
    let open = Open("ann", "orders");
    // Here the third column is who reads `orders`.
    let cases: &[Case<'_, Option<Millis>>] = &[
        ("one grant", &[until("ann", SOON)], "ann", Some(SOON)),
        ("and a permanent one", &[until("ann", SOON), always("ann")], "ann", None),
        ("and ownership", &[until("ann", SOON), Own("ann", "orders")], "ann", None),
        ("and another privilege", &[until("ann", SOON), Give("ann", "MANAGE", "sales")],
            "ann", Some(SOON)),
        ("the later of two", &[until("ann", SOON), until(TEAM, LATER), Join("ann")],
            "ann", Some(LATER)),
        ("the membership ends", &[until(TEAM, LATER), JoinUntil("ann", SOON)], "ann", Some(SOON)),
        ("the grant ends", &[until(TEAM, SOON), JoinUntil("ann", LATER)], "ann", Some(SOON)),
        ("a member twice", &[always(TEAM), JoinUntil("ann", SOON), Join(STAFF), TokenGroup(LATER)],
            "ann", None),
        ("the lease", &[always("spark"), always("ann"), open], "spark", Some(LATER)),
        ("the opener's grant", &[always("spark"), until("ann", SOON), open], "spark", Some(SOON)),
        ("the executor's grant", &[until("spark", SOON), always("ann"), open], "spark", Some(SOON)),
    ];
    for (name, steps, who, expected) in cases {
        let world = World::after(steps);
        let end = held_until(&world.snapshot, &world.caller(who), world.object("orders"), ReadData);
        assert_eq!(end, *expected, "{name}");
    }
}

/// The predicate does not look at whether the caller is disabled, since one gets no `Access`.
#[test]
fn a_disabled_principal_gets_no_access() {
    for (disabled, expected) in [("ann", Some("ann is disabled")), ("bob", None)] {
        let world = World::after(&[Give("ann", "admin", "acme"), Disable(disabled)]);
        let caller = world.caller("ann");
        let snapshot = Arc::new(world.snapshot);
        let decisions = RefCell::default();

        let refusal = Access::on_behalf_of(&snapshot, &caller, &decisions).err();
        assert_eq!(refusal.map(|error| error.message).as_deref(), expected);
    }
}
