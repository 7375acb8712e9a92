//! Divides a stretch of time among parts that may overlap, so that no moment counts twice.

use std::time::Instant;

/// How many parts a stopwatch has. They are known by their numbers.
pub(super) const PARTS: usize = 7;

/// The nanoseconds that each part has been given.
pub(super) type Reading = [u64; PARTS];

/// Gives each moment to the part with the lowest number among those that are open, if any is.
pub(super) struct Stopwatch {
    /// The time before this has been given out.
    since: Instant,
    /// How many times each part has been opened and not yet closed.
    open: [u32; PARTS],
    spent: Reading,
}

impl Stopwatch {
    pub fn new(now: Instant) -> Self {
        Self {
            since: now,
            open: [0; PARTS],
            spent: [0; PARTS],
        }
    }

    pub fn open(&mut self, part: usize, now: Instant) {
        self.advance(now);
        self.open[part] += 1;
    }

    pub fn close(&mut self, part: usize, now: Instant) {
        self.advance(now);
        self.open[part] -= 1;
    }

    pub fn read(&mut self, now: Instant) -> Reading {
        self.advance(now);
        self.spent
    }

    /// Moves time from the part `from` to the parts of `claims`. What `from` had at the reading
    /// `before` stays with it, so claims beyond the rest are cut short.
    pub fn reassign(&mut self, from: usize, before: u64, claims: Reading) {
        let mut available = self.spent[from].saturating_sub(before);
        for (part, claim) in claims.into_iter().enumerate() {
            let moved = claim.min(available);
            available -= moved;
            self.spent[from] -= moved;
            self.spent[part] += moved;
        }
    }

    fn advance(&mut self, now: Instant) {
        // Another thread may have read the clock later, and come here first.
        let Some(passed) = now.checked_duration_since(self.since) else {
            return;
        };
        self.since = now;
        if let Some(part) = self.open.iter().position(|count| *count > 0) {
            self.spent[part] += u64::try_from(passed.as_nanos()).unwrap_or_default();
        }
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;

    /// Reads a stopwatch at 100 ns, after each part was open from one time to another.
    fn after(spans: &[(usize, u64, u64)]) -> Stopwatch {
        let start = Instant::now();
        let mut stopwatch = Stopwatch::new(start);
        for nanos in 0..=100 {
            let now = start + Duration::from_nanos(nanos);
            for &(part, from, to) in spans {
                if nanos == from {
                    stopwatch.open(part, now);
                } else if nanos == to {
                    stopwatch.close(part, now);
                }
            }
        }
        stopwatch.read(start + Duration::from_nanos(100));
        stopwatch
    }

    #[test]
    fn no_moment_counts_twice() {
        let cases: [(&[_], _); 5] = [
            (&[(0, 10, 20), (0, 30, 50)], [30, 0, 0]),
            (&[(0, 10, 40), (0, 20, 50), (0, 25, 30)], [40, 0, 0]),
            (&[(0, 10, 40), (1, 20, 30)], [30, 0, 0]),
            (&[(2, 0, 100), (1, 10, 40), (0, 30, 60)], [30, 20, 50]),
            (&[(1, 90, 500)], [0, 10, 0]),
        ];
        for (spans, expected) in cases {
            assert_eq!(after(spans).spent[..3], expected, "{spans:?}");
        }
    }

    #[test]
    fn reassigning_keeps_the_sum_and_what_came_before() {
        for (claims, expected) in [([10, 20], [10, 20, 70]), ([50, 50], [50, 10, 40])] {
            let mut stopwatch = after(&[(2, 0, 100)]);
            stopwatch.reassign(2, 40, [claims[0], claims[1], 0, 0, 0, 0, 0]);
            assert_eq!(stopwatch.spent[..3], expected);
        }
    }
}
