//! Writes a filter anew with other names for its columns, and the rest as it was.

use sqlparser::dialect::GenericDialect;
use sqlparser::tokenizer::{Token, Tokenizer};

use super::Filter;

impl Filter {
    /// `new_name` gives `None` for a column that keeps its name.
    pub(crate) fn with_names<'n>(&self, new_name: impl Fn(&str) -> Option<&'n str>) -> Self {
        if self.columns().iter().all(|name| new_name(name).is_none()) {
            return self.clone();
        }
        // Quotes stay doubled, so that each token is written back as it was.
        let mut tokenizer = Tokenizer::new(&GenericDialect, self.text()).with_unescape(false);
        let tokens = tokenizer.tokenize().expect("it has been parsed");
        let mut text = String::new();
        let mut rest = &tokens[..];
        while !rest.is_empty() {
            let (name, length) = leading_name(rest);
            let next = rest[length..]
                .iter()
                .find(|token| !matches!(token, Token::Whitespace(_)));
            // A column may be called like the keyword before a literal, as in `date = DATE '…'`.
            let is_column = self.columns().contains(&name)
                && !matches!(next, Some(Token::SingleQuotedString(_)));
            if let Some(new) = new_name(&name).filter(|_| is_column) {
                text.extend(["\"", &new.replace('"', "\"\""), "\""]);
                rest = &rest[length..];
            } else {
                let length = length.max(1);
                text.extend(rest[..length].iter().map(ToString::to_string));
                rest = &rest[length..];
            }
        }
        // Longer names may take it past the limit on a filter's size.
        Self::parse(&text).unwrap_or_else(|_| self.clone())
    }
}

/// The name with which some tokens begin, such as `address.city`, and how many of them it takes.
fn leading_name(tokens: &[Token]) -> (String, usize) {
    let mut parts = Vec::new();
    let mut length = 0;
    let mut wanted = (1..)
        .zip(tokens)
        .filter(|(_, token)| !matches!(token, Token::Whitespace(_)));
    while matches!(tokens, [Token::Word(_), ..])
        && let Some((end, Token::Word(word))) = wanted.next()
    {
        parts.push(match word.quote_style {
            Some(quote) => word
                .value
                .replace(&format!("{quote}{quote}"), &quote.to_string()),
            None => word.value.clone(),
        });
        length = end;
        if !matches!(wanted.next(), Some((_, Token::Period))) {
            break;
        }
    }
    (parts.join("."), length)
}
