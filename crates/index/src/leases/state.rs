//! What one replica knows by its polls: its lease, which tables are busy, and who else is serving.
//!
//! Nothing here reads a clock or the Index, so the model in `model.rs` runs this very code.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::time::Duration;

use icefront_core::catalog::ObjectId;
use uuid::Uuid;

use super::clock::Moment;
use crate::tables::last_intents::{LastIntent, TableVersion};
use crate::tables::replicas::Announcement;

/// A table is quiet again once it has had no intent for this long.
const QUIET_AFTER: Duration = Duration::from_secs(5);
/// How often a replica writes its row, if it has nothing new to say.
pub const HEARTBEAT: Duration = Duration::from_secs(1);
/// A replica whose row has not changed for this long is taken to have stopped.
const SILENT_AFTER: Duration = Duration::from_secs(3);
/// How long past its `max_staleness` a silent replica's row is kept.
const KEEP_SILENT: Duration = Duration::from_secs(10);

/// The term is at least this many round trips: the next poll must be sent and answered within it,
/// after this one has brought its changes.
const ROUND_TRIPS_PER_TERM: u32 = 4;
const MAX_TERM: Duration = Duration::from_secs(2);
/// The round trip is the median of this many polls.
const MEASURED_POLLS: usize = 9;

/// The answer to one poll.
pub struct Poll {
    pub sent: Moment,
    pub received: Moment,
    /// The term in this replica's own row, if the Index has that row.
    pub announced_term: Option<Duration>,
    pub others: Vec<Announcement>,
    pub last_sweep: i64,
    /// The tables that are busy, and those made quiet after the [`LeaseState::last_sweep`] that the
    /// poll asked with.
    pub tables: Vec<LastIntent>,
}

/// What a load needs to know in order not to ask the Index.
#[derive(Clone, Default)]
pub struct Lease {
    until: Moment,
    /// The version of each table that has had an intent since the replica started. A busy one has
    /// `None`.
    tables: imbl::HashMap<ObjectId, Option<TableVersion>>,
}

impl Lease {
    pub fn holds_at(&self, now: Moment) -> bool {
        now < self.until
    }

    /// Returns a quiet table's version, or `None` for a busy one.
    pub fn table_version(&self, dataset: ObjectId) -> Option<TableVersion> {
        match self.tables.get(&dataset) {
            Some(known) => *known,
            None => Some(TableVersion::UNTOUCHED),
        }
    }
}

struct BusyTable {
    intent: LastIntent,
    /// By then the Index had the start of this busy period. So did each poll sent later, by anyone.
    period_seen: Moment,
    /// When the table was last seen to get a new intent, or was last proposed for a sweep.
    active_at: Moment,
    /// When the Index was last known to have it as busy.
    seen: Moment,
}

struct OtherReplica {
    announcement: Announcement,
    /// When its row was last seen to change.
    heard: Moment,
}

pub struct LeaseState {
    pub lease: Lease,
    /// The term that this replica wants its row to have.
    pub term: Duration,
    /// The latest sweep whose tables this replica has been told. `None` before its first poll.
    pub last_sweep: Option<i64>,
    /// The last version that was given to a table whose real one is not known.
    made_up_version: i64,
    /// When it sent the last announcement that reached the Index.
    announced_at: Option<Moment>,
    min_term: Duration,
    round_trips: VecDeque<Duration>,
    busy: BTreeMap<ObjectId, BusyTable>,
    others: BTreeMap<Uuid, OtherReplica>,
}

impl LeaseState {
    /// With a `min_term` of zero, the replica takes no leases.
    pub fn new(min_term: Duration) -> Self {
        Self {
            lease: Lease::default(),
            term: min_term,
            last_sweep: None,
            made_up_version: i64::MIN,
            announced_at: None,
            min_term,
            round_trips: VecDeque::new(),
            busy: BTreeMap::new(),
            others: BTreeMap::new(),
        }
    }

    /// Takes a new lease. Polls must come in their order, each after its version was published.
    pub fn apply(&mut self, poll: &Poll) {
        self.apply_tables(poll);
        self.apply_others(poll);
        self.adapt_term(poll);

        // A writer waits for the term in the row. A shorter one counts here before it is announced,
        // and a longer one only afterwards. The hundredth allows for clocks of different speeds.
        let announced = poll.announced_term.filter(|_| self.is_listed(poll));
        let term = announced.unwrap_or_default().min(self.term);
        self.lease.until = poll.sent + term.mul_f64(0.99);
    }

    /// Whether writers will find this replica for as long as it goes by this poll. Its row must be
    /// there, and too recent for others to remove it meanwhile.
    pub fn is_listed(&self, poll: &Poll) -> bool {
        let is_recent = |at: Moment| poll.sent.since(at) + MAX_TERM < KEEP_SILENT;
        poll.announced_term.is_some() && self.announced_at.is_some_and(is_recent)
    }

    /// Notes that the Index has stored an announcement that was sent at this moment.
    pub fn note_announced(&mut self, sent: Moment) {
        self.announced_at = Some(sent);
    }

    /// Notes that the Index is there but takes no writes, as when its disk is full. No replica can
    /// then keep its row or remove another's, so the silence of all counts for nothing.
    pub fn note_refused(&mut self, sent: Moment, now: Moment) {
        self.announced_at = Some(sent);
        for other in self.others.values_mut() {
            other.heard = now;
        }
    }

