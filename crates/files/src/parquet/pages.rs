//! Fetches, checks and decompresses the pages of one column of one row group, one at a time.

use std::sync::Arc;

use anyhow::{Context, Result, bail, ensure};
use bytes::{Buf, Bytes};
use parking_lot::Mutex;
use parquet::basic::{Encoding, Type as Physical};
use parquet::column::page::{Page, PageMetadata, PageReader};
use parquet::errors::ParquetError;
use parquet::schema::types::{ColumnDescPtr, ColumnDescriptor};

use super::codecs::Codec;
use super::delta;
use super::footer::Chunk;
use super::thrift::{EndOfInput, Kind, Thrift};
use crate::fault::FileError;
use crate::store::{Held, RandomAccessFile};

/// Enough for a page header that holds no long statistics.
const HEADER_BYTES: usize = 256;

/// What the columns of one file share.
pub(super) struct Shared {
    pub file: RandomAccessFile,
    /// What the values of the pages that the current batch has begun may take once decoded.
    decoded: Mutex<Vec<Held>>,
    /// Why a page could not be read.
    fault: Mutex<Option<FileError>>,
}

impl Shared {
    pub fn new(file: RandomAccessFile) -> Self {
        Self {
            file,
            decoded: Mutex::default(),
            fault: Mutex::default(),
        }
    }

    pub fn begin_batch(&self) {
        self.decoded.lock().clear();
    }

    pub fn take_fault(&self) -> Option<FileError> {
        self.fault.lock().take()
    }

    fn hold_for_batch(&self, size: u64) -> Result<()> {
        let held = self.file.store.allowance.hold(size.try_into()?)?;
        self.decoded.lock().push(held);
        Ok(())
    }
}

/// What one decoded value of a column takes, with its levels. Text is a view into its page.
pub(super) fn value_width(column: &ColumnDescriptor) -> usize {
    let value = match column.physical_type() {
        Physical::BOOLEAN => 1,
        Physical::INT32 | Physical::FLOAT => 4,
        Physical::INT64 | Physical::DOUBLE => 8,
        Physical::INT96 | Physical::BYTE_ARRAY => 16,
        Physical::FIXED_LEN_BYTE_ARRAY => column.type_length().unsigned_abs() as usize,
    };
    value + 4
}

#[derive(Clone, Copy, Default, PartialEq, Eq, strum::FromRepr)]
#[repr(u8)]
enum PageKind {
    Data = 0,
    #[default]
    Index = 1,
    Dictionary = 2,
    DataV2 = 3,
}

#[derive(Clone, Copy, Default)]
struct Header {
    kind: PageKind,
    plain_size: usize,
    packed_size: usize,
    values: u32,
    encoding: u8,
    /// In a page of version 1, how its repetition and its definition levels are encoded.
    level_encodings: [u8; 2],
    /// In a page of version 2, their lengths. They are not compressed.
    level_lengths: [u32; 2],
    nulls: u32,
    rows: u32,
    is_uncompressed: bool,
}

impl Header {
    fn decode(thrift: &mut Thrift<'_>) -> Result<Self> {
        let mut it = Self::default();
        thrift.fields(Kind::Struct, |thrift, id, kind| {
            match id {
                1 => it.kind = PageKind::from_repr(thrift.integer(kind)?).unwrap_or_default(),
                2 => it.plain_size = thrift.integer(kind)?,
                3 => it.packed_size = thrift.integer(kind)?,
                5 | 7 | 8 => it.decode_details(thrift, id, kind)?,
                _ => thrift.skip(kind)?,
            }
            Ok(())
        })?;
        Ok(it)
    }

    /// `part` is 5 for a data page, 7 for a dictionary, and 8 for a data page of version 2.
    fn decode_details(&mut self, thrift: &mut Thrift<'_>, part: i64, kind: Kind) -> Result<()> {
        thrift.fields(kind, |thrift, id, kind| {
            match (part, id) {
                (_, 1) => self.values = thrift.integer(kind)?,
                (5 | 7, 2) | (8, 4) => self.encoding = thrift.integer(kind)?,
                (5, 3) => self.level_encodings[1] = thrift.integer(kind)?,
                (5, 4) => self.level_encodings[0] = thrift.integer(kind)?,
                (8, 2) => self.nulls = thrift.integer(kind)?,
                (8, 3) => self.rows = thrift.integer(kind)?,
                (8, 5) => self.level_lengths[1] = thrift.integer(kind)?,
                (8, 6) => self.level_lengths[0] = thrift.integer(kind)?,
                (8, 7) if kind == Kind::False => self.is_uncompressed = true,
                _ => thrift.skip(kind)?,
            }
            Ok(())
        })
    }

