//! An external issuer, `corp`, whose tokens the tests sign themselves.

use jsonwebtoken::{EncodingKey, Header};

use super::{Client, World, json};

pub const SECRET: &str = "a shared secret of thirty-two bytes";

/// Returns a world that has the table `orders` and trusts the issuer `corp`.
pub async fn world_with_issuer(more: &[(&str, &str)]) -> World {
    let issuer = format!(
        "[{{name = 'corp', issuer = 'corp', audience = 'i', algorithms = ['HS256'], workspaces = ['*'], secret = '{SECRET}'}}]"
    );
    World::with_orders(&[&[("auth.issuers", &*issuer)], more].concat())
        .await
        .0
}

/// Returns a user of `corp`. `life` has its token's `iat` and `exp`, in seconds.
pub fn user_until(
    world: &World,
    subject: &str,
    groups: &[&str],
    life: std::ops::Range<i64>,
) -> Client {
    let claims = json!({"iss": "corp", "aud": "i", "sub": subject, "iat": life.start, "exp": life.end, "groups": groups});
    let key = EncodingKey::from_secret(SECRET.as_bytes()).unwrap();
    world
        .admin
        .bearing(&jsonwebtoken::encode(&Header::default(), &claims, &key).unwrap())
}
