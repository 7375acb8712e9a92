//! A manager whose `MANAGE` ends can give no access that outlasts it.

use crate::support::grants::{principal_until, wait_until};
use crate::support::*;

fn in_rfc3339(ms: i64) -> String {
    let time = std::time::UNIX_EPOCH + std::time::Duration::from_millis(ms.cast_unsigned());
    humantime::format_rfc3339_millis(time).to_string()
}

#[tokio::test]
async fn what_a_temporary_manager_gives_ends_with_its_manage() {
    let (world, _) = World::with_orders(&[]).await;
    let admin = &world.admin;
    let mut others = Vec::new();
    for name in ["member", "listed", "deputy", "friend"] {
        others.push(world.principal(name, &[]).await);
    }
    let reader = world.principal("reader", &[("viewer", SALES)]).await;
    let veteran = world.principal("veteran", &[]).await;
    for (group, role) in [("readers", "viewer"), ("bosses", "admin")] {
        admin.group(group, &["veteran"]).await.is(200);
        admin
            .grant(&format!("group:{group}"), role, &[])
            .await
            .is(204);
    }
    let end = now_ms() + 4000;
    let temp = principal_until(&world, "MANAGE", &[], end).await;

    temp.grant("temp", "MANAGE", &[]).await.is(204);
    let given = temp.grant("temp", "viewer", SALES).await;
    temp.grant("reader", "viewer", SALES).await.is(204);
    let group = temp.group("readers", &["veteran", "member"]).await.is(200);
    let policy = json!({
        "groups": [{"name": "bosses", "members": ["veteran", "deputy"]}],
        "grants": [{"principal": "listed", "privilege": "viewer", "on": ORDERS, "expires_at": "2999-01-01T00:00:00Z"}],
    });
    let applied = temp.post("@/policy/apply", &policy).await.is(200);
    // The deputy's `MANAGE` is from a grant that lasts, by a membership that does not.
    others[2].grant("friend", "viewer", ORDERS).await.is(204);
    others.push(temp);
    for one in &others {
        one.load("orders").await;
    }

    wait_until(end).await;
    for one in &others {
        one.get("$/orders").await.is(404);
        one.get("@/principals").await.is(403);
    }
    reader.load("orders").await;
    veteran.get("@/principals").await.is(200);
    assert_eq!(given.header("x-icefront-expires-at"), in_rfc3339(end));
    assert_eq!(group["member_ends"], json!({"member": in_rfc3339(end)}));
    assert!(
        applied.to_string().contains(&in_rfc3339(end)) && !applied.to_string().contains("2999"),
        "{applied}"
    );
    let ending = "SELECT name FROM principals WHERE member_ends <> '{}'";
    eventually("the memberships' records go", async || {
        world.index.column(ending).await.is_empty()
    })
    .await;
    assert_eq!(
        admin.get("@/principals/group:readers").await.is(200)["members"],
        json!(["veteran"])
    );
}

#[tokio::test]
async fn db_a_membership_keeps_its_end_until_a_lasting_manager_adds_it_again() {
    let (mut world, _) = World::with_orders(&[]).await;
    let end = now_ms() + 3_600_000;
    let temp = principal_until(&world, "admin", &[], end).await;
    temp.group("readers", &["temp"]).await.is(200);
    world
        .admin
        .grant("group:readers", "TABLE_DROP", SALES)
        .await
        .is(204);
    world.restart(&[]).await;
    let until = format!("temp is in group:readers until {}", in_rfc3339(end));
    assert!(
        world
            .run("group set readers temp admin")
            .await
            .exits(0)
            .output
            .contains(&until)
    );
    let explained = world
        .run("explain temp TABLE_DROP main.sales --json")
        .await
        .exits(0)
        .json();
    assert_eq!(
        each(&explained["because"], "expires_at"),
        [&in_rfc3339(end); 2]
    );
    assert!(
        !world
            .run("group add readers temp")
            .await
            .exits(0)
            .output
            .contains("until")
    );
}

