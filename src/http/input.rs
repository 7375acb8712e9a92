//! What an admin route takes beside its path: [`Nothing`], a [`Query`] string or a [`Json`] body.

use std::marker::PhantomData;

use icefront_core::error::{Error, Result};
use icefront_core::protocol::json::to_json;
use icefront_core::protocol::path;
use serde::Serialize;
use serde::de::DeserializeOwned;
use utoipa::openapi::path::Operation;
use utoipa::openapi::request_body::RequestBodyBuilder;
use utoipa::openapi::{Content, Ref, RefOr, Required, Schema};
use utoipa::{IntoParams, ToSchema};

use super::request::RouteInput;
use super::response::JSON;

/// The named schemas that an OpenAPI document's operations refer to.
#[derive(Default)]
pub struct Schemas(pub Vec<(String, RefOr<Schema>)>);

impl Schemas {
    /// Adds a type's schemas, and describes a JSON body of that type.
    pub fn content<T: ToSchema>(&mut self) -> Content {
        self.0.push((T::name().into(), T::schema()));
        T::schemas(&mut self.0);
        Content::new(Some(Ref::from_schema_name(T::name())))
    }
}

/// Where in a request a value travels. The server reads it, the command line writes it, and the
/// OpenAPI document describes it.
pub trait Input {
    type Value;

    fn read(request: &RouteInput<'_>) -> Result<Self::Value>;

    /// The query string of a request with this value.
    fn query(_: &Self::Value) -> anyhow::Result<String> {
        Ok(String::new())
    }

    /// The body of a request with this value.
    fn body(_: &Self::Value) -> String {
        String::new()
    }

    fn describe(_: &mut Operation, _: &mut Schemas) {}
}

pub struct Nothing;

impl Input for Nothing {
    type Value = ();

    fn read(_: &RouteInput<'_>) -> Result<()> {
        Ok(())
    }
}

/// A query string with a parameter for each field of `T`. A list is its parameter, repeated.
pub struct Query<T>(PhantomData<T>);

impl<T: Serialize + DeserializeOwned + IntoParams> Input for Query<T> {
    type Value = T;

    fn read(request: &RouteInput<'_>) -> Result<T> {
        read_query(request.query.0)
    }

    fn query(value: &T) -> anyhow::Result<String> {
        Ok(serde_html_form::to_string(value)?)
    }

    fn describe(operation: &mut Operation, _: &mut Schemas) {
        let parameters = T::into_params(|| None).into_iter().map(Into::into);
        operation
            .parameters
            .get_or_insert_default()
            .extend(parameters);
    }
}

fn read_query<T: DeserializeOwned>(query: &str) -> Result<T> {
    // The library would read a broken escape as other text, which could name another object.
    path::decode(query)?;

    let parameters = serde_html_form::Deserializer::from_bytes(query.as_bytes());
    let error = match serde_path_to_error::deserialize(parameters) {
        Ok(value) => return Ok(value),
        Err(error) => error,
    };

    let why = error.inner();
    let Some(name) = error.path().iter().next().map(ToString::to_string) else {
        return Err(Error::bad_request(format!("Invalid query: {why}")));
    };
    Err(Error::bad_request(
        match path::Query(query).all(&name)?.len() {
            times @ 2.. => {
                format!("Invalid query parameter `{name}`, which is given {times} times: {why}")
            }
            _ => format!("Invalid query parameter `{name}`: {why}"),
        },
    ))
}

/// A JSON body.
pub struct Json<T>(PhantomData<T>);

impl<T: Serialize + DeserializeOwned + ToSchema> Input for Json<T> {
    type Value = T;

    fn read(request: &RouteInput<'_>) -> Result<T> {
        request.body.decode()
    }

    fn body(value: &T) -> String {
        to_json(value)
    }

    fn describe(operation: &mut Operation, schemas: &mut Schemas) {
        // A request with no body is read as `{}`.
        let is_required = serde_json::from_str::<T>("{}").is_err();
        let body = RequestBodyBuilder::new()
            .content(JSON, schemas.content::<T>())
            .required(is_required.then_some(Required::True));
        operation.request_body = Some(body.build().into());
    }
}

/// A query string and a body.
impl<Q: Input, B: Input> Input for (Q, B) {
    type Value = (Q::Value, B::Value);

    fn read(request: &RouteInput<'_>) -> Result<Self::Value> {
        Ok((Q::read(request)?, B::read(request)?))
    }

    fn query((query, _): &Self::Value) -> anyhow::Result<String> {
        Q::query(query)
    }

    fn body((_, body): &Self::Value) -> String {
        B::body(body)
    }

    fn describe(operation: &mut Operation, schemas: &mut Schemas) {
        Q::describe(operation, schemas);
        B::describe(operation, schemas);
    }
}

#[cfg(test)]
mod tests {
    use icefront_core::catalog::ObjectPath;
    use serde::Deserialize;

    use super::*;
    use crate::http::query::{self, Count};

    #[derive(Deserialize)]
    struct Example {
        #[serde(deserialize_with = "query::non_empty")]
        q: String,
        #[serde(default)]
        on: ObjectPath,
        key: Option<String>,
        #[serde(default, deserialize_with = "query::flag")]
        below: bool,
        #[serde(default)]
        limit: Count<5, 10>,
    }

    #[test]
    fn a_query_is_read_as_clients_write_it() {
        for (query, expected) in [
            ("q=x", "x [] None false 5"),
            ("q=a+b%2B&on=main", r#"a b+ ["main"] None false 5"#),
            ("on=a&q=x&on=b.c&other=1", r#"x ["a", "b.c"] None false 5"#),
            ("q=x&on=", r#"x [""] None false 5"#),
            ("q=x&key=", r#"x [] Some("") false 5"#),
            ("q=x&key=k&below=True&limit=10", r#"x [] Some("k") true 10"#),
        ] {
            let Example {
                q,
                on,
                key,
                below,
                limit,
            } = read_query(query).unwrap();
            let found = format!("{q} {:?} {key:?} {below} {}", on.0, limit.0);
            assert_eq!(found, expected, "{query}");
        }
    }

    #[test]
    fn a_mistake_in_a_query_names_its_parameter() {
        for (query, expected) in [
            ("", "missing field `q`"),
            ("q=", "`q`: it is empty"),
            ("q=x&q=y", "`q`, which is given 2 times"),
            ("q=x&key=a&key=b", "`key`, which is given 2 times"),
            ("q=x&below=yes", "`below`: it must be true or false"),
            ("q=x&limit=0", "`limit`: it is from 1 to 10"),
            ("q=x&limit=11", "`limit`: it is from 1 to 10"),
            ("q=x&limit=-1", "`limit`: it is from 1 to 10"),
            ("q=x&limit=many", "`limit`"),
            ("q=%FF", "%FF"),
        ] {
            let refusal = read_query::<Example>(query).err().expect(query).message;
            assert!(refusal.contains(expected), "{query}: {refusal}");
        }
    }
}
