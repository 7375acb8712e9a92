//! Local groups, and the two questions about them: who can, and what can one reach.

use jsonwebtoken::{EncodingKey, Header};

use crate::support::*;

const SECRET: &str = "a shared secret of thirty-two bytes";
const ON: &str = "on=main&on=sales&on=orders";

pub async fn world_with_issuer(more: &[(&str, &str)]) -> World {
    let issuer = format!(
        "[{{name = 'corp', issuer = 'corp', audience = 'i', algorithms = ['HS256'], workspaces = ['*'], secret = '{SECRET}'}}]"
    );
    World::with_orders(&[&[("auth.issuers", &*issuer)], more].concat()).await.0
}

async fn world() -> World {
    world_with_issuer(&[]).await
}

fn user(world: &World, subject: &str, groups: &[&str]) -> Client {
    user_until(world, subject, groups, now_ms() / 1000..now_ms() / 1000 + 600)
}

/// With a token that has this `iat` and `exp`.
pub fn user_until(world: &World, subject: &str, groups: &[&str], life: std::ops::Range<i64>) -> Client {
    let claims = json!({"iss": "corp", "aud": "i", "sub": subject, "iat": life.start, "exp": life.end, "groups": groups});
    let key = EncodingKey::from_secret(SECRET.as_bytes()).unwrap();
    world.admin.bearing(&jsonwebtoken::encode(&Header::default(), &claims, &key).unwrap())
}

#[tokio::test]
async fn a_member_has_what_its_group_has_and_loses_it_with_either() {
    let mut world = world().await;
    let etl = world.principal("etl", &[]).await;
    let (ann, bob, eve) =
        (user(&world, "ann", &[]), user(&world, "bob", &["staff"]), user(&world, "eve", &["Analysts"]));
    world.admin.grant("group:analysts", "viewer", SALES).await.refused(404, "Group does not exist");
    world.run("group set Analysts etl user:corp:ann group:corp:staff").await.exits(0);
    world.admin.grant("group:analysts", "viewer", SALES).await.is(204);
    world.restart(&[]).await;
    let reads = async || {
        let mut all = Vec::new();
        for one in [&etl, &ann, &bob, &eve] {
            all.push(one.at(&world.gateway.base).get("$/orders").await.status == 200);
        }
        all
    };
    assert_eq!(reads().await, [true, true, true, false]);

    world.run("principal disable group:corp:staff").await.exits(0);
    world.run("group remove analysts etl").await.exits(0);
    assert_eq!(reads().await, [false, true, false, false]);
    world.run("principal disable group:analysts").await.exits(0);
    assert_eq!(reads().await, [false; 4]);

    world.run("group drop analysts").await.exits(0);
    world.admin.group("analysts", &["etl"]).await.is(200);
    assert_eq!(reads().await, [false; 4], "a new group of that name has none of its grants");
    eventually("the audit has who left", async || {
        world.run("events --effect done").await.output.contains("remove_member group:Analysts etl")
    })
    .await;
}

#[tokio::test]
async fn a_group_that_could_not_work_or_would_lock_its_manager_out_is_refused() {
    let world = world().await;
    let (admin, boss) = (&world.admin, world.principal("boss", &[]).await);
    admin.group("bosses", &["boss"]).await.is(200);
    admin.group("outer", &["group:bosses"]).await.refused(400, "do not nest");
    admin.group("corp:staff", &[]).await.refused(400, "no colon");
    admin.group("typos", &["bos"]).await.refused(404, "Principal does not exist: bos");
    admin.group("many", &["boss"].repeat(10_001)).await.refused(400, "at most 10000");
    admin.post("@/principals", &json!({"name": "group:x"})).await.refused(400, "is a group");
    assert_eq!(each(&admin.get("@/groups").await.is(200)["groups"], "name"), ["group:bosses"]);

    admin.grant("group:bosses", "admin", &[]).await.is(204);
    for line in [
        "group set bosses",
        "group remove bosses boss",
        "group drop bosses",
        "principal disable group:bosses",
    ] {
        let mut command = world.command(line);
        command.env("ICEFRONT_CLIENT_ID", boss.credentials["client_id"].as_str().unwrap());
        command.env("ICEFRONT_CLIENT_SECRET", boss.credentials["client_secret"].as_str().unwrap());
        assert!(process::finish(command).await.2.contains("would take MANAGE"), "{line}");
    }
    world.run("object owner main.sales group:bosses").await.exits(0);
    admin.delete("@/groups/bosses").await.refused(409, "owns the schema main.sales");
}

