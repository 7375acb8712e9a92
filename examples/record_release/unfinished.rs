//! A dataset in every state. Requests are held on their way to the upstream or back, and the gateway is killed.
//!
//! In a name, `landed` says that the upstream acted on the request, and `lost` that it never got it.

use crate::recorder::Recorder;
use crate::support::proxy::Gate;
use crate::support::{
    Client, Fault, ProxiedRequest, Value, World, append, commit_staged, eventually, json,
    set_property, table, with,
};

const REGISTER: &str = "~/namespaces/sales/register";

fn is_register(request: &ProxiedRequest) -> bool {
    request.path.ends_with("/register")
}

/// Makes a table with snapshot 1, and returns its metadata file from before that.
async fn with_snapshot(admin: &Client, name: &str) -> Value {
    let first = admin.create(name).await["metadata-location"].take();
    admin.append(name, 1).await.is(200);
    first
}

/// Makes the states that need the reconciler or a short retention, and then restarts the gateway so
/// that its reconciler runs only once. Returns the gate of a create that was given up.
pub async fn prepare(world: &mut World, recorder: &mut Recorder) -> Gate {
    world
        .restart(&[
            ("commits.wait", "2s"),
            ("upstream.timeout", "1h"),
            ("retention.undrop", "5min"),
        ])
        .await;
    world.admin.create("overdue").await;
    world.admin.delete("$/overdue").await.is(204);
    let late = Gate::default();
    world
        .upstream_proxy
        .always(ProxiedRequest::is_create, Fault::LoseBefore);
    world.admin.post("$", &table("abandoned")).await.is(500);
    world
        .upstream_proxy
        .once(ProxiedRequest::is_create, Fault::HoldBefore(late.clone()));
    world
        .admin
        .post("$", &table("abandoned_late"))
        .await
        .is(500);
    world.upstream_proxy.clear_rules();
    world.restart(&[("upstream.timeout", "1s")]).await;
    let abandoned = "SELECT name FROM datasets WHERE state = 'abandoned' AND name <> 'purged'";
    eventually("both are given up", async || {
        world.index.column(abandoned).await.len() == 2
    })
    .await;

    let defaults = [
        ("commits.wait", ""),
        ("upstream.timeout", ""),
        ("retention.undrop", ""),
    ];
    world.restart(&defaults).await;
    let admin = &world.admin;
    with_snapshot(admin, "kept").await;
    admin
        .grant("reader", "viewer", &["main", "sales", "kept"])
        .await
        .is(204);
    admin.delete("$/kept").await.is(204);
    admin.declare("declared").await;
    admin.declare("declared_staged").await;
    for name in ["staged", "declared_staged"] {
        let staged = admin.stage(name).await["metadata"].take();
        for key in ["table-uuid", "location", "last-sequence-number"] {
            recorder.notes["stages"][name]["metadata"][key] = staged[key].clone();
        }
    }
    // Its one pruning takes the access events so far, which keeps the recording small.
    world
        .restart(&[
            ("reconciler.interval", "1h"),
            ("retention.access_events", "0s"),
        ])
        .await;
    let events = "SELECT id FROM access_events WHERE action = 'create_table'";
    eventually("the events are pruned", async || {
        world.index.column(events).await.is_empty()
    })
    .await;
    world
        .settings
        .retain(|(key, _)| key != "retention.access_events");
    late
}

/// Sends a request, and leaves it hanging at its call to the upstream.
async fn interrupt(
    world: &World,
    name: &str,
    call: fn(&ProxiedRequest) -> bool,
    (verb, path, body): (&str, &str, Value),
) {
    let gate = Gate::default();
    let hold = if name.ends_with("_lost") {
        Fault::HoldBefore
    } else {
        Fault::HoldAfter
    };
    world.upstream_proxy.once(call, hold(gate.clone()));
    // The gateway goes on with a change when its client hangs up.
    tokio::select! {
        reply = world.admin.send(verb, path, body.to_string()) => panic!("{name}: {reply:?}"),
        () = gate.reached() => {}
    }
    // Left waiting, the gateway would look for itself whether the change landed, and finish it.
    let table = world
        .index
        .column(&format!(
            "SELECT upstream_name FROM datasets WHERE name = '{name}'"
        ))
        .await
        .remove(0);
    world.upstream_proxy.rule(move |request| {
        (request.is_load() && request.path.contains(&table)).then_some(Fault::LoseBefore)
    });
}

