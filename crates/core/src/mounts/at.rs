//! [`At`], the part of a warehouse's name after `@`.

use crate::catalog::ObjectId;
use crate::time::{Millis, Time};

/// What a mount shows in place of today's catalog.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum At {
    Time(Millis),
    Branch(ObjectId),
}

impl At {
    /// Reads a time, or a date, which means its start in UTC.
    pub fn time_in(text: &str) -> Option<Millis> {
        let time = text
            .parse()
            .or_else(|_| format!("{text}T00:00:00Z").parse());
        time.ok().map(|Time(at)| at)
    }

    /// Splits a route's prefix into that of the plain mount, and what [`Self::suffix`] has added.
    pub fn split_prefix(prefix: &str) -> (&str, Option<Self>) {
        let Some((plain, suffix)) = prefix
            .split_once('-')
            .filter(|(_, suffix)| suffix.starts_with(['t', 'r']))
        else {
            return (prefix, None);
        };
        let at = match suffix.split_at(1) {
            ("t", millis) => millis.parse().ok().map(Millis).map(Self::Time),
            (_, id) => id.parse().ok().map(Self::Branch),
        };
        // One that does not parse looks like any unknown one.
        (plain, at.or(Some(Self::Branch(ObjectId::MAX))))
    }

    /// What a mount adds to its prefix. Its letter is no digit of a UUID.
    pub fn suffix(at: Option<Self>) -> String {
        match at {
            None => String::new(),
            Some(Self::Time(at)) => format!("-t{}", at.0),
            Some(Self::Branch(id)) => format!("-r{id}"),
        }
    }
}
