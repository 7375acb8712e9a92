//! Writes Avro's binary encoding.

/// Values that have been encoded, one after the other.
#[derive(Default)]
pub(crate) struct Encoder {
    pub out: Vec<u8>,
}

impl Encoder {
    /// Writes an `int` or a `long`.
    pub fn integer(&mut self, value: impl Into<i64>) {
        let value: i64 = value.into();
        let mut bits = ((value << 1) ^ (value >> 63)).cast_unsigned();
        while bits >= 0x80 {
            self.out.push(bits.to_le_bytes()[0] | 0x80);
            bits >>= 7;
        }
        self.out.push(bits.to_le_bytes()[0]);
    }

    /// Writes a count or a size as a `long`.
    pub fn count(&mut self, count: impl TryInto<i64>) {
        self.integer(count.try_into().unwrap_or(i64::MAX));
    }

    pub fn boolean(&mut self, value: bool) {
        self.out.push(value.into());
    }

    /// Writes a `string` or `bytes`.
    pub fn bytes(&mut self, bytes: impl AsRef<[u8]>) {
        let bytes = bytes.as_ref();
        self.count(bytes.len());
        self.out.extend_from_slice(bytes);
    }

    /// Writes a union of null and one other type.
    pub fn optional<T>(&mut self, value: Option<T>, write: impl FnOnce(&mut Self, T)) {
        self.integer(value.is_some());
        if let Some(value) = value {
            write(self, value);
        }
    }

    /// Writes an array or a map.
    pub fn items<T>(&mut self, items: &[T], mut write: impl FnMut(&mut Self, &T)) {
        if !items.is_empty() {
            self.count(items.len());
            for item in items {
                write(self, item);
            }
        }
        self.integer(0);
    }
}
