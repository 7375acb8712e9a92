//! Every metric. No label holds a name that a user chose.

use std::sync::LazyLock;

use icefront_core::jobs::JobKind;
use icefront_core::rules::{RuleKind, RuleMode};
use prometheus::core::Collector;
use prometheus::local::{LocalHistogram, LocalIntCounter};
use prometheus::{
    Gauge, GaugeVec, HistogramOpts, HistogramVec, IntCounter, IntCounterVec, IntGauge, Opts,
    Registry, TextEncoder,
};

use super::trace::{Timing, Wait};
use crate::concurrency::PerThread;

pub static METRICS: LazyLock<Metrics> =
    LazyLock::new(|| Metrics::new().expect("metric names are valid and distinct"));

/// The bucket bounds of every histogram, in seconds.
const BUCKETS: &[f64] = &[
    0.000_025, 0.000_1, 0.000_25, 0.001, 0.002_5, 0.01, 0.025, 0.1, 0.25, 1.0, 2.5, 10.0, 30.0,
];

/// The process's metrics. Each one's help text, in `new`, says what it measures.
pub struct Metrics {
    registry: Registry,
    /// Each thread's observations by route, which are added to the registry at each scrape.
    routes: PerThread<foldhash::HashMap<&'static str, RouteMetrics>>,
    requests: IntCounterVec,
    request_seconds: HistogramVec,
    own_seconds: HistogramVec,
    upstream_seconds: HistogramVec,
    index_seconds: HistogramVec,
    store_seconds: HistogramVec,
    pub requests_in_flight: IntGauge,
    pub connections: IntGauge,
    pub upstream_failures: IntCounterVec,
    pub commits: IntCounterVec,
    pub rule_breaches: IntCounterVec,
    pub rebases: IntCounterVec,
    pub jobs: IntCounterVec,
    pub job_wait: GaugeVec,
    pub tables_failing: IntGauge,
    pub files_deleted: IntCounter,
    pub feed_readers: IntGauge,
    pub openlineage_datasets: IntCounterVec,
    pub webhook_deliveries: IntCounterVec,
    pub webhooks_failing: IntGauge,
    pub webhook_lag: Gauge,
    pub webhook_last_delivery: Gauge,
    pub resends: IntCounter,
    pub ledger_open: IntGauge,
    pub datasets: IntGauge,
    pub datasets_overdue: IntGauge,
    pub index_staleness: Gauge,
    pub index_errors: IntCounter,
    pub index_rewinds: IntCounter,
    pub index_checks: IntCounter,
    pub lease_term: Gauge,
    pub other_replicas: IntGauge,
    pub unconfirmed_changes: IntCounter,
    pub journal_lag: Gauge,
    pub events_written: IntCounter,
    pub events_lost: IntCounter,
    cache_hits: IntCounter,
    /// Each thread's cache hits since the last scrape.
    unreported_hits: PerThread<u64>,
    pub cache_misses: IntCounter,
    pub cache_bytes: IntGauge,
    pub cache_unrecorded_changes: IntCounter,
    pub answer_bytes: IntGauge,
    pub slow_clients_closed: IntCounter,
}