/// Makes and drops the table `old`. Returns the path that undrops it.
async fn drop_a_table(admin: &Client) -> String {
    admin.create("old").await;
    admin.delete("$/old").await.is(204);
    format!("@/dropped/{}/undrop", admin.dropped_id().await)
}

/// Has the workspace `partner` offer a share. Returns the path that accepts it.
async fn receive_an_offer(world: &World) -> String {
    let partner = world.other_workspace("partner").await;
    partner
        .post("~/namespaces", &json!({"namespace": ["sales"]}))
        .await
        .is(200);
    let share = partner
        .post("@/shares", &json!({"on": SALES, "to": "acme"}))
        .await
        .is(201);
    format!("@/shares/{}/accept", share["id"].as_str().unwrap())
}

#[tokio::test]
async fn a_temporary_manager_is_refused_whatever_would_give_access_for_good() {
    let (world, _) = World::with_orders(&[]).await;
    let admin = &world.admin;
    world.principal("off", &[]).await;
    world.run("principal disable off").await.exits(0);
    world
        .run("principal create spark --require-operation")
        .await
        .exits(0);
    let undrop = drop_a_table(admin).await;
    let accept = receive_an_offer(&world).await;
    let temp = principal_until(&world, "admin", &[], now_ms() + 3_600_000).await;
    temp.post("~/namespaces", &json!({"namespace": ["mine"]}))
        .await
        .is(200);

    let away = json!({"source": ident("orders"), "destination": {"namespace": ["mine"], "name": "orders"}});
    for (method, path, body, act) in [
        (
            "PATCH",
            "@/objects",
            json!({"on": SALES, "owner": "temp"}),
            "give it another owner",
        ),
        (
            "PATCH",
            "@/objects",
            json!({"on": ORDERS, "owner": "temp"}),
            "give it another owner",
        ),
        (
            "POST",
            "@/principals",
            json!({"name": "puppet"}),
            "make a secret for puppet",
        ),
        (
            "POST",
            "@/principals/admin/secrets",
            json!({}),
            "make a secret for admin",
        ),
        (
            "PATCH",
            "@/principals/off",
            json!({"disabled": false}),
            "enable off",
        ),
        (
            "PATCH",
            "@/principals/spark",
            json!({"require_operation": false}),
            "`require_operation` off spark",
        ),
        (
            "POST",
            "@/shares",
            json!({"on": SALES, "to": "partner"}),
            "offer a share",
        ),
        (
            "POST",
            &accept,
            json!({"as": ["main", "theirs"]}),
            "accept a share",
        ),
        (
            "PUT",
            "@/rules/r",
            json!({"on": SALES, "kind": "frozen", "except": ["temp"]}),
            "make an exception",
        ),
        ("POST", "~/tables/rename", away, "move it to another schema"),
        (
            "POST",
            &undrop,
            json!({"to": ["main", "mine", "old"]}),
            "move it to another schema",
        ),
    ] {
        temp.send(method, path, body.to_string())
            .await
            .refused(403, act);
    }
    let grants = admin
        .get("@/grants?on=main&on=sales&on=orders")
        .await
        .is(200);
    assert_eq!(each(&grants["owners"], "principal").last(), Some(&"admin"));
    temp.post(&undrop, &json!({})).await.is(200);
}

#[tokio::test]
async fn a_temporary_manager_may_do_what_gives_no_access_for_good() {
    let (world, _) = World::with_orders(&[]).await;
    let admin = &world.admin;
    let undrop = drop_a_table(admin).await;
    let temp = principal_until(&world, "admin", &[], now_ms() + 3_600_000).await;

    temp.post(&undrop, &json!({})).await.is(200);
    temp.rename("old", "older").await.is(204);
    temp.post("@/principals/temp/secrets", &json!({}))
        .await
        .is(201);
    // A name that it declares does not make it the owner of another's table.
    temp.post("@/objects", &json!({"on": ["main", "sales", "next"]}))
        .await
        .is(201);
    admin.create("next").await;
    assert_eq!(
        admin
            .get("@/objects?on=main&on=sales&on=next")
            .await
            .is(200)["owner"],
        "admin"
    );
}
