//! How a request's type is read from its query or its body, written there, and described.

use std::fmt;
use std::str::FromStr;

use icefront_core::catalog::{Ident, ObjectPath};
use icefront_core::error::{Error, Result};
use icefront_core::grants::Privilege;
use icefront_core::protocol::json::{Body, to_json};
use icefront_core::protocol::path::Query;
use serde::Serialize;
use serde::de::DeserializeOwned;
use utoipa::openapi::path::{Operation, Parameter, ParameterBuilder, ParameterIn};
use utoipa::openapi::request_body::RequestBodyBuilder;
use utoipa::openapi::{Content, ObjectBuilder, Ref, RefOr, Required, Schema, Type};
use utoipa::{PartialSchema, ToSchema};

/// The named schemas that a document's operations refer to.
#[derive(Default)]
pub struct Schemas(pub Vec<(String, RefOr<Schema>)>);

impl Schemas {
    /// A JSON body of this type.
    pub fn content<T: ToSchema>(&mut self) -> Content {
        self.0.push((T::name().into(), T::schema()));
        T::schemas(&mut self.0);
        Content::new(Some(Ref::from_schema_name(T::name())))
    }
}

/// What an admin route takes, beside its path.
pub trait AdminInput: Sized {
    fn read(query: Query<'_>, body: &Body) -> Result<Self>;

    fn query(&self) -> Vec<(&'static str, String)> {
        Vec::new()
    }

    fn body(&self) -> String {
        String::new()
    }

    fn describe(_: &mut Operation, _: &mut Schemas) {}
}

pub struct Nothing;

impl AdminInput for Nothing {
    fn read(_: Query<'_>, _: &Body) -> Result<Self> {
        Ok(Self)
    }
}

/// A JSON body.
impl<T: Serialize + DeserializeOwned + ToSchema> AdminInput for T {
    fn read(_: Query<'_>, body: &Body) -> Result<Self> {
        body.decode()
    }

    fn body(&self) -> String {
        to_json(self)
    }

