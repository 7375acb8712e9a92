//! The derives that every enum of fixed words shares.

/// Declares an enum whose variants are stored and shown as fixed words, and read in any letter
/// case. The calling crate must depend on `serde`, `strum` and `utoipa`.
#[macro_export]
macro_rules! text_enum {
    (
        $(#[doc = $doc:expr])*
        $name:ident { $($(#[$variant_doc:meta])* $variant:ident = $text:tt),+ $(,)? }
    ) => {
        // Only rustdoc sees the doc comment, so that utoipa leaves it out of the OpenAPI document.
        $(#[cfg_attr(doc, doc = $doc)])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        #[derive(strum::Display, strum::EnumString, strum::IntoStaticStr, strum::VariantArray)]
        #[derive(serde::Serialize, serde::Deserialize, utoipa::ToSchema)]
        #[strum(ascii_case_insensitive, const_into_str)]
        #[strum(parse_err_ty = String, parse_err_fn = Self::not_one_of)]
        #[serde(into = "&'static str", try_from = "String")]
        pub enum $name {
            $(
                $(#[$variant_doc])*
                #[strum(serialize = $text)]
                #[schema(rename = $text)]
                $variant
            ),+
        }

        impl $name {
            pub const ALL: &[Self] = <Self as strum::VariantArray>::VARIANTS;

            pub const fn as_str(self) -> &'static str {
                self.into_str()
            }

            fn not_one_of(text: &str) -> String {
                format!("`{text}` is not one of: {}", [$($text),+].join(", "))
            }
        }

        impl TryFrom<String> for $name {
            type Error = String;

            fn try_from(text: String) -> std::result::Result<Self, String> {
                text.parse()
            }
        }
    };
}

#[cfg(test)]
mod tests {
    use serde_json::json;
    use utoipa::{PartialSchema, ToSchema};

    text_enum! {
        /// This is not in the schema.
        Sample {
            /// Nor is this.
            First = "not-null",
            Second = "TABLE_DROP",
        }
    }

    #[test]
    fn a_variant_is_written_as_its_word() {
        assert_eq!(Sample::ALL, [Sample::First, Sample::Second]);
        assert_eq!(Sample::First.as_str(), "not-null");
        assert_eq!(Sample::Second.to_string(), "TABLE_DROP");
        assert_eq!(json!(Sample::ALL), json!(["not-null", "TABLE_DROP"]));
    }

    #[test]
    fn a_word_is_read_in_any_letter_case() {
        let from_json =
            |word| serde_json::from_value::<Sample>(json!(word)).map_err(|error| error.to_string());
        let refusal = "`First` is not one of: not-null, TABLE_DROP".to_owned();
        for (word, expected) in [
            ("NOT-null", Ok(Sample::First)),
            ("table_drop", Ok(Sample::Second)),
            ("First", Err(refusal)),
        ] {
            assert_eq!(word.parse(), expected);
            assert_eq!(from_json(word), expected);
        }
    }

    #[test]
    fn the_schema_lists_the_words_and_nothing_else() {
        let expected = json!({"type": "string", "enum": ["not-null", "TABLE_DROP"]});
        assert_eq!(json!(Sample::schema()), expected);
        assert_eq!(Sample::name(), "Sample");
    }
}
