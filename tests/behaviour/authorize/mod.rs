//! Authorization: what each request takes, and what no request may do.

mod guards;
mod privileges;
mod quotas;
mod routes;
