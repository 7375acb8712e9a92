//! Whatever the signer's checks let through touches only plain keys, and says so if it can change them.
//! An input is a method, an address, a copy source and a body, one to a line.
#![no_main]

use icefront_core::protocol::json::Object;
use icefront_core::protocol::sign::SignRequest;
use serde_json::json;

libfuzzer_sys::fuzz_target!(|text: &str| {
    let mut lines = text
        .splitn(4, '\n')
        .map(|line| Some(line).filter(|line| !line.is_empty()));
    let [method, uri, source, xml] = [(); 4].map(|()| lines.next().flatten());
    let headers = source.map(|source| json!({"x-amz-copy-source": [source]}));
    let body =
        json!({"region": "r", "method": method, "uri": uri, "headers": headers, "body": xml})
            .to_string();
    let Ok(readings) =
        Object::parse(&body, "it").and_then(|body| SignRequest::read(&body)?.interpretations())
    else {
        return;
    };

    assert!(!readings.is_empty());
    for reading in readings {
        let first = &reading.accesses[0];
        assert!(first.writes || matches!(method, Some("GET" | "HEAD")));
        for touch in &reading.accesses {
            let (bucket, key) = touch.location.in_s3().unwrap();
            assert!(!bucket.is_empty() && !bucket.contains(['%', '@', ':']));
            assert!(
                key.is_empty()
                    || key
                        .split('/')
                        .all(|segment| !["", ".", ".."].contains(&segment)),
                "{key}"
            );
        }
        let is_bulk_delete =
            method == Some("POST") && uri.is_some_and(|uri| !uri.contains("upload"));
        let named = if is_bulk_delete {
            xml.unwrap().matches("<Key").count()
        } else {
            1
        };
        assert!(reading.accesses.len() >= named + usize::from(source.is_some()));
    }
});
