//! Every metric. No label holds a name that a user chose.

use std::sync::LazyLock;
use std::time::Duration;

use prometheus::core::Collector;
use prometheus::{
    Gauge, Histogram, HistogramOpts, HistogramVec, IntCounter, IntCounterVec, IntGauge, Opts, Registry,
    TextEncoder,
};

use super::{Trace, Wait};

pub static METRICS: LazyLock<Metrics> =
    LazyLock::new(|| Metrics::new().expect("metric names are valid and distinct"));

const SECONDS: &[f64] =
    &[0.000_025, 0.000_1, 0.000_25, 0.001, 0.002_5, 0.01, 0.025, 0.1, 0.25, 1.0, 2.5, 10.0, 30.0];

pub struct Metrics {
    registry: Registry,
    requests: IntCounterVec,
    request_seconds: HistogramVec,
    own_seconds: HistogramVec,
    upstream_seconds: HistogramVec,
    index_seconds: HistogramVec,
    pub requests_in_flight: IntGauge,
    pub connections: IntGauge,
    pub upstream_failures: IntCounterVec,
    pub commits: IntCounterVec,
    pub resends: IntCounter,
    pub ledger_open: IntGauge,
    pub datasets: IntGauge,
    pub datasets_overdue: IntGauge,
    pub index_staleness: Gauge,
    pub index_errors: IntCounter,
    pub index_rewinds: IntCounter,
    pub events_written: IntCounter,
    pub events_lost: IntCounter,
    pub cache_hits: IntCounter,
    pub cache_misses: IntCounter,
    pub cache_bytes: IntGauge,
}

impl Metrics {
    fn new() -> prometheus::Result<Self> {
        fn add<C: Collector + Clone + 'static>(
            to: &Registry,
            metric: prometheus::Result<C>,
        ) -> prometheus::Result<C> {
            let metric = metric?;
            to.register(Box::new(metric.clone())).map(|()| metric)
        }
        let registry = Registry::new();
        #[cfg(target_os = "linux")]
        registry.register(Box::new(prometheus::process_collector::ProcessCollector::for_self()))?;
        let counter = |name, help| add(&registry, IntCounter::new(name, help));
        let counters =
            |name, help, labels: &[&str]| add(&registry, IntCounterVec::new(Opts::new(name, help), labels));
        let gauge = |name, help| add(&registry, IntGauge::new(name, help));
        let seconds = |name, help| {
            add(
                &registry,
                HistogramVec::new(HistogramOpts::new(name, help).buckets(SECONDS.to_vec()), &["route"]),
            )
        };
        let metrics = Self {
            requests: counters("icefront_requests_total", "Requests answered.", &["route", "status"])?,
            request_seconds: seconds(
                "icefront_request_seconds",
                "Time from a request's headers to its answer.",
            )?,
            own_seconds: seconds("icefront_own_seconds", "The part of that time spent waiting for no one.")?,
            upstream_seconds: seconds(
                "icefront_upstream_wait_seconds",
                "The part spent on the upstream, if any.",
            )?,
            index_seconds: seconds("icefront_index_wait_seconds", "The part spent on the Index, if any.")?,
            requests_in_flight: gauge("icefront_requests_in_flight", "Requests being worked on.")?,
            connections: gauge("icefront_connections", "Open client connections.")?,
            upstream_failures: counters(
                "icefront_upstream_failures_total",
                "Upstream requests with no usable answer.",
                &["kind"],
            )?,
            commits: counters(
                "icefront_commits_total",
                "Commits by the ledger status that this replica gave them.",
                &["status"],
            )?,
            resends: counter("icefront_commit_resends_total", "Commits recognised as resends.")?,
            ledger_open: gauge("icefront_ledger_open", "Commits past their deadline and still unsettled.")?,
            datasets: gauge("icefront_datasets", "Datasets in the snapshot, in any state.")?,
            datasets_overdue: gauge(
                "icefront_datasets_overdue",
                "Creates and drops that the reconciler could not finish.",
            )?,
            index_staleness: add(
                &registry,
                Gauge::new(
                    "icefront_index_staleness_seconds",
                    "Time since the snapshot was last known to be current.",
                ),
            )?,
            index_errors: counter("icefront_index_errors_total", "Index queries that failed or timed out.")?,
            index_rewinds: counter(
                "icefront_index_rewinds_total",
                "Times that the Index was found to have gone back in time.",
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
                "Loads whose cached metadata the upstream confirmed.",
            )?,
            cache_misses: counter(
                "icefront_cache_misses_total",
                "Loads for which the upstream sent metadata.",
            )?,
            cache_bytes: gauge("icefront_cache_bytes", "Bytes of table metadata in the cache.")?,
            registry: registry.clone(),
        };
        // A series that appears only with its first event makes that event invisible to `increase()`.
        for status in ["committed", "rejected", "unknown", "unverifiable"] {
            metrics.commits.with_label_values(&[status]);
        }
        for kind in ["never_sent", "maybe_sent"] {
            metrics.upstream_failures.with_label_values(&[kind]);
        }
        Ok(metrics)
    }

    pub fn render(&self) -> String {
        TextEncoder::new().encode_to_string(&self.registry.gather()).unwrap_or_default()
    }
}

/// One route's series, looked up once.
pub struct RouteMetrics {
    route: &'static str,
    ok: IntCounter,
    total: Histogram,
    own: Histogram,
    upstream: Histogram,
    index: Histogram,
}

impl RouteMetrics {
    pub fn new(route: &'static str) -> Self {
        Self {
            route,
            ok: METRICS.requests.with_label_values(&[route, "200"]),
            total: METRICS.request_seconds.with_label_values(&[route]),
            own: METRICS.own_seconds.with_label_values(&[route]),
            upstream: METRICS.upstream_seconds.with_label_values(&[route]),
            index: METRICS.index_seconds.with_label_values(&[route]),
        }
    }

    pub fn observe(&self, status: http::StatusCode, elapsed: Duration, trace: &Trace) {
        match status {
            http::StatusCode::OK => self.ok.inc(),
            other => METRICS.requests.with_label_values(&[self.route, other.as_str()]).inc(),
        }
        let (upstream, index) = (trace.waited(Wait::Upstream), trace.waited(Wait::Index));
        self.total.observe(elapsed.as_secs_f64());
        self.own.observe(elapsed.saturating_sub(upstream + index + trace.waited(Wait::Client)).as_secs_f64());
        for (histogram, waited) in [(&self.upstream, upstream), (&self.index, index)] {
            if !waited.is_zero() {
                histogram.observe(waited.as_secs_f64());
            }
        }
    }
}
