//! Reads Avro's binary encoding. Each length is checked against the bytes that are left.

use anyhow::{Context, Result, bail};

use super::schema::{RecordField, Schema};
use crate::table::Scalar;

/// Nulls and empty records take no bytes, but do take time.
const MAX_VALUES_PER_BYTE: usize = 8;
const WRONG_TYPE: &str = "a field of it has a type that Iceberg does not give that field";

/// Reads values from the front of some bytes. Where a value is optional, its null is `None`.
pub(crate) struct Decoder<'a> {
    pub(super) rest: &'a [u8],
    values_left: usize,
}

impl<'a> Decoder<'a> {
    pub fn new(bytes: &'a [u8]) -> Self {
        Self {
            rest: bytes,
            values_left: bytes.len().saturating_mul(MAX_VALUES_PER_BYTE),
        }
    }

    pub(super) fn take(&mut self, length: usize) -> Result<&'a [u8]> {
        self.rest.split_off(..length).context("it ends too soon")
    }

    /// Reads a zigzag number of variable length.
    fn zigzag(&mut self) -> Result<i64> {
        let mut bits = 0u64;
        for shift in (0..64).step_by(7) {
            let byte = *self.rest.split_off_first().context("it ends too soon")?;
            bits |= u64::from(byte & 0x7f) << shift;
            if byte < 0x80 {
                return Ok((bits >> 1).cast_signed() ^ -(bits & 1).cast_signed());
            }
        }
        bail!("it has a number that does not end")
    }

    /// Reads a number that must not be negative.
    pub(super) fn count(&mut self) -> Result<usize> {
        usize::try_from(self.zigzag()?).context("it has a negative length")
    }

    /// Reads a length, and that many bytes.
    pub(super) fn sized(&mut self) -> Result<&'a [u8]> {
        let length = self.count()?;
        self.take(length)
    }

    /// Calls `read_item` for each item of an array or a map.
    pub(super) fn items(
        &mut self,
        mut read_item: impl FnMut(&mut Self) -> Result<()>,
    ) -> Result<()> {
        loop {
            let count = self.zigzag()?;
            if count == 0 {
                return Ok(());
            }
            if count < 0 {
                // A negative count is followed by the items' size in bytes.
                self.count()?;
            }
            for _ in 0..count.unsigned_abs() {
                read_item(self)?;
            }
        }
    }

    /// The schema of the next value, which for a union is that of its branch.
    fn branch<'s>(&mut self, schema: &'s Schema) -> Result<&'s Schema> {
        self.values_left = self
            .values_left
            .checked_sub(1)
            .context("its records are mostly values that take no room")?;
        let Schema::Union(branches) = schema else {
            return Ok(schema);
        };
        let branch = branches.get(self.count()?);
        branch.context("it has a union with no such branch")
    }

    pub fn integer<T: TryFrom<i64>>(&mut self, schema: &Schema) -> Result<Option<T>> {
        match self.branch(schema)? {
            Schema::Null => Ok(None),
            Schema::Integer | Schema::Date => {
                let number = T::try_from(self.zigzag()?).ok();
                number.context("it has a number out of range").map(Some)
            }
            _ => bail!(WRONG_TYPE),
        }
    }

    pub fn boolean(&mut self, schema: &Schema) -> Result<Option<bool>> {
        match self.branch(schema)? {
            Schema::Null => Ok(None),
            Schema::Boolean => Ok(Some(self.take(1)?[0] != 0)),
            _ => bail!(WRONG_TYPE),
        }
    }

    pub fn bytes(&mut self, schema: &Schema) -> Result<Option<&'a [u8]>> {
        match self.branch(schema)? {
            Schema::Null => Ok(None),
            Schema::Bytes => self.sized().map(Some),
            _ => bail!(WRONG_TYPE),
        }
    }

    pub fn text(&mut self, schema: &Schema) -> Result<Option<&'a str>> {
        let text = self.bytes(schema)?.map(str::from_utf8).transpose();
        text.context("it has text that is not UTF-8")
    }

    /// Reads a value of any primitive type, and says whether it is a date.
    pub fn scalar(&mut self, schema: &Schema) -> Result<(Scalar, bool)> {
        let schema = self.branch(schema)?;
        let value = match schema {
            Schema::Null => Scalar::Null,
            Schema::Boolean => Scalar::Integer((self.take(1)?[0] != 0).into()),
            Schema::Integer | Schema::Date => Scalar::Integer(self.zigzag()?.into()),
            Schema::Float => Scalar::float(f32::from_le_bytes(self.take(4)?.try_into()?).into()),
            Schema::Double => Scalar::float(f64::from_le_bytes(self.take(8)?.try_into()?)),
            Schema::Bytes => Scalar::Bytes(self.sized()?.into()),
            Schema::Fixed(size) => Scalar::Bytes(self.take(*size)?.into()),
            _ => bail!(WRONG_TYPE),
        };
        Ok((value, matches!(schema, Schema::Date)))
    }

    /// Has `read_field` read or skip each field of a record.
    pub fn record(
        &mut self,
        schema: &Schema,
        mut read_field: impl FnMut(&mut Self, &RecordField) -> Result<()>,
    ) -> Result<()> {
        match self.branch(schema)? {
            Schema::Null => Ok(()),
            Schema::Record(fields) => fields.iter().try_for_each(|field| read_field(self, field)),
            _ => bail!(WRONG_TYPE),
        }
    }

    /// Has `read_item` read each item of an array. Returns false for a null.
    pub fn array(
        &mut self,
        schema: &Schema,
        mut read_item: impl FnMut(&mut Self, &Schema) -> Result<()>,
    ) -> Result<bool> {
        match self.branch(schema)? {
            Schema::Null => return Ok(false),
            Schema::Array(item) => self.items(|decoder| read_item(decoder, item))?,
            _ => bail!(WRONG_TYPE),
        }
        Ok(true)
    }

    pub fn skip(&mut self, schema: &Schema) -> Result<()> {
        match self.branch(schema)? {
            Schema::Null => Ok(()),
            Schema::Boolean => self.take(1).map(drop),
            Schema::Float => self.take(4).map(drop),
            Schema::Double => self.take(8).map(drop),
            Schema::Integer | Schema::Date => self.zigzag().map(drop),
            Schema::Bytes => self.sized().map(drop),
            Schema::Fixed(size) => self.take(*size).map(drop),
            Schema::Array(item) => self.items(|decoder| decoder.skip(item)),
            Schema::Map(value) => self.items(|decoder| {
                let _key = decoder.sized()?;
                decoder.skip(value)
            }),
            Schema::Record(fields) => fields.iter().try_for_each(|field| self.skip(&field.schema)),
            Schema::Union(_) => bail!("it has a union in a union"),
        }
    }
}
