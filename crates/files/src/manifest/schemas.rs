//! The fields of manifests and manifest lists, as the table specification numbers and names them.

use serde_json::{Value, json};

/// Declares a constant for each field's id, and `NAMES`, which has each id with its name.
macro_rules! fields {
    ($module:ident { $($constant:ident = $id:literal $name:literal,)* }) => {
        pub(super) mod $module {
            $(pub const $constant: i32 = $id;)*
            pub const NAMES: &[(i32, &str)] = &[$(($id, $name)),*];
        }
    };
}

fields!(in_list {
    PATH = 500 "manifest_path",
    LENGTH = 501 "manifest_length",
    SPEC_ID = 502 "partition_spec_id",
    ADDED_SNAPSHOT_ID = 503 "added_snapshot_id",
    ADDED_FILES = 504 "added_files_count",
    EXISTING_FILES = 505 "existing_files_count",
    DELETED_FILES = 506 "deleted_files_count",
    PARTITIONS = 507 "partitions",
    CONTAINS_NULL = 509 "contains_null",
    LOWER_BOUND = 510 "lower_bound",
    UPPER_BOUND = 511 "upper_bound",
    ADDED_ROWS = 512 "added_rows_count",
    EXISTING_ROWS = 513 "existing_rows_count",
    DELETED_ROWS = 514 "deleted_rows_count",
    SEQUENCE_NUMBER = 515 "sequence_number",
    MIN_SEQUENCE_NUMBER = 516 "min_sequence_number",
    CONTENT = 517 "content",
    CONTAINS_NAN = 518 "contains_nan",
    KEY_METADATA = 519 "key_metadata",
    FIRST_ROW_ID = 520 "first_row_id",
});

fields!(in_manifest {
    STATUS = 0 "status",
    SNAPSHOT_ID = 1 "snapshot_id",
    DATA_FILE = 2 "data_file",
    SEQUENCE_NUMBER = 3 "sequence_number",
    FILE_SEQUENCE_NUMBER = 4 "file_sequence_number",
    PATH = 100 "file_path",
    FORMAT = 101 "file_format",
    PARTITION = 102 "partition",
    ROWS = 103 "record_count",
    SIZE = 104 "file_size_in_bytes",
    COLUMN_SIZES = 108 "column_sizes",
    VALUE_COUNTS = 109 "value_counts",
    NULL_COUNTS = 110 "null_value_counts",
    LOWER_BOUNDS = 125 "lower_bounds",
    UPPER_BOUNDS = 128 "upper_bounds",
    KEY_METADATA = 131 "key_metadata",
    SPLIT_OFFSETS = 132 "split_offsets",
    CONTENT = 134 "content",
    EQUALITY_IDS = 135 "equality_ids",
    NAN_COUNTS = 137 "nan_value_counts",
    SORT_ORDER_ID = 140 "sort_order_id",
    FIRST_ROW_ID = 142 "first_row_id",
    REFERENCED_DATA_FILE = 143 "referenced_data_file",
    CONTENT_OFFSET = 144 "content_offset",
    CONTENT_SIZE = 145 "content_size_in_bytes",
});

/// The fields of an Avro record that is being declared.
struct Record {
    names: &'static [(i32, &'static str)],
    fields: Vec<Value>,
}

impl Record {
    fn new(names: &'static [(i32, &'static str)]) -> Self {
        let fields = Vec::new();
        Self { names, fields }
    }

    fn add(&mut self, id: i32, is_required: bool, kind: impl Into<Value>) {
        let name = self.names.iter().find(|(known, _)| *known == id);
        let name = name.map_or("", |(_, name)| name);
        self.fields.push(field(id, name, is_required, &kind.into()));
    }

    fn required(&mut self, id: i32, kind: impl Into<Value>) {
        self.add(id, true, kind);
    }

    fn optional(&mut self, id: i32, kind: impl Into<Value>) {
        self.add(id, false, kind);
    }

    fn named(self, name: &str) -> Value {
        record(name, &self.fields)
    }
}

pub(super) fn field(id: i32, name: &str, is_required: bool, kind: &Value) -> Value {
    if is_required {
        json!({"name": name, "type": kind, "field-id": id})
    } else {
        json!({"name": name, "type": ["null", kind], "default": null, "field-id": id})
    }
}

