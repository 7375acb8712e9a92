//! Finds the delete files that apply to a data file, by the specification's rules of scan planning.

use iceberg::metadata_columns::RESERVED_FIELD_ID_DELETE_FILE_PATH;
use iceberg::scan::FileScanTaskDeleteFile;
use iceberg::spec::{DataContentType, DataFileFormat};

use super::live_files::LiveFile;

/// The delete files among `deletes` that a reader of `data` must apply.
pub(super) fn applying_to<'d>(
    data: &LiveFile,
    deletes: impl Iterator<Item = &'d LiveFile>,
) -> Vec<&'d LiveFile> {
    let mut applying: Vec<_> = deletes.filter(|delete| applies(delete, data)).collect();

    // A deletion vector has all the positions that were deleted before it.
    let newest_vector = applying
        .iter()
        .copied()
        .filter(|delete| delete.file.file_format() == DataFileFormat::Puffin)
        .max_by_key(|delete| delete.sequence_number);
    if let Some(vector) = newest_vector {
        applying.retain(|delete| is_equality_delete(delete));
        applying.push(vector);
    }
    applying
}

fn applies(delete: &LiveFile, data: &LiveFile) -> bool {
    if is_equality_delete(delete) {
        delete.sequence_number > data.sequence_number && covers_partition(delete, data)
    } else {
        delete.sequence_number >= data.sequence_number && may_have_positions_in(delete, data)
    }
}

fn is_equality_delete(delete: &LiveFile) -> bool {
    delete.file.content_type() == DataContentType::EqualityDeletes
}

fn covers_partition(delete: &LiveFile, data: &LiveFile) -> bool {
    let is_same_partition = delete.spec.spec_id() == data.spec.spec_id()
        && delete.file.partition() == data.file.partition();
    delete.spec.is_unpartitioned() || is_same_partition
}

/// Whether a file of position deletes may name rows of `data`.
fn may_have_positions_in(delete: &LiveFile, data: &LiveFile) -> bool {
    let path = data.file.file_path();
    if let Some(referenced) = delete.file.referenced_data_file() {
        return referenced == path;
    }

    let path_column = RESERVED_FIELD_ID_DELETE_FILE_PATH;
    let lower = delete.file.lower_bounds().get(&path_column);
    let upper = delete.file.upper_bounds().get(&path_column);
    match lower.zip(upper) {
        Some((lower, upper)) if lower == upper => path.starts_with(&lower.to_human_string()),
        _ => covers_partition(delete, data),
    }
}

/// A delete file as Apache's reader takes it.
pub(super) fn for_scan_task(delete: &LiveFile) -> FileScanTaskDeleteFile {
    let file = &delete.file;
    FileScanTaskDeleteFile::builder()
        .with_file_path(file.file_path().to_owned())
        .with_file_size_in_bytes(file.file_size_in_bytes())
        .with_file_type(file.content_type())
        .with_file_format(file.file_format())
        .with_partition_spec_id(delete.spec.spec_id())
        .with_equality_ids(file.equality_ids())
        .with_referenced_data_file(file.referenced_data_file())
        .with_content_offset(file.content_offset())
        .with_content_size_in_bytes(file.content_size_in_bytes())
        .with_record_count(Some(file.record_count()))
        .build()
}
