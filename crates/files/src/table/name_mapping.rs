//! The field ids that a table gives to the columns of imported files, which have only names.

use serde::Deserialize;

/// One entry of `schema.name-mapping.default`.
#[derive(Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) struct MappedField {
    pub field_id: Option<i32>,
    pub names: Vec<String>,
    pub fields: Option<Vec<MappedField>>,
}

impl MappedField {
    /// Reads the property, which is a list of entries. Some writers put that list in a struct.
    pub fn parse_all(json: &str) -> serde_json::Result<Vec<Self>> {
        let json: serde_json::Value = serde_json::from_str(json)?;
        Vec::deserialize(json.get("fields").unwrap_or(&json))
    }

    pub fn new(field_id: i32, name: &str) -> Self {
        Self {
            field_id: Some(field_id),
            names: vec![name.to_owned()],
            fields: None,
        }
    }

    /// The entries of the fields inside this one.
    pub fn inner(&self) -> &[Self] {
        self.fields.as_deref().unwrap_or_default()
    }
}
