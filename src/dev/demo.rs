//! `dev --demo`: a small made-up shop, built through the gateway's own routes as its users would.

use std::collections::BTreeMap;
use std::time::Duration;

use anyhow::{Result, ensure};
use http::Method;
use icefront_core::catalog::ObjectPath;
use icefront_core::grants::NamedGrant;
use icefront_core::time::{Millis, Time};
use icefront_embedded::sample;
use serde_json::{Value, json};

use super::workspace::{WORKSPACE, explorer_link};
use crate::client::remote::Remote;
use crate::features::groups::types::NewGroup;
use crate::features::objects::types::{NewObject, ObjectDrop, ObjectQuery};
use crate::features::operations::types::NewOperation;
use crate::features::principals::types::{Credentials, NewPrincipal};
use crate::features::resources::types::{NewConnection, NewCredential, NewVolume};
use crate::features::shares::types::{Acceptance, Offer};
use crate::features::tags::types::TagChange;
use crate::features::{
    grants, groups, objects, operations, principals, resources, rules, shares, tags,
};
use crate::fleet::Fleet;

/// Catalog, schema and name.
type Table = [&'static str; 3];

const CUSTOMERS: Table = ["main", "shop", "customers"];
const ORDERS: Table = ["main", "shop", "orders"];
const OLD_ORDERS: Table = ["main", "shop", "orders_backup"];
const DAILY: Table = ["main", "reports", "daily_revenue"];
const BY_COUNTRY: Table = ["main", "reports", "revenue_by_country"];
const RATES: Table = ["main", "default", "tax_rates"];

const PARTNER: &str = "partner";
const COUNTRIES: [(&str, f64); 4] = [("DE", 0.19), ("FR", 0.2), ("JP", 0.1), ("NZ", 0.15)];
const ORDERS_BY_DAY: [i32; 7] = [120, 95, 180, 60, 240, 150, 205];

/// Each table's comment, and its columns' names, types and comments.
const TABLES: [(Table, &str, &[[&str; 3]]); 6] = [
    (
        CUSTOMERS,
        "Everyone who has an account",
        &[
            ["id", "long", "The CRM's key"],
            ["country", "string", "ISO 3166"],
        ],
    ),
    (
        ORDERS,
        "One row for each paid order, loaded every night",
        &[
            ["id", "long", "The order's number"],
            ["customer_id", "long", "See customers.id"],
            ["day", "long", "Days since the shop opened"],
            ["total", "double", "In euros, before tax"],
        ],
    ),
    (
        OLD_ORDERS,
        "A copy that was not needed",
        &[["id", "long", "The order's number"]],
    ),
    (
        DAILY,
        "Orders summed by day",
        &[
            ["day", "long", "Days since the shop opened"],
            ["revenue", "double", "In euros"],
        ],
    ),
    (
        BY_COUNTRY,
        "Orders summed by country",
        &[
            ["country", "string", "ISO 3166"],
            ["gross", "double", "In euros, with tax"],
        ],
    ),
    (
        RATES,
        "Sales tax by country",
        &[
            ["country", "string", "ISO 3166"],
            ["rate", "double", "A fraction of the price"],
        ],
    ),
];

/// Each with its column, key and value.
const TAGS: [(Table, Option<&str>, &str, &str); 4] = [
    (ORDERS, None, "tier", "gold"),
    (ORDERS, None, "domain", "sales"),
    (ORDERS, Some("customer_id"), "pii", "identifier"),
    (CUSTOMERS, Some("id"), "pii", "identifier"),
];

fn path(names: &[&str]) -> ObjectPath {
    ObjectPath(names.iter().map(|name| (*name).to_owned()).collect())
}

/// A caller who is logged in.
struct User {
    remote: Remote,
    link: String,
    uri: String,
}

impl User {
    async fn new(uri: &str, workspace: &str, login: &Credentials) -> Result<Self> {
        let remote = Remote::new(uri, workspace.to_owned(), None)?;
        let remote = remote
            .logged_in(&login.client_id, &login.client_secret)
            .await?;
        Ok(Self {
            remote,
            link: explorer_link(uri, login),
            uri: uri.to_owned(),
        })
    }

    async fn add_principal(
        &self,
        name: &str,
        require_operation: bool,
        grants: &[(&str, &[&str])],
    ) -> Result<Self> {
        let new = NewPrincipal {
            name: name.into(),
            require_operation,
        };
        let login = self
            .remote
            .call(principals::endpoint::CreatePrincipal, new)
            .await?
            .value;
        for (privilege, on) in grants {
            let grant = NamedGrant::new(name, *privilege, path(on));
            self.remote.call(grants::endpoint::Grant, grant).await?;
        }
        Self::new(&self.uri, WORKSPACE, &login).await
    }

    async fn create(&self, table: Table) -> Result<()> {
        for (_, comment, columns) in TABLES.iter().filter(|(known, ..)| *known == table) {
            let field = |(id, [name, kind, doc]): (i32, &[&str; 3])| {
                let required = id == 1;
                json!({"id": id, "name": name, "type": kind, "required": required, "doc": doc})
            };
            let schema = json!({"type": "struct", "fields": (1..).zip(*columns).map(field).collect::<Value>()});
            let body =
                json!({"name": table[2], "schema": schema, "properties": {"comment": comment}});
            self.remote
                .send(
                    Method::POST,
                    &self.remote.tables_path(&table[..2]).await?,
                    body,
                )
                .await?;
        }
        Ok(())
    }

    async fn load(&self, table: Table) -> Result<(String, Value)> {
        let path = format!(
            "{}/{}",
            self.remote.tables_path(&table[..2]).await?,
            table[2]
        );
        let loaded = self.remote.send(Method::GET, &path, Value::Null).await?;
        Ok((path, loaded))
    }

    async fn append(&self, table: Table, rows: &[Value]) -> Result<()> {
        let (path, loaded) = self.load(table).await?;
        self.remote
            .send(
                Method::POST,
                &path,
                sample::append(&loaded["metadata"], rows).await?,
            )
            .await?;
        Ok(())
    }

    /// Has the shared engine append rows for this user, under an operation.
    async fn run(
        &self,
        engine: &Self,
        id: &str,
        inputs: &[&[&str]],
        target: Table,
        rows: &[Value],
    ) -> Result<()> {
        let operation = NewOperation {
            id: Some(id.into()),
            targets: vec![path(&target)],
            inputs: inputs.iter().map(|input| path(input)).collect(),
            executor: Some("scheduler".into()),
            once: true,
            lease_seconds: None,
        };
        self.remote
            .call(operations::endpoint::OpenOperation, operation)
            .await?;
        engine.append(target, rows).await?;
        self.remote
            .call_on(operations::endpoint::CloseOperation, id, ())
            .await
            .map(drop)
    }
}

/// Does nothing to a workspace that has the shop already.
pub async fn fill(fleet: &Fleet, uri: &str, admin: &Credentials) -> Result<()> {
    let admin = User::new(uri, WORKSPACE, admin).await?;
    if admin
        .remote
        .call(
            objects::endpoint::ShowObject,
            ObjectQuery {
                on: path(&ORDERS[..2]),
            },
        )
        .await
        .is_ok()
    {
        println!(
            "main.shop exists, so the demo is not filled again. For a new one, use another --data-dir.\n"
        );
        return Ok(());
    }

    for (on, comment) in [
        (&ORDERS[..2], "What the shop's systems record"),
        (&DAILY[..2], "Made from main.shop, for people to read"),
        (&["sandbox"], "An empty catalog to try things in"),
    ] {
        admin
            .remote
            .call(
                objects::endpoint::CreateObject,
                NewObject {
                    on: path(on),
                    comment: Some(comment.into()),
                    kind: None,
                },
            )
            .await?;
    }
    add_sources(&admin.remote).await?;

    let main: &[&str] = &["main"];
    let crm: &[&str] = &["connection/crm"];
    let engineer = admin
        .add_principal("engineer", false, &[("editor", main), ("viewer", crm)])
        .await?;
    let analyst = admin
        .add_principal("analyst", false, &[("editor", &DAILY[..2])])
        .await?;
    admin
        .remote
        .call_on(
            groups::endpoint::SetGroup,
            "analysts",
            NewGroup {
                members: vec!["analyst".into()],
            },
        )
        .await?;
    admin
        .remote
        .call(
            grants::endpoint::Grant,
            NamedGrant::new("group:analysts", "viewer", path(main)),
        )
        .await?;
    admin.add_principal("auditor", false, &[]).await?;
    let for_a_week = Some(Time(Millis::now() + Duration::from_hours(7 * 24)));
    let audit = NamedGrant {
        expires_at: for_a_week,
        ..NamedGrant::new("auditor", "viewer", path(&ORDERS[..2]))
    };
    admin.remote.call(grants::endpoint::Grant, audit).await?;
    let visitor = admin
        .add_principal("visitor", false, &[("BROWSE", &ORDERS[..2])])
        .await?;
    let engine = admin
        .add_principal("scheduler", true, &[("editor", main)])
        .await?;
    receive_tax_rates(fleet, &admin).await?;
    load_the_shop(&admin, &engineer, &analyst, &engine).await?;
    for (on, column, key, value) in TAGS {
        let column = column.map(Into::into);
        let key = key.into();
        let value = Some(value.into());
        admin
            .remote
            .call(
                tags::endpoint::SetTag,
                TagChange {
                    on: path(&on),
                    column,
                    key,
                    value,
                    field_id: None,
                },
            )
            .await?;
    }
    // For the audit: one read that is allowed, and one that is not.
    analyst.load(ORDERS).await?;
    ensure!(
        visitor.load(ORDERS).await.is_err(),
        "BROWSE let a visitor load a table"
    );

    println!("The demo is filled. These links, shown only now, sign in as its other users:");
    for (name, user) in [
        ("engineer", engineer),
        ("analyst", analyst),
        ("visitor", visitor),
    ] {
        println!("{name:>8}  {}", user.link);
    }
    println!();
    Ok(())
}

/// The connection and the volume that the shop's tables are made from.
async fn add_sources(admin: &Remote) -> Result<()> {
    let credential = NewCredential {
        name: "crm".into(),
        role: None,
        secret: Some("vault:kv/crm".into()),
        comment: None,
    };
    admin
        .call(resources::endpoint::CreateCredential, credential)
        .await?;
    let connection = NewConnection {
        name: "crm".into(),
        system: "postgresql".into(),
        address: "crm.example.com:5432/crm".into(),
        credential: Some("crm".into()),
        comment: None,
    };
    admin
        .call(resources::endpoint::CreateConnection, connection)
        .await?;
    let receipts = NewVolume {
        on: path(&["main", "shop", "receipts"]),
        location: Some("s3://example/receipts".into()),
        comment: Some("One PDF for each order".into()),
    };
    admin
        .call(resources::endpoint::CreateVolume, receipts)
        .await
        .map(drop)
}

async fn receive_tax_rates(fleet: &Fleet, admin: &User) -> Result<()> {
    fleet
        .create_workspace(PARTNER, fleet.warehouse_of(WORKSPACE).as_deref())
        .await?;
    let partner = User::new(
        &admin.uri,
        PARTNER,
        &fleet.appoint_admin(PARTNER, "admin").await?,
    )
    .await?;
    partner.create(RATES).await?;
    partner
        .append(RATES, &COUNTRIES.map(|rate| json!(rate)))
        .await?;
    let offer = Offer {
        on: path(&RATES),
        to: WORKSPACE.into(),
        name: None,
    };
    let share = partner
        .remote
        .call(shares::endpoint::OfferShare, offer)
        .await?
        .value;
    let acceptance = Acceptance {
        schema: ["main".into(), PARTNER.into()],
    };
    admin
        .remote
        .call_on(shares::endpoint::AcceptShare, share.id, acceptance)
        .await
        .map(drop)
}

/// The rules of the orders.
async fn guard_orders(admin: &Remote) -> Result<()> {
    for (name, mut rule) in [
        ("orders-only-grow", json!({"kind": "append-only"})),
        (
            "orders-have-a-customer",
            json!({"kind": "expect", "check": "not-null", "column": "customer_id"}),
        ),
        (
            "totals-are-plausible",
            json!({"kind": "expect", "check": "between", "column": "total", "min": "0", "max": "10000"}),
        ),
        (
            "a-day-has-100-orders",
            json!({"kind": "expect", "check": "rows-added", "min": 100, "mode": "warn"}),
        ),
    ] {
        rule["on"] = json!(ORDERS);
        admin
            .call_on(
                rules::endpoint::SetRule,
                name,
                serde_json::from_value(rule)?,
            )
            .await?;
    }
    Ok(())
}

async fn load_the_shop(admin: &User, engineer: &User, analyst: &User, engine: &User) -> Result<()> {
    for (owner, table) in [
        (engineer, CUSTOMERS),
        (engineer, ORDERS),
        (engineer, OLD_ORDERS),
        (analyst, DAILY),
        (analyst, BY_COUNTRY),
    ] {
        owner.create(table).await?;
    }
    engineer
        .remote
        .call(
            objects::endpoint::DropObject,
            ObjectDrop {
                on: path(&OLD_ORDERS),
            },
        )
        .await?;

    guard_orders(&admin.remote).await?;

    let country = |customer: i32| COUNTRIES[customer.unsigned_abs() as usize % COUNTRIES.len()];
    let customers: Vec<_> = (0..40).map(|id| json!([id, country(id).0])).collect();
    engineer
        .run(
            engine,
            "import-customers",
            &[&["connection/crm"]],
            CUSTOMERS,
            &customers,
        )
        .await?;

    let (mut first, mut gross) = (0, BTreeMap::<_, f64>::new());
    for (day, count) in (1..).zip(ORDERS_BY_DAY) {
        let orders: Vec<_> = (first..first + count)
            .map(|id| (id, id * 7 % 40, day, f64::from(20 + id * 37 % 380) / 4.0))
            .collect();
        for (_, customer, _, total) in &orders {
            *gross.entry(country(*customer).0).or_default() += total * (1.0 + country(*customer).1);
        }
        let rows: Vec<_> = orders.iter().map(|order| json!(order)).collect();
        let inputs: [&[&str]; 2] = [&["connection/crm"], &["main", "shop", "receipts"]];
        engineer
            .run(
                engine,
                &format!("load-orders:day-{day}"),
                &inputs,
                ORDERS,
                &rows,
            )
            .await?;
        let revenue: f64 = orders.iter().map(|order| order.3).sum();
        analyst
            .run(
                engine,
                &format!("sum-revenue:day-{day}"),
                &[&ORDERS],
                DAILY,
                &[json!([day, revenue])],
            )
            .await?;
        first += count;
    }
    let refund = engineer
        .append(ORDERS, &[json!([first, null, 8, -19.5])])
        .await;
    ensure!(refund.is_err(), "the expectations let a bad order in");
    let rows: Vec<_> = gross.iter().map(|row| json!(row)).collect();
    analyst
        .run(
            engine,
            "sum-by-country",
            &[&ORDERS, &CUSTOMERS, &["main", PARTNER, RATES[2]]],
            BY_COUNTRY,
            &rows,
        )
        .await
}
