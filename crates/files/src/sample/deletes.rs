//! Which delete files apply to a data file, by the specification's rules of scan planning.

use iceberg::metadata_columns::RESERVED_FIELD_ID_DELETE_FILE_PATH;
use iceberg::scan::FileScanTaskDeleteFile;
use iceberg::spec::{DataContentType, DataFileFormat};

use super::Listed;

pub const MAX_IN_A_MANIFEST: usize = 50_000;

pub fn applying<'d>(data: &Listed, deletes: impl Iterator<Item = &'d Listed>) -> Vec<&'d Listed> {
    let applies = |delete: &&Listed| {
        let Listed {
            file,
            sequence_number,
            spec,
        } = delete;
        let is_beside = spec.is_unpartitioned()
            || (spec.spec_id(), file.partition()) == (data.spec.spec_id(), data.file.partition());
        if file.content_type() == DataContentType::EqualityDeletes {
            return *sequence_number > data.sequence_number && is_beside;
        }
        let [lower, upper] = [file.lower_bounds(), file.upper_bounds()]
            .map(|all| all.get(&RESERVED_FIELD_ID_DELETE_FILE_PATH));
        let may_name_it = match (file.referenced_data_file(), lower.zip(upper)) {
            (Some(named), _) => named == data.file.file_path(),
            (None, Some((lower, upper))) if lower == upper => {
                data.file.file_path().starts_with(&lower.to_human_string())
            }
            (None, _) => is_beside,
        };
        *sequence_number >= data.sequence_number && may_name_it
    };
    let mut all: Vec<_> = deletes.filter(applies).collect();
    // A deletion vector has all the positions that were deleted before it.
    let is_vector = |delete: &Listed| delete.file.file_format() == DataFileFormat::Puffin;
    if let Some(vector) = all
        .iter()
        .copied()
        .filter(|one| is_vector(one))
        .max_by_key(|one| one.sequence_number)
    {
        all.retain(|delete| delete.file.content_type() == DataContentType::EqualityDeletes);
        all.push(vector);
    }
    all
}

pub fn for_task(Listed { file, spec, .. }: &Listed) -> FileScanTaskDeleteFile {
    FileScanTaskDeleteFile::builder()
        .with_file_path(file.file_path().to_owned())
        .with_file_size_in_bytes(file.file_size_in_bytes())
        .with_file_type(file.content_type())
        .with_file_format(file.file_format())
        .with_partition_spec_id(spec.spec_id())
        .with_equality_ids(file.equality_ids())
        .with_referenced_data_file(file.referenced_data_file())
        .with_content_offset(file.content_offset())
        .with_content_size_in_bytes(file.content_size_in_bytes())
        .with_record_count(Some(file.record_count()))
        .build()
}
