//! The macro that declares a table of the config file, and helpers for its defaults.

use std::time::Duration;

/// Declares a table of the config file, as a struct with a default after each `=`. A key without
/// one has its type's default, and an unknown key is an error.
macro_rules! section {
    (
        $(#[$doc:meta])*
        $name:ident { $($(#[$attribute:meta])* $field:ident: $type:ty $(= $default:expr)?),+ $(,)? }
    ) => {
        $(#[$doc])*
        #[derive(Clone, Debug, serde::Serialize, serde::Deserialize)]
        #[serde(default, deny_unknown_fields)]
        pub struct $name {
            $($(#[$attribute])* pub $field: $type),+
        }

        impl Default for $name {
            fn default() -> Self {
                Self { $($field: section!(@default $($default)?)),+ }
            }
        }
    };
    (@default) => { Default::default() };
    (@default $default:expr) => { $default };
}

pub(super) use section;

pub(super) const fn days(count: u64) -> Duration {
    Duration::from_hours(24 * count)
}
