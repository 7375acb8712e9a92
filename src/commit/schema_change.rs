//! The guards on a change of schema: against a rename that lifts a restriction, and against dropping a column
//! that a sort order uses.
//!
//! No update removes a sort order. Spark with Iceberg 1.11 cannot write to a table in which one,
//! however old, uses a column that is gone.

use std::time::Duration;

use icefront_core::access::Permit;
use icefront_core::error::{Error, Result};
use icefront_core::protocol::columns::Schema;
use icefront_core::protocol::commit::TableCommit;
use icefront_core::protocol::metadata::{self, Layout, SortOrder};
use icefront_core::restrictions::ColumnChange;
use icefront_runtime::config::Strictness;
use icefront_upstream::LoadOptions;
use tokio::time::sleep;

use super::Commits;

const BINDING_POLL: Duration = Duration::from_millis(50);

/// A sort order that a change would leave without one of its columns.
struct Orphan {
    column: String,
    order_id: i64,
}

impl Commits {
    /// Loads the table only for a change of schema. An orphan sort order is refused or warned of, as the
    /// settings say.
    pub(super) async fn guard_schema_change(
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
        let added_schemas = change
            .updates
            .schemas_added()
            .map(|json| metadata::read(json.as_bytes()))
            .collect::<Result<Vec<Schema>>>()?;
        // The upstream numbers added schemas itself, so an id that it does not have yet means one of them.
        let new = layout.schema(schema_id).or(added_schemas.last());
        let (Some(old), Some(new)) = (layout.current_schema(), new) else {
            return Ok(());
        };
        let columns = ColumnChange::new(&layout.columns_by_age(), &new.fields);
        self.guard_restrictions(permit, &columns).await?;

        let added_orders = change
            .sort_orders_added
            .iter()
            .map(|json| metadata::read(json.as_bytes()))
            .collect::<Result<Vec<SortOrder>>>()?;
        let Some(Orphan { column, order_id }) =
            find_orphan(layout.sort_orders.iter().chain(&added_orders), old, new)
        else {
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

    /// The commit's deadline ends its wait.
    async fn guard_restrictions(&self, permit: &Permit, change: &ColumnChange) -> Result<()> {
        let mut permit = permit.clone();
        while permit.must_wait_for_binding(change) {
            sleep(BINDING_POLL).await;
            match self.authorizer.current(&permit) {
                Some(current) => permit = current,
                None => break,
            }
        }
        permit.refuse_lifting_rename(change)?;
        self.authorizer
            .extend_recipients_masks(&permit, change)
            .await
    }
}

/// Finds a sort order that uses a column of the `old` schema which the `new` one lacks.
fn find_orphan<'o>(
    orders: impl Iterator<Item = &'o SortOrder>,
    old: &Schema,
    new: &Schema,
) -> Option<Orphan> {
    let old_columns = old.sortable_columns();
    let new_columns = new.sortable_columns();
    for order in orders {
        for id in order.fields.iter().filter_map(|field| field.source_id) {
            if !new_columns.contains_key(&id)
                && let Some(column) = old_columns.get(&id)
            {
                return Some(Orphan {
                    column: column.clone(),
                    order_id: order.order_id,
                });
            }
        }
    }
    None
}