    fn levels_length(&self) -> usize {
        self.level_lengths.iter().map(|n| *n as usize).sum()
    }
}

#[expect(deprecated, reason = "old files have it")]
fn to_encoding(number: u8) -> Result<Encoding> {
    Ok(match number {
        0 => Encoding::PLAIN,
        2 => Encoding::PLAIN_DICTIONARY,
        3 => Encoding::RLE,
        4 => Encoding::BIT_PACKED,
        5 => Encoding::DELTA_BINARY_PACKED,
        6 => Encoding::DELTA_LENGTH_BYTE_ARRAY,
        7 => Encoding::DELTA_BYTE_ARRAY,
        8 => Encoding::RLE_DICTIONARY,
        9 => Encoding::BYTE_STREAM_SPLIT,
        _ => bail!("a page of it has the unknown encoding {number}"),
    })
}

pub(super) struct Pages {
    shared: Arc<Shared>,
    column: ColumnDescPtr,
    chunk: Chunk,
    /// The bytes from `chunk.range.start` on that have been fetched. Both move on as they are used.
    fetched: Bytes,
    /// How many bytes are fetched at a time.
    window: u64,
    /// The header of the next page, once it has been read.
    next: Option<Header>,
}

impl Pages {
    pub fn new(
        shared: Arc<Shared>,
        column: ColumnDescPtr,
        chunk: Chunk,
        fetched: Bytes,
        window: u64,
    ) -> Self {
        Self {
            shared,
            column,
            chunk,
            fetched,
            window,
            next: None,
        }
    }

    /// Has at least the next `length` bytes fetched, or all that the file has left.
    fn fetch(&mut self, length: usize) -> Result<()> {
        if self.fetched.len() >= length {
            return Ok(());
        }
        let file = &self.shared.file;
        let start = self.chunk.range.start;
        let ahead = self.chunk.range.end.min(start + self.window);
        let end = ahead.max(start.saturating_add(length as u64));
        self.fetched = Bytes::new();
        self.fetched = file.read(start..end.min(file.size))?;
        Ok(())
    }

    fn take(&mut self, length: usize) -> Result<Bytes> {
        self.fetch(length)?;
        ensure!(self.fetched.len() >= length, EndOfInput);
        self.chunk.range.start += length as u64;
        Ok(self.fetched.copy_to_bytes(length))
    }

    fn read_header(&mut self) -> Result<Header> {
        let file = &self.shared.file;
        let left_in_file = usize::try_from(file.size - self.chunk.range.start)?;
        let most = left_in_file.min(file.max_metadata_bytes());
        loop {
            let mut thrift = Thrift {
                rest: &self.fetched,
            };
            match Header::decode(&mut thrift) {
                Err(error) if error.is::<EndOfInput>() && self.fetched.len() < most => {
                    self.fetch(HEADER_BYTES.max(4 * self.fetched.len()))?;
                }
                header => {
                    let length = self.fetched.len() - thrift.rest.len();
                    self.take(length)?;
                    return header;
                }
            }
        }
    }

    /// The header of the next page that holds values or a dictionary.
    fn peek(&mut self) -> Result<Option<Header>> {
        while self.next.is_none() && self.chunk.values > 0 {
            self.shared.file.store.check_wanted()?;
            let header = self.read_header()?;
            let is_empty = header.values == 0 && header.kind != PageKind::Dictionary;
            if header.kind == PageKind::Index || is_empty {
                self.take(header.packed_size)?;
            } else {
                self.next = Some(header);
            }
        }
        Ok(self.next)
    }

    fn read_page(&mut self) -> Result<Option<Page>> {
        let Some(header) = self.peek()? else {
            return Ok(None);
        };
        self.next = None;
        let buf = self.read_contents(&header)?;
        let num_values = header.values;
        let encoding = to_encoding(header.encoding)?;
        if header.kind == PageKind::Dictionary {
            self.hold_dictionary(num_values, buf.len())?;
            return Ok(Some(Page::DictionaryPage {
                buf,
                num_values,
                encoding,
                is_sorted: false,
            }));
        }

        self.chunk.values = self.chunk.values.saturating_sub(num_values.into());
        self.hold_values(&header, encoding, &buf)?;
        Ok(Some(if header.kind == PageKind::Data {
            Page::DataPage {
                buf,
                num_values,
                encoding,
                rep_level_encoding: to_encoding(header.level_encodings[0])?,
                def_level_encoding: to_encoding(header.level_encodings[1])?,
                statistics: None,
            }
        } else {
            Page::DataPageV2 {
                buf,
                num_values,
                encoding,
                num_nulls: header.nulls,
                num_rows: header.rows,
                rep_levels_byte_len: header.level_lengths[0],
                def_levels_byte_len: header.level_lengths[1],
                is_compressed: false,
                statistics: None,
            }
        }))
    }

