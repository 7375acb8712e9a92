//! Authentication: icefront's own tokens, external issuers and sign-in.

mod acting;
mod issuers;
mod sign_in;
mod tokens;
