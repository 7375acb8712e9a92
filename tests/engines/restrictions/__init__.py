"""Row filters, masks, acting for a user, and erasure, with real engines."""
