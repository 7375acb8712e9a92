//! What a release offered its users, a later one offers too. It may add, and never remove.

use crate::support::openapi::DOCUMENT;
use crate::support::release::{self, RELEASES};
use crate::support::*;

const NOTHING: [&str; 0] = [];

/// Returns the lines of this file in every release.
fn recorded(file: &str) -> String {
    RELEASES
        .iter()
        .map(|name| release::read(&release::folder(name).join(file)))
        .collect()
}

#[tokio::test]
async fn every_route_is_still_served() {
    let world = World::new().await;
    for route in recorded("routes.txt").lines() {
        assert!(
            surface::serves(&world.gateway.base, route).await,
            "{route} is gone"
        );
    }
    for route in [
        "GET /v1/{prefix}/novel",
        "PUT /v1/config",
        "GET /api/v1/workspaces/{workspace}/novel",
    ] {
        assert!(
            !surface::serves(&world.gateway.base, route).await,
            "{route} was never served"
        );
    }
}

#[tokio::test]
async fn every_parameter_and_field_of_the_admin_api_is_still_there() {
    let document = World::new().await.admin.get(DOCUMENT).await.is(200);
    assert_eq!(
        surface::admin_api(&document).lacks(&recorded("admin-api.txt")),
        NOTHING
    );
}

#[test]
fn the_admin_api_is_listed_alike_however_its_document_is_laid_out() {
    let body = |schema: Value| json!({"content": {"application/json": {"schema": schema}}});
    let limit = json!({"name": "limit", "in": "query"});
    let id = json!({"properties": {"id": {}}});
    let inline = json!({"paths": {"/a/{x}": {"post": {
        "parameters": [limit, {"name": "x", "in": "path"}],
        "requestBody": body(json!({"properties": {"id": {}, "to": with(id.clone(), &json!({"type": ["object", "null"]}))}})),
        "responses": {"200": body(json!({"properties": {"all": {"items": {"$ref": "#/components/schemas/Loop"}}}}))},
    }}}, "components": {"schemas": {"Loop": {"properties": {"all": {"items": {"$ref": "#/components/schemas/Loop"}}}}}}});

    let to = |name: &str| json!({"$ref": format!("#/components/{name}")});
    let maybe = json!({"properties": {"to": {"oneOf": [{"type": "null"}, to("schemas/Id")]}}});
    let referring = json!({
        "paths": {"/a/{y}": {
            "parameters": [to("parameters/Limit")],
            "post": {"requestBody": to("requestBodies/New"), "responses": {"200": to("responses/Done")}},
        }},
        "components": {
            "parameters": {"Limit": limit},
            "requestBodies": {"New": body(json!({"allOf": [to("schemas/Id"), maybe]}))},
            "responses": {"Done": body(json!({"anyOf": [to("schemas/Node")]}))},
            "schemas": {"Id": id, "Node": {"properties": {"all": {"items": to("schemas/Node")}}}},
        },
    });
    let listed = [
        "200 $: all",
        "200 $.all[]: all",
        "200 $.all[].all[]: all",
        "200 $.all[].all[].all[]: all",
        "answers: 200",
        "query: limit",
        "request $: id to",
        "request $.to: id",
    ];
    for listing in [&inline, &referring].map(surface::admin_api) {
        assert_eq!(
            listing.to_string().lines().collect::<Vec<_>>(),
            listed.map(|line| format!("POST /a/* {line}"))
        );
        assert_eq!(
            listing.lacks("POST /a/* query: after limit\nGET /b query: q"),
            ["POST /a/* query: after", "GET /b query: q"]
        );
    }
}

#[tokio::test]
async fn every_command_alias_flag_and_variable_is_still_there() {
    assert_eq!(
        surface::commands().await.lacks(&recorded("commands.txt")),
        NOTHING
    );
}

/// Returns why a line of TOML is refused in a file, and why as a variable.
async fn refusals(line: &str) -> [Option<String>; 2] {
    let (key, value) = line.split_once(" = ").unwrap();
    let variable = [(key.to_owned(), value.trim_matches('"').to_owned())];
    tokio::join!(surface::refusal(line, &[]), surface::refusal("", &variable)).into()
}

#[tokio::test]
async fn every_setting_is_still_accepted_in_a_file_and_as_a_variable() {
    for line in recorded("settings.txt").lines() {
        assert_eq!(refusals(line).await, [None, None], "{line}");
    }
}

/// Were unknown keys passed over, a setting that is gone would still look accepted.
#[tokio::test]
async fn an_unknown_setting_is_refused_in_every_section() {
    let settings = recorded("settings.txt");
    let beside = |line: &str| {
        let key = &line[..line.rfind(" = ").unwrap()];
        let section = &key[..key.rfind(['.', '{']).map_or(0, |at| at + 1)];
        format!(
            "{section}novel = \"word\"{}",
            if key.contains("[{") { "}]" } else { "" }
        )
    };
    // A secret's `file`, and a map such as the warehouse's template, are values, and no sections.
    let in_section = |line: &&str| !line.contains(".file = ") && !line.contains("{word = ");
    let unknown: std::collections::BTreeSet<_> =
        settings.lines().filter(in_section).map(beside).collect();
    for line in unknown {
        for refusal in refusals(&line).await {
            assert!(
                refusal.as_ref().is_some_and(|why| why.contains("novel")),
                "{line}: {refusal:?}"
            );
        }
    }
}

#[tokio::test]
async fn every_metric_still_has_its_type_and_labels() {
    let mut lacking = surface::metrics(&World::new().await.admin)
        .await
        .lacks(&recorded("metrics.txt"));
    // The figures of the process itself are offered on Linux alone.
    lacking.retain(|metric| cfg!(target_os = "linux") || !metric.starts_with("process_"));
    assert_eq!(lacking, NOTHING);
}
