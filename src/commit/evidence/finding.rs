//! What the upstream can show of a commit, and how the findings for its tables add up.

/// What the upstream shows of a commit, or of its part in one table.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Finding {
    Landed,
    /// It has not landed so far, and still may.
    NotYet,
    /// It has not landed, and cannot. Only this allows a refusal.
    Never,
    /// Nothing shows whether it has landed, and it still may.
    Unclear,
    /// It can no longer land. If it did, the evidence is gone.
    Untraceable,
    /// The upstream or the Index gave no usable answer.
    CouldNotAsk,
}

impl Finding {
    /// The finding for a whole commit, from those for its tables. A commit lands whole, so one
    /// clear finding speaks for the tables whose evidence is gone.
    pub(super) fn combine(findings: &[Self]) -> Self {
        let any = |wanted| findings.contains(&wanted);
        if any(Self::CouldNotAsk) {
            return Self::CouldNotAsk;
        }

        if any(Self::Landed) {
            // With a finding that contradicts it, the commit was seen half-way, or the upstream's
            // transactions are not atomic.
            if any(Self::NotYet) {
                Self::Unclear
            } else if any(Self::Never) {
                Self::Untraceable
            } else {
                Self::Landed
            }
        } else if any(Self::Never) {
            Self::Never
        } else if any(Self::NotYet) {
            Self::NotYet
        } else if any(Self::Unclear) {
            Self::Unclear
        } else {
            Self::Untraceable
        }
    }
}

#[cfg(test)]
mod tests {
    use super::Finding::{self, CouldNotAsk, Landed, Never, NotYet, Unclear, Untraceable};

    #[test]
    fn the_findings_for_a_commits_tables_add_up() {
        let cases: &[(&[Finding], Finding)] = &[
            (&[], Untraceable),
            (&[Landed, Landed], Landed),
            (&[Landed, Untraceable], Landed),
            (&[Landed, Unclear], Landed),
            (&[Never, Untraceable], Never),
            (&[Never, NotYet], Never),
            (&[NotYet, Unclear], NotYet),
            (&[Unclear, Untraceable], Unclear),
            // A commit that shows in any table is never rejected.
            (&[Landed, NotYet], Unclear),
            (&[Landed, Never], Untraceable),
            (&[Landed, Never, NotYet], Unclear),
            // Nothing is concluded while a table cannot be asked.
            (&[Landed, CouldNotAsk], CouldNotAsk),
            (&[Never, CouldNotAsk], CouldNotAsk),
        ];
        for (findings, expected) in cases {
            assert_eq!(Finding::combine(findings), *expected, "{findings:?}");
        }
    }
}
