//! Every route against every privilege. A route with no case here fails the test.

use icefront::server::api::route::{Iceberg, Route};
use icefront_core::grants::Privilege;

use crate::support::branches::now_as_text;
use crate::support::vending::{ROLE, STORE};
use crate::support::*;

const ANYONE: &[&str] = &["*"];
const SEES: &[&str] = &[
    "BROWSE",
    "TABLE_READ_DATA",
    "TABLE_WRITE_DATA",
    "TABLE_WRITE_PROPERTIES",
    "TABLE_DROP",
    "MANAGE",
];
const SEES_SCHEMA: &[&str] = &[
    "BROWSE",
    "TABLE_READ_DATA",
    "TABLE_WRITE_DATA",
    "TABLE_WRITE_PROPERTIES",
    "TABLE_DROP",
    "MANAGE",
    "TABLE_CREATE",
];
const SEES_CATALOG: &[&str] = &[
    "BROWSE",
    "TABLE_READ_DATA",
    "TABLE_WRITE_DATA",
    "TABLE_WRITE_PROPERTIES",
    "TABLE_DROP",
    "MANAGE",
    "TABLE_CREATE",
    "NAMESPACE_CREATE",
];
const READS: &[&str] = &[
    "TABLE_READ_DATA",
    "TABLE_WRITE_DATA",
    "TABLE_WRITE_PROPERTIES",
];
/// The address of the webhooks here. They watch a volume, which has no changes, so nothing is ever
/// sent.
const NOWHERE: &str = "http://127.0.0.1:1/";
const MANAGES: &[&str] = &["MANAGE"];

/// Makes the objects that one request needs. Each has a fresh name, so one request cannot spoil the
/// next.
struct Fixtures<'w> {
    world: &'w World,
    name: String,
}

/// A request for one route, with the privileges that allow it.
struct Case {
    path: String,
    body: Value,
    /// The privileges that are enough, when granted on the workspace beside `also`.
    enough: &'static [&'static str],
    also: &'static [&'static str],
}

fn case(path: impl Into<String>, body: Value, enough: &'static [&'static str]) -> Case {
    Case {
        path: path.into(),
        body,
        enough,
        also: &[],
    }
}

