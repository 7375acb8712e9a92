//! Tags as the `labels` of a load.

use std::collections::{BTreeMap, HashSet};
use std::io::Read;

use serde::{Deserialize, Serialize};

use super::tag::Tag;
use crate::catalog::Properties;
use crate::protocol::columns::Field;
use crate::protocol::metadata::{Layout, LoadResult};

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

/// Those of the current schema, from an answer that lacks its closing brace.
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
    /// A tag takes the place of a label with its key.
    #[must_use]
    pub fn with<'t>(mut self, tags: impl Iterator<Item = &'t Tag>) -> Self {
        let mut fields: BTreeMap<_, _> = self
            .fields
            .into_iter()
            .map(|one| (one.field_id, one.labels))
            .collect();
        for tag in tags {
            let labels = tag
                .column
                .as_ref()
                .map_or(&mut self.object_labels, |column| {
                    fields.entry(column.id).or_default()
                });
            labels.insert(tag.key.to_string(), tag.value.clone());
        }
        self.fields = fields
            .into_iter()
            .map(|(field_id, labels)| FieldLabels { field_id, labels })
            .collect();
        self
    }
}
