//! Iceberg's Java client finds a header only if it is spelt exactly `ETag`, and hyper writes names
//! in lower case.
//!
//! hyper keeps the spelling of a message that it has parsed, in an extension of a private type. So
//! one response is parsed at the start, and its extensions are copied into responses for Java.

use bytes::Bytes;
use http::Extensions;
use http_body_util::Empty;
use hyper_util::rt::TokioIo;
use tokio::io::{AsyncReadExt, AsyncWriteExt};

/// Returns the extensions that make hyper write `ETag` in that case.
pub async fn etag_extensions() -> anyhow::Result<Extensions> {
    let (client_end, mut server_end) = tokio::io::duplex(1024);
    let mut builder = hyper::client::conn::http1::Builder::new();
    let (mut sender, connection) = builder
        .preserve_header_case(true)
        .handshake(TokioIo::new(client_end))
        .await?;
    let answer = async {
        server_end.read_u8().await?;
        server_end
            .write_all(b"HTTP/1.1 204 No Content\r\nETag: x\r\nconnection: close\r\n\r\n")
            .await
    };
    let (response, _, answered) = tokio::join!(
        sender.send_request(http::Request::new(Empty::<Bytes>::new())),
        connection,
        answer
    );
    answered?;
    Ok(response?.into_parts().0.extensions)
}