impl Fixtures<'_> {
    async fn table(&self) -> (String, Value) {
        (
            format!("$/{}", self.name),
            self.world.admin.create(&self.name).await,
        )
    }

    async fn view(&self) -> String {
        self.world
            .admin
            .post("~/namespaces/sales/views", &view(&self.name))
            .await
            .is(200);
        format!("~/namespaces/sales/views/{}", self.name)
    }

    async fn dropped(&self) -> String {
        self.world.admin.delete(&self.table().await.0).await.is(204);
        let all = self.world.admin.get("@/dropped").await.is(200);
        let own = all["dropped"]
            .as_array()
            .unwrap()
            .iter()
            .find(|one| one["dataset"][2] == self.name)
            .unwrap();
        format!("@/dropped/{}", own["id"].as_str().unwrap())
    }

    async fn remains(&self) -> String {
        self.world
            .admin
            .post(&(self.table().await.0 + "/unregister"), &json!({}))
            .await
            .is(200);
        let all = self.world.admin.get("@/dropped").await.is(200);
        let own = all["remains"]
            .as_array()
            .unwrap()
            .iter()
            .find(|one| one["object"][2] == self.name)
            .unwrap();
        format!("@/dropped/{}", own["id"].as_str().unwrap())
    }

    async fn branch(&self) -> String {
        self.world.admin.branch(&self.name).await;
        format!("@/branches/{}", self.name)
    }

    async fn operation(&self) -> String {
        self.world
            .admin
            .post(
                "@/operations",
                &json!({"id": self.name, "targets": [["main", "sales", self.name]]}),
            )
            .await
            .is(201);
        format!("@/operations/{}", self.name)
    }

    /// Has another workspace offer a share, and returns the share's path.
    async fn received(&self) -> String {
        let provider = self.world.other_workspace(&self.name).await;
        let share = provider
            .post(
                "@/shares",
                &json!({"on": ["main", "default"], "to": "acme"}),
            )
            .await
            .is(201);
        format!("@/shares/{}", share["id"].as_str().unwrap())
    }

    /// Returns the request to register a table or view that no catalog has.
    async fn loose_file(&self, collection: &str, body: &Value) -> Value {
        let upstream = &self.world.upstream;
        upstream
            .post("~/namespaces", &json!({"namespace": ["loose"]}))
            .await;
        let made = upstream
            .post(&format!("~/namespaces/loose/{collection}"), body)
            .await
            .is(200);
        upstream
            .delete(&format!("~/namespaces/loose/{collection}/{}", self.name))
            .await
            .is(204);
        json!({"name": self.name, "metadata-location": made["metadata-location"]})
    }

    async fn iceberg(&self, route: Iceberg) -> Case {
        let name = &self.name;
        let none = Value::Null;
        let admin = &self.world.admin;
        let renaming = json!({"source": ident(name), "destination": ident(&format!("{name}_2"))});
        let plan = async || admin.post("$/orders/plan", &json!({})).await.is(200);
        let orders = admin.load("orders").await;
        match route {
            Iceberg::Config => case("/v1/config?warehouse=acme", none, ANYONE),
            Iceberg::ListNamespaces => case("~/namespaces?parent=sales", none, SEES_SCHEMA),
            Iceberg::LoadNamespace | Iceberg::NamespaceExists => {
                case("~/namespaces/sales", none, SEES_SCHEMA)
            }
            Iceberg::ListTables => case("$", none, SEES_SCHEMA),
            Iceberg::ListViews => case("~/namespaces/sales/views", none, SEES_SCHEMA),
            Iceberg::CreateNamespace => case(
                "~/namespaces",
                json!({"namespace": [name]}),
                &["NAMESPACE_CREATE"],
            ),
            Iceberg::UpdateNamespace => case(
                "~/namespaces/sales/properties",
                json!({"updates": {"a": name}}),
                MANAGES,
            ),
            Iceberg::DropNamespace => {
                admin
                    .post("~/namespaces", &json!({"namespace": [name]}))
                    .await
                    .is(200);
                case(format!("~/namespaces/{name}"), none, MANAGES)
            }
            Iceberg::CreateTable => case("$", table(name), &["TABLE_CREATE"]),
            Iceberg::CreateView => case("~/namespaces/sales/views", view(name), &["TABLE_CREATE"]),
            Iceberg::RegisterTable => Case {
                also: &["BROWSE"],
                ..case(
                    "~/namespaces/sales/register",
                    self.loose_file("tables", &table(name)).await,
                    &["TABLE_REGISTER"],
                )
            },
            Iceberg::RegisterView => Case {
                also: &["BROWSE"],
                ..case(
                    "~/namespaces/sales/register-view",
                    self.loose_file("views", &view(name)).await,
                    &["TABLE_REGISTER"],
                )
            },
            Iceberg::UnregisterTable => Case {
                also: &["BROWSE"],
                ..case(
                    self.table().await.0 + "/unregister",
                    none,
                    &["TABLE_REGISTER"],
                )
            },
            Iceberg::TableExists => case("$/orders", none, SEES),
            Iceberg::ViewExists => case(self.view().await, none, SEES),
            Iceberg::LoadTable => case("$/orders", none, READS),
            Iceberg::LoadView => case(self.view().await, none, READS),
            Iceberg::LoadCredentials => case("$/orders/credentials", none, READS),
            Iceberg::RefreshCredentials => case(
                orders["storage-credentials"][0]["config"]["client.refresh-credentials-endpoint"]
                    .as_str()
                    .unwrap()
                    .replace(&admin.base, ""),
                none,
                READS,
            ),
            Iceberg::ReportMetrics => case("$/orders/metrics", json!({}), READS),
            Iceberg::Sign | Iceberg::SignForTable => {
                let uri = format!(
                    "{STORE}/lake/{}/a",
                    orders["metadata"]["table-uuid"].as_str().unwrap()
                );
                let (path, method, enough) = if route == Iceberg::Sign {
                    ("~/aws/s3/sign", "GET", READS)
                } else {
                    ("$/orders/sign", "PUT", &["TABLE_WRITE_DATA"][..])
                };
                case(
                    path,
                    json!({"region": "here", "method": method, "uri": uri}),
                    enough,
                )
            }
            Iceberg::PlanScan => case("$/orders/plan", json!({}), READS),
            Iceberg::FetchPlan | Iceberg::CancelPlan => case(
                format!(
                    "$/orders/plan/{}",
                    plan().await["plan-id"].as_str().unwrap()
                ),
                none,
                READS,
            ),
            Iceberg::FetchTasks => case(
                "$/orders/tasks",
                json!({"plan-task": plan().await["plan-tasks"][0]}),
                READS,
            ),
            Iceberg::UpdateTable => case(
                "$/orders",
                set_property("a", name),
                &["TABLE_WRITE_PROPERTIES"],
            ),
            Iceberg::ReplaceView => case(
                self.view().await,
                set_property("a", name),
                &["TABLE_WRITE_PROPERTIES"],
            ),
            Iceberg::CommitTransaction => case(
                "~/transactions/commit",
                transaction(&[(name, append(&self.table().await.1, 1))]),
                &["TABLE_WRITE_DATA"],
            ),
            Iceberg::DropTable => case(self.table().await.0, none, &["TABLE_DROP"]),
            Iceberg::DropView => case(self.view().await, none, &["TABLE_DROP"]),
            Iceberg::RenameTable => {
                self.table().await;
                Case {
                    also: &["TABLE_CREATE"],
                    ..case("~/tables/rename", renaming, &["TABLE_DROP"])
                }
            }
            Iceberg::RenameView => {
                self.view().await;
                Case {
                    also: &["TABLE_DROP"],
                    ..case("~/views/rename", renaming, &["TABLE_CREATE"])
                }
            }
        }
    }

    async fn admin(&self, route: &str) -> Case {
        let name = &self.name;
        let none = Value::Null;
        let grant = json!({"principal": "bystander", "privilege": "BROWSE", "on": ORDERS});
        let rule = json!({"on": ORDERS, "kind": "stable-schema"});
        let webhook = json!({"on": ["main", "sales", "media"], "url": NOWHERE});
        match route {
            "show_caller" => case("@/me", none, ANYONE),
            "read_tree" => case("@/tree", none, ANYONE),
            "list_children" => case("@/children?on=main&on=sales", none, SEES_SCHEMA),
            "search" => case("@/search?q=o", none, ANYONE),
            "read_lineage" => case("@/lineage?on=main&on=sales&on=orders", none, SEES),
            "report_run" => {
                let orders =
                    json!([{"namespace": "duckdb://:memory:", "name": "main.sales.orders"}]);
                let event = json!({"eventType": "COMPLETE", "run": {"runId": "r"}, "inputs": orders, "outputs": orders});
                case("@/openlineage", event, ANYONE)
            }
            "create_volume" => Case {
                also: &["TABLE_CREATE"],
                ..case(
                    "@/volumes",
                    json!({"on": ["main", "sales", name], "location": format!("s3://files/{name}")}),
                    &["TABLE_REGISTER"],
                )
            },
            "get_volume_keys" => case("@/volumes/keys?on=main&on=sales&on=media", none, READS),
            "list_credentials" => case("@/credentials", none, ANYONE),
            "list_locations" => case("@/locations", none, ANYONE),
            "list_connections" => case("@/connections", none, ANYONE),
            "create_credential" => case(
                "@/credentials",
                json!({"name": name, "role": ROLE}),
                MANAGES,
            ),
            "update_credential" => case(
                "@/credentials",
                json!({"name": "lake", "role": ROLE}),
                MANAGES,
            ),
            "create_location" => case(
                "@/locations",
                json!({"name": name, "location": format!("s3://areas/{name}"), "credential": "lake"}),
                MANAGES,
            ),
            "create_connection" => case(
                "@/connections",
                json!({"name": name, "system": "kafka", "address": "a:9092"}),
                MANAGES,
            ),
            "list_shares" => case("@/shares", none, ANYONE),
            "offer_share" => case("@/shares", json!({"on": ORDERS, "to": name}), MANAGES),
            "accept_share" => case(
                self.received().await + "/accept",
                json!({"as": ["main", name]}),
                MANAGES,
            ),
            "end_share" => case(self.received().await, none, MANAGES),
            "read_information_schema" => case("@/information_schema/columns", none, ANYONE),
            "show_object" => case("@/objects?on=main&on=sales&on=orders", none, SEES),
            "create_object" => case(
                "@/objects",
                json!({"on": ["main", "sales", name]}),
                &["TABLE_CREATE"],
            ),
            "update_object" => case("@/objects", json!({"on": ORDERS, "comment": name}), MANAGES),
            "drop_object" => {
                self.table().await;
                case(
                    "@/objects",
                    json!({"on": ["main", "sales", name]}),
                    &["TABLE_DROP"],
                )
            }
            "explain" => case(
                "@/explain?principal=bystander&privilege=BROWSE&on=main",
                none,
                MANAGES,
            ),
            "read_history" => case("@/history?on=main&on=sales&on=orders", none, READS),
            "export_policy" => case("@/policy", none, MANAGES),
            "plan_policy" => case("@/policy/plan", json!({"grants": [grant]}), MANAGES),
            "apply_policy" => case("@/policy/apply", json!({"grants": []}), MANAGES),
            "list_groups" => case("@/groups", none, MANAGES),
            "set_group" => case(format!("@/groups/{name}"), json!({"members": []}), MANAGES),
            "update_group" | "drop_group" => {
                self.world.admin.group(name, &[]).await.is(200);
                case(
                    format!("@/groups/{name}"),
                    json!({"add": ["bystander"]}),
                    MANAGES,
                )
            }
            "show_principal" => case("@/principals/bystander", none, MANAGES),
            "list_holders" => case("@/holders?on=main&on=sales&on=orders", none, MANAGES),
            "list_tags" => case("@/tags?on=main&on=sales&on=orders", none, SEES),
            "set_tag" | "remove_tag" => case(
                "@/tags",
                json!({"on": ORDERS, "column": "id", "key": "k"}),
                MANAGES,
            ),
            "list_principals" => case("@/principals", none, MANAGES),
            "create_principal" => case("@/principals", json!({"name": name}), MANAGES),
            "update_principal" => case(
                "@/principals/bystander",
                json!({"disabled": false}),
                MANAGES,
            ),
            "rotate_secret" => case("@/principals/bystander/secrets", none, MANAGES),
            "list_grants" => case("@/grants?on=main&on=sales", none, MANAGES),
            "grant" | "revoke" => case("@/grants", grant, MANAGES),
            "open_operation" => case(
                "@/operations",
                json!({"targets": [["main", "sales", name]]}),
                &["TABLE_CREATE"],
            ),
            "show_operation" => case(self.operation().await, none, MANAGES),
            "renew_operation" => case(self.operation().await + "/renew", none, MANAGES),
            "close_operation" => case(self.operation().await + "/close", none, MANAGES),
            "undo_operation" => {
                self.table().await;
                self.world.admin.append(name, 1).await.is(200);
                self.world
                    .admin
                    .labelled(name)
                    .append(name, 2)
                    .await
                    .is(200);
                case(
                    format!("@/operations/{name}/undo"),
                    none,
                    &["TABLE_WRITE_DATA"],
                )
            }
            "list_branches" => case("@/branches", none, ANYONE),
            "set_branch" => {
                // In `main`, a caller may own a schema from an earlier route.
                let catalog = json!({"on": [name]});
                self.world.admin.post("@/objects", &catalog).await.is(201);
                case(
                    format!("@/branches/{name}"),
                    catalog,
                    &["TABLE_WRITE_DATA", "TABLE_CREATE"],
                )
            }
            "diff_branch" => case(self.branch().await + "/diff", none, SEES_CATALOG),
            "drop_branch" => case(self.branch().await, none, MANAGES),
            "publish_branch" => {
                self.table().await;
                self.world.admin.append(name, 1).await.is(200);
                self.world
                    .admin
                    .branch(name)
                    .await
                    .append(name, 2)
                    .await
                    .is(200);
                case(
                    format!("@/branches/{name}/publish"),
                    none,
                    &["TABLE_WRITE_DATA"],
                )
            }
            "list_as_of" => case(
                format!("@/as-of?at={}&on=main&on=sales&on=orders", now_as_text()),
                none,
                SEES,
            ),
            "list_rules" => case("@/rules?on=main&on=sales&on=orders", none, SEES),
            "judge_quality" => case("@/quality?on=main&on=sales&on=orders", none, READS),
            "sample_table" => {
                self.table().await;
                case(format!("@/sample?on=main&on=sales&on={name}"), none, READS)
            }
            "set_rule" => case(format!("@/rules/{name}"), rule, MANAGES),
            "remove_rule" => {
                self.world
                    .admin
                    .put(&format!("@/rules/{name}"), &rule)
                    .await
                    .is(204);
                case(format!("@/rules/{name}"), none, MANAGES)
            }
            "list_restrictions" => case("@/restrictions?on=main&on=sales&on=orders", none, SEES),
            "set_restriction" | "remove_restriction" => {
                self.table().await;
                let path = format!("@/restrictions/{name}");
                let restriction = json!({"on": ["main", "sales", name], "rows": []});
                self.world.admin.put(&path, &restriction).await.is(200);
                case(path, restriction, MANAGES)
            }
            "erase" => Case {
                also: &["TABLE_WRITE_DATA"],
                ..case(
                    "@/erasures",
                    json!({"on": ORDERS, "where": "id = 1"}),
                    MANAGES,
                )
            },
            "read_usage" => case("@/usage?on=main&on=sales&on=orders", none, SEES),
            "show_maintenance" => case("@/maintenance?on=main&on=sales&on=orders", none, SEES),
            "set_maintenance" => case("@/maintenance", json!({"on": ORDERS}), MANAGES),
            "remove_maintenance" => {
                let on = json!({"on": ORDERS});
                self.world.admin.put("@/maintenance", &on).await.is(204);
                case("@/maintenance", on, MANAGES)
            }
            "run_maintenance" => case("@/maintenance/run", json!({"on": ORDERS}), MANAGES),
            "list_jobs" => case("@/jobs", none, MANAGES),
            "show_job" | "cancel_job" => {
                let job = self.world.admin.queue_maintenance(&json!({})).await;
                case(format!("@/jobs/{job}"), none, MANAGES)
            }
            "claim_job" => case("@/job-claims", none, ANYONE),
            "report_job" => {
                let job = self.world.admin.queue_maintenance(&json!({})).await;
                let lease = uuid::Uuid::new_v4();
                let claim = format!(
                    "UPDATE jobs SET kind = 'spark-compaction', claimable_at = NULL, lease = '{lease}' WHERE id = '{}'",
                    job.replace('-', "")
                );
                self.world.index.execute(&claim).await;
                let report = json!({"lease": lease, "status": "done"});
                case(
                    format!("@/jobs/{job}/report"),
                    report,
                    &["TABLE_WRITE_DATA"],
                )
            }
            "read_changes" => case("@/changes?on=main&on=sales&on=orders", none, SEES),
            "list_webhooks" => case("@/webhooks", none, ANYONE),
            "set_webhook" => case(format!("@/webhooks/{name}"), webhook, SEES),
            name_of_route @ ("remove_webhook" | "retry_webhook") => {
                self.world
                    .admin
                    .put(&format!("@/webhooks/{name}"), &webhook)
                    .await
                    .is(200);
                let step = if name_of_route == "retry_webhook" {
                    "/retry"
                } else {
                    ""
                };
                case(format!("@/webhooks/{name}{step}"), none, MANAGES)
            }
            "list_dropped" => case("@/dropped", none, ANYONE),
            "undrop" => case(self.dropped().await + "/undrop", none, MANAGES),
            "purge" => {
                // A purge would look for imports in the other tables, whose store is only a name.
                let surveyed = "UPDATE dataset_details SET is_surveyed = 1";
                self.world.index.execute(surveyed).await;
                Case {
                    also: &["TABLE_DROP", "TABLE_WRITE_DATA"],
                    ..case(self.dropped().await, none, MANAGES)
                }
            }
            "release_remains" => Case {
                also: &["TABLE_DROP", "TABLE_WRITE_DATA"],
                ..case(self.remains().await + "/release", none, MANAGES)
            },
            "read_ledger" => case("@/ledger", none, MANAGES),
            "read_access_events" => case("@/access-events", none, MANAGES),
            other => panic!("{other} has no case here. Say which privileges it takes"),
        }
    }
}

