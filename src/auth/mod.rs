//! Authentication: who is asking.
//!
//! A service gets one of the gateway's own tokens for its client secret. A person brings a token
//! from an outside issuer, and can sign in there through the gateway. What either may do is
//! decided in `authorize`.

mod authenticator;
mod claims;
mod diagnosis;
mod discovery;
mod flows;
mod invalid_token;
mod issuer;
mod keys;
mod loopback;
pub mod messages;
mod own_claims;
pub mod secrets;
mod sign_in;
mod throttle;
mod tokens;

pub use self::authenticator::{Authenticator, ClientCredentials, TokenRequest};
pub use self::flows::OAuthClient;
pub use self::keys::Keys;
pub use self::tokens::Tokens;