#[tokio::test]
async fn an_open_operation_and_a_rules_exception_go_by_who_is_in_the_group_now() {
    let world = world().await;
    let (admin, opener) = (&world.admin, world.principal("opener", &[("viewer", SALES)]).await);
    let login =
        admin.post("@/principals", &json!({"name": "engine", "require_operation": true})).await.is(201);
    let engine = admin.logged_in(login).await;
    admin.grant("engine", "editor", SALES).await.is(204);
    for group in ["writers", "publishers"] {
        admin.group(group, &["opener"]).await.is(200);
    }
    admin.grant("group:writers", "editor", SALES).await.is(204);
    admin.rule("protected-ref", ORDERS, json!({"except": ["group:publishers"]})).await;
    opener.post("@/operations", &json!({"targets": [ORDERS], "executor": "engine"})).await.is(201);
    engine.append("orders", 1).await.is(200);

    admin.delete("@/groups/publishers").await.is(204);
    engine.append("orders", 2).await.refused(403, "protected-ref");
    admin.delete("@/rules/protected-ref").await.is(204);
    admin.group("writers", &[]).await.is(200);
    engine.append("orders", 2).await.refused(403, "opener lacks TABLE_WRITE_DATA");
    assert_eq!(snapshot_ids(&world.the_table().await), [1]);
}

#[tokio::test]
async fn who_can_lists_exactly_those_who_can_and_each_one_reaches_the_table() {
    let world = world().await;
    let (admin, mut callers) = (&world.admin, Vec::new());
    for name in ["browser", "direct", "landlord", "member", "off", "stranger"] {
        callers.push((name, world.principal(name, &[]).await));
    }
    admin.group("team", &["member", "off", "group:corp:staff"]).await.is(200);
    for line in [
        "grant browser BROWSE main",
        "grant direct editor main.sales.orders --for 1h",
        "grant group:team viewer .",
        "object owner main landlord",
        "principal disable off",
        "share offer main.sales --to rival",
    ] {
        world.run(line).await.exits(0);
    }

    let all = admin.get(&format!("@/holders?{ON}")).await.is(200);
    let holders = all["holders"].as_array().unwrap();
    let names = each(&all["holders"], "principal");
    assert_eq!(names, ["admin", "direct", "group:corp:staff", "group:team", "landlord", "member", "off"]);
    for (name, caller) in callers {
        let is_listed = holders.iter().any(|one| one["principal"] == name && one["disabled"] == false);
        assert_eq!(caller.get("$/orders").await.status == 200, is_listed, "{name}");
    }
    assert_eq!(
        holders[5]["because"],
        json!([{"by": "grant", "principal": "group:team", "what": "viewer", "on": []}])
    );
    assert_eq!(
        holders.iter().map(|one| one["expires_at"].is_string()).collect::<Vec<_>>()[..3],
        [false, true, false]
    );
    assert_eq!(each(&all["shares"], "to"), ["rival"]);

    world.run("explain member TABLE_READ_DATA main.sales.orders").await.exits(0);
    world.run("explain user:corp:ann TABLE_READ_DATA main.sales.orders").await.exits(1);
    world
        .run("explain user:corp:ann TABLE_READ_DATA main.sales.orders --group group:corp:staff")
        .await
        .exits(0);
    let reach = world.run("principal show member --json").await.exits(0).json();
    assert_eq!(reach["groups"], json!(["group:team"]));
    assert_eq!(
        reach["reaches"],
        json!([with(holders[5]["because"][0].clone(), &json!({"kind": "workspace"}))])
    );
    assert!(
        world.run("who-can TABLE_WRITE_DATA main.sales.orders").await.exits(0).output.contains("ownership")
    );
}

