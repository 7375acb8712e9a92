//! Every metric. No label holds a name that a user chose.

use std::sync::LazyLock;
use std::time::Duration;

use icefront_core::rules::{RuleKind, RuleMode};
use prometheus::core::Collector;
use prometheus::local::{LocalHistogram, LocalIntCounter};
use prometheus::{
    Gauge, HistogramOpts, HistogramVec, IntCounter, IntCounterVec, IntGauge, Opts, Registry,
    TextEncoder,
};

use super::trace::{Trace, Wait};
use crate::concurrency::PerThread;

pub static METRICS: LazyLock<Metrics> =
    LazyLock::new(|| Metrics::new().expect("metric names are valid and distinct"));

const SECONDS: &[f64] = &[
    0.000_025, 0.000_1, 0.000_25, 0.001, 0.002_5, 0.01, 0.025, 0.1, 0.25, 1.0, 2.5, 10.0, 30.0,
];

pub struct Metrics {
    registry: Registry,
    /// Added to the registry's series at each scrape.
    routes: PerThread<foldhash::HashMap<&'static str, RouteMetrics>>,
    requests: IntCounterVec,
    request_seconds: HistogramVec,
    own_seconds: HistogramVec,
    upstream_seconds: HistogramVec,
    index_seconds: HistogramVec,
    pub requests_in_flight: IntGauge,
    pub connections: IntGauge,
    pub upstream_failures: IntCounterVec,
    pub commits: IntCounterVec,
    pub rule_breaches: IntCounterVec,
    pub rebases: IntCounterVec,
    pub feed_readers: IntGauge,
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
    pub journal_lag: Gauge,
    pub events_written: IntCounter,
    pub events_lost: IntCounter,
    cache_hits: IntCounter,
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
        fn add<C: Collector + Clone + 'static>(
            to: &Registry,
            metric: prometheus::Result<C>,
        ) -> prometheus::Result<C> {
            let metric = metric?;
            to.register(Box::new(metric.clone())).map(|()| metric)
        }
        let registry = Registry::new();
        #[cfg(target_os = "linux")]
        registry.register(Box::new(
            prometheus::process_collector::ProcessCollector::for_self(),
        ))?;
        let counter = |name, help| add(&registry, IntCounter::new(name, help));
        let counters = |name, help, labels: &[&str]| {
            add(&registry, IntCounterVec::new(Opts::new(name, help), labels))
        };
        let gauge = |name, help| add(&registry, IntGauge::new(name, help));
        let fraction = |name, help| add(&registry, Gauge::new(name, help));
        let seconds = |name, help| {
            add(
                &registry,
                HistogramVec::new(
                    HistogramOpts::new(name, help).buckets(SECONDS.to_vec()),
                    &["route"],
                ),
            )
        };
        let metrics = Self {
            requests: counters(
                "icefront_requests_total",
                "Requests answered.",
                &["route", "status"],
            )?,
            request_seconds: seconds(
                "icefront_request_seconds",
                "Time from a request's headers to its answer.",
            )?,
            own_seconds: seconds(
                "icefront_own_seconds",
                "The part of that time spent waiting for no one.",
            )?,
            upstream_seconds: seconds(
                "icefront_upstream_wait_seconds",
                "The part spent on the upstream, if any.",
            )?,
            index_seconds: seconds(
                "icefront_index_wait_seconds",
                "The part spent on the Index, if any.",
            )?,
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
            rule_breaches: counters(
                "icefront_rule_breaches_total",
                "Writes that broke a rule, by its kind and mode.",
                &["kind", "mode"],
            )?,
            rebases: counters(
                "icefront_rebases_total",
                "Stale appends to tables that ask for rebasing, by whether they landed or kept their conflict.",
                &["result"],
            )?,
            feed_readers: gauge(
                "icefront_feed_readers",
                "Requests that read the feed or wait for a change.",
            )?,
            webhook_deliveries: counters(
                "icefront_webhook_deliveries_total",
                "Attempts to deliver a change.",
                &["result"],
            )?,
            webhooks_failing: gauge(
                "icefront_webhooks_failing",
                "Webhooks whose last attempt failed.",
            )?,
            webhook_lag: fraction(
                "icefront_webhook_lag_seconds",
                "The age of the oldest change that a webhook is yet to deliver.",
            )?,
            webhook_last_delivery: fraction(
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
            index_staleness: fraction(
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
            journal_lag: fraction(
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
        // A series that appears only with its first event makes that event invisible to `increase()`.
        for status in ["committed", "rejected", "unknown", "unverifiable"] {
            metrics.commits.with_label_values(&[status]);
        }
        for kind in RuleKind::ALL {
            for mode in RuleMode::ALL {
                metrics
                    .rule_breaches
                    .with_label_values(&[kind.as_str(), mode.as_str()]);
            }
        }
        for result in ["landed", "declined"] {
            metrics.rebases.with_label_values(&[result]);
        }
        for result in ["delivered", "failed"] {
            metrics.webhook_deliveries.with_label_values(&[result]);
        }
        for kind in ["never_sent", "maybe_sent"] {
            metrics.upstream_failures.with_label_values(&[kind]);
        }
        Ok(metrics)
    }

    pub fn observe(
        &self,
        route: &'static str,
        status: http::StatusCode,
        elapsed: Duration,
        trace: &Trace,
    ) {
        self.routes
            .own()
            .entry(route)
            .or_insert_with(|| RouteMetrics::new(route))
            .observe(status, elapsed, trace);
    }

    pub fn count_cache_hit(&self) {
        *self.unreported_hits.own() += 1;
    }

    pub fn render(&self) -> String {
        self.unreported_hits
            .all()
            .for_each(|mut hits| self.cache_hits.inc_by(std::mem::take(&mut hits)));
        self.routes
            .all()
            .for_each(|routes| routes.values().for_each(RouteMetrics::flush));
        TextEncoder::new()
            .encode_to_string(&self.registry.gather())
            .unwrap_or_default()
    }
}

/// One route's series, looked up once.
struct RouteMetrics {
    route: &'static str,
    ok: LocalIntCounter,
    total: LocalHistogram,
    own: LocalHistogram,
    upstream: LocalHistogram,
    index: LocalHistogram,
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
        }
    }

    fn flush(&self) {
        self.ok.flush();
        [&self.total, &self.own, &self.upstream, &self.index]
            .into_iter()
            .for_each(LocalHistogram::flush);
    }

    fn observe(&self, status: http::StatusCode, elapsed: Duration, trace: &Trace) {
        match status {
            http::StatusCode::OK => self.ok.inc(),
            other => METRICS
                .requests
                .with_label_values(&[self.route, other.as_str()])
                .inc(),
        }
        let upstream = trace.waited(Wait::Upstream);
        let index = trace.waited(Wait::Index);
        self.total.observe(elapsed.as_secs_f64());
        self.own.observe(
            elapsed
                .saturating_sub(upstream + index + trace.waited(Wait::Client))
                .as_secs_f64(),
        );
        for (histogram, waited) in [(&self.upstream, upstream), (&self.index, index)] {
            if !waited.is_zero() {
                histogram.observe(waited.as_secs_f64());
            }
        }
    }
}
