//! Authorization: what each request takes, and what no request may do.

mod guards;
mod privileges;
mod quotas;
#[allow(clippy::too_many_lines, reason = "its functions are tables of cases")]
mod routes;
