//! Answers share a memory budget, and a long one costs no more than its client has read.

use futures_util::future::join_all;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpSocket, TcpStream};

use crate::support::*;

const MB: usize = 1 << 20;

const HELD: &str = "icefront_answer_bytes";

async fn stalled(world: &World, table: &str) -> TcpStream {
    stalled_at(
        world,
        &format!("/v1/{}/namespaces/sales/tables/{table}", world.admin.prefix),
    )
    .await
}

/// Sends a request, and reads only the start of the answer.
async fn stalled_at(world: &World, path: &str) -> TcpStream {
    let socket = TcpSocket::new_v4().unwrap();
    socket.set_recv_buffer_size(4096).unwrap();
    let mut stream = socket
        .connect(world.gateway.base[7..].parse().unwrap())
        .await
        .unwrap();
    let headers = &world.admin.headers;
    let head = format!(
        "GET {path} HTTP/1.1\r\nhost: h\r\nauthorization: {}\r\n\r\n",
        headers[0].1
    );
    stream.write_all(head.as_bytes()).await.unwrap();
    let mut start = [0; 12];
    stream.read_exact(&mut start).await.unwrap();
    assert_eq!(&start, b"HTTP/1.1 200");
    stream
}

/// Makes the upstream answer every load with `size` bytes of filler. Each table's answer is
/// different.
fn pad_loads(world: &World, size: usize, chunked: bool) {
    world.upstream_proxy.rule(move |request| {
        let body = format!(
            r#"{{"metadata":{{"of":"{}","filler":"{}"}}}}"#,
            request.path,
            "x".repeat(size)
        );
        request.is_load().then(|| {
            if chunked {
                Fault::Chunked(body)
            } else {
                Fault::Answer(200, body)
            }
        })
    });
}

#[tokio::test]
async fn a_client_that_does_not_read_is_closed_when_another_needs_the_memory() {
    let (world, _) = World::with_orders(&[("limits.bytes_in_flight", "40 MiB")]).await;
    world.admin.create("other").await;
    pad_loads(&world, 12 * MB, false);
    let mut client = stalled(&world, "orders").await;
    assert_eq!(world.admin.metric(HELD).await >> 20, 12);
    assert_eq!(world.admin.get("$/other").await.bytes.len() >> 20, 12);
    assert_eq!(
        world
            .admin
            .metric("icefront_slow_clients_closed_total")
            .await,
        1
    );
    let mut rest = Vec::new();
    let _ = client.read_to_end(&mut rest).await;
    assert!(rest.len() < 12 * MB);
    eventually("all is freed", async || world.admin.metric(HELD).await == 0).await;
}

#[tokio::test]
async fn a_commits_answer_does_not_wait_for_clients_that_do_not_read() {
    let (world, _) = World::with_orders(&[("limits.bytes_in_flight", "32 MiB")]).await;
    pad_loads(&world, 16 * MB, false);
    let _client = stalled(&world, "orders").await;
    world
        .admin
        .post("$/orders", &set_property("filler", &"x".repeat(MB)))
        .await
        .is(200);
    assert_eq!(
        world
            .admin
            .metric("icefront_slow_clients_closed_total")
            .await,
        0
    );
}

#[tokio::test]
async fn details_of_wide_tables_are_read_a_few_at_a_time_and_counted() {
    let (mut world, _) = World::with_orders(&[]).await;
    let wide = json!([{"id": 1, "name": "id", "type": "long", "required": false, "doc": "x".repeat(200_000)}]);
    world
        .index
        .execute(&format!("UPDATE dataset_details SET columns = '{wide}'"))
        .await;
    many_tables(&mut world, 200).await;
    let _client = stalled_at(&world, "/api/v1/workspaces/acme/information_schema/columns").await;
    pause(1000).await;
    assert!((200_000..4 << 20).contains(&world.admin.metric(HELD).await));
}