#[tokio::test]
async fn groups_tags_and_ends_round_trip_through_a_policy_file() {
    let world = world().await;
    world.principal("etl", &[]).await;
    let file = "\u{feff}[[grant]]\r\non = 'main.sales'\r\nprivilege = 'viewer'\r\nprincipal = 'group:team'\r\n\
        expires_at = 2999-01-01T01:00:00+01:00\r\n\
        [[grant]]\r\non = '.'\r\nprivilege = 'admin'\r\nprincipal = 'admin'\r\n\
        [[group]]\r\nname = 'team'\r\nmembers = ['etl', 'user:corp:ann']\r\n\
        [[rule]]\r\nname = 'r'\r\non = 'main'\r\nkind = 'append-only'\r\nexcept = ['group:team', 'user:corp:ann']\r\n\
        [[tag]]\r\non = 'main.sales.orders'\r\ncolumn = ['id', 'NOTE']\r\nkey = 'pii'\r\nvalue = 'say \"x\"'\r\n\
        [[tag]]\r\non = 'main'\r\nkey = 'gold'\r\n";
    world.write("all.toml", file);
    let applied = async |line: &str| world.run(line).await.exits(0).output.lines().last().unwrap().to_owned();
    assert_eq!(applied("policy apply all.toml").await, "Applied: 6 added, 0 removed.");
    let exported = world.run("policy export").await.exits(0).output;
    assert!(exported.contains("expires_at = \"2999-01-01T00:00:00.000Z\""), "{exported}");
    world.write("exported.toml", &exported);
    assert_eq!(applied("policy apply exported.toml --prune").await, "Applied: 0 added, 0 removed.");

    world.write("grants.toml", "[[grant]]\non = '.'\nprivilege = 'admin'\nprincipal = 'admin'\n");
    assert_eq!(applied("policy plan grants.toml --prune").await, "Planned: 0 added, 1 removed.");
    world.write("none.toml", "group = []\nrule = []\ntag = []\n");
    assert!(world.run("policy plan all.toml none.toml --prune").await.exits(0).output.contains("0 removed"));
    assert_eq!(applied("policy apply grants.toml none.toml --prune").await, "Applied: 0 added, 6 removed.");
    assert_eq!(applied("policy apply exported.toml").await, "Applied: 6 added, 0 removed.");
    assert_eq!(world.run("policy export").await.output, exported);

    world.write("other.toml", file.replace("2999", "2998").replace("'etl', ", "").replace("say", "said"));
    assert_eq!(applied("policy apply other.toml").await, "Applied: 0 added, 4 changed, 0 removed.");
    world.write("ended.toml", file.replace("2999", "2001"));
    assert_eq!(applied("policy apply ended.toml").await, "Applied: 0 added, 3 changed, 1 removed.");
    assert_eq!(applied("policy apply ended.toml").await, "Applied: 0 added, 0 removed.");
    for (old, new, complaint) in [
        ("2999-01-01T01:00:00+01:00", "'soon'", "line 5: `soon` is not a time"),
        ("'NOTE'", "'nope'", "line 18: The table has no column"),
        ("'etl'", "'elt'", "line 10: Principal does not exist"),
        ("name = 'team'", "name = 'other'", "line 1: group:team would be pruned"),
        ("group:team", "group:taem", "line 1: Group does not exist"),
    ] {
        world.write("bad.toml", file.replace(old, new));
        let errors = world.run("policy apply bad.toml --prune").await.exits(1).errors;
        assert!(errors.contains(complaint), "{errors}");
    }
}