async fn world_with_fixtures() -> World {
    let mut world = World::new().await;
    world.vend_credentials(3_600_000, &[]).await;
    world
        .assume_roles(&[("webhooks.allow", &format!("['{NOWHERE}']"))])
        .await;
    world
        .admin
        .post("@/credentials", &json!({"name": "lake", "role": ROLE}))
        .await
        .is(201);
    world
        .admin
        .volume("media", "s3://files/media")
        .await
        .is(201);
    let plan = Fault::json(
        200,
        &json!({"status": "completed", "plan-id": "p", "plan-tasks": ["t"]}),
    );
    world.upstream_proxy.always(
        |request| request.path.contains("/plan") || request.path.ends_with("/tasks"),
        plan,
    );
    world.admin.create("orders").await;
    world.principal("bystander", &[]).await;
    world
}

async fn case_for(world: &World, route: Route, name: String) -> Option<Case> {
    let fixtures = Fixtures { world, name };
    match route {
        Route::Iceberg(route) => Some(fixtures.iceberg(route).await),
        Route::Admin(_) => Some(fixtures.admin(route.spec().name).await),
        Route::Open(_) => None,
    }
}

async fn ask(client: &Client, route: Route, case: &Case) -> Reply {
    let body = if case.body.is_null() {
        String::new()
    } else {
        case.body.to_string()
    };
    client
        .send(route.spec().verb.as_str(), &case.path, body)
        .await
}

