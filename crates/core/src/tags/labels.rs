//! Tags as the `labels` of a load.

use std::collections::{BTreeMap, HashSet};
use std::io::Read;

use serde::{Deserialize, Serialize};

use super::tag::Tag;
use crate::catalog::Properties;
use crate::protocol::columns::Field;
use crate::protocol::metadata::{Layout, LoadResult};

/// The labels of a table or view and of its columns, as a load answers with them.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "kebab-case")]
pub struct Labels {
    #[serde(skip_serializing_if = "Properties::is_empty")]
    object_labels: Properties,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    fields: Vec<FieldLabels>,
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
struct FieldLabels {
    field_id: i64,
    labels: Properties,
}

/// Returns the field ids of the current schema, from a load's answer that lacks its closing brace.
pub fn field_ids(head: &[u8]) -> HashSet<i64> {
    let answer = serde_json::from_reader::<_, LoadResult<Layout>>(head.chain(&b"}"[..]));
    let schema = answer
        .as_ref()
        .ok()
        .and_then(|answer| answer.metadata.current_schema());
    schema
        .into_iter()
        .flat_map(|schema| Field::all_in(&schema.fields))
        .map(|field| field.id)
        .collect()
}

impl Labels {
    /// Adds tags as labels. A tag takes the place of a label with the same key.
    #[must_use]
    pub fn with<'t>(mut self, tags: impl Iterator<Item = &'t Tag>) -> Self {
        let mut by_field = BTreeMap::new();
        for field in self.fields {
            by_field.insert(field.field_id, field.labels);
        }

        for tag in tags {
            let labels = match &tag.column {
                Some(column) => by_field.entry(column.id).or_default(),
                None => &mut self.object_labels,
            };
            labels.insert(tag.key.to_string(), tag.value.clone());
        }

        self.fields = by_field
            .into_iter()
            .map(|(field_id, labels)| FieldLabels { field_id, labels })
            .collect();
        self
    }
}
