//! Requests to stand-ins for S3, Google Cloud Storage and Azure.

use bytes::Bytes;
use icefront_files::{Buckets, FileError, FixedAccess, Store};
use icefront_runtime::concurrency::Budget;
use icefront_runtime::config;
use icefront_upstream::http::Http;

use crate::support::*;

fn store_with(settings: &Value) -> Store {
    let memory = Budget::new(usize::MAX);
    let http = Http::new(&config::Upstream::default(), 1 << 20, memory.clone()).unwrap();
    let limits = config::Files::default();
    let access = FixedAccess {
        buckets: Buckets::new(&http, &limits),
        settings: serde_json::from_value(settings.clone()).unwrap(),
        signer: None,
    };
    Store::new(std::sync::Arc::new(access), (&limits).into(), &memory)
}

/// A store that answers every request with `contents`, and S3's settings for it.
async fn stand_in() -> (Proxy, Value) {
    let proxy = Proxy::to("").await;
    proxy.always(
        |_| true,
        Fault::WithHeader(200, "etag", "\"1\"", "contents"),
    );
    let settings = json!({
        "s3.endpoint": proxy.base,
        "s3.access-key-id": "own",
        "s3.secret-access-key": "own-secret",
    });
    (proxy, settings)
}

#[tokio::test]
async fn a_key_is_asked_for_as_it_is_spelt() {
    let (proxy, settings) = stand_in().await;
    let read = store_with(&settings)
        .read("s3a://lake/t/data//a b%2F.avro")
        .await;
    assert_eq!(read.unwrap(), "contents");
    assert_eq!(proxy.take()[0].path, "/lake/t/data//a%20b%252F.avro");
}

#[tokio::test]
async fn a_bucket_in_another_region_is_found_once() {
    let (proxy, settings) = stand_in().await;
    proxy.always(
        |request| !request.header("authorization").contains("/eu-west-3/s3/"),
        Fault::WithHeader(301, "x-amz-bucket-region", "eu-west-3", ""),
    );
    let store = store_with(&settings);
    for requests in [2, 1] {
        assert_eq!(store.read("s3://lake/t/a").await.unwrap(), "contents");
        assert_eq!(proxy.take().len(), requests);
    }
}

#[tokio::test]
async fn a_write_is_sent_again_after_a_slow_down_and_names_its_kms_key() {
    let (proxy, settings) = stand_in().await;
    proxy.once(|_| true, Fault::Answer(503, "SlowDown".into()));
    let settings = with(
        settings,
        &json!({"s3.sse.type": "kms", "s3.sse.key": "alias/lake"}),
    );
    let store = store_with(&settings);
    store
        .write("s3://lake/t/a", Bytes::from("x"))
        .await
        .unwrap();

    let requests = proxy.take();
    assert_eq!(requests.len(), 2);
    let header = |name| requests[1].header(name);
    assert_eq!(header("x-amz-server-side-encryption"), "aws:kms");
    assert_eq!(
        header("x-amz-server-side-encryption-aws-kms-key-id"),
        "alias/lake"
    );
    assert!(header("authorization").contains("x-amz-server-side-encryption-aws-kms-key-id"));
    assert_eq!(aws::signer_of(&requests[1], "s3").unwrap().0, "own");
}

#[tokio::test]
async fn a_stores_answer_is_not_quoted() {
    let (proxy, settings) = stand_in().await;
    for status in [403, 500] {
        proxy.always(|_| true, Fault::Answer(status, "the key own-secret".into()));
        let fault = store_with(&settings)
            .read("s3://lake/t/a")
            .await
            .unwrap_err();
        assert!(fault.is_outage() && fault.to_string().contains(&status.to_string()));
        assert!(!format!("{fault:?}").contains("own-secret"), "{fault:?}");
    }
}

#[tokio::test]
async fn google_and_azure_get_the_tokens_that_were_vended() {
    let (proxy, _) = stand_in().await;
    let google = json!({"gcs.service.host": proxy.base, "gcs.oauth2.token": "vended"});
    let written = store_with(&google).write("gs://lake/t/a", "x".into()).await;
    written.unwrap();
    let request = proxy.take().remove(0);
    assert_eq!(request.header("authorization"), "Bearer vended");
    assert_eq!(request.path.replace("%2F", "/"), "/lake/t/a");

    let azure = json!({
        "adls.connection-string.acct.dfs.core.windows.net": proxy.base,
        "adls.sas-token.acct.dfs.core.windows.net": "sv=1&sig=vended",
    });
    let store = store_with(&azure);
    let file = "abfss://lake@acct.dfs.core.windows.net/t/a";
    store.write(file, "x".into()).await.unwrap();
    assert_eq!(proxy.take()[0].path, "/lake/t/a?sv=1&sig=vended");

    // With no token, nothing is sent, and no credentials are looked for.
    for file in [
        "gs://lake/t/a",
        "abfss://lake@other.dfs.core.windows.net/t/a",
    ] {
        let fault = store.read(file).await.unwrap_err();
        assert!(matches!(fault, FileError::Unreachable(_)), "{fault}");
    }
    assert!(proxy.take().is_empty());

    let for_any_host = store_with(&json!({"adls.sas-token": "sig=vended"}));
    let fault = for_any_host.read("abfss://lake@localhost/t/a").await;
    assert!(
        fault
            .unwrap_err()
            .to_string()
            .contains("no host of Azure's")
    );
}
