//! What a shared engine may read.
