//! Where an Index goes on PostgreSQL, and who can read it there.

use crate::support::index::TestIndex;
use crate::support::world::Upstream;
use crate::support::*;

const SCHEMAS: &str = "SELECT table_schema::text FROM information_schema.tables WHERE table_name = 'index_state' ORDER BY 1";

async fn world_after(statements: &str) -> World {
    let dir = tempfile::tempdir().unwrap();
    let upstream = Upstream::embedded(&dir.path().join("upstream")).await;
    let index = TestIndex::new(dir.path()).await;
    assert!(
        index.is_postgres(),
        "this test needs ICEFRONT_TEST_POSTGRES"
    );
    index.execute(statements).await;
    World::over(dir, index, upstream, None, &[]).await
}

#[tokio::test]
#[ignore = "needs ICEFRONT_TEST_POSTGRES; .ci/run runs it"]
async fn db_a_new_index_has_a_schema_of_its_own_beside_another_programs_migrations() {
    let theirs = "CREATE TABLE public._sqlx_migrations AS SELECT 20240101::bigint AS version; CREATE TABLE public.datasets (id TEXT)";
    let world = world_after(theirs).await;
    let name = r"$1'; DROP TABLE datasets; --\";
    world.admin.create(name).await;
    assert_eq!(world.index.column(SCHEMAS).await, ["icefront"]);
    assert_eq!(
        world
            .index
            .column("SELECT name FROM icefront.datasets")
            .await,
        [name]
    );
    assert_eq!(
        world
            .index
            .column("SELECT version::text FROM public._sqlx_migrations")
            .await,
        ["20240101"]
    );
}

#[tokio::test]
#[ignore = "needs ICEFRONT_TEST_POSTGRES; .ci/run runs it"]
async fn db_an_index_in_public_opens_there_and_doctor_names_the_roles_that_can_read_it() {
    let role = format!("anon_{}", uuid::Uuid::new_v4().simple());
    // As on Supabase.
    let mut world = world_after(&format!(
        "CREATE ROLE {role}; ALTER DEFAULT PRIVILEGES GRANT SELECT ON TABLES TO {role}"
    ))
    .await;
    world.admin.create("orders").await;
    assert!(!world.run("doctor").await.exits(0).output.contains(&role));

    let moved = format!(
        "DROP SCHEMA public; ALTER SCHEMA icefront RENAME TO public; GRANT USAGE ON SCHEMA public TO {role}"
    );
    world.index.execute(&moved).await;
    world.restart(&[]).await;
    world.admin.append("orders", 1).await.is(200);
    assert_eq!(world.index.column(SCHEMAS).await, ["public"]);
    assert!(world.run("doctor").await.exits(0).output.contains(&format!(
        "other database roles can read or change the Index: {role}"
    )));
    world
        .index
        .execute(&format!(
            "REVOKE SELECT ON ALL TABLES IN SCHEMA public FROM {role}"
        ))
        .await;
    assert!(!world.run("doctor").await.exits(0).output.contains(&role));
    world
        .index
        .execute(&format!(
            "GRANT INSERT ON public.principal_grants TO {role}"
        ))
        .await;
    assert!(world.run("doctor").await.exits(0).output.contains(&role));
    world
        .index
        .execute(&format!("DROP OWNED BY {role}; DROP ROLE {role}"))
        .await;
}

#[tokio::test]
#[ignore = "needs ICEFRONT_TEST_POSTGRES; .ci/run runs it"]
async fn db_a_search_path_in_the_url_chooses_a_new_indexs_schema() {
    let mut world = world_after(r#"CREATE SCHEMA "Blue""#).await;
    let database = world.index.url.rsplit('/').next().unwrap();
    let server = std::env::var("ICEFRONT_TEST_POSTGRES").unwrap();
    let url = format!(
        "{}/{database}?options=-c%20search_path%3D%22Blue%22",
        server.rsplit_once('/').unwrap().0
    );
    world
        .settings
        .push(("index.url".into(), url.replace("Blue", "Bleu")));
    assert!(
        world
            .run("workspace list")
            .await
            .errors
            .contains("names no schema that exists")
    );
    world.settings.push(("index.url".into(), url));
    assert_eq!(
        world.run("workspace list --json").await.exits(0).json()["workspaces"],
        json!([])
    );
    assert_eq!(world.index.column(SCHEMAS).await, ["Blue", "icefront"]);
}

#[tokio::test]
#[ignore = "needs ICEFRONT_TEST_POSTGRES; .ci/run runs it"]
async fn db_a_setting_chooses_the_schema_and_makes_it() {
    let mut world = world_after("SELECT 1").await;
    world
        .settings
        .push(("index.schema".into(), "Green \"lake\"".into()));
    world.run("workspace create other").await.exits(0);
    assert_eq!(
        each(
            &world.run("workspace list --json").await.exits(0).json()["workspaces"],
            "name"
        ),
        ["other"]
    );
    assert_eq!(
        world.index.column(SCHEMAS).await,
        ["Green \"lake\"", "icefront"]
    );
}

#[tokio::test]
#[ignore = "needs ICEFRONT_TEST_POSTGRES; .ci/run runs it"]
async fn db_no_secret_is_in_the_text_of_a_statement() {
    let mut world = world_after("CREATE TABLE public.statements (text TEXT)").await;
    let note = "CREATE FUNCTION public.note() RETURNS trigger LANGUAGE plpgsql AS \
                'BEGIN INSERT INTO public.statements VALUES (current_query()); RETURN NULL; END'";
    world
        .index
        .execute(&format!(
            "UPDATE index_state SET signing_key = NULL; {note}"
        ))
        .await;
    for table in ["index_state", "webhooks", "principals"] {
        let trigger = format!(
            "CREATE TRIGGER note AFTER INSERT OR UPDATE ON {table} EXECUTE FUNCTION public.note()"
        );
        world.index.execute(&trigger).await;
    }
    world
        .restart(&[("webhooks.allow", "['https://hooks.invalid/']")])
        .await;
    let admin = world.admin.logged_in(world.admin.credentials.clone()).await;
    admin
        .put(
            "@/webhooks/hook",
            &json!({"url": "https://hooks.invalid/?token=receivers"}),
        )
        .await
        .is(200);
    admin
        .post("@/principals", &json!({"name": "ann"}))
        .await
        .is(201);

    let statements = world
        .index
        .column("SELECT text FROM public.statements")
        .await
        .concat();
    for written in ["SET signing_key", "INTO webhooks", "INTO principals"] {
        assert!(statements.contains(written), "{statements}");
    }
    let secrets = "SELECT signing_key FROM index_state UNION ALL SELECT signing_key FROM webhooks \
                   UNION ALL SELECT url FROM webhooks UNION ALL SELECT secrets FROM principals";
    for secret in world.index.column(secrets).await {
        assert!(!statements.contains(&secret), "{secret} is in {statements}");
    }
}
