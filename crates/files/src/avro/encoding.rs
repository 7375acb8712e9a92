//! Avro's binary encoding: enough to write lengths, and to walk over values without decoding them.

use anyhow::{Context, Result, bail, ensure};
use apache_avro::Schema;
use apache_avro::schema::NamesRef;

/// How deeply a record's values may nest.
const MAX_DEPTH: usize = 16;
/// How many values a record may have. A decoded value takes about 100 bytes, and a manifest's entry
/// has some 20 values for each column with statistics.
pub(super) const MAX_VALUES: usize = 200_000;

/// Reads from the front of some bytes, and checks each length against what is left.
pub(super) struct Cursor<'a> {
    pub rest: &'a [u8],
}

impl<'a> Cursor<'a> {
    pub fn take(&mut self, length: usize) -> Result<&'a [u8]> {
        self.rest.split_off(..length).context("it ends too soon")
    }

    /// Reads a zigzag number of variable length.
    fn long(&mut self) -> Result<i64> {
        let mut zigzag = 0u64;
        for shift in (0..64).step_by(7) {
            let byte = self.take(1)?[0];
            zigzag |= u64::from(byte & 0x7f) << shift;
            if byte < 0x80 {
                return Ok((zigzag >> 1).cast_signed() ^ -(zigzag & 1).cast_signed());
            }
        }
        bail!("it has a number that does not end")
    }

    /// Reads a number that must not be negative.
    pub fn count(&mut self) -> Result<usize> {
        usize::try_from(self.long()?).context("it has a negative length")
    }

    /// Reads a length, and that many bytes.
    pub fn bytes(&mut self) -> Result<&'a [u8]> {
        let length = self.count()?;
        self.take(length)
    }

    /// Calls `read_item` for each item of an array or a map.
    pub fn items(&mut self, mut read_item: impl FnMut(&mut Self) -> Result<()>) -> Result<()> {
        loop {
            let count = self.long()?;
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

    /// Skips one record, and returns how many values it is made of.
    pub fn skip_record(&mut self, schema: &Schema, names: &NamesRef<'_>) -> Result<usize> {
        let mut values = 0;
        self.skip_value(schema, names, 0, &mut values)?;
        Ok(values)
    }

    /// Skips one value, and counts it and those inside it in `values`.
    fn skip_value(
        &mut self,
        schema: &Schema,
        names: &NamesRef<'_>,
        depth: usize,
        values: &mut usize,
    ) -> Result<()> {
        *values += 1;
        ensure!(
            *values <= MAX_VALUES && depth <= MAX_DEPTH,
            "it has a record that is too large or too deep"
        );

        let mut skip_inner = |cursor: &mut Self, schema: &Schema| {
            cursor.skip_value(schema, names, depth + 1, values)
        };
        match schema {
            Schema::Null => Ok(()),
            Schema::Boolean => self.take(1).map(drop),
            Schema::Float => self.take(4).map(drop),
            Schema::Double => self.take(8).map(drop),
            Schema::Int | Schema::Long | Schema::Enum(_) => self.long().map(drop),
            Schema::Bytes | Schema::String => self.bytes().map(drop),
            Schema::Fixed(fixed) => self.take(fixed.size).map(drop),
            Schema::Array(array) => self.items(|cursor| skip_inner(cursor, &array.items)),
            Schema::Map(map) => self.items(|cursor| {
                let _key = cursor.bytes()?;
                skip_inner(cursor, &map.types)
            }),
            Schema::Record(record) => {
                for field in &record.fields {
                    skip_inner(self, &field.schema)?;
                }
                Ok(())
            }
            Schema::Union(union) => {
                let branch = union.variants().get(self.count()?);
                skip_inner(self, branch.context("it has a union with no such branch")?)
            }
            Schema::Ref { name } => {
                let definition = names.get(name);
                skip_inner(
                    self,
                    definition.context("its schema names an unknown type")?,
                )
            }
            _ => bail!("its schema has a type that manifests do not use"),
        }
    }
}

/// Writes a count as a zigzag number of variable length.
pub(super) fn write_count(out: &mut Vec<u8>, count: usize) {
    let mut zigzag = count << 1;
    while zigzag >= 0x80 {
        out.push(zigzag.to_le_bytes()[0] | 0x80);
        zigzag >>= 7;
    }
    out.push(zigzag.to_le_bytes()[0]);
}

/// Writes some bytes after their length.
pub(super) fn write_bytes(out: &mut Vec<u8>, bytes: &[u8]) {
    write_count(out, bytes.len());
    out.extend_from_slice(bytes);
}
