"""A team's month with real engines, held against a plain model after each step."""
