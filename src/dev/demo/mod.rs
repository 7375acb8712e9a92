//! `dev --demo`: a small made-up shop, built through the gateway's own routes as its users would.

mod rows;
mod tables;
mod user;

use std::time::Duration;

use anyhow::{Result, ensure};
use icefront_core::grants::NamedGrant;
use icefront_core::time::{Millis, Time};
use serde_json::json;

use self::rows::{CRM, PARTNER, RECEIPTS, TAX_RATES};
use self::tables::{BY_COUNTRY, CUSTOMERS, DAILY, OLD_ORDERS, ORDERS, RATES, path};
use self::user::User;
use super::workspace::WORKSPACE;
use crate::client::remote::Remote;
use crate::features::groups::types::NewGroup;
use crate::features::objects::types::{NewObject, ObjectDrop, ObjectQuery};
use crate::features::principals::types::Credentials;
use crate::features::resources::types::{NewConnection, NewCredential, NewVolume};
use crate::features::shares::types::{Acceptance, Offer};
use crate::features::tags::types::TagChange;
use crate::features::{grants, groups, objects, resources, restrictions, rules, shares, tags};
use crate::fleet::Fleet;

/// The principals that the demo acts as, other than the admin.
struct Users {
    engineer: User,
    analyst: User,
    visitor: User,
    engine: User,
}

/// Builds the shop, unless the workspace has it already.
pub async fn fill(fleet: &Fleet, uri: &str, admin: &Credentials) -> Result<()> {
    let admin = User::log_in(uri, WORKSPACE, admin).await?;
    let shop = ObjectQuery {
        on: path(ORDERS.schema()),
    };
    let shown = admin.remote.call(objects::endpoint::ShowObject, shop).await;
    if shown.is_ok() {
        println!(
            "main.shop exists, so the demo is not filled again. For a new one, use another --data-dir.\n"
        );
        return Ok(());
    }

    add_containers(&admin.remote).await?;
    add_sources(&admin.remote).await?;
    let Users {
        engineer,
        analyst,
        visitor,
        engine,
    } = add_users(&admin).await?;
    receive_tax_rates(fleet, &admin).await?;
    add_tables(&engineer, &analyst).await?;
    add_order_rules(&admin.remote).await?;
    rows::fill_tables(&engineer, &analyst, &engine).await?;
    add_tags(&admin.remote).await?;
    let eu_analyst = add_restricted_analyst(&admin).await?;

    // For the audit: one read that is allowed, and one that is not.
    analyst.load(&ORDERS).await?;
    ensure!(
        visitor.load(&ORDERS).await.is_err(),
        "BROWSE let a visitor load a table"
    );

    println!("The demo is filled. These links, shown only now, sign in as its other users:");
    for (name, user) in [
        ("engineer", engineer),
        ("analyst", analyst),
        ("eu-analyst", eu_analyst),
        ("visitor", visitor),
    ] {
        println!("{name:>10}  {}", user.link);
    }
    println!();
    Ok(())
}

/// Creates the shop's two schemas, and an empty catalog.
async fn add_containers(admin: &Remote) -> Result<()> {
    for (on, comment) in [
        (ORDERS.schema(), "What the shop's systems record"),
        (DAILY.schema(), "Made from main.shop, for people to read"),
        (&["sandbox"], "An empty catalog to try things in"),
    ] {
        let new = NewObject {
            on: path(on),
            comment: Some(comment.into()),
            kind: None,
        };
        admin.call(objects::endpoint::CreateObject, new).await?;
    }
    Ok(())
}

/// Creates the connection and the volume that the shop's tables are made from.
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
        on: path(RECEIPTS),
        location: Some("s3://example/receipts".into()),
        comment: Some("One PDF for each order".into()),
    };
    admin
        .call(resources::endpoint::CreateVolume, receipts)
        .await
        .map(drop)
}

