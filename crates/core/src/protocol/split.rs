//! Finds where the members of an object or array lie in its text. `serde_json` checks each value as it skips it.
//!
//! Its `RawValue` would do the same, but refuses an object that has one of its private marker keys. A table
//! property of that name would make the table unloadable.

use std::borrow::Cow;

use serde::de::IgnoredAny;

/// A slice costs ten times the few bytes of a tiny member, so their number needs a bound of its own.
const MAX_MEMBERS: usize = 100_000;
const SPACE: [char; 4] = [' ', '\t', '\n', '\r'];

#[derive(Debug)]
pub struct Field<'a> {
    pub key: Cow<'a, str>,
    /// The key as it was written, with its quotes.
    pub raw_key: &'a str,
    pub value: &'a str,
}

struct Cursor<'a>(&'a str);

impl<'a> Cursor<'a> {
    fn eat(&mut self, sign: char) -> Option<()> {
        self.0 = self.0.trim_start_matches(SPACE).strip_prefix(sign)?;
        Some(())
    }

    fn value(&mut self) -> Option<&'a str> {
        let rest = self.0.trim_start_matches(SPACE);
        let mut values = serde_json::Deserializer::from_str(rest).into_iter::<IgnoredAny>();
        values.next()?.ok()?;
        let value;
        (value, self.0) = rest.split_at_checked(values.byte_offset())?;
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
        self.eat(':')?;
        Some(Field {
            key,
            raw_key,
            value: self.value()?,
        })
    }
}

pub fn fields(text: &str) -> Result<Vec<Field<'_>>, String> {
    members(text, ['{', '}'], "object", Cursor::field)
}

pub fn elements(text: &str) -> Result<Vec<&str>, String> {
    members(text, ['[', ']'], "array", Cursor::value)
}

fn members<'a, T>(
    text: &'a str,
    [open, close]: [char; 2],
    noun: &str,
    member: fn(&mut Cursor<'a>) -> Option<T>,
) -> Result<Vec<T>, String> {
    // The whole is parsed again for the error, which then has its line and column.
    let fault = |otherwise: &str| {
        serde_json::from_str::<IgnoredAny>(text)
            .map_or_else(|error| error.to_string(), |_| otherwise.to_owned())
    };
    let malformed = || fault("a key is not valid Unicode");
    let mut cursor = Cursor(text);
    let mut members = Vec::new();
    cursor
        .eat(open)
        .ok_or_else(|| fault(&format!("expected a JSON {noun}")))?;
    while cursor.eat(close).is_none() {
        if members.len() == MAX_MEMBERS {
            return Err(format!("it has more than {MAX_MEMBERS} members"));
        }
        if !members.is_empty() {
            cursor.eat(',').ok_or_else(malformed)?;
        }
        members.push(member(&mut cursor).ok_or_else(malformed)?);
    }
    if cursor.0.trim_start_matches(SPACE).is_empty() {
        Ok(members)
    } else {
        Err(malformed())
    }
}
