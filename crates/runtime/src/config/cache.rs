//! The `[cache]` settings.

use std::time::Duration;

use bytesize::ByteSize;

use super::section::section;

section! {
    /// The caches of table metadata, and of what is searched.
    Cache {
        size: ByteSize = ByteSize::mib(256),
        search: ByteSize = ByteSize::mib(256),
        freshness: Option<Freshness>,
        #[serde(with = "humantime_serde")]
        recheck: Duration = Duration::from_secs(10),
    }
}

icefront_core::text_enum! {
    /// Who confirms that a cached table is current. The default is the upstream, except for `dev`
    /// with its embedded one.
    Freshness { Upstream = "upstream", Index = "index" }
}

impl Cache {
    /// The bytes of `size` that are for compressed answers.
    pub fn for_compressed_copies(&self) -> u64 {
        self.size.as_u64() / 8
    }

    /// The bytes of `size` that are for table metadata.
    pub fn for_metadata(&self) -> u64 {
        self.size.as_u64() - self.for_compressed_copies()
    }
}