    fn read_contents(&mut self, header: &Header) -> Result<Bytes> {
        let packed = self.take(header.packed_size)?;
        if self.chunk.codec == Codec::Uncompressed || header.is_uncompressed {
            return Ok(packed);
        }

        let held = self.shared.file.store.allowance.hold(header.plain_size)?;
        let mut plain = vec![0; header.plain_size];
        let levels = header.levels_length();
        ensure!(
            levels <= packed.len().min(plain.len()),
            "a page of it is shorter than its levels"
        );
        plain[..levels].copy_from_slice(&packed[..levels]);
        let codec = self.chunk.codec;
        codec.decompress(&packed[levels..], &mut plain[levels..])?;
        Ok(held.with(plain))
    }

    /// Each value of a dictionary takes room in its page.
    fn hold_dictionary(&self, values: u32, page_bytes: usize) -> Result<()> {
        ensure!(
            values as usize <= page_bytes * 8,
            "a dictionary of it has more values than bytes"
        );
        let width = value_width(&self.column) as u64;
        self.shared.hold_for_batch(u64::from(values) * width)
    }

    /// Counts what a page may grow to. A batch has a limited number of rows, so that is little
    /// unless a row can have any number of values, or the page's encoding is unpacked all at once.
    fn hold_values(&self, header: &Header, encoding: Encoding, page: &[u8]) -> Result<()> {
        let count = u64::from(header.values);
        let is_delta = matches!(
            encoding,
            Encoding::DELTA_BYTE_ARRAY | Encoding::DELTA_LENGTH_BYTE_ARRAY
        );
        if is_delta || self.column.max_rep_level() > 0 {
            let width = value_width(&self.column) as u64;
            self.shared.hold_for_batch(count * width)?;
        }
        if is_delta {
            let values = self.after_levels(header, page)?;
            let size = delta::decoded_size(encoding, values, count)?;
            self.shared.hold_for_batch(size)?;
        }
        Ok(())
    }

    fn after_levels<'p>(&self, header: &Header, page: &'p [u8]) -> Result<&'p [u8]> {
        if header.kind == PageKind::DataV2 {
            return page.get(header.levels_length()..).context(EndOfInput);
        }
        let mut input = Thrift { rest: page };
        let max_levels = [self.column.max_rep_level(), self.column.max_def_level()];
        for (max_level, encoding) in max_levels.into_iter().zip(header.level_encodings) {
            if max_level > 0 {
                let is_rle = to_encoding(encoding)? == Encoding::RLE;
                ensure!(is_rle, "a page of it mixes old levels with new values");
                let length = u32::from_le_bytes(input.take(4)?.try_into()?);
                input.take(length as usize)?;
            }
        }
        Ok(input.rest)
    }

    /// Keeps an error for the file's reader, and gives the crate one of its own.
    fn report<T>(&self, outcome: Result<T>) -> parquet::errors::Result<T> {
        outcome.map_err(|error| {
            let fault = FileError::from_decoding(&self.shared.file.path, error);
            *self.shared.fault.lock() = Some(fault);
            ParquetError::General("a page cannot be read".to_owned())
        })
    }
}

impl PageReader for Pages {
    fn get_next_page(&mut self) -> parquet::errors::Result<Option<Page>> {
        let page = self.read_page();
        self.report(page)
    }

    fn peek_next_page(&mut self) -> parquet::errors::Result<Option<PageMetadata>> {
        let header = self.peek();
        Ok(self.report(header)?.map(|header| PageMetadata {
            // Some writers let a row go on in the next page even of version 2.
            num_rows: None,
            num_levels: Some(header.values as usize),
            is_dict: header.kind == PageKind::Dictionary,
        }))
    }

    fn skip_next_page(&mut self) -> parquet::errors::Result<()> {
        self.get_next_page().map(drop)
    }
}

impl Iterator for Pages {
    type Item = parquet::errors::Result<Page>;

    fn next(&mut self) -> Option<Self::Item> {
        self.get_next_page().transpose()
    }
}