impl Metrics {
    #[expect(clippy::too_many_lines, reason = "one entry for each metric")]
    fn new() -> prometheus::Result<Self> {
        let registry = Registry::new();
        #[cfg(target_os = "linux")]
        registry.register(Box::new(
            prometheus::process_collector::ProcessCollector::for_self(),
        ))?;

        let counter = |name, help| register(&registry, IntCounter::new(name, help));
        let counter_vec = |name, help, labels: &[&str]| {
            register(&registry, IntCounterVec::new(Opts::new(name, help), labels))
        };
        let gauge = |name, help| register(&registry, IntGauge::new(name, help));
        let float_gauge = |name, help| register(&registry, Gauge::new(name, help));
        let histogram = |name, help| {
            let options = HistogramOpts::new(name, help).buckets(BUCKETS.to_vec());
            register(&registry, HistogramVec::new(options, &["route"]))
        };

        let metrics = Self {
            requests: counter_vec(
                "icefront_requests_total",
                "Requests answered.",
                &["route", "status"],
            )?,
            request_seconds: histogram(
                "icefront_request_seconds",
                "Time from a request's headers to its answer.",
            )?,
            own_seconds: histogram(
                "icefront_own_seconds",
                "The part of that time spent waiting for no one.",
            )?,
            upstream_seconds: histogram(
                "icefront_upstream_wait_seconds",
                "The part spent on the upstream, if any.",
            )?,
            index_seconds: histogram(
                "icefront_index_wait_seconds",
                "The part spent on the Index, if any.",
            )?,
            store_seconds: histogram(
                "icefront_store_wait_seconds",
                "The part spent on the object store and STS, if any.",
            )?,
            requests_in_flight: gauge("icefront_requests_in_flight", "Requests being worked on.")?,
            connections: gauge("icefront_connections", "Open client connections.")?,
            upstream_failures: counter_vec(
                "icefront_upstream_failures_total",
                "Upstream requests with no usable answer.",
                &["kind"],
            )?,
            commits: counter_vec(
                "icefront_commits_total",
                "Commits by the ledger status that this replica gave them.",
                &["status"],
            )?,
            rule_breaches: counter_vec(
                "icefront_rule_breaches_total",
                "Writes that broke a rule, by its kind and mode.",
                &["kind", "mode"],
            )?,
            rebases: counter_vec(
                "icefront_rebases_total",
                "Stale appends to tables that ask for rebasing, by how their rebase ended.",
                &["result"],
            )?,
            jobs: counter_vec(
                "icefront_jobs_total",
                "Jobs that ended in this process, by their status.",
                &["status"],
            )?,
            job_wait: register(
                &registry,
                GaugeVec::new(
                    Opts::new(
                        "icefront_job_wait_seconds",
                        "How long the oldest job of a kind has waited for a worker.",
                    ),
                    &["kind"],
                ),
            )?,
            tables_failing: gauge(
                "icefront_maintenance_failing_tables",
                "Tables with a standing setting whose last maintenance failed.",
            )?,
            files_deleted: counter(
                "icefront_maintenance_deleted_files_total",
                "Files that maintenance has deleted.",
            )?,
            feed_readers: gauge(
                "icefront_feed_readers",
                "Requests that read the feed or wait for a change.",
            )?,
            openlineage_datasets: counter_vec(
                "icefront_openlineage_datasets_total",
                "Inputs and outputs in OpenLineage events.",
                &["result"],
            )?,
            webhook_deliveries: counter_vec(
                "icefront_webhook_deliveries_total",
                "Attempts to deliver a change.",
                &["result"],
            )?,
            webhooks_failing: gauge(
                "icefront_webhooks_failing",
                "Webhooks whose last attempt failed.",
            )?,
            webhook_lag: float_gauge(
                "icefront_webhook_lag_seconds",
                "The age of the oldest change that a webhook is yet to deliver.",
            )?,
            webhook_last_delivery: float_gauge(
                "icefront_webhook_last_delivery_timestamp_seconds",
                "When any webhook last delivered a change.",
            )?,
            resends: counter(
                "icefront_commit_resends_total",
                "Commits recognised as resends.",
            )?,
            ledger_open: gauge(
                "icefront_ledger_open",
                "Commits past their deadline and still unsettled.",
            )?,
            datasets: gauge(
                "icefront_datasets",
                "Datasets in the snapshot, in any state.",
            )?,
            datasets_overdue: gauge(
                "icefront_datasets_overdue",
                "Creates and drops that the reconciler could not finish.",
            )?,
            index_staleness: float_gauge(
                "icefront_index_staleness_seconds",
                "Time since the snapshot was last known to be current.",
            )?,
            index_errors: counter(
                "icefront_index_errors_total",
                "Index queries that failed or timed out.",
            )?,
            index_rewinds: counter(
                "icefront_index_rewinds_total",
                "Times that the Index was found to have gone back in time.",
            )?,
            index_checks: counter(
                "icefront_index_checks_total",
                "Loads that asked the Index, since their table was busy or the lease had ended.",
            )?,
            lease_term: float_gauge(
                "icefront_lease_seconds",
                "The term of this replica's leases, which other replicas' writes may wait for.",
            )?,
            other_replicas: gauge(
                "icefront_other_replicas",
                "Other replicas that the Index lists as serving.",
            )?,
            unconfirmed_changes: counter(
                "icefront_unconfirmed_changes_total",
                "Revokes, drops and the like that another replica did not confirm in time.",
            )?,
            journal_lag: float_gauge(
                "icefront_journal_lag_seconds",
                "The age of the oldest change that the journal lacks.",
            )?,
            events_written: counter(
                "icefront_access_events_written_total",
                "Decisions stored in the Index.",
            )?,
            events_lost: counter(
                "icefront_access_events_lost_total",
                "Decisions that reached only the log.",
            )?,
            cache_hits: counter(
                "icefront_cache_hits_total",
                "Loads whose cached metadata was confirmed.",
            )?,
            cache_misses: counter(
                "icefront_cache_misses_total",
                "Loads for which the upstream sent metadata.",
            )?,
            cache_bytes: gauge(
                "icefront_cache_bytes",
                "Bytes of table metadata in the cache.",
            )?,
            cache_unrecorded_changes: counter(
                "icefront_cache_unrecorded_changes_total",
                "Changes to cached tables that the ledger lacks.",
            )?,
            answer_bytes: gauge(
                "icefront_answer_bytes",
                "Bytes of large answers on their way in or out.",
            )?,
            slow_clients_closed: counter(
                "icefront_slow_clients_closed_total",
                "Connections closed to free the answers that they did not take.",
            )?,
            registry: registry.clone(),
            routes: PerThread::default(),
            unreported_hits: PerThread::default(),
        };
        metrics.create_labelled_series();
        Ok(metrics)
    }

