//! Commits that land after icefront has stopped waiting for them.
