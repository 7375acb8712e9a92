//! No path makes the router or the decoder panic, and every name survives the trip through a path.
#![no_main]

use icefront::server::api::route::Route;
use icefront_core::catalog::{Name, fold};
use icefront_core::protocol::path::{Query, decode, encode};

libfuzzer_sys::fuzz_target!(|text: &str| {
    if let Ok(route) = Route::find(&http::Method::GET, text) {
        let params = route.params(text);
        let _ = (params.ident(), params.id(), params.text("{workspace}"));
    }
    let _ = (
        Query(text).get("parent"),
        Query(text).flag("purgeRequested"),
    );

    let path = format!("/v1/p/namespaces/{0}/tables/{0}", encode(text));
    let route = Route::find(&http::Method::GET, &path).unwrap();
    assert_eq!(route.spec().name, "load_table");
    assert_eq!(route.params(&path).ident().unwrap().name, text);
    assert_eq!(decode(&encode(text).replace("%20", "+")).unwrap(), text);
    if let Ok(name) = Name::new(text) {
        assert_eq!(name.key().as_str(), fold(text));
    }
});
