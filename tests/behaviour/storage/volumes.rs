//! Volumes, and the keys for them.

use crate::support::vending::ROLE;
use crate::support::volumes::{KEYS, MEDIA};
use crate::support::*;

#[tokio::test]
async fn db_a_volume_is_in_the_tree_and_in_no_table_listing() {
    let (mut world, _) = World::with_orders(&[]).await;
    world
        .admin
        .volume("Media", "s3://files/media")
        .await
        .is(201);
    let user = world.principal("user", &[("viewer", MEDIA)]).await;
    world.restart(&[]).await;
    let admin = &world.admin;
    let user = user.at(&world.gateway.base);

    let sales = user.get("@/tree").await.is(200)["catalogs"][0]["schemas"][0].take();
    assert_eq!(
        (each(&sales["volumes"], "name"), &sales["datasets"]),
        (vec!["Media"], &json!([]))
    );
    assert_eq!(sales["volumes"][0]["location"], "s3://files/media");
    assert_eq!(
        (admin.tables().await, user.tables().await),
        (vec!["orders".to_owned()], vec![])
    );
    assert_eq!(
        admin.get("~/namespaces/sales/views").await.is(200)["identifiers"],
        json!([])
    );
    assert_eq!(
        each(
            &admin.get("@/information_schema/tables").await.is(200),
            "table_name"
        ),
        ["orders"]
    );
    admin
        .get("$/media")
        .await
        .refused(404, "Table does not exist");
    admin
        .post("$", &table("media"))
        .await
        .refused(409, "Volume with same name");
    admin
        .rename("orders", "MEDIA")
        .await
        .refused(409, "Volume already exists");
    user.volume("media", "s3://files/other").await.is(409);
    admin.volume("Orders", "s3://files/other").await.is(409);

    admin.delete("$/orders").await.is(204);
    admin
        .delete("~/namespaces/sales")
        .await
        .refused(409, "it has volumes");
    world
        .run("object rename main.sales.media pictures")
        .await
        .exits(0);
    assert_eq!(
        user.get("@/objects?on=main&on=sales&on=pictures")
            .await
            .is(200)["kind"],
        "volume"
    );
    user.drop_object(&["main", "sales", "pictures"])
        .await
        .refused(403, "TABLE_DROP");
    world.run("object drop main.sales.pictures").await.exits(0);
    assert_eq!(
        world
            .index
            .column("SELECT privilege FROM principal_grants")
            .await,
        ["admin"]
    );
    admin.volume("again", "s3://files/media").await.is(201);
}

#[tokio::test]
async fn keys_cover_the_volume_alone_and_write_only_for_a_writer() {
    let mut world = World::new().await;
    world
        .admin
        .volume("media", "s3://files/it's*")
        .await
        .is(201);
    world
        .admin
        .get(KEYS)
        .await
        .refused(406, "`storage.sts` is not set");
    let sts = world.assume_roles(&[]).await;
    let reader = world.principal("reader", &[("viewer", MEDIA)]).await;
    let spark = world
        .admin
        .post(
            "@/principals",
            &json!({"name": "spark", "require_operation": true}),
        )
        .await
        .is(201);
    world.admin.grant("spark", "editor", MEDIA).await.is(204);
    let spark = world.admin.logged_in(spark).await;
    let writing = format!("{KEYS}&write=true");
    let allowed = || {
        let [asked] = &sts.take()[..] else {
            panic!("one request for each answer")
        };
        serde_json::from_str::<Value>(&asked.field("Policy")).unwrap()["Statement"][0].take()
    };

    let reply = reader.get(KEYS).await;
    assert_eq!(reply.header("cache-control"), "no-store");
    assert_eq!(reply.is(200)["config"]["s3.secret-access-key"], "STS-KEY");
    assert_eq!(
        allowed(),
        json!({"Effect": "Allow", "Action": ["s3:GetObject", "s3:ListBucket"], "Resource": ["arn:aws:s3:::files/it's${*}/*"]})
    );
    reader
        .get(&writing)
        .await
        .refused(403, "TABLE_WRITE_DATA on volume main.sales.media");
    spark.get(&writing).await.refused(403, "open operation");
    world.admin.grant("spark", "MANAGE", MEDIA).await.is(204);
    spark
        .send(
            "PATCH",
            "@/objects",
            json!({"on": MEDIA, "name": "b"}).to_string(),
        )
        .await
        .refused(403, "open operation");
    world
        .admin
        .post(
            "@/operations",
            &json!({"targets": [MEDIA], "executor": "spark"}),
        )
        .await
        .is(201);
    spark.get(&writing).await.is(200);
    assert_eq!(allowed()["Action"][2], "s3:PutObject");

    let lines = world
        .run("volume keys main.sales.media")
        .await
        .exits(0)
        .output;
    let script = format!("{lines}printf '%s %s' \"$ICEFRONT_VOLUME\" \"$AWS_SECRET_ACCESS_KEY\"");
    let shell = std::process::Command::new("sh")
        .args(["-c", &script])
        .output()
        .unwrap();
    assert_eq!(
        String::from_utf8(shell.stdout).unwrap(),
        "s3://files/it's* STS-KEY"
    );
    world.admin.revoke("reader", "viewer", MEDIA).await.is(204);
    reader.get(KEYS).await.is(404);
}

#[tokio::test]
async fn a_volume_takes_its_keys_from_its_external_location() {
    let mut world = World::new().await;
    let sts = world.assume_roles(&[]).await;
    let admin = &world.admin;
    let assumed = async || {
        admin.get(KEYS).await.is(200);
        let asked = sts.take().pop().unwrap();
        assert_eq!(
            asked.field("RoleSessionName"),
            format!("icefront-{}", &admin.prefix[..32])
        );
        let signer = asked
            .header("authorization")
            .split(['=', '/'])
            .nth(1)
            .unwrap()
            .to_owned();
        format!("{signer} {}", asked.field("RoleArn"))
    };
    admin.volume("media", "s3://files/media").await.is(201);
    assert_eq!(assumed().await, format!("own {ROLE}"));
    world
        .run("credential create lake --role arn:aws:iam::1:role/files")
        .await
        .exits(0);
    world
        .run("location create files s3://files --credential lake")
        .await
        .exits(0);
    assert_eq!(assumed().await, "own arn:aws:iam::1:role/files");
    world
        .run("credential update lake --secret config:partner")
        .await
        .exits(0);
    assert_eq!(assumed().await, "theirs arn:aws:iam::2:role/theirs");
    assert!(
        world
            .run("credential update lake --secret vault:a")
            .await
            .exits(1)
            .errors
            .contains("config:NAME")
    );
    assert!(
        world
            .run("location list")
            .await
            .exits(0)
            .output
            .contains("credential/lake")
    );

    let rival = world.other_workspace("rival").await;
    rival
        .post(
            "@/credentials",
            &json!({"name": "c", "secret": "config:partner"}),
        )
        .await
        .refused(400, "for this workspace");
    admin
        .drop_object(&["credential/lake"])
        .await
        .refused(409, "in use");
    admin
        .drop_object(&["location/files"])
        .await
        .refused(409, "in use by a volume");
    for object in [MEDIA, &["location/files"], &["credential/lake"]] {
        admin.drop_object(object).await.is(204);
    }
}
