//! The splitter takes only what `serde_json` takes, and a splice changes nothing but its own field.
#![no_main]

use icefront_core::catalog::{Ident, Kind};
use icefront_core::protocol::commit::{self, Shape};
use icefront_core::protocol::create::Create;
use icefront_core::protocol::json::{Body, Object};
use icefront_core::protocol::splice::Splice;
use icefront_core::protocol::view;

fn others<'a>(object: &Object<'a>) -> Vec<(&'a str, &'a str)> {
    object
        .fields
        .iter()
        .filter(|field| field.key != "k")
        .map(|field| (field.raw_key, field.value))
        .collect()
}

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let Ok(body) = Body::new(bytes.to_vec().into(), 128) else {
        return;
    };
    let Ok(object) = body.object() else { return };
    serde_json::from_slice::<serde::de::IgnoredAny>(bytes).unwrap();

    for wanted in [Some("v"), None] {
        let mut splice = Splice::new(body.bytes());
        match wanted {
            Some(text) => splice.set_text(&object, "k", text),
            None => splice.remove(&object, "k"),
        }
        let edited = splice.finish();
        let edited = Object::from_bytes(&edited, "it").unwrap();
        assert_eq!(edited.get::<String>("k").unwrap().as_deref(), wanted);
        assert_eq!(others(&edited), others(&object));
    }

    let ident = Ident {
        namespace: Vec::new(),
        name: "t".into(),
    };
    for shape in [
        Shape::Transaction,
        Shape::One(Kind::Table, ident.clone()),
        Shape::One(Kind::View, ident),
    ] {
        let Ok(changes) = commit::read(&body, &shape, 1000) else {
            continue;
        };
        let mut splice = Splice::new(body.bytes());
        for change in &changes {
            change.address(&mut splice, r#"{"namespace":[],"name":"t"}"#.into());
            change
                .snapshots
                .iter()
                .for_each(|snapshot| splice.set_text(&snapshot.summary, "id", "stamp"));
        }
        let stamped = Body::new(splice.finish(), 256).unwrap();
        for snapshot in commit::read(&stamped, &shape, 1000)
            .unwrap()
            .iter()
            .flat_map(|change| &change.snapshots)
        {
            assert_eq!(snapshot.summary.require::<String>("id").unwrap(), "stamp");
        }
    }
    for create in [Kind::Table, Kind::View]
        .into_iter()
        .flat_map(|kind| Create::read(&body, kind))
    {
        let renamed = create.renamed("ds", Some("s3://a"));
        assert_eq!(
            Object::from_bytes(&renamed, "it")
                .unwrap()
                .require::<String>("name")
                .unwrap(),
            "ds"
        );
    }
    if let Ok(restored) = view::restore_namespaces(bytes) {
        Object::from_bytes(&restored, "it").unwrap();
    }
});
