//! Reads the keys in the body of an S3 `DeleteObjects` request.

use quick_xml::Reader;
use quick_xml::events::{BytesDecl, BytesStart, Event};

const MAX_KEYS: usize = 1000;

/// Returns the keys to delete, or `None` unless the body is a plain list of 1 to 1,000 of them.
///
/// Comments, CDATA and unknown elements could hide a key, and so are not plain.
pub(super) fn keys(xml: &str) -> Option<Vec<String>> {
    let mut reader = Reader::from_str(xml);
    let mut open_elements = Vec::<String>::new();
    let mut keys = Vec::new();
    loop {
        let start = reader.buffer_position();
        let event = reader.read_event().ok()?;
        let raw = slice(xml, start, reader.buffer_position())?;
        // A store may end a quoted attribute or a declaration elsewhere, and find elements in it.
        if raw.matches(['<', '>']).count() > 2 {
            return None;
        }

        match event {
            Event::Start(tag) => {
                let name = String::from_utf8_lossy(tag.name().as_ref().as_ref()).into_owned();
                let parent = open_elements.last().map(String::as_str);
                match (parent, name.as_str()) {
                    (Some("Object"), "Key") if keys.len() < MAX_KEYS => {
                        keys.push(read_key(xml, &mut reader, &tag)?);
                    }
                    (None, "Delete") | (Some("Delete"), "Object" | "Quiet") => {
                        open_elements.push(name);
                    }
                    _ => return None,
                }
            }
            Event::End(_) => {
                open_elements.pop();
            }
            Event::Decl(declaration) if is_utf8(&declaration) => {}
            Event::Text(_) => {}
            Event::Eof if open_elements.is_empty() && !keys.is_empty() && xml.starts_with('<') => {
                return Some(keys);
            }
            _ => return None,
        }
    }
}

/// Reads to the end of a `Key` element, which must hold only text.
fn read_key(xml: &str, reader: &mut Reader<&[u8]>, tag: &BytesStart<'_>) -> Option<String> {
    let span = reader.read_to_end(tag.name()).ok()?;
    let text = slice(xml, span.start, span.end)?;
    if text.contains('<') {
        return None;
    }
    Some(quick_xml::escape::unescape(text).ok()?.into_owned())
}

fn slice(xml: &str, start: u64, end: u64) -> Option<&str> {
    xml.get(usize::try_from(start).ok()?..usize::try_from(end).ok()?)
}

fn is_utf8(declaration: &BytesDecl<'_>) -> bool {
    match declaration.encoding() {
        None => true,
        Some(Ok(name)) => name.as_bytes().eq_ignore_ascii_case(b"utf-8"),
        Some(Err(_)) => false,
    }
}
