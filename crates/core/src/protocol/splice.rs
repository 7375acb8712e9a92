//! Edits JSON text in place. Whatever is not edited stays the same, byte for byte.

use std::ops::Range;

use super::json::{Object, to_json};

/// A document, and the edits that are to be made to it. They must not overlap.
pub struct Splice<'a> {
    document: &'a str,
    /// Each range of the document that is to be replaced, with its new text.
    edits: Vec<(Range<usize>, String)>,
}

impl<'a> Splice<'a> {
    /// Begins to edit a document. Every object that is edited must have been split from it.
    pub fn new(document: &'a [u8]) -> Self {
        Self {
            document: std::str::from_utf8(document).unwrap_or_default(),
            edits: Vec::new(),
        }
    }

    /// Returns where a slice of the document lies in it.
    fn span(&self, slice: &str) -> Range<usize> {
        let start = slice.as_ptr().addr() - self.document.as_ptr().addr();
        start..start + slice.len()
    }

    /// Gives `key` this JSON value, where the field stands or else at the end of the object.
    pub fn set(&mut self, object: &Object<'a>, key: &str, json: String) {
        if let Some(field) = object.fields.iter().find(|field| field.key == key) {
            self.edits.push((self.span(field.value), json));
            return;
        }

        let end = self.span(object.text).end - 1;
        let follows_new_field = self.edits.last().is_some_and(|(at, _)| at.start == end);
        let comma = if object.fields.is_empty() && !follows_new_field {
            ""
        } else {
            ","
        };
        self.edits
            .push((end..end, format!("{comma}{}:{json}", to_json(key))));
    }

    /// Gives `key` this string. One that already has this value keeps its spelling.
    pub fn set_text(&mut self, object: &Object<'a>, key: &str, text: &str) {
        if !matches!(object.get::<String>(key), Ok(Some(old)) if old == text) {
            self.set(object, key, to_json(text));
        }
    }

    /// Puts other JSON in the place of a whole value.
    pub fn replace(&mut self, value: &'a str, json: &str) {
        self.edits.push((self.span(value), json.to_owned()));
    }

    /// Puts an element at the start of an array.
    pub fn prepend(&mut self, array: &'a str, json: &str) {
        let at = self.span(array).start + 1;
        let is_empty = array[1..].trim_ascii_start().starts_with(']');
        let comma = if is_empty { "" } else { "," };
        self.edits.push((at..at, format!("{json}{comma}")));
    }

    /// Removes a field with its comma. It must be the only edit to the object's own fields.
    pub fn remove(&mut self, object: &Object<'a>, key: &str) {
        let Some(at) = object.fields.iter().position(|field| field.key == key) else {
            return;
        };
        let field = &object.fields[at];
        let own = self.span(field.raw_key).start..self.span(field.value).end;

        let cut = match (at.checked_sub(1), object.fields.get(at + 1)) {
            (_, Some(next)) => own.start..self.span(next.raw_key).start,
            (Some(previous), None) => self.span(object.fields[previous].value).end..own.end,
            (None, None) => own,
        };
        self.edits.push((cut, String::new()));
    }

    /// Returns the edited document.
    pub fn finish(mut self) -> bytes::Bytes {
        self.edits.sort_by_key(|(range, _)| range.start);
        let added: usize = self.edits.iter().map(|(_, text)| text.len()).sum();
        let mut output = String::with_capacity(self.document.len() + added);
        let mut done = 0;
        for (range, text) in &self.edits {
            output.push_str(&self.document[done..range.start]);
            output.push_str(text);
            done = range.end;
        }
        output.push_str(&self.document[done..]);
        output.into()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn edited(text: &str, edit: impl for<'a> Fn(&mut Splice<'a>, &Object<'a>)) -> bytes::Bytes {
        let mut splice = Splice::new(text.as_bytes());
        edit(&mut splice, &Object::parse(text, "it").unwrap());
        splice.finish()
    }

    #[test]
    fn fields_are_replaced_where_they_stand_and_added_at_the_end() {
        let set_two = |text| {
            edited(text, |splice, object| {
                splice.set_text(object, "a", "x");
                splice.set_text(object, "b", "y");
            })
        };
        assert_eq!(set_two(" { } "), r#" { "a":"x","b":"y"} "#);
        assert_eq!(
            set_two(r#"{"b" : null , "n":1E5}"#),
            r#"{"b" : "y" , "n":1E5,"a":"x"}"#
        );
        assert_eq!(
            set_two(r#"{"a":"\u0078","b":"y"}"#),
            r#"{"a":"\u0078","b":"y"}"#
        );
    }

    #[test]
    fn a_removed_field_takes_one_comma_with_it() {
        let without_b = |text| edited(text, |splice, object| splice.remove(object, "b"));
        assert_eq!(without_b(r#"{"b":1}"#), "{}");
        assert_eq!(without_b(r#"{"b":1 , "c":2}"#), r#"{"c":2}"#);
        assert_eq!(without_b(r#"{"a":0, "b":1}"#), r#"{"a":0}"#);
    }
}
