use crate::catalog::ObjectId;
use crate::feed::Place;
use crate::time::Millis;

/// A table or view came by a name, changed it or lost it. One that filled a declaration had its name before too.
#[derive(Clone, Debug)]
pub struct NameChange {
    pub dataset: ObjectId,
    /// For whom it was made.
    pub principal: String,
    pub from: Option<Place>,
    pub to: Option<Place>,
    pub at: Millis,
}

impl NameChange {
    /// Whether it is a create that has yet to be found upstream, or given up.
    pub fn is_unsettled(&self) -> bool {
        self.from.is_none() && self.to.is_none()
    }
}

impl Place {
    /// The dataset's own name.
    pub fn name(&self) -> &str {
        self.names.last().map_or("", String::as_str)
    }
}
