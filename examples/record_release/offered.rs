//! The public surface: routes, the admin API, commands, settings and metrics.

use std::collections::BTreeSet;
use std::path::Path;

use crate::support::Client;
use crate::support::openapi::{DOCUMENT, operations};
use crate::support::surface::{self, refusal};

/// The routes that neither the OpenAPI document nor `/v1/config` over the embedded upstream names.
const UNANNOUNCED: &[&str] = &[
    "GET /api/v1/openapi.json",
    "GET /healthz",
    "GET /metrics",
    "GET /readyz",
    "GET /ui",
    "GET /ui/{file}",
    "POST /v1/oauth/tokens",
    "POST /v1/{prefix}/aws/s3/sign",
    "GET /v1/{prefix}/datasets/{id}/credentials",
    "POST /v1/{prefix}/namespaces/{namespace}/tables/{table}/plan",
    "GET /v1/{prefix}/namespaces/{namespace}/tables/{table}/plan/{plan-id}",
    "DELETE /v1/{prefix}/namespaces/{namespace}/tables/{table}/plan/{plan-id}",
    "POST /v1/{prefix}/namespaces/{namespace}/tables/{table}/sign",
    "POST /v1/{prefix}/namespaces/{namespace}/tables/{table}/tasks",
];

/// A value of each type that a setting can have, the less particular first.
const VALUES: &[&str] = &[
    r#""word""#,
    r#"["word"]"#,
    r#""1 MiB""#,
    r#""1s""#,
    r#""127.0.0.1:0""#,
    "7",
    "true",
    "{word = 7}",
    r#"{word = "word"}"#,
];

pub async fn record(folder: &Path, admin: &Client) {
    let document = admin.get(DOCUMENT).await.is(200);
    let endpoints = admin.get("/v1/config").await.is(200)["endpoints"].take();
    let mut routes: BTreeSet<String> = serde_json::from_value(endpoints).unwrap();
    routes.extend(operations(&document).map(|(verb, path, _)| format!("{verb} {path}")));
    routes.extend(UNANNOUNCED.iter().map(|route| (*route).to_owned()));
    for route in &routes {
        assert!(
            surface::serves(&admin.base, route).await,
            "{route} is not served"
        );
    }
    let lines = |lines: BTreeSet<String>| {
        lines
            .into_iter()
            .map(|line| line + "\n")
            .collect::<String>()
    };
    for (name, text) in [
        ("routes.txt", lines(routes)),
        ("admin-api.txt", surface::admin_api(&document).to_string()),
        ("commands.txt", surface::commands().await.to_string()),
        ("settings.txt", lines(settings().await)),
        ("metrics.txt", surface::metrics(admin).await.to_string()),
    ] {
        std::fs::write(folder.join(name), text).unwrap();
    }
}

/// Returns a line of TOML for each setting. It finds them in the refusal of an unknown key or word,
/// which names the known ones.
async fn settings() -> BTreeSet<String> {
    let mut lines = BTreeSet::new();
    let mut unread = keys_after("").await.unwrap();
    while let Some(key) = unread.pop() {
        if let Some(keys) = keys_after(&format!("{key}.")).await {
            unread.extend(keys);
        } else if let Some(keys) = keys_after(&format!("{key} = [{{")).await {
            unread.extend(keys);
        } else {
            lines.extend(accepted(&key).await);
        }
    }
    lines
}

/// Returns the line that sets a key. A key is the start of a line, such as `index.url` or
/// `auth.issuers = [{name`.
fn line(key: &str, value: &str) -> String {
    format!(
        "{key} = {value}{}",
        if key.contains("[{") { "}]" } else { "" }
    )
}

async fn keys_after(section: &str) -> Option<Vec<String>> {
    let why = refusal(&line(&format!("{section}novel"), "7"), &[]).await?;
    let known = why
        .split_once("unknown field `novel`")?
        .1
        .split('`')
        .skip(1)
        .step_by(2);
    Some(known.map(|name| format!("{section}{name}")).collect())
}

/// Returns the lines that set this key: with a value of its type, with each of its fixed words, and
/// for a secret, with a file.
async fn accepted(key: &str) -> Vec<String> {
    for value in VALUES {
        let Some(why) = refusal(&line(key, value), &[]).await else {
            let from_file = line(&format!("{key}.file"), r#""word""#);
            let is_secret = *value == VALUES[0] && refusal(&from_file, &[]).await.is_none();
            return [line(key, value)]
                .into_iter()
                .chain(is_secret.then_some(from_file))
                .collect();
        };
        if let Some((_, words)) = why.trim_end().split_once("is not one of: ") {
            return words
                .split(", ")
                .map(|word| line(key, &value.replace("word", word)))
                .collect();
        }
    }
    panic!("{key} takes none of {VALUES:?}");
}
