//! The OpenAPI document lists the admin API's routes, and the check of every answer against it rejects wrong ones.

use http::HeaderMap;
use icefront::features::Features;

use crate::support::openapi::{JSON, contract};
use crate::support::*;

#[tokio::test]
async fn the_openapi_document_has_exactly_the_routers_admin_routes() {
    let document = World::new()
        .await
        .admin
        .get("/api/v1/openapi.json")
        .await
        .is(200);
    let mut documented = Vec::new();
    for (path, item) in document["paths"].as_object().unwrap() {
        let operations = item
            .as_object()
            .unwrap()
            .iter()
            .filter(|(key, _)| *key != "parameters");
        documented.extend(operations.map(|(verb, operation)| {
            format!(
                "{path} {} {}",
                verb.to_uppercase(),
                operation["operationId"].as_str().unwrap()
            )
        }));
    }
    let mut served: Vec<_> = Features::routes()
        .iter()
        .map(|mounted| &mounted.route.spec)
        .map(|spec| format!("{} {} {}", spec.template, spec.verb, spec.name))
        .collect();
    documented.sort();
    served.sort();
    assert_eq!(documented, served);
}

fn reply(status: u16, body: &Value) -> Reply {
    let headers = HeaderMap::from_iter([(http::header::CONTENT_TYPE, JSON.try_into().unwrap())]);
    Reply::new(
        status,
        headers,
        if body.is_null() {
            "".into()
        } else {
            body.to_string().into()
        },
    )
}

#[tokio::test]
async fn an_answer_that_strays_from_the_document_is_rejected() {
    let (world, _) = World::with_orders(&[]).await;
    let tree = world.admin.get("@/tree").await.is(200);
    let refusal = world.admin.get("@/nothing").await.is(404);
    let edited = |pointer: &str, edit: fn(&mut Value)| {
        let mut tree = tree.clone();
        edit(tree.pointer_mut(pointer).unwrap());
        tree
    };
    let contract = contract().await;
    let check = |verb, path, status, body: &Value| {
        contract.check(
            verb,
            &format!("/api/v1/workspaces/acme{path}"),
            &reply(status, body),
        )
    };
    check("GET", "/tree", 200, &tree).unwrap();
    check("GET", "/tree", 404, &refusal).unwrap();
    check("POST", "/grants", 204, &Value::Null).unwrap();

    let deep = "/catalogs/0/schemas/1/datasets/0";
    for (verb, path, status, body, complaint) in [
        (
            "GET",
            "/tree",
            200,
            edited("", |node| node["novel"] = 1.into()),
            "/novel'",
        ),
        (
            "GET",
            "/tree",
            200,
            edited(deep, |node| node["novel"] = 1.into()),
            "/novel'",
        ),
        (
            "GET",
            "/tree",
            200,
            edited(deep, |node| node["name"] = 1.into()),
            "want string, but got number",
        ),
        (
            "GET",
            "/tree",
            200,
            edited(deep, |node| *node = json!({})),
            "missing properties",
        ),
        ("GET", "/tree", 200, refusal.clone(), "missing properties"),
        (
            "GET",
            "/tree",
            404,
            tree.clone(),
            "missing properties 'error'",
        ),
        ("GET", "/tree", 201, tree.clone(), "no such status"),
        ("GET", "/nothing", 200, tree.clone(), "no such route"),
        ("POST", "/grants", 204, json!({}), "no body there"),
    ] {
        let mistake = check(verb, path, status, &body).unwrap_err();
        assert!(mistake.contains(complaint), "{complaint}: {mistake}");
    }
}

/// Starts a proxy that adds a field to the gateway's answers, and returns its address.
async fn gateway_with_extra_field(world: &World) -> String {
    let front = Proxy::to(&world.gateway.base).await;
    front.always(
        |request| request.path.contains("/tree"),
        Fault::edit(|_, answer, _| answer["novel"] = 1.into()),
    );
    front.base
}

#[tokio::test]
#[should_panic(expected = "strays from the OpenAPI document")]
async fn a_wrong_answer_to_a_client_fails_its_test() {
    let world = World::new().await;
    world
        .admin
        .at(&gateway_with_extra_field(&world).await)
        .get("@/tree")
        .await
        .is(200);
}

#[tokio::test]
#[should_panic(expected = "strays from the OpenAPI document")]
async fn a_wrong_answer_to_the_command_line_fails_its_test() {
    let mut world = World::new().await;
    world.gateway.base = gateway_with_extra_field(&world).await;
    world.run("tree").await.exits(0);
}

#[tokio::test]
async fn no_number_in_a_query_may_be_empty() {
    let world = World::new().await;
    let document = world.admin.get("/api/v1/openapi.json").await.is(200);
    let mut tried = Vec::new();
    for (path, operations) in document["paths"].as_object().unwrap() {
        let path = path.replace("{workspace}", "acme");
        for (method, operation) in operations.as_object().unwrap() {
            for parameter in operation["parameters"].as_array().into_iter().flatten() {
                let types = parameter["schema"]["type"].to_string();
                let is_number = types.contains("integer") || types.contains("number");
                if parameter["in"] != "query" || !is_number {
                    continue;
                }
                let name = parameter["name"].as_str().unwrap();
                world
                    .admin
                    .send(&method.to_uppercase(), &format!("{path}?{name}="), "")
                    .await
                    .refused(400, &format!("query parameter `{name}`"));
                tried.push(name);
            }
        }
    }
    for name in ["wait", "snapshot", "limit", "depth"] {
        assert!(tried.contains(&name), "{tried:?}");
    }
}