#[tokio::test]
async fn a_copy_counts_once_and_its_slow_readers_are_left_alone_while_there_is_room() {
    let (world, _) = World::with_orders(&[]).await;
    pad_loads(&world, 8 * MB, false);
    let mut clients = [
        stalled(&world, "orders").await,
        stalled(&world, "orders").await,
    ];
    pause(3000).await;
    assert_eq!(world.admin.metric(HELD).await >> 20, 8);
    clients[0].read_exact(&mut vec![0; 8 * MB]).await.unwrap();
}

#[tokio::test]
async fn loads_that_do_not_fit_together_take_turns_and_all_are_answered() {
    let world = World::with(&[
        ("limits.bytes_in_flight", "2 MiB"),
        ("limits.request_body", "1 MiB"),
        ("cache.size", "1 MiB"),
    ])
    .await;
    let paths: Vec<_> = (0..24).map(|n| format!("$/t{n}")).collect();
    for path in &paths {
        world.admin.create(&path[2..]).await;
    }
    for chunked in [false, true] {
        pad_loads(&world, 3 * MB / 2, chunked);
        let most = async {
            let mut most = 0;
            loop {
                most = most.max(world.admin.metric(HELD).await);
                assert!(most < 16 << 20, "{most} bytes are held");
            }
        };
        tokio::select! {
            replies = join_all(paths.iter().map(|path| world.admin.get(path))) => {
                assert!(replies.iter().all(|reply| reply.json["metadata"]["filler"].as_str().unwrap().len() == 3 * MB / 2));
            }
            () = most => {}
        }
    }
}

/// Adds `count` tables to `sales`, each with the details of `orders`.
async fn many_tables(world: &mut World, count: usize) {
    let numbers = format!(
        "WITH RECURSIVE numbers(n) AS (SELECT 100000 UNION ALL SELECT n + 1 FROM numbers WHERE n < {})",
        99_999 + count
    );
    let id = "'00000000000000000000000000' || n";
    world
        .index
        .execute(&format!(
            "{numbers} INSERT INTO dataset_details (dataset_id, workspace_id, columns) SELECT {id}, workspace_id, columns FROM numbers, dataset_details;
             {numbers} INSERT INTO datasets (id, workspace_id, catalog_id, schema_id, name, name_key, kind, owner_id, upstream_namespace, upstream_name, locations, state, created_at)
             SELECT {id}, workspace_id, catalog_id, schema_id, 't' || n, 't' || n, kind, owner_id, upstream_namespace, 't' || n, '[]', state, created_at FROM numbers, datasets"
        ))
        .await;
    world.restart(&[]).await;
}

#[tokio::test]
async fn db_a_long_relation_comes_in_pieces_and_is_whole() {
    let (mut world, _) = World::with_orders(&[]).await;
    many_tables(&mut world, 1500).await;
    let plain = world.admin.get("@/information_schema/columns").await;
    assert_eq!(plain.header("transfer-encoding"), "chunked");
    let names: Vec<_> = std::iter::once("orders".to_owned())
        .chain((100_000..101_500).map(|n| format!("t{n}")))
        .collect();
    assert_eq!(
        each(&plain.json, "table_name"),
        names.iter().flat_map(|name| [name; 2]).collect::<Vec<_>>()
    );

    let path = "/api/v1/workspaces/acme/information_schema/columns";
    let packed = world
        .admin
        .with("accept-encoding", "gzip")
        .exchange("GET", path, "".into())
        .await;
    assert_eq!(
        std::io::read_to_string(flate2::read::GzDecoder::new(&*packed.bytes)).unwrap(),
        plain.text
    );

    // An answer that fails half-way must not look whole.
    world
        .index
        .execute("UPDATE dataset_details SET comment = '{' WHERE dataset_id LIKE '0000%101499'")
        .await;
    assert_eq!(
        world.admin.get("@/information_schema/columns").await.status,
        0
    );
}
