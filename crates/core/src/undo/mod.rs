//! What an undo does to names, and the history of names that it goes by.

mod name_change;
mod plan;

pub use self::name_change::NameChange;
pub use self::plan::{NameHistories, NameHistory, NameMove, NamePlan};
