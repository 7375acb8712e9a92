//! Binds the column of an expectation on one table to its field id, so that the rule follows it through renames.

use std::collections::HashMap;

use super::Governance;
use crate::authorize::Call;
use crate::model::{Demand, Error, Expectation, Object, ObjectId, Result, Rule};
use crate::policy::Access;
use crate::policy::rules::Range;
use crate::wire::admin::ObjectPath;
use crate::wire::columns::{Column, Leaf};

/// Some tables' columns. A table that has only been declared has none.
pub type Columns = HashMap<ObjectId, Vec<Leaf>>;

impl Governance {
    /// Those of the tables among these objects.
    pub(super) async fn columns_of(&self, call: &Call, objects: &[&ObjectPath]) -> Result<Columns> {
        if objects.is_empty() {
            return Ok(Columns::new());
        }
        self.index.refresh().await?;
        let find =
            |access: &Access<'_>| Ok(objects.iter().filter_map(|on| access.id_at(on)).collect::<Vec<_>>());
        let details = self.index.details_of(&self.authorizer.read(call, find).await?).await?;
        let columns = details.into_iter().map(|(id, details)| (id, Leaf::all_in(&Column::all_in(&details))));
        Ok(columns.filter(|(_, leaves)| !leaves.is_empty()).collect())
    }
}

/// `old` is the rule that this one replaces. If that names the same column, it keeps its id, whatever it is called by now.
pub fn bind(demand: &mut Demand, on: Object<'_>, old: Option<&Rule>, columns: &Columns) -> Result<()> {
    let (Demand::Expect { that }, Some(leaves)) = (demand, columns.get(&on.id())) else { return Ok(()) };
    let Some(column) = that.column_mut() else { return Ok(()) };
    let earlier =
        old.and_then(|old| old.demand.expectation()?.column()).filter(|old| old.name == column.name);
    let kept =
        leaves.iter().find(|leaf| earlier.is_some_and(|earlier| earlier.bound == Some((on.id(), leaf.id))));
    let Some(leaf) = kept.or_else(|| Leaf::named(leaves, &column.name)) else {
        let known: Vec<_> = leaves.iter().take(20).map(|leaf| leaf.path.as_str()).collect();
        return Err(Error::bad_request(format!(
            "The table has no column {:?} that holds a single value. It has {}{}",
            column.name,
            known.join(", "),
            if leaves.len() > known.len() { " and more" } else { "" }
        )));
    };
    column.bound = Some((on.id(), leaf.id));
    if let Expectation::Between { min, max, .. } = that {
        Range::of(leaf, min.as_deref(), max.as_deref()).map_err(Error::bad_request)?;
    }
    Ok(())
}