/// Creates the principals, a group, and their grants.
async fn add_users(admin: &User) -> Result<Users> {
    let main: &[&str] = &["main"];
    let remote = &admin.remote;
    let engineer = admin
        .add_user("engineer", &[("editor", main), ("viewer", CRM)])
        .await?;

    let analyst = admin
        .add_user("analyst", &[("editor", DAILY.schema())])
        .await?;
    let group = NewGroup {
        members: vec!["analyst".into()],
    };
    remote
        .call_on(groups::endpoint::SetGroup, "analysts", group)
        .await?;
    let group_grant = NamedGrant::new("group:analysts", "viewer", path(main));
    remote.call(grants::endpoint::Grant, group_grant).await?;

    admin.add_user("auditor", &[]).await?;
    let in_a_week = Time(Millis::now() + Duration::from_hours(7 * 24));
    let temporary_grant = NamedGrant {
        expires_at: Some(in_a_week),
        ..NamedGrant::new("auditor", "viewer", path(ORDERS.schema()))
    };
    remote
        .call(grants::endpoint::Grant, temporary_grant)
        .await?;

    let visitor = admin
        .add_user("visitor", &[("BROWSE", ORDERS.schema())])
        .await?;
    let engine = admin.add_engine("scheduler", &[("editor", main)]).await?;
    Ok(Users {
        engineer,
        analyst,
        visitor,
        engine,
    })
}

/// Creates a second workspace, which shares a table of tax rates with the shop.
async fn receive_tax_rates(fleet: &Fleet, admin: &User) -> Result<()> {
    let warehouse = fleet.warehouse_of(WORKSPACE);
    fleet
        .create_workspace(PARTNER, warehouse.as_deref())
        .await?;
    let credentials = fleet.appoint_admin(PARTNER, "admin").await?;
    let partner = User::log_in(&admin.uri, PARTNER, &credentials).await?;
    partner.create(&RATES).await?;
    partner
        .append(&RATES, &TAX_RATES.map(|rate| json!(rate)))
        .await?;

    let offer = Offer {
        on: path(&RATES.path),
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
        .await?;
    Ok(())
}

/// Creates the shop's tables, and drops one so that there is something to undrop.
async fn add_tables(engineer: &User, analyst: &User) -> Result<()> {
    for table in [CUSTOMERS, ORDERS, OLD_ORDERS] {
        engineer.create(&table).await?;
    }
    for table in [DAILY, BY_COUNTRY] {
        analyst.create(&table).await?;
    }

    let backup = ObjectDrop {
        on: path(&OLD_ORDERS.path),
    };
    engineer
        .remote
        .call(objects::endpoint::DropObject, backup)
        .await?;
    Ok(())
}

async fn add_order_rules(admin: &Remote) -> Result<()> {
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
        rule["on"] = json!(ORDERS.path);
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

async fn add_tags(admin: &Remote) -> Result<()> {
    for (table, column, key, value) in [
        (ORDERS, None, "tier", "gold"),
        (ORDERS, None, "domain", "sales"),
        (ORDERS, Some("customer_id"), "pii", "identifier"),
        (CUSTOMERS, Some("id"), "pii", "identifier"),
        (CUSTOMERS, Some("email"), "pii", "contact"),
    ] {
        let tag = TagChange {
            on: path(&table.path),
            column: column.map(Into::into),
            key: key.into(),
            value: Some(value.into()),
            field_id: None,
        };
        admin.call(tags::endpoint::SetTag, tag).await?;
    }
    Ok(())
}

/// Adds an analyst who gets only the customers in the EU, without their addresses.
async fn add_restricted_analyst(admin: &User) -> Result<User> {
    let analyst = admin
        .add_user("eu-analyst", &[("viewer", &CUSTOMERS.path)])
        .await?;
    let restriction = json!({
        "on": CUSTOMERS.path,
        "except": ["admin", "engineer", "group:analysts", "auditor"],
        "rows": [{"to": ["eu-analyst"], "where": "country IN ('DE', 'FR')"}],
        "masks": [{"tag": "pii=contact", "with": "hash"}],
    });
    let restriction = serde_json::from_value(restriction)?;
    admin
        .remote
        .call_on(
            restrictions::endpoint::SetRestriction,
            "eu-customers",
            restriction,
        )
        .await?;
    Ok(analyst)
}