#[tokio::test]
async fn each_route_takes_its_own_privileges_and_no_others() {
    let world = world_with_fixtures().await;
    let mut callers = std::collections::HashMap::new();
    for route in Route::all() {
        let mut prepared = None;
        for privilege in ["nothing"]
            .into_iter()
            .chain(Privilege::ALL.iter().map(|privilege| privilege.as_str()))
        {
            // A refused request leaves its objects for the next.
            if prepared.is_none() {
                prepared =
                    case_for(&world, route, format!("{}_{privilege}", route.spec().name)).await;
            }
            let Some(case) = &prepared else { break };
            let held: Vec<_> = [privilege]
                .iter()
                .chain(case.also)
                .filter(|held| **held != "nothing")
                .map(|held| (*held, &[][..]))
                .collect();
            let name = format!("{privilege}+{}", case.also.join("+"));
            if !callers.contains_key(&name) {
                callers.insert(name.clone(), world.principal(&name, &held).await);
            }
            world.upstream_proxy.take();
            let reply = ask(&callers[&name], route, case).await;
            if case.enough == ANYONE || case.enough.contains(&privilege) {
                assert!(
                    (200..300).contains(&reply.status),
                    "{route:?} with {name}: {}",
                    reply.text
                );
                prepared = None;
            } else {
                assert!(
                    [403, 404].contains(&reply.status),
                    "{route:?} with {name}: {} {}",
                    reply.status,
                    reply.text
                );
                assert!(
                    world.upstream_proxy.take().is_empty(),
                    "{route:?} with {name} went upstream"
                );
            }
        }
    }
}

