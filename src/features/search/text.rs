//! What someone has typed, and whether a text has it.

use icefront_core::catalog::{ObjectPath, fold};
use icefront_core::error::{Error, Result};
use icefront_core::tags::Tag;
use memchr::memmem::Finder;

const MAX_BYTES: usize = 1000;
/// How many characters of a comment are shown.
const EXCERPT_CHARS: usize = 120;
/// How many of them come before the match.
const CHARS_BEFORE_MATCH: usize = 30;

/// The text that is searched for, folded to one letter case.
pub struct SearchText {
    folded: String,
    finder: Finder<'static>,
    /// The text as a part of a path, without the quotes around its names. `None` if it has no dot
    /// or quote.
    path: Option<String>,
}

impl SearchText {
    pub fn new(text: &str) -> Result<Self> {
        if text.len() > MAX_BYTES {
            return Err(Error::bad_request(format!(
                "A search has at most {MAX_BYTES} bytes"
            )));
        }
        let folded = fold(text).into_owned();
        let unquoted = || match folded.parse::<ObjectPath>() {
            Ok(path) if folded.contains('"') => path.join("."),
            _ => folded.replace(['"', '`'], ""),
        };
        let path = folded
            .contains(['.', '"', '`'])
            .then(unquoted)
            .filter(|path| !path.is_empty());
        Ok(Self {
            finder: Finder::new(&folded).into_owned(),
            path,
            folded,
        })
    }

    pub fn finder(&self) -> &Finder<'static> {
        &self.finder
    }

    /// Returns a test of whether a name's key matches. `above` has the keys of the path before that
    /// name, each with a dot.
    pub fn in_names_after(&self, above: &str) -> impl Fn(&str) -> bool {
        let path = self.path.as_deref();
        let is_above = path.is_some_and(|path| above.contains(path));
        // What is left of the path after each of its dots at which `above` can end.
        let after_dots = path
            .into_iter()
            .flat_map(|path| path.match_indices('.').map(|(at, _)| path.split_at(at + 1)));
        let rests: Vec<_> = after_dots
            .filter(|(head, _)| above.ends_with(head))
            .map(|(_, rest)| rest)
            .collect();
        let unquoted = path.filter(|path| *path != self.folded);
        move |key| {
            is_above
                || key.contains(&self.folded)
                || rests.iter().any(|rest| key.starts_with(rest))
                || unquoted.is_some_and(|path| key.contains(path))
        }
    }

    pub fn is_in(&self, text: &str) -> bool {
        fold(text).contains(&self.folded)
    }

    pub fn is_in_tag(&self, tag: &Tag) -> bool {
        if self.folded.contains('=') {
            self.is_in(&tag.to_string())
        } else {
            self.is_in(tag.key.as_str()) || self.is_in(&tag.value)
        }
    }

    /// Returns the part of a comment around the match, on one line.
    pub fn excerpt(&self, comment: &str) -> Option<String> {
        let folded = fold(comment);
        let before_match = &folded[..folded.find(&self.folded)?];
        let skipped = if comment.chars().count() <= EXCERPT_CHARS {
            0
        } else {
            before_match
                .chars()
                .count()
                .saturating_sub(CHARS_BEFORE_MATCH)
        };
        let mut rest = comment
            .chars()
            .skip(skipped)
            .map(|c| if c.is_control() { ' ' } else { c });
        let part: String = rest.by_ref().take(EXCERPT_CHARS).collect();
        let dots = |is_cut| if is_cut { "…" } else { "" };
        Some([dots(skipped > 0), &part, dots(rest.next().is_some())].concat())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_path_is_found_however_it_is_quoted() {
        let finds =
            |text: &str| SearchText::new(text).unwrap().in_names_after("main.a.b.")("say \"x\"");
        for text in [
            "SAY",
            "b.say",
            "n.a.b.s",
            r#"main."a.b"."say ""x""""#,
            r#""a.b".s"#,
            "`a.b`.say",
            r#"main."a."#,
            "\"x\"",
        ] {
            assert!(finds(text), "{text}");
        }
        for text in ["main", "a.say", "b.ay", r#""a.c""#, "``"] {
            assert!(!finds(text), "{text}");
        }
    }

    #[test]
    fn a_long_comment_is_cut_around_the_match() {
        let comment = format!("{}\nThe NEEDLE{}", "é".repeat(500), "x".repeat(500));
        let excerpt = SearchText::new("needle")
            .unwrap()
            .excerpt(&comment)
            .unwrap();
        assert_eq!(
            excerpt,
            format!("…{} The NEEDLE{}…", "é".repeat(25), "x".repeat(84))
        );
    }
}