fn record(name: &str, fields: &[Value]) -> Value {
    json!({"type": "record", "name": name, "fields": fields})
}

fn array(element_id: i32, items: impl Into<Value>) -> Value {
    json!({"type": "array", "items": items.into(), "element-id": element_id})
}

/// A map from field ids. Its values' id is the one after its keys'.
fn map(key_id: i32, values: &str) -> Value {
    let value_id = key_id + 1;
    let pair = [
        field(key_id, "key", true, &"int".into()),
        field(value_id, "value", true, &values.into()),
    ];
    let pair = record(&format!("k{key_id}_v{value_id}"), &pair);
    json!({"type": "array", "logicalType": "map", "items": pair})
}

/// The Avro schema of a manifest list. The writer keeps to the order of its fields.
pub(super) fn of_list(format_version: u8) -> String {
    use in_list as id;

    let mut summary = Record::new(id::NAMES);
    summary.required(id::CONTAINS_NULL, "boolean");
    summary.optional(id::CONTAINS_NAN, "boolean");
    summary.optional(id::LOWER_BOUND, "bytes");
    summary.optional(id::UPPER_BOUND, "bytes");

    let mut manifest = Record::new(id::NAMES);
    manifest.required(id::PATH, "string");
    manifest.required(id::LENGTH, "long");
    manifest.required(id::SPEC_ID, "int");
    if format_version >= 2 {
        manifest.required(id::CONTENT, "int");
        manifest.required(id::SEQUENCE_NUMBER, "long");
        manifest.required(id::MIN_SEQUENCE_NUMBER, "long");
    }
    manifest.required(id::ADDED_SNAPSHOT_ID, "long");
    for id in [id::ADDED_FILES, id::EXISTING_FILES, id::DELETED_FILES] {
        manifest.add(id, format_version >= 2, "int");
    }
    for id in [id::ADDED_ROWS, id::EXISTING_ROWS, id::DELETED_ROWS] {
        manifest.add(id, format_version >= 2, "long");
    }
    manifest.optional(id::PARTITIONS, array(508, summary.named("r508")));
    manifest.optional(id::KEY_METADATA, "bytes");
    if format_version >= 3 {
        manifest.optional(id::FIRST_ROW_ID, "long");
    }
    manifest.named("manifest_file").to_string()
}

/// The Avro schema of a manifest of format 2 or 3. The writer keeps to the order of its fields.
pub(super) fn of_manifest(format_version: u8, partition_fields: &[Value]) -> String {
    use in_manifest as id;

    let mut file = Record::new(id::NAMES);
    file.required(id::CONTENT, "int");
    file.required(id::PATH, "string");
    file.required(id::FORMAT, "string");
    file.required(id::PARTITION, record("r102", partition_fields));
    file.required(id::ROWS, "long");
    file.required(id::SIZE, "long");
    file.optional(id::COLUMN_SIZES, map(117, "long"));
    file.optional(id::VALUE_COUNTS, map(119, "long"));
    file.optional(id::NULL_COUNTS, map(121, "long"));
    file.optional(id::NAN_COUNTS, map(138, "long"));
    file.optional(id::LOWER_BOUNDS, map(126, "bytes"));
    file.optional(id::UPPER_BOUNDS, map(129, "bytes"));
    file.optional(id::KEY_METADATA, "bytes");
    file.optional(id::SPLIT_OFFSETS, array(133, "long"));
    file.optional(id::EQUALITY_IDS, array(136, "int"));
    file.optional(id::SORT_ORDER_ID, "int");
    file.optional(id::REFERENCED_DATA_FILE, "string");
    if format_version >= 3 {
        file.optional(id::FIRST_ROW_ID, "long");
        file.optional(id::CONTENT_OFFSET, "long");
        file.optional(id::CONTENT_SIZE, "long");
    }

    let mut entry = Record::new(id::NAMES);
    entry.required(id::STATUS, "int");
    entry.optional(id::SNAPSHOT_ID, "long");
    entry.optional(id::SEQUENCE_NUMBER, "long");
    entry.optional(id::FILE_SEQUENCE_NUMBER, "long");
    entry.required(id::DATA_FILE, file.named("r2"));
    entry.named("manifest_entry").to_string()
}