    fn describe(operation: &mut Operation, schemas: &mut Schemas) {
        // No body is read as one with no fields.
        let required = serde_json::from_str::<T>("{}")
            .is_err()
            .then_some(Required::True);
        let body = RequestBodyBuilder::new()
            .content("application/json", schemas.content::<T>())
            .required(required);
        operation.request_body = Some(body.build().into());
    }
}

/// Declares a query string, in which each field is a [`Param`].
macro_rules! query {
    ($name:ident { $($(#[doc = $doc:literal])* $field:ident: $type:ty),+ $(,)? }) => {
        pub struct $name {
            $($(#[doc = $doc])* pub $field: $type),+
        }

        impl crate::admin::AdminInput for $name {
            fn read(query: icefront_core::protocol::path::Query<'_>, _: &icefront_core::protocol::json::Body) -> icefront_core::error::Result<Self> {
                Ok(Self { $($field: crate::admin::Param::read(query, stringify!($field).trim_start_matches("r#"))?),+ })
            }

            fn query(&self) -> Vec<(&'static str, String)> {
                let fields = [$((stringify!($field).trim_start_matches("r#"), crate::admin::Param::values(&self.$field))),+];
                fields.into_iter().flat_map(|(name, values)| values.into_iter().map(move |value| (name, value))).collect()
            }

            fn describe(operation: &mut utoipa::openapi::path::Operation, _: &mut crate::admin::Schemas) {
                let fields = [$(crate::admin::parameter::<$type>(stringify!($field).trim_start_matches("r#"), concat!($($doc),*)).into()),+];
                operation.parameters.get_or_insert_default().extend(fields);
            }
        }
    };
}

pub(super) use query;

/// One parameter of a query string.
pub trait Param: Sized {
    const REQUIRED: bool = false;

    fn read(query: Query<'_>, name: &str) -> Result<Self>;
    fn values(&self) -> Vec<String>;
    fn schema() -> RefOr<Schema>;
}

pub fn parameter<T: Param>(name: &str, description: &str) -> Parameter {
    ParameterBuilder::new()
        .name(name)
        .parameter_in(ParameterIn::Query)
        .description(Some(description.trim()).filter(|text| !text.is_empty()))
        .required(if T::REQUIRED {
            Required::True
        } else {
            Required::False
        })
        .schema(Some(T::schema()))
        .build()
}

impl<T: FromStr<Err: fmt::Display> + fmt::Display + PartialSchema> Param for Option<T> {
    fn read(query: Query<'_>, name: &str) -> Result<Self> {
        query.parse(name)
    }

    fn values(&self) -> Vec<String> {
        self.iter().map(T::to_string).collect()
    }

    fn schema() -> RefOr<Schema> {
        T::schema()
    }
}

macro_rules! required_params {
    ($($type:ty),+) => {$(
        impl Param for $type {
            const REQUIRED: bool = true;

            fn read(query: Query<'_>, name: &str) -> Result<Self> {
                let given = query.parse::<Self>(name)?.filter(|value| !value.as_str().is_empty());
                given.ok_or_else(|| Error::bad_request(format!("The query parameter `{name}` is missing")))
            }

            fn values(&self) -> Vec<String> {
                vec![self.as_str().to_owned()]
            }

            fn schema() -> RefOr<Schema> {
                <Self as PartialSchema>::schema()
            }
        }
    )+};
}

required_params!(String, Privilege);

macro_rules! repeated_params {
    ($($type:ty),+) => {$(
        impl Param for $type {
            fn read(query: Query<'_>, name: &str) -> Result<Self> {
                query.all(name).map(Self::from)
            }

            fn values(&self) -> Vec<String> {
                self.to_vec()
            }

            fn schema() -> RefOr<Schema> {
                <Self as PartialSchema>::schema()
            }
        }
    )+};
}

repeated_params!(Vec<String>, ObjectPath);

/// The names of a dataset, which cannot be left out.
impl Param for Ident {
    const REQUIRED: bool = true;

    fn read(query: Query<'_>, name: &str) -> Result<Self> {
        Self::from_path(&query.all(name)?)
    }

    fn values(&self) -> Vec<String> {
        self.path().map(str::to_owned).collect()
    }

    fn schema() -> RefOr<Schema> {
        <ObjectPath as PartialSchema>::schema()
    }
}

impl Param for bool {
    fn read(query: Query<'_>, name: &str) -> Result<Self> {
        query.flag(name)
    }

    fn values(&self) -> Vec<String> {
        vec![self.to_string()]
    }

    fn schema() -> RefOr<Schema> {
        ObjectBuilder::new()
            .schema_type(Type::Boolean)
            .default(Some(false.into()))
            .into()
    }
}

/// A number from 1 to `MAX`.
#[derive(Clone, Copy)]
pub struct Count<const DEFAULT: u32, const MAX: u32>(pub u32);

impl<const DEFAULT: u32, const MAX: u32> Count<DEFAULT, MAX> {
    pub fn most() -> Self {
        Self(MAX)
    }
}

/// How many rows a page has.
pub type Limit = Count<100, 1000>;

impl<const DEFAULT: u32, const MAX: u32> Param for Count<DEFAULT, MAX> {
    fn read(query: Query<'_>, name: &str) -> Result<Self> {
        let count = u32::try_from(query.parse(name)?.unwrap_or(i64::from(DEFAULT)))
            .ok()
            .filter(|count| (1..=MAX).contains(count));
        count
            .map(Self)
            .ok_or_else(|| Error::bad_request(format!("`{name}` is from 1 to {MAX}")))
    }

    fn values(&self) -> Vec<String> {
        vec![self.0.to_string()]
    }

    fn schema() -> RefOr<Schema> {
        let number = ObjectBuilder::new()
            .schema_type(Type::Integer)
            .minimum(Some(1))
            .maximum(Some(MAX));
        number.default(Some(DEFAULT.into())).into()
    }
}
