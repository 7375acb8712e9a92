//! The splitter takes only what `serde_json` takes, and a splice changes nothing but its own field.
#![no_main]

use icefront_core::catalog::{Ident, Kind};
use icefront_core::protocol::commit::{self, CommitTarget};
use icefront_core::protocol::create::Create;
use icefront_core::protocol::json::{Body, Object};
use icefront_core::protocol::splice::Splice;
use icefront_core::protocol::view;

/// The key that the target sets and removes.
const KEY: &str = "k";

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let Ok(body) = Body::new(bytes.to_vec().into(), 128) else {
        return;
    };
    let Ok(object) = body.object() else { return };
    serde_json::from_slice::<serde::de::IgnoredAny>(bytes).unwrap();

    check_splices(&body, &object);
    check_stamps(&body);
    check_renamed_creates(&body);
    if let Ok(restored) = view::restore_namespaces(bytes) {
        Object::from_bytes(&restored, "it").unwrap();
    }
});

/// The raw keys and values of every field but [`KEY`].
fn other_fields<'a>(object: &Object<'a>) -> Vec<(&'a str, &'a str)> {
    object
        .fields
        .iter()
        .filter(|field| field.key != KEY)
        .map(|field| (field.raw_key, field.value))
        .collect()
}

/// Setting or removing a field leaves the others as they were.
fn check_splices(body: &Body, object: &Object<'_>) {
    for wanted in [Some("v"), None] {
        let mut splice = Splice::new(body.bytes());
        match wanted {
            Some(text) => splice.set_text(object, KEY, text),
            None => splice.remove(object, KEY),
        }
        let edited = splice.finish();
        let edited = Object::from_bytes(&edited, "it").unwrap();
        assert_eq!(edited.get::<String>(KEY).unwrap().as_deref(), wanted);
        assert_eq!(other_fields(&edited), other_fields(object));
    }
}

/// If the body reads as a commit, it still does once it is stamped, and each snapshot has the stamp.
fn check_stamps(body: &Body) {
    let ident = Ident {
        namespace: Vec::new(),
        name: "t".into(),
    };
    for shape in [
        CommitTarget::Transaction,
        CommitTarget::One(Kind::Table, ident.clone()),
        CommitTarget::One(Kind::View, ident),
    ] {
        let Ok(commits) = commit::read(body, &shape, 1000) else {
            continue;
        };

        let mut splice = Splice::new(body.bytes());
        for table_commit in &commits {
            table_commit.rewrite_for_upstream(&mut splice, r#"{"namespace":[],"name":"t"}"#.into());
            for snapshot in &table_commit.snapshots {
                splice.set_text(&snapshot.summary, "id", "stamp");
            }
        }

        let stamped = Body::new(splice.finish(), 256).unwrap();
        for table_commit in &commit::read(&stamped, &shape, 1000).unwrap() {
            for snapshot in &table_commit.snapshots {
                assert_eq!(snapshot.summary.require::<String>("id").unwrap(), "stamp");
            }
        }
    }
}

/// If the body reads as a create, renaming it gives an object with the new name.
fn check_renamed_creates(body: &Body) {
    for kind in [Kind::Table, Kind::View] {
        let Ok(create) = Create::read(body, kind) else {
            continue;
        };
        let renamed = create.body_for_upstream("ds", Some("s3://a"));
        let renamed = Object::from_bytes(&renamed, "it").unwrap();
        assert_eq!(renamed.require::<String>("name").unwrap(), "ds");
    }
}
