//! The part of Avro that manifests and manifest lists use.
//!
//! Apache's decoder believes every count and length in a file, refuses names that are not ASCII,
//! and builds a tree for each record. This one reads a writer's input, in place.

mod container;
mod decode;
mod encode;
mod schema;

pub(crate) use self::container::{Block, Container, Header};
pub(crate) use self::decode::Decoder;
pub(crate) use self::encode::Encoder;
pub(crate) use self::schema::Schema;
