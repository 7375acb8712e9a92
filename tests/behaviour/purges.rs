//! What icefront deletes, and what it leaves.
