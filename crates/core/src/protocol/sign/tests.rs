//! Cases of S3 requests, and what they touch.

use serde_json::{Value, json};

use super::*;

/// Returns what a request to `service` touches, each as `r:` or `w:` and a location.
fn touched(service: &str, method: &str, uri: &str, more: &Value) -> Result<Vec<String>> {
    let mut body = json!({"region": "r", "uri": uri, "method": method});
    body.as_object_mut()
        .unwrap()
        .extend(more.as_object().cloned().unwrap_or_default());
    let readings =
        SignRequest::read(&Object::parse(&body.to_string(), "it")?)?.interpretations()?;
    let reading = readings
        .into_iter()
        .find(|reading| reading.service == service)
        .ok_or_else(|| refuse("host"))?;
    Ok(reading
        .accesses
        .iter()
        .map(|t| format!("{}:{}", if t.writes { 'w' } else { 'r' }, t.location))
        .collect())
}

fn local(method: &str, path: &str, more: &Value) -> Result<Vec<String>> {
    touched(
        "http://localhost:9000",
        method,
        &format!("http://localhost:9000{path}"),
        more,
    )
}

fn deleting(inside: &str) -> Value {
    json!({"body": format!(r#"<?xml version="1.0"?><Delete xmlns="x"><Quiet>true</Quiet>{inside}</Delete>"#)})
}

#[test]
fn the_bucket_is_read_from_the_path_or_the_host() {
    assert_eq!(
        local("GET", "/lake/t/a%20b", &Value::Null).unwrap(),
        ["r:s3://lake/t/a b"]
    );
    let uri = "https://my.lake.s3.amazonaws.com:443/t/a?uploads";
    assert_eq!(
        touched("https://s3.amazonaws.com", "POST", uri, &Value::Null).unwrap(),
        ["w:s3://my.lake/t/a"]
    );
}

#[test]
fn every_key_of_a_bulk_delete_and_the_source_of_a_copy_count() {
    let two = deleting("<Object><Key>t/a&amp;b</Key></Object><Object><Key>u/c</Key></Object>");
    assert_eq!(
        local("POST", "/lake?delete", &two).unwrap(),
        ["w:s3://lake/t/a&b", "w:s3://lake/u/c"]
    );
    let copy = json!({"headers": {"X-Amz-Copy-Source": ["/other/u/x"]}});
    assert_eq!(
        local("PUT", "/lake/t/a", &copy).unwrap(),
        ["w:s3://lake/t/a", "r:s3://other/u/x"]
    );
}

#[test]
fn a_listing_counts_as_its_last_whole_folder() {
    assert_eq!(
        local("GET", "/lake?list-type=2&prefix=w%2Ft", &Value::Null).unwrap(),
        ["r:s3://lake/w"]
    );
    assert_eq!(
        local("GET", "/lake?list-type=2&prefix=w/t/", &Value::Null).unwrap(),
        ["r:s3://lake/w/t"]
    );
}

#[test]
fn what_could_reach_further_than_it_seems_is_refused() {
    let none = Value::Null;
    for (method, path, more) in [
        ("GET", "/lake/t/../u/x", &none),
        ("GET", "/lake/t/..%2Fu/x", &none),
        ("GET", "/lake/t/%2e%2e/u/x", &none),
        ("GET", "/lake/t/x?acl", &none),
        ("GET", "/lake/t/x?versionId=1", &none),
        ("GET", "/lake?list-type=2", &none),
        ("GET", "/lake?list-type=2&prefix=t/&prefix=u/", &none),
        ("PATCH", "/lake/t/x", &none),
        ("POST", "/lake/t/x", &none),
        ("DELETE", "/lake", &none),
        ("POST", "/lake?delete", &none),
        (
            "POST",
            "/lake/t/x?delete",
            &deleting("<Object><Key>u/c</Key></Object>"),
        ),
        (
            "POST",
            "/lake?delete",
            &deleting("<Object><Key>t/a<![CDATA[/../../u]]></Key></Object>"),
        ),
        (
            "POST",
            "/lake?delete",
            &deleting("<Object><Key>t/a</Key><x:Key>u/c</x:Key></Object>"),
        ),
        (
            "POST",
            "/lake?delete",
            &deleting("<Object><Key>t/&#46;&#46;/u</Key></Object>"),
        ),
        (
            "POST",
            "/lake?delete",
            &deleting("<Object a='><Key>u/c</Key></Object><Object b='><Key>t/a</Key></Object>"),
        ),
        (
            "POST",
            "/lake?delete",
            &declaring("version='1.0' encoding='UTF-7'"),
        ),
        (
            "POST",
            "/lake?delete",
            &declaring("version='><Delete><Object><Key>u/c</Key></Object></Delete><'"),
        ),
        (
            "PUT",
            "/lake/t/x",
            &json!({"headers": {"x-amz-acl": ["public-read"]}}),
        ),
        (
            "PUT",
            "/lake/t/x",
            &json!({"headers": {"x-amz-copy-source": ["lake/t/a", "lake/u/b"]}}),
        ),
        (
            "PUT",
            "/lake/t/x",
            &json!({"headers": {"x-amz-meta-a": ["1\nx-amz-acl:public-read"]}}),
        ),
        (
            "GET",
            "/lake/t/x",
            &json!({"headers": {"Host": ["other.localhost:9000"]}}),
        ),
    ] {
        assert!(local(method, path, more).is_err(), "{method} {path} {more}");
    }
    assert!(
        local(
            "POST",
            "/lake?delete",
            &declaring(r#"version="1.0" encoding="UTF-8""#)
        )
        .is_ok()
    );
}

fn declaring(attributes: &str) -> serde_json::Value {
    json!({"body": format!("<?xml {attributes}?><Delete><Object><Key>t/a</Key></Object></Delete>")})
}
