//! Every transition between a dataset's states. Each is a pure function, whose result the caller
//! stores.

mod begin;
#[cfg(test)]
mod cases;
mod resume;

pub use self::begin::CreateStart;
pub use self::resume::Transition;
use super::dataset::Dataset;
use super::lifecycle::Lifecycle;

impl Dataset {
    /// A copy of this dataset in another state.
    fn entering(&self, lifecycle: Lifecycle) -> Self {
        Self {
            lifecycle,
            ..self.clone()
        }
    }

    /// The same dataset, with no claim on any location.
    fn without_locations(self) -> Self {
        Self {
            locations: Box::default(),
            ..self
        }
    }
}
