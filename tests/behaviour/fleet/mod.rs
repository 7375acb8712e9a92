//! The operator's commands, which work on the Index and the upstream directly.

mod adopt;