    /// Gives up the lease for good.
    pub fn resign(&mut self) {
        self.min_term = Duration::ZERO;
        self.term = Duration::ZERO;
        self.lease.until = Moment::default();
    }

    fn apply_tables(&mut self, poll: &Poll) {
        for intent in &poll.tables {
            // This replica's own intent may be newer than the poll.
            let known = self.busy.get(&intent.dataset);
            if known.is_some_and(|known| known.seen > poll.sent) {
                continue;
            }
            if intent.is_busy {
                self.note_intent(*intent, poll.received);
            } else {
                self.make_quiet(intent);
            }
        }

        // If a busy table is missing, its version is not known. It was removed, or its sweep was
        // passed over above, or the Index has gone back.
        let gone = self.busy.values().filter(|known| known.seen < poll.sent);
        for intent in gone.map(|known| known.intent).collect::<Vec<_>>() {
            self.made_up_version += 1;
            let version = TableVersion(self.made_up_version);
            self.make_quiet(&LastIntent { version, ..intent });
        }
        self.last_sweep = Some(poll.last_sweep);
    }

    fn make_quiet(&mut self, intent: &LastIntent) {
        self.busy.remove(&intent.dataset);
        self.lease
            .tables
            .insert(intent.dataset, Some(intent.version));
    }

    /// Notes that the Index had this intent by `now`. Returns the moment since which it is known to
    /// have had the table as busy, without a break.
    pub fn note_intent(&mut self, intent: LastIntent, now: Moment) -> Moment {
        let known = self.busy.entry(intent.dataset).or_insert_with(|| {
            self.lease.tables.insert(intent.dataset, None);
            BusyTable {
                intent,
                period_seen: now,
                active_at: now,
                seen: now,
            }
        });
        if known.intent.busy_period != intent.busy_period {
            known.period_seen = now;
        }
        if known.intent.version != intent.version {
            known.active_at = now;
        }
        known.intent = intent;
        known.seen = now;
        known.period_seen
    }

    /// Returns up to `limit` busy tables that have had no intent for a while. Each is proposed
    /// again only after another such while.
    pub fn tables_to_sweep(&mut self, now: Moment, limit: usize) -> Vec<LastIntent> {
        let idle = self
            .busy
            .values_mut()
            .filter(|known| now.since(known.active_at) > QUIET_AFTER);
        let propose = |known: &mut BusyTable| {
            known.active_at = now;
            known.intent
        };
        idle.take(limit).map(propose).collect()
    }

    /// Forgets the tables that no longer exist, once they outnumber the `existing` ones.
    pub fn forget_removed(&mut self, existing: usize, exists: impl Fn(ObjectId) -> bool) {
        if self.lease.tables.len() > 2 * (existing + self.busy.len()) {
            let is_needed = |id: &ObjectId, version: &Option<_>| version.is_none() || exists(*id);
            self.lease.tables.retain(is_needed);
        }
    }

    fn apply_others(&mut self, poll: &Poll) {
        let present: BTreeSet<_> = poll.others.iter().map(|other| other.replica).collect();
        self.others.retain(|replica, _| present.contains(replica));

        for announcement in poll.others.iter().copied() {
            let known = self.others.get(&announcement.replica);
            if known.is_none_or(|known| known.announcement.beat != announcement.beat) {
                let heard = poll.received;
                let other = OtherReplica {
                    announcement,
                    heard,
                };
                self.others.insert(announcement.replica, other);
            }
        }
    }

    /// Lists the other replicas, as of the last poll.
    pub fn others(&self) -> impl Iterator<Item = Announcement> {
        self.others.values().map(|other| other.announcement)
    }

    /// Whether a replica's row has been like this for so long that the replica must have stopped.
    pub fn is_silent(&self, other: &Announcement, now: Moment) -> bool {
        self.others.get(&other.replica).is_some_and(|known| {
            known.announcement.beat == other.beat && now.since(known.heard) > SILENT_AFTER
        })
    }

    /// Lists the replicas that have been silent for so long that they serve no more.
    pub fn departed(&self, now: Moment) -> Vec<Announcement> {
        let has_departed = |other: &&OtherReplica| {
            now.since(other.heard) > other.announcement.max_staleness + KEEP_SILENT
        };
        let departed = self.others.values().filter(has_departed);
        departed.map(|other| other.announcement).collect()
    }

    /// Lets the term follow the round trip. It changes only once the row has the last one, so that
    /// no announcement on its way can be shorter than a lease.
    fn adapt_term(&mut self, poll: &Poll) {
        self.round_trips.push_front(poll.received.since(poll.sent));
        self.round_trips.truncate(MEASURED_POLLS);
        let is_measured = self.round_trips.len() == MEASURED_POLLS;
        if self.min_term.is_zero() || !is_measured || poll.announced_term != Some(self.term) {
            return;
        }

        let mut sorted = Vec::from(self.round_trips.clone());
        sorted.sort_unstable();
        let needed = (sorted[sorted.len() / 2] * ROUND_TRIPS_PER_TERM).min(MAX_TERM);
        let wanted = needed.mul_f64(1.25).max(self.min_term);
        if needed > self.term || wanted < self.term.mul_f64(0.7) || wanted == self.min_term {
            // The row has whole milliseconds.
            self.term = Duration::from_millis(wanted.as_millis().try_into().unwrap_or(u64::MAX));
        }
    }
}
