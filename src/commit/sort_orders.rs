//! No update removes a sort order, and Spark with Iceberg 1.11 cannot write to a table in which one, however
//! old, uses a column that is gone.

use icefront_core::access::Permit;
use icefront_core::error::{Error, Result};
use icefront_core::protocol::columns::Schema;
use icefront_core::protocol::commit::TableCommit;
use icefront_core::protocol::metadata::{self, Layout, SortOrder};
use icefront_runtime::config::Strictness;
use icefront_upstream::Load;

use super::Commits;

impl Commits {
    pub(super) async fn guard_sort_orders(
        &self,
        change: &TableCommit<'_>,
        permit: &Permit,
    ) -> Result<()> {
        let Some(schema_id) = change
            .updates
            .current_schema()
            .filter(|_| !change.updates.creates)
        else {
            return Ok(());
        };
        let reply = self
            .upstream
            .load(
                permit,
                Load {
                    refs_only: true,
                    ..Load::default()
                },
            )
            .await?;
        let table = reply.metadata::<Layout>()?;
        let Some((column, order)) = orphaned(table.metadata, change, schema_id)? else {
            return Ok(());
        };
        let message = format!(
            "Column {column} of {} cannot be dropped, because sort order {order} uses it. An old sort order cannot be \
             removed, and writes by Iceberg 1.11 would fail. Keep the column, or copy the table without it",
            permit.label()
        );
        match self.config.commits.orphan_sort_orders {
            Strictness::Refuse => return Err(Error::bad_request(message)),
            Strictness::Warn => tracing::warn!(refusal = message, "allowing an orphan sort order"),
        }
        Ok(())
    }
}

/// A column that the change takes away, and the id of a sort order that uses it.
fn orphaned(
    mut table: Layout,
    change: &TableCommit<'_>,
    schema_id: i64,
) -> Result<Option<(String, i64)>> {
    let added = change
        .updates
        .schemas_added()
        .map(|raw| metadata::read(raw.as_bytes()))
        .collect::<Result<Vec<Schema>>>()?;
    for raw in &change.sort_orders_added {
        table
            .sort_orders
            .push(metadata::read::<SortOrder>(raw.as_bytes())?);
    }
    // The upstream numbers added schemas itself, so an id that it does not have yet means one of them.
    let (Some(old), Some(new)) = (
        table.current_schema(),
        table.schema(schema_id).or(added.last()),
    ) else {
        return Ok(None);
    };
    let old = old.sortable_columns();
    let new = new.sortable_columns();
    Ok(table.sort_orders.iter().find_map(|order| {
        let mut gone = order
            .fields
            .iter()
            .filter_map(|field| field.source_id)
            .filter(|id| !new.contains_key(id));
        gone.find_map(|id| old.get(&id))
            .map(|name| (name.clone(), order.order_id))
    }))
}
