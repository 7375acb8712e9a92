//! Authentication: icefront's own tokens, external issuers and sign-in.

mod issuers;
mod sign_in;
mod tokens;
