//! The kinds of query parameter that serde does not know.

use serde::de::Error as _;
use serde::{Deserialize, Deserializer, Serialize};
use utoipa::openapi::{ObjectBuilder, RefOr, Schema, Type};
use utoipa::{PartialSchema, ToSchema};

/// Reads `true` or `false` in any letter case, since Python writes `True`.
pub fn flag<'de, D: Deserializer<'de>>(from: D) -> Result<bool, D::Error> {
    let text = String::deserialize(from)?.to_ascii_lowercase();
    text.parse()
        .map_err(|_| D::Error::custom(format!("it must be true or false, not {text:?}")))
}

/// Reads a text that must not be empty.
pub fn non_empty<'de, D: Deserializer<'de>>(from: D) -> Result<String, D::Error> {
    let text = String::deserialize(from)?;
    if text.is_empty() {
        return Err(D::Error::custom("it is empty"));
    }
    Ok(text)
}

/// Reads a number that may be left out. Without this, an empty one would count as left out too.
pub fn optional_number<'de, D: Deserializer<'de>, N: Deserialize<'de>>(
    from: D,
) -> Result<Option<N>, D::Error> {
    N::deserialize(from).map(Some)
}

/// A table or view, as its parameter given once for each name: `on=main&on=sales&on=orders`.
pub mod dataset {
    use icefront_core::catalog::Ident;
    use serde::de::Error as _;
    use serde::{Deserialize, Deserializer, Serializer};

    pub fn serialize<S: Serializer>(ident: &Ident, to: S) -> Result<S::Ok, S::Error> {
        to.collect_seq(ident.path())
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(from: D) -> Result<Ident, D::Error> {
        Ident::from_path(&Vec::<String>::deserialize(from)?).map_err(D::Error::custom)
    }
}

/// A number from 1 to `MAX`, which is `DEFAULT` if it is left out.
#[derive(Clone, Copy, Serialize, Deserialize)]
#[serde(try_from = "i64")]
pub struct Count<const DEFAULT: u32, const MAX: u32>(pub u32);

/// How many rows a page has.
pub type Limit = Count<100, 1000>;

impl<const DEFAULT: u32, const MAX: u32> Count<DEFAULT, MAX> {
    /// The largest that is allowed.
    pub fn most() -> Self {
        Self(MAX)
    }
}

impl<const DEFAULT: u32, const MAX: u32> Default for Count<DEFAULT, MAX> {
    fn default() -> Self {
        Self(DEFAULT)
    }
}

impl<const DEFAULT: u32, const MAX: u32> TryFrom<i64> for Count<DEFAULT, MAX> {
    type Error = String;

    fn try_from(number: i64) -> Result<Self, String> {
        match u32::try_from(number) {
            Ok(count) if (1..=MAX).contains(&count) => Ok(Self(count)),
            _ => Err(format!("it is from 1 to {MAX}")),
        }
    }
}

impl<const DEFAULT: u32, const MAX: u32> PartialSchema for Count<DEFAULT, MAX> {
    fn schema() -> RefOr<Schema> {
        ObjectBuilder::new()
            .schema_type(Type::Integer)
            .minimum(Some(1))
            .maximum(Some(MAX))
            .default(Some(DEFAULT.into()))
            .into()
    }
}

impl<const DEFAULT: u32, const MAX: u32> ToSchema for Count<DEFAULT, MAX> {}