#[tokio::test]
async fn another_workspace_sees_and_changes_nothing_even_with_the_prefix() {
    let world = world_with_fixtures().await;
    let rival = world.other_workspace("rival").await;
    let mut intruder = rival.clone();
    (intruder.prefix, intruder.workspace) = (world.admin.prefix.clone(), "acme".into());
    let version = async || {
        world
            .index
            .column("SELECT CAST(last_version AS TEXT) FROM index_state")
            .await
    };
    for route in Route::all() {
        let Some(case) = case_for(&world, route, route.spec().name.into()).await else {
            continue;
        };
        let before = version().await;
        world.upstream_proxy.take();
        assert_eq!(
            ask(
                &Client {
                    headers: Vec::new(),
                    ..intruder.clone()
                },
                route,
                &case
            )
            .await
            .status,
            401,
            "{route:?}"
        );
        let reply = ask(&intruder, route, &case).await;
        assert!(
            reply.status == 404
                && (reply.text.is_empty() || reply.text.contains("NoSuchWarehouse")),
            "{route:?}: {}",
            reply.text
        );
        // Nor can it reach the first workspace's objects, by id or location, from its own.
        if case.path.contains("/dropped/")
            || case.path.contains("/shares/")
            || case.path.ends_with("/sign")
        {
            assert!(
                [403, 404].contains(&ask(&rival, route, &case).await.status),
                "{route:?}"
            );
        }
        assert!(
            world.upstream_proxy.take().is_empty() && version().await == before,
            "{route:?} did something"
        );
    }
    let unknown = intruder
        .get(&format!("/v1/{}/namespaces", "0".repeat(32)))
        .await;
    assert_eq!(intruder.get("~/namespaces").await.text, unknown.text);
    let mixed = format!(
        "/v1/{}_{}/namespaces",
        &rival.prefix[..32],
        &world.admin.prefix[33..]
    );
    assert_eq!(rival.get(&mixed).await.text, unknown.text);
}
