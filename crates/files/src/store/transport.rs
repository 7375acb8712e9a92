//! Sends `object_store`'s requests with the gateway's HTTP client.

use std::fmt;
use std::sync::Arc;

use http::header::CONTENT_LENGTH;
use http::{Method, Response};
use http_body_util::BodyExt;
use icefront_upstream::http::{Http, Reply};
use object_store::ClientOptions;
use object_store::client::{
    HttpClient, HttpConnector, HttpError, HttpRequest, HttpResponse, HttpService,
};

use super::errors::SendError;
use super::keys;
use super::s3::S3Bucket;

/// The HTTP client of one bucket.
#[derive(Clone)]
pub(super) struct Transport {
    pub http: Http,
    /// Addresses and signs the requests, if the bucket is in S3.
    pub s3: Option<Arc<S3Bucket>>,
}

impl fmt::Debug for Transport {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Transport")
    }
}

impl HttpConnector for Transport {
    fn connect(&self, _options: &ClientOptions) -> object_store::Result<HttpClient> {
        Ok(HttpClient::new(self.clone()))
    }
}

#[async_trait::async_trait]
impl HttpService for Transport {
    async fn call(&self, request: HttpRequest) -> Result<HttpResponse, HttpError> {
        let (head, body) = request.into_parts();
        let body = body.collect().await?.to_bytes();
        let query = head.uri.query().unwrap_or_default();
        let mut target = keys::restore_in_url(head.uri.path());
        if !query.is_empty() {
            target = format!("{target}?{query}");
        }

        let reply = if let Some(bucket) = &self.s3 {
            bucket.send(&self.http, &head, &target, body).await?
        } else {
            let scheme = head.uri.scheme_str().unwrap_or_default();
            let host = head.uri.authority().map_or("", |host| host.as_str());
            let url = format!("{scheme}://{host}{target}");
            let sending = self
                .http
                .send(head.method.clone(), &url, head.headers, body);
            sending.await.map_err(SendError::from)?
        };
        let is_listing = query.split('&').any(|pair| pair == "list-type=2");
        Ok(to_response(reply, &head.method, is_listing)?)
    }
}

fn to_response(reply: Reply, method: &Method, is_listing: bool) -> Result<HttpResponse, SendError> {
    let Reply {
        status,
        mut headers,
        mut body,
        ..
    } = reply;
    if status.is_redirection() {
        return Err(SendError::Redirected(status));
    }
    if is_listing && status.is_success() {
        let escaped = keys::escape_listing(&body);
        body = escaped
            .map_err(|error| SendError::BadListing(error.to_string()))?
            .into();
    }
    if method != Method::HEAD {
        headers.insert(CONTENT_LENGTH, body.len().into());
    }

    let mut response = Response::new(body.into());
    *response.status_mut() = status;
    *response.headers_mut() = headers;
    Ok(response)
}
