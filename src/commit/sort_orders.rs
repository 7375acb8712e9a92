//! The guard against dropping a column that a sort order uses.
//!
//! No update removes a sort order. Spark with Iceberg 1.11 cannot write to a table in which one,
//! however old, uses a column that is gone.

use icefront_core::access::Permit;
use icefront_core::error::{Error, Result};
use icefront_core::protocol::columns::Schema;
use icefront_core::protocol::commit::TableCommit;
use icefront_core::protocol::metadata::{self, Layout, SortOrder};
use icefront_runtime::config::Strictness;
use icefront_upstream::LoadOptions;

use super::Commits;

/// A sort order that a change would leave without one of its columns.
struct Orphan {
    column: String,
    order_id: i64,
}

impl Commits {
    /// Refuses a change that orphans a sort order, or warns of it, as the settings say. It loads
    /// the table only for a change of schema.
    pub(super) async fn guard_sort_orders(
        &self,
        change: &TableCommit<'_>,
        permit: &Permit,
    ) -> Result<()> {
        if change.updates.creates {
            return Ok(());
        }
        let Some(schema_id) = change.updates.current_schema() else {
            return Ok(());
        };

        let options = LoadOptions {
            refs_only: true,
            ..LoadOptions::default()
        };
        let reply = self.upstream.load(permit, options).await?;
        let layout = reply.metadata::<Layout>()?.metadata;
        let Some(Orphan { column, order_id }) = find_orphan(layout, change, schema_id)? else {
            return Ok(());
        };

        let message = format!(
            "Column {column} of {} cannot be dropped, because sort order {order_id} uses it. An \
             old sort order cannot be removed, and writes by Iceberg 1.11 would fail. Keep the \
             column, or copy the table without it",
            permit.display_name()
        );
        match self.config.commits.orphan_sort_orders {
            Strictness::Refuse => return Err(Error::bad_request(message)),
            Strictness::Warn => tracing::warn!(refusal = message, "allowing an orphan sort order"),
        }
        Ok(())
    }
}

/// Finds a sort order that uses a column of the current schema which schema `schema_id` lacks.
fn find_orphan(
    mut layout: Layout,
    change: &TableCommit<'_>,
    schema_id: i64,
) -> Result<Option<Orphan>> {
    let added_schemas = change
        .updates
        .schemas_added()
        .map(|json| metadata::read(json.as_bytes()))
        .collect::<Result<Vec<Schema>>>()?;
    for json in &change.sort_orders_added {
        let order: SortOrder = metadata::read(json.as_bytes())?;
        layout.sort_orders.push(order);
    }

    // The upstream numbers added schemas itself, so an id that it does not have yet means one of
    // them.
    let new_schema = layout.schema(schema_id).or(added_schemas.last());
    let (Some(old_schema), Some(new_schema)) = (layout.current_schema(), new_schema) else {
        return Ok(None);
    };
    let old_columns = old_schema.sortable_columns();
    let new_columns = new_schema.sortable_columns();

    for order in &layout.sort_orders {
        for id in order.fields.iter().filter_map(|field| field.source_id) {
            if !new_columns.contains_key(&id)
                && let Some(column) = old_columns.get(&id)
            {
                return Ok(Some(Orphan {
                    column: column.clone(),
                    order_id: order.order_id,
                }));
            }
        }
    }
    Ok(None)
}
