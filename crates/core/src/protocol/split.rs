//! Finds where the members of an object or array lie in its text.
//!
//! `serde_json` checks each value as it skips it. Its `RawValue` would do this whole job, but
//! refuses an object that has one of its private marker keys. A table property of that name would
//! make the table unloadable.

use std::borrow::Cow;

use serde::de::IgnoredAny;

/// The most members in one object or array. A slice costs ten times the bytes of a tiny member, so
/// the limit on a body's size is not enough.
const MAX_MEMBERS: usize = 100_000;
const WHITE_SPACE: [char; 4] = [' ', '\t', '\n', '\r'];

/// One member of an object.
#[derive(Debug)]
pub struct Field<'a> {
    pub key: Cow<'a, str>,
    /// The key as it was written, with its quotes.
    pub raw_key: &'a str,
    /// The value as it was written.
    pub value: &'a str,
}

/// The text that is still to be read.
struct Cursor<'a>(&'a str);

impl<'a> Cursor<'a> {
    /// Skips white space and then `sign`, if that comes next.
    fn skip_sign(&mut self, sign: char) -> Option<()> {
        self.0 = self.0.trim_start_matches(WHITE_SPACE).strip_prefix(sign)?;
        Some(())
    }

    fn value(&mut self) -> Option<&'a str> {
        let rest = self.0.trim_start_matches(WHITE_SPACE);
        let mut values = serde_json::Deserializer::from_str(rest).into_iter::<IgnoredAny>();
        values.next()?.ok()?;
        let (value, after) = rest.split_at_checked(values.byte_offset())?;
        self.0 = after;
        Some(value)
    }

    fn field(&mut self) -> Option<Field<'a>> {
        let raw_key = self.value()?;
        let plain = raw_key.strip_prefix('"')?.strip_suffix('"')?;
        let key = if plain.contains('\\') {
            Cow::Owned(serde_json::from_str(raw_key).ok()?)
        } else {
            plain.into()
        };
        self.skip_sign(':')?;
        Some(Field {
            key,
            raw_key,
            value: self.value()?,
        })
    }
}

/// Splits an object into its fields. The error says why it is not one.
pub fn fields(text: &str) -> Result<Vec<Field<'_>>, String> {
    members(text, ['{', '}'], "object", Cursor::field)
}

/// Splits an array into its elements. The error says why it is not one.
pub fn elements(text: &str) -> Result<Vec<&str>, String> {
    members(text, ['[', ']'], "array", Cursor::value)
}

fn members<'a, T>(
    text: &'a str,
    [open, close]: [char; 2],
    noun: &str,
    member: fn(&mut Cursor<'a>) -> Option<T>,
) -> Result<Vec<T>, String> {
    // The whole text is parsed again for an error, which then has its line and column.
    let syntax_error_or = |otherwise: &str| match serde_json::from_str::<IgnoredAny>(text) {
        Err(error) => error.to_string(),
        Ok(_) => otherwise.to_owned(),
    };
    let malformed = || syntax_error_or("a key is not valid Unicode");

    let mut cursor = Cursor(text);
    let mut members = Vec::new();
    cursor
        .skip_sign(open)
        .ok_or_else(|| syntax_error_or(&format!("expected a JSON {noun}")))?;
    while cursor.skip_sign(close).is_none() {
        if members.len() == MAX_MEMBERS {
            return Err(format!("it has more than {MAX_MEMBERS} members"));
        }
        if !members.is_empty() {
            cursor.skip_sign(',').ok_or_else(malformed)?;
        }
        members.push(member(&mut cursor).ok_or_else(malformed)?);
    }
    if cursor.0.trim_start_matches(WHITE_SPACE).is_empty() {
        Ok(members)
    } else {
        Err(malformed())
    }
}