/// Registers the metadata file of a table that no catalog has.
async fn register_loose(world: &World, name: &str, properties: Value) {
    let loose = with(table(name), &json!({"properties": properties}));
    let file = world
        .upstream
        .post("~/namespaces/legacy/tables", &loose)
        .await
        .is(200)["metadata-location"]
        .take();
    world
        .upstream
        .delete(&format!("~/namespaces/legacy/tables/{name}"))
        .await
        .is(204);
    interrupt(
        world,
        name,
        is_register,
        (
            "POST",
            REGISTER,
            json!({"name": name, "metadata-location": file}),
        ),
    )
    .await;
}

async fn interrupt_each_change(world: &World, recorder: &mut Recorder, fate: &str) {
    let admin = &world.admin;
    let named = |change: &str| format!("{change}_{fate}");
    admin.declare(&named("fill")).await;
    for name in ["create", "fill"].map(named) {
        interrupt(
            world,
            &name,
            ProxiedRequest::is_create,
            ("POST", "$", table(&name)),
        )
        .await;
    }
    register_loose(world, &named("register"), json!({})).await;

    let name = named("stage");
    let commit = commit_staged(&admin.stage(&name).await, 1);
    interrupt(
        world,
        &name,
        ProxiedRequest::is_commit,
        ("POST", &format!("$/{name}"), commit),
    )
    .await;

    let name = named("replace");
    let over = json!({"name": name, "metadata-location": with_snapshot(admin, &name).await, "overwrite": true});
    interrupt(world, &name, is_register, ("POST", REGISTER, over)).await;

    let name = named("revive");
    let before = named("revive") + "_before";
    let back = json!({"name": name, "metadata-location": with_snapshot(admin, &before).await});
    admin.delete(&format!("$/{before}")).await.is(204);
    interrupt(world, &name, is_register, ("POST", REGISTER, back)).await;

    let name = named("purge");
    admin.create(&name).await;
    interrupt(
        world,
        &name,
        ProxiedRequest::is_delete,
        (
            "DELETE",
            &format!("$/{name}?purgeRequested=true"),
            json!({}),
        ),
    )
    .await;

    // A resend is known by its bytes, so this body names no folder that will be another when it is sent again.
    let name = named("commit");
    let mut commit = append(&admin.create(&name).await, 1);
    commit["updates"][0]["snapshot"]["manifest-list"] =
        format!("s3://elsewhere/{name}.avro").into();
    if fate == "landed" {
        recorder.notes["commit_landed"] = commit.clone();
    }
    interrupt(
        world,
        &name,
        ProxiedRequest::is_commit,
        ("POST", &format!("$/{name}"), commit),
    )
    .await;
}

pub async fn leave(world: &mut World, recorder: &mut Recorder, late: Gate) {
    // A replica that soon gives up, and tells its client that the outcome is unknown.
    world.admin.create("commit_unknown").await;
    world.settings.push(("commits.wait".into(), "2s".into()));
    let hasty = world.another_replica().await;
    world.settings.pop();
    world
        .upstream_proxy
        .always(ProxiedRequest::is_commit, Fault::LoseBefore);
    world
        .admin
        .at(&hasty.base)
        .append("commit_unknown", 1)
        .await
        .is(500);
    world.upstream_proxy.clear_rules();
    drop(hasty);

    interrupt_each_change(world, recorder, "landed").await;
    interrupt_each_change(world, recorder, "lost").await;
    // The guards refuse this property, and have not seen it yet.
    register_loose(world, "register_steering", json!({"py-io-impl": "theirs"})).await;
    world.admin.create("commit_traceless").await;
    interrupt(
        world,
        "commit_traceless",
        ProxiedRequest::is_commit,
        ("POST", "$/commit_traceless", set_property("a", "b")),
    )
    .await;

    let gate = Gate::default();
    let file = with_snapshot(&world.admin, "held").await;
    world
        .upstream_proxy
        .once(is_register, Fault::HoldBefore(gate.clone()));
    let line = format!(
        "repair sort-orders main.sales.held --apply --back-to {}",
        file.as_str().unwrap()
    );
    let mut repair = world.command(&line).spawn().unwrap();
    gate.reached().await;
    repair.kill().unwrap();
    repair.wait().unwrap();
    world.gateway.kill();

    let tables = world.upstream_tables().await.len();
    late.open();
    eventually("the late create arrives", async || {
        world.upstream_tables().await.len() > tables
    })
    .await;
}
