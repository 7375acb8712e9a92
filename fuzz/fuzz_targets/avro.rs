//! No manifest list or manifest makes its reader panic, hang, or take memory past its limits.
#![no_main]

mod one_file;

use icefront_files::{ManifestFile, Metrics};

libfuzzer_sys::fuzz_target!(|contents: &[u8]| {
    one_file::with_store(contents, async |store| {
        let _ = store.read_list("list").await;
        for has_deletes in [false, true] {
            let manifest = ManifestFile {
                has_deletes,
                first_row_id: Some(1),
                ..ManifestFile::default()
            };
            let _ = store.live_entries(&[&manifest], &Metrics::All).await;
        }
    });
});