#[tokio::test]
async fn an_export_keeps_a_group_disabled_and_applies_after_a_rules_column_is_dropped() {
    let world = world().await;
    let etl = world.principal("etl", &[]).await;
    for line in [
        "group set team etl",
        "grant group:team viewer main",
        "principal disable group:team",
        "rule set r expect main.sales.orders --check not-null --column note",
    ] {
        world.run(line).await.exits(0);
    }
    world.admin.post("$/orders", &set_columns(&json!([column(1, "id", "long", false)]))).await.is(200);
    world.write("all.toml", world.run("policy export").await.exits(0).output);
    world.run("group drop team").await.exits(0);
    assert!(world.run("policy apply all.toml --prune").await.exits(0).output.contains("2 added, 0 removed"));
    etl.get("$/orders").await.is(404);
    eventually("the audit knows it in any letter case", async || {
        world.run("events --principal ETL").await.output.contains("hidden")
    })
    .await;
}

#[tokio::test]
async fn explain_assumes_no_group_that_a_token_could_not_name() {
    let issuer = |name, workspace| {
        format!(
            "{{name = '{name}', issuer = '{name}', audience = 'i', algorithms = ['HS256'], workspaces = ['{workspace}'], secret = '{SECRET}'}}"
        )
    };
    let issuers = format!("[{}, {}, {}]", issuer("corp", "*"), issuer("app", "ACME"), issuer("far", "rival"));
    let (world, _) = World::with_orders(&[("auth.issuers", &issuers)]).await;
    world.principal("etl", &[]).await;
    world.admin.group("team", &[]).await.is(200);
    for holder in ["group:corp:staff", "group:team", "user:far:eve"] {
        world.admin.grant(holder, "viewer", SALES).await.is(204);
    }
    let explain = async |more: &str| {
        world.admin.get(&format!("@/explain?{ON}&privilege=TABLE_READ_DATA&principal={more}")).await
    };
    for (asked, why) in [
        ("etl&group=group:corp:staff", "only an issuer's users are in its groups"),
        ("user:app:ann&group=group:corp:staff", "another issuer's group"),
        ("user:corp:ann&group=admin", "not a group"),
        ("user:corp:ann&group=group:team", "icefront keeps that group's members"),
        ("user:far:eve", "no issuer \"far\" for this workspace"),
    ] {
        explain(asked).await.refused(400, why);
    }
    world.admin.get("@/principals/etl?group=group:corp:staff").await.refused(400, "only an issuer's users");
    assert_eq!(explain("user:corp:ann&group=group:corp:staff").await.is(200)["allowed"], true);
}

#[tokio::test]
async fn only_an_openers_own_tokens_keep_its_issuers_groups_in_an_operation() {
    let world = world().await;
    let admin = &world.admin;
    let login =
        admin.post("@/principals", &json!({"name": "engine", "require_operation": true})).await.is(201);
    let engine = admin.logged_in(login).await;
    for writer in ["engine", "group:corp:staff"] {
        admin.grant(writer, "editor", SALES).await.is(204);
    }
    let commit = async |id| engine.post("$/orders", &append(&admin.load("orders").await, id)).await.status;
    let now = now_ms() / 1000;
    let operation = json!({"id": "job", "targets": [ORDERS], "executor": "engine", "lease_seconds": 3});
    user_until(&world, "ann", &["staff"], now - 9..now + 3).post("@/operations", &operation).await.is(201);
    admin.post("@/operations/job/renew", &json!({})).await.is(200);
    assert_eq!(commit(1).await, 200);
    pause(3000).await;
    assert_eq!(commit(2).await, 404, "a manager's renewal does not keep them");

    user_until(&world, "ann", &["staff"], now - 8..now + 600).get("@/me").await.is(200);
    eventually("a new token brings them back", async || engine.get("$/orders").await.status == 200).await;
    user_until(&world, "ann", &[], now - 7..now + 600).get("@/me").await.is(200);
    eventually("a newer one ends them", async || engine.get("$/orders").await.status == 404).await;
    assert_eq!(snapshot_ids(&world.the_table().await), [1]);
}
