//! Reads Thrift's compact encoding, which Parquet's footers and page headers are in.

use anyhow::{Context, Result, bail, ensure};

const MAX_DEPTH: usize = 16;

/// The input ended inside a value.
#[derive(Debug, thiserror::Error)]
#[error("it ends too soon")]
pub(super) struct EndOfInput;

/// The type of a value, as its field or its list gives it.
#[derive(Clone, Copy, PartialEq, Eq, strum::FromRepr)]
#[repr(u8)]
pub(super) enum Kind {
    True = 1,
    False,
    Byte,
    I16,
    I32,
    I64,
    Double,
    Binary,
    List,
    Set,
    Map,
    Struct,
    Uuid,
}

/// Reads values from the front of some bytes.
pub(super) struct Thrift<'a> {
    pub rest: &'a [u8],
}

impl<'a> Thrift<'a> {
    pub fn take(&mut self, length: usize) -> Result<&'a [u8]> {
        Ok(self.rest.split_off(..length).ok_or(EndOfInput)?)
    }

    /// Reads a number of variable length that has no sign.
    pub fn varint(&mut self) -> Result<u64> {
        let mut bits = 0u64;
        for shift in (0..64).step_by(7) {
            let byte = self.take(1)?[0];
            bits |= u64::from(byte & 0x7f) << shift;
            if byte < 0x80 {
                return Ok(bits);
            }
        }
        bail!("it has a number that does not end")
    }

    pub fn zigzag(&mut self) -> Result<i64> {
        let bits = self.varint()?;
        Ok((bits >> 1).cast_signed() ^ -(bits & 1).cast_signed())
    }

    pub fn integer<T: TryFrom<i64>>(&mut self, kind: Kind) -> Result<T> {
        let number = match kind {
            Kind::Byte => self.take(1)?[0].cast_signed().into(),
            Kind::I16 | Kind::I32 | Kind::I64 => self.zigzag()?,
            _ => bail!("it has no number where one belongs"),
        };
        let number = T::try_from(number).ok();
        number.context("it has a number out of range")
    }

    pub fn binary(&mut self, kind: Kind) -> Result<&'a [u8]> {
        ensure!(kind == Kind::Binary, "it has no text where some belongs");
        let length = self.varint()?.try_into()?;
        self.take(length)
    }

    /// Has `read_field` read or skip each field of a struct, given its id and its type. A boolean
    /// field is all in its type.
    pub fn fields(
        &mut self,
        kind: Kind,
        mut read_field: impl FnMut(&mut Self, i64, Kind) -> Result<()>,
    ) -> Result<()> {
        ensure!(kind == Kind::Struct, "it has no struct where one belongs");
        let mut id = 0i64;
        loop {
            let byte = self.take(1)?[0];
            if byte == 0 {
                return Ok(());
            }
            id = match byte >> 4 {
                0 => self.zigzag()?,
                step => id.saturating_add(step.into()),
            };
            read_field(self, id, to_kind(byte)?)?;
        }
    }

    /// Has `read_item` read or skip each item of a list.
    pub fn items(
        &mut self,
        kind: Kind,
        mut read_item: impl FnMut(&mut Self, Kind) -> Result<()>,
    ) -> Result<()> {
        let is_list = matches!(kind, Kind::List | Kind::Set);
        ensure!(is_list, "it has no list where one belongs");
        let byte = self.take(1)?[0];
        let count = match byte >> 4 {
            15 => self.varint()?,
            count => count.into(),
        };
        (0..count).try_for_each(|_| read_item(self, to_item_kind(byte)?))
    }

    pub fn skip(&mut self, kind: Kind) -> Result<()> {
        self.skip_nested(kind, 0)
    }

    fn skip_nested(&mut self, kind: Kind, depth: usize) -> Result<()> {
        ensure!(depth <= MAX_DEPTH, "its metadata is too deep");
        let skip_inner = |thrift: &mut Self, kind| thrift.skip_nested(kind, depth + 1);
        match kind {
            Kind::True | Kind::False => Ok(()),
            Kind::Byte => self.take(1).map(drop),
            Kind::Double => self.take(8).map(drop),
            Kind::Uuid => self.take(16).map(drop),
            Kind::I16 | Kind::I32 | Kind::I64 => self.varint().map(drop),
            Kind::Binary => self.binary(kind).map(drop),
            Kind::List | Kind::Set => self.items(kind, skip_inner),
            Kind::Struct => self.fields(kind, |thrift, _, kind| skip_inner(thrift, kind)),
            Kind::Map => bail!("its metadata has a map, which Parquet's never has"),
        }
    }
}

fn to_kind(byte: u8) -> Result<Kind> {
    Kind::from_repr(byte & 0x0f).context("its metadata has a value of an unknown type")
}

/// In a list, a boolean takes a byte.
fn to_item_kind(byte: u8) -> Result<Kind> {
    Ok(match to_kind(byte)? {
        Kind::True | Kind::False => Kind::Byte,
        kind => kind,
    })
}