    /// Creates each labelled series at zero. If one appeared only with its first event,
    /// `increase()` would miss that event.
    fn create_labelled_series(&self) {
        for status in ["committed", "rejected", "unknown", "unverifiable"] {
            self.commits.with_label_values(&[status]);
        }
        for kind in RuleKind::ALL {
            for mode in RuleMode::ALL {
                self.rule_breaches
                    .with_label_values(&[kind.as_str(), mode.as_str()]);
            }
        }
        for result in ["landed", "declined", "timed_out", "failed", "unknown"] {
            self.rebases.with_label_values(&[result]);
        }
        for status in ["done", "failed"] {
            self.jobs.with_label_values(&[status]);
        }
        for kind in JobKind::ALL {
            self.job_wait.with_label_values(&[kind.as_str()]);
        }
        for result in ["matched", "passed_over"] {
            self.openlineage_datasets.with_label_values(&[result]);
        }
        for result in ["delivered", "failed"] {
            self.webhook_deliveries.with_label_values(&[result]);
        }
        for kind in ["never_sent", "maybe_sent"] {
            self.upstream_failures.with_label_values(&[kind]);
        }
    }

    /// Records an answered request.
    pub fn observe(&self, route: &'static str, status: http::StatusCode, timing: &Timing) {
        self.routes
            .lock_local()
            .entry(route)
            .or_insert_with(|| RouteMetrics::new(route))
            .observe(status, timing);
    }

    pub fn count_cache_hit(&self) {
        *self.unreported_hits.lock_local() += 1;
    }

    /// All metrics, in Prometheus's text format.
    pub fn render(&self) -> String {
        for mut hits in self.unreported_hits.all() {
            self.cache_hits.inc_by(std::mem::take(&mut hits));
        }
        for routes in self.routes.all() {
            routes.values().for_each(RouteMetrics::flush);
        }
        TextEncoder::new()
            .encode_to_string(&self.registry.gather())
            .unwrap_or_default()
    }
}

/// Adds a newly made metric to the registry, and returns it.
fn register<C: Collector + Clone + 'static>(
    registry: &Registry,
    metric: prometheus::Result<C>,
) -> prometheus::Result<C> {
    let metric = metric?;
    registry.register(Box::new(metric.clone()))?;
    Ok(metric)
}

/// One thread's series for one route, which are looked up only once.
struct RouteMetrics {
    route: &'static str,
    ok: LocalIntCounter,
    total: LocalHistogram,
    own: LocalHistogram,
    upstream: LocalHistogram,
    index: LocalHistogram,
    store: LocalHistogram,
}

impl RouteMetrics {
    fn new(route: &'static str) -> Self {
        Self {
            route,
            ok: METRICS.requests.with_label_values(&[route, "200"]).local(),
            total: METRICS.request_seconds.with_label_values(&[route]).local(),
            own: METRICS.own_seconds.with_label_values(&[route]).local(),
            upstream: METRICS.upstream_seconds.with_label_values(&[route]).local(),
            index: METRICS.index_seconds.with_label_values(&[route]).local(),
            store: METRICS.store_seconds.with_label_values(&[route]).local(),
        }
    }

    fn flush(&self) {
        self.ok.flush();
        for histogram in [
            &self.total,
            &self.own,
            &self.upstream,
            &self.index,
            &self.store,
        ] {
            histogram.flush();
        }
    }

    fn observe(&self, status: http::StatusCode, timing: &Timing) {
        match status {
            http::StatusCode::OK => self.ok.inc(),
            other => METRICS
                .requests
                .with_label_values(&[self.route, other.as_str()])
                .inc(),
        }

        self.total.observe(timing.total().as_secs_f64());
        self.own.observe(timing.own().as_secs_f64());
        for (histogram, wait) in [
            (&self.upstream, Wait::Upstream),
            (&self.index, Wait::Index),
            (&self.store, Wait::Store),
        ] {
            let waited = timing.waited(wait);
            if !waited.is_zero() {
                histogram.observe(waited.as_secs_f64());
            }
        }
    }
}
