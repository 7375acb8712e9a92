//! Bytes that the gateway has no reason to edit arrive as they were sent, and it never reads a body two ways.

use proptest::prelude::*;
use proptest::strategy::ValueTree;
use proptest::test_runner::TestRunner;

use crate::support::world::ENV;
use crate::support::*;

fn space() -> impl Strategy<Value = &'static str> {
    prop::sample::select(&["", " ", "\n\t", "\r\n  "][..])
}

/// Generates JSON that would change if it were parsed and written again.
fn odd_json() -> impl Strategy<Value = String> {
    let leaves = [
        "1E5",
        "-0",
        "1.0e-007",
        "0.10",
        "9223372036854775808",
        "123456789012345678901234567890.5",
        "1e999",
        "null",
        r#""\u00e9\/\ud83d\ude00""#,
        r#""é😀}]\\""#,
        r#"{"a":1,"a":2}"#,
        r#"{"$serde_json::private::Number":"1"}"#,
        r#"{"$serde_json::private::RawValue":"x"}"#,
        r#"{"summary":{},"identifier":[]}"#,
    ];
    prop::sample::select(leaves.to_vec())
        .prop_map(str::to_owned)
        .prop_recursive(3, 12, 3, |inner| {
            let items = || (prop::collection::vec(inner.clone(), 0..3), space());
            prop_oneof![
                items().prop_map(|(items, s)| format!("[{s}{}]", items.join(&format!("{s},")))),
                items().prop_map(|(items, s)| format!(
                    "{{{}{s}}}",
                    items
                        .iter()
                        .map(|item| format!(r#""k"{s}:{item}"#))
                        .collect::<Vec<_>>()
                        .join(",")
                )),
            ]
        })
}

/// A change as it is sent and as it must arrive, with `TABLE` and `PHYSICAL` for the names.
fn change() -> impl Strategy<Value = (String, String)> {
    let id = prop_oneof![
        Just(i64::MAX),
        Just(i64::MIN),
        Just((1 << 53) + 1),
        any::<i64>()
    ];
    let stamps = prop::sample::select(vec![
        (
            "",
            r#","carbon.operation-id":"job","carbon.principal":"admin""#,
        ),
        (
            r#","carbon.\u006fperation-id" : "\u006fwn""#,
            r#","carbon.\u006fperation-id" : "\u006fwn","carbon.principal":"admin""#,
        ),
        (
            r#","carbon.principal":"forged","wap.id":"w""#,
            r#","carbon.principal":"admin","wap.id":"w","carbon.operation-id":"job""#,
        ),
        (
            r#","carbon.operation-id":"not an id""#,
            r#","carbon.operation-id":"job","carbon.principal":"admin""#,
        ),
    ]);
    (prop::collection::vec((id, stamps, odd_json(), space()), 0..3), odd_json(), space()).prop_map(|(snapshots, odd, s)| {
        let write = |identifier: &str, stamped: bool| {
            let updates = snapshots.iter().map(|(id, (sent, arrives), odd, s)| {
                let stamp = if stamped { arrives } else { sent };
                let summary = format!(r#"{{{s}"operation":{s}"append","x":{odd}{stamp}}}"#);
                format!(r#"{{"snapshot":{{"snapshot-id":{s}{id},"new":{odd},"summary":{summary}{s},"manifest-list":"\/m"}},"\u0061ction":"add-snapshot"}}"#)
            });
            let updates = updates.collect::<Vec<_>>().join(",");
            format!(r#"{{{s}"future":{odd},"identifier"{s}:{s}{identifier}{s},"updates":[{s}{updates}],"requirements":[{{"type":"assert-table-uuid","z":{odd}}}]}}"#)
        };
        (write(r#"{ "namespace": ["sales"], "name": "TABLE" }"#, false), write(&format!(r#"{{"name":"PHYSICAL","namespace":["{ENV}"]}}"#), true))
    })
}

#[tokio::test]
async fn a_commit_arrives_byte_for_byte_but_for_its_stamp_and_identifier() {
    let (world, _) = World::with_orders(&[]).await;
    world.admin.create("second").await;
    let physical: Vec<_> = world.upstream_tables().await.into_keys().collect();
    world.upstream_proxy.always(
        ProxiedRequest::is_commit,
        Fault::refusal(409, "CommitFailedException", "as expected"),
    );
    let client = world.admin.with("x-carbon-operation-id", "job");
    let mut runner = TestRunner::deterministic();
    for round in 0..200 {
        let [first, second] = [(); 2].map(|()| change().new_tree(&mut runner).unwrap().current());
        let sent = first.0.replace("TABLE", "orders");
        let arrives = first.1.replace("PHYSICAL", &physical[0]);
        let (path, sent, arrives) = if round % 2 == 0 {
            ("$/orders", format!(" {sent}\n"), format!(" {arrives}\n"))
        } else {
            let both =
                |one: &str, other: &str| format!(r#"{{"table-changes":[{one} ,{other}],"n":1E5}}"#);
            (
                "~/transactions/commit",
                both(&sent, &second.0.replace("TABLE", "second")),
                both(&arrives, &second.1.replace("PHYSICAL", &physical[1])),
            )
        };
        world.upstream_proxy.take();
        client
            .send("POST", path, sent.clone())
            .await
            .refused(409, "as expected");
        assert_eq!(
            world
                .upstream_proxy
                .take()
                .iter()
                .map(|request| &request.body)
                .collect::<Vec<_>>(),
            [&arrives],
            "sent as {sent}"
        );
    }
}

#[tokio::test]
async fn metadata_comes_back_byte_for_byte() {
    let (world, _) = World::with_orders(&[]).await;
    let metadata = r#"{ "a":1E5, "a":-9223372036854775808, "b":"\u00e9" }"#;
    world.upstream_proxy.always(
        ProxiedRequest::is_load,
        Fault::Answer(
            200,
            format!(r#"{{"metadata-location":"f","metadata":{metadata},"new":0.10}}"#),
        ),
    );
    assert_eq!(
        world.admin.get("$/orders").await.text,
        format!(r#"{{"metadata-location":"f","metadata":{metadata},"new":0.10,"config":{{}}}}"#)
    );
}

/// Requests that must be refused: the path, the body, and a part of the refusal's text.
#[expect(clippy::too_many_lines, reason = "one table of cases")]
fn malformed_requests() -> Vec<(&'static str, String, &'static str)> {
    let commit = |update: &str| format!(r#"{{"requirements":[],"updates":[{update}]}}"#);
    let snapshot = |rest: &str| {
        commit(&format!(
            r#"{{"action":"add-snapshot","snapshot":{{"manifest-list":"m",{rest}}}}}"#
        ))
    };
    let named = |name: &str| table(name).to_string();
    vec![
        ("$/orders", String::new(), "Cannot read the request body"),
        (
            "$/orders",
            r#"{"updates":[]"#.into(),
            "Cannot read the request body",
        ),
        ("$/orders", commit("") + "{}", "trailing"),
        ("$/orders", "[[],[]]".into(), "expected a JSON object"),
        (
            "$/orders",
            r#"{"updates":[],"upd\u0061tes":[]}"#.into(),
            "appears twice",
        ),
        (
            "$/orders",
            r#"{"updates":{}}"#.into(),
            "expected a JSON array",
        ),
        (
            "$/orders",
            commit(r#"["set-properties",{"a":"b"}]"#),
            "expected a JSON object",
        ),
        (
            "$/orders",
            commit(r#"{"action":"set-properties","action":"add-snapshot"}"#),
            "appears twice",
        ),
        (
            "$/orders",
            commit(r#"{"action":"set-properties","updates":{"a":"1","a":"2"}}"#),
            "appears twice",
        ),
        (
            "$/orders",
            commit(r#"{"action":"ADD-SNAPSHOT"}"#),
            "Unknown table update",
        ),
        (
            "$/orders",
            commit(r#"{"action":"add-view-version"}"#),
            "Unknown table update",
        ),
        (
            "$/orders",
            r#"{"updates":[],"requirements":[{"type":"assert-nothing"}]}"#.into(),
            "Unknown table requirement",
        ),
        (
            "$/orders",
            snapshot(r#""snapshot-id":1,"summary":["append"]"#),
            "expected a JSON object",
        ),
        (
            "$/orders",
            snapshot(r#""snapshot-id":1,"summary":{"operation":"append"},"summary":{}"#),
            "appears twice",
        ),
        (
            "$/orders",
            snapshot(r#""snapshot-id":1"#),
            "`summary` is missing",
        ),
        (
            "$/orders",
            snapshot(r#""snapshot-id":9223372036854775808,"summary":{"operation":"append"}"#),
            "snapshot-id",
        ),
        (
            "$/orders",
            with(
                set_property("a", "b"),
                &json!({"identifier": ident("other")}),
            )
            .to_string(),
            "the path names sales.orders",
        ),
        (
            "~/transactions/commit",
            r#"{"table-changes":[]}"#.into(),
            "1 to 1000",
        ),
        (
            "~/transactions/commit",
            r#"{"table-changes":[{"updates":[]}]}"#.into(),
            "`identifier` is missing",
        ),
        (
            "~/transactions/commit",
            transaction(&[
                ("orders", set_property("a", "b")),
                ("ORDERS", set_property("a", "c")),
            ])
            .to_string(),
            "twice",
        ),
        (
            "$",
            r#"{"name":"a","name":"b","schema":{}}"#.into(),
            "appears twice",
        ),
        (
            "$",
            r#"{"name":"a","schema":[]}"#.into(),
            "expected a JSON object",
        ),
        (
            "$",
            with(table("a"), &json!({"stage-create": "true"})).to_string(),
            "stage-create",
        ),
        ("$", named(""), "is empty"),
        ("$", named(".."), "path step"),
        ("$", named("a\u{1f}b"), "control character"),
        ("$", named(&"x".repeat(256)), "255 bytes"),
        ("$/%FF", commit(""), "percent-encoded"),
        (
            "~/namespaces",
            r#"{"namespace":["Information_Schema"]}"#.into(),
            "reserved",
        ),
        (
            "~/namespaces",
            r#"{"namespace":["sales","deeper"]}"#.into(),
            "not further namespaces",
        ),
        ("~/namespaces", r#"{"namespace":[]}"#.into(), "needs a name"),
        (
            "~/tables/rename",
            r#"{"source":[["sales"],"orders"],"destination":{}}"#.into(),
            "expected a JSON object",
        ),
        (
            "@/principals",
            r#"["name",false]"#.into(),
            "expected a JSON object",
        ),
        (
            "@/principals",
            r#"{"name":"a","requireOperation":true}"#.into(),
            "unknown field",
        ),
    ]
}

#[tokio::test]
async fn a_body_that_could_be_read_two_ways_is_refused_and_goes_nowhere() {
    let (world, _) = World::with_orders(&[]).await;
    for (path, body, saying) in malformed_requests() {
        assert_eq!(
            world
                .admin
                .send("POST", path, body)
                .await
                .refused(400, saying),
            "BadRequestException"
        );
    }
    world
        .admin
        .send("POST", "$/orders", &b"{\"updates\":[],\"x\":\"\xff\"}"[..])
        .await
        .refused(400, "utf-8");
    world
        .admin
        .mounting("acme")
        .await
        .post("~/namespaces", &json!({"namespace": ["a.b"]}))
        .await
        .refused(400, "no `/` or `.`");
    assert!(world.upstream_proxy.take().is_empty());
}

#[tokio::test]
async fn only_listed_headers_and_parameters_pass_either_way() {
    let (world, _) = World::with_orders(&[]).await;
    world.upstream_proxy.always(
        ProxiedRequest::is_load,
        Fault::edit(|_, _, headers| drop(headers.insert("set-cookie", "a=b".parse().unwrap()))),
    );
    let parent = "00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01";
    let client = world
        .admin
        .with("x-assume-role", "root")
        .with("traceparent", parent)
        .with("x-request-id", "r-1")
        .with("idempotency-key", "k");
    let reply = client
        .get("$/orders?snapshots=refs&referenced-by=a&force=true")
        .await;
    assert_eq!(
        (
            reply.status,
            reply.header("set-cookie"),
            reply.header("x-request-id")
        ),
        (200, "", "r-1")
    );
    let request = world.upstream_proxy.take().remove(0);
    let mut names: Vec<_> = request
        .headers
        .keys()
        .map(http::HeaderName::as_str)
        .collect();
    names.sort_unstable();
    assert_eq!(
        names,
        [
            "authorization",
            "host",
            "traceparent",
            "user-agent",
            "x-request-id"
        ]
    );
    assert_eq!(
        (
            request.header("traceparent"),
            request.path.split_once('?').unwrap().1
        ),
        (parent, "snapshots=refs")
    );
    assert_eq!(request.header("authorization"), world.upstream.headers[0].1);
}
