"""Compares icefront with its peers under wrk, interleaved, and prints ratios. Needs Linux, wrk and nginx."""
