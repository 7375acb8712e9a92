//! What an undo does to the names of tables and views, and the history of names that it goes by.

mod history;
mod plan;

pub use self::history::{NameChange, NameHistories, NameHistory};
pub use self::plan::{NameMove, NamePlan};
