//! A store in which every path leads to the fuzzer's input, with small limits.

use std::sync::{Arc, LazyLock};
use std::time::Duration;

use futures_util::future::BoxFuture;
use icefront_files::{FileError, Limits, Locator, Store, StoredFile};
use icefront_runtime::concurrency::Budget;
use object_store::ObjectStoreExt;
use object_store::memory::InMemory;
use tokio::runtime::{Builder, Runtime};

static RUNTIME: LazyLock<Runtime> = LazyLock::new(|| {
    // A panic in Apache's decoder is caught, and refuses the file. One in icefront's code is a fault.
    std::panic::set_hook(Box::new(|panic| {
        if panic
            .location()
            .is_some_and(|at| !at.file().contains("registry") && !at.file().contains("/rustc/"))
        {
            eprintln!("{panic}");
            std::process::abort();
        }
    }));
    Builder::new_current_thread().enable_time().build().unwrap()
});

struct OneFile(Arc<InMemory>);

impl Locator for OneFile {
    fn locate<'a>(&'a self, _path: &'a str) -> BoxFuture<'a, Result<StoredFile, FileError>> {
        Box::pin(std::future::ready(Ok(StoredFile {
            objects: self.0.clone(),
            key: "file".into(),
            takes_suffix_ranges: true,
        })))
    }
}

/// Runs `read`, and checks that it leaves no memory held.
pub fn with_store(contents: &[u8], read: impl AsyncFnOnce(&Store)) {
    let limits = Limits {
        max_file: "1 MiB".parse().unwrap(),
        max_bytes: "16 MiB".parse().unwrap(),
        max_reads: 1000,
        timeout: Duration::from_millis(200),
        is_for_job: false,
    };
    let memory = Budget::new(usize::MAX);
    RUNTIME.block_on(async {
        let objects = Arc::new(InMemory::new());
        let contents = contents.to_vec().into();
        objects.put(&"file".into(), contents).await.unwrap();
        read(&Store::new(Arc::new(OneFile(objects)), limits, &memory)).await;
    });
    assert_eq!(memory.used(), 0);
}
