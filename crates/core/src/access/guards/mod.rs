//! Guards: checks on what a change contains, whoever asks for it.

mod claims;
mod overlap;
mod properties;

pub use self::claims::{MAX_LOCATIONS, MAX_VIEW_LOCATIONS, new_locations};
pub(super) use self::overlap::overlap_error;
pub use self::overlap::{Guards, LocationTaken};
pub use self::properties::{
    check_own_properties, configures_client, refuse_client_settings, refuse_undrop_mark,
};
