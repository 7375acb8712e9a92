"""One adapter for each engine, so that a test is written once and run in all three."""
