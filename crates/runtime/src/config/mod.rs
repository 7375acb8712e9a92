//! The settings, with their defaults. `docs/reference/configuration.md` says what each is for.

mod address;
mod check;
mod load;
mod secret;
pub mod text_file;

use std::collections::BTreeMap;
use std::net::SocketAddr;
use std::path::PathBuf;
use std::time::Duration;

use bytesize::ByteSize;
use icefront_core::access::areas::{AreaSettings, StorageArea};
use icefront_core::access::quotas::Quotas;
use serde::{Deserialize, Serialize};

pub use self::address::{Address, is_loopback};
pub use self::check::is_env_token;
pub use self::secret::Secret;

/// A table of the config file, in which every key has a default and an unknown key is a mistake.
macro_rules! section {
    ($name:ident { $($(#[$attribute:meta])* $field:ident: $type:ty $(= $default:expr)?),+ $(,)? }) => {
        #[derive(Clone, Debug, Serialize, Deserialize)]
        #[serde(default, deny_unknown_fields)]
        pub struct $name {
            $($(#[$attribute])* pub $field: $type),+
        }

        impl Default for $name {
            fn default() -> Self {
                Self { $($field: section!(@default $($default)?)),+ }
            }
        }
    };
    (@default) => { Default::default() };
    (@default $default:expr) => { $default };
}

const fn days(count: u64) -> Duration {
    Duration::from_hours(24 * count)
}

section!(Config {
    env: String,
    server: Server,
    index: Index,
    upstream: Upstream,
    auth: Auth,
    storage: Storage,
    files: Files,
    commits: Commits,
    operations: Operations,
    webhooks: Webhooks,
    retention: Retention,
    reconciler: Reconciler,
    cache: Cache,
    limits: Limits,
    quotas: Quotas,
    log: Log,
});

impl Config {
    /// How long after a request's arrival the upstream may still act on it. Only then does absence count.
    pub fn settle_time(&self) -> Duration {
        self.commits.wait + self.upstream.timeout
    }
}

section!(Server {
    listen: SocketAddr = ([127, 0, 0, 1], 8181).into(),
    operator_listen: Option<SocketAddr>,
    public_url: Option<String>,
    tls_certificate: Option<PathBuf>,
    tls_key: Option<PathBuf>,
    #[serde(with = "humantime_serde")]
    shutdown_delay: Duration,
    read_only: bool,
});

impl Server {
    /// The gateway's address for a client that reached it by `host`. Clients send tokens there, and a request that
    /// arrives without TLS may have come through a proxy that has it. So only loopback is taken for plain HTTP.
    pub fn base_url(&self, host: &str) -> String {
        match (&self.public_url, &self.tls_certificate) {
            (Some(url), _) => url.trim_end_matches('/').to_owned(),
            (None, None) if is_loopback(host) => format!("http://{host}"),
            (None, _) => format!("https://{host}"),
        }
    }
}

section!(Index {
    url: Option<Secret>,
    schema: String,
    connections: u32 = 10,
    #[serde(with = "humantime_serde")]
    poll_interval: Duration = Duration::from_millis(250),
    #[serde(with = "humantime_serde")]
    max_staleness: Duration = Duration::from_mins(1),
    #[serde(with = "humantime_serde")]
    heartbeat: Duration = Duration::from_secs(5),
    #[serde(with = "humantime_serde")]
    timeout: Duration = Duration::from_secs(5),
});

section!(Upstream {
    uri: String,
    flavor: Option<Flavor>,
    token: Option<Secret>,
    client_id: Option<String>,
    client_secret: Option<Secret>,
    token_uri: Option<String>,
    scope: String = "catalog".into(),
    audience: String,
    client_authentication: ClientAuthentication = ClientAuthentication::Form,
    sigv4: SigV4,
    headers: BTreeMap<String, Secret>,
    proxy: Option<Secret>,
    no_proxy: String,
    reader: Login,
    ca_file: Option<PathBuf>,
    signer_uri: Option<String>,
    management_uri: Option<String>,
    warehouse_template: toml::Table,
    #[serde(with = "humantime_serde")]
    connect_timeout: Duration = Duration::from_secs(3),
    #[serde(with = "humantime_serde")]
    timeout: Duration = Duration::from_secs(35),
});

icefront_core::text_enum! {
    /// A catalog that icefront treats in a way of its own. `upstream/flavor/` says how.
    Flavor { Standard = "standard", Lakekeeper = "lakekeeper", Nessie = "nessie" }
}

icefront_core::text_enum! {
    /// Where a token request has the client's id and secret.
    ClientAuthentication { Form = "form", Basic = "basic" }
}

section!(SigV4 {
    service: String,
    region: String
});

section!(Login {
    token: Option<Secret>,
    client_id: Option<String>,
    client_secret: Option<Secret>,
});

impl Upstream {
    /// The gateway's own identity, beside the read-only one in `reader`.
    pub fn login(&self) -> Login {
        let token = self.token.clone();
        let client_secret = self.client_secret.clone();
        Login {
            token,
            client_id: self.client_id.clone(),
            client_secret,
        }
    }
}

section!(Auth {
    #[serde(with = "humantime_serde")]
    token_lifetime: Duration = Duration::from_hours(1),
    signing_key: Option<Secret>,
    issuers: Vec<Issuer>,
});

impl Auth {
    pub fn has_issuer(&self, name: &str) -> bool {
        self.issuers.iter().any(|issuer| issuer.name == name)
    }
}

section!(Issuer {
    name: String,
    issuer: String,
    #[serde(deserialize_with = "one_or_more")]
    audience: Vec<String>,
    #[serde(deserialize_with = "one_or_more")]
    authorized_parties: Vec<String>,
    algorithms: Vec<Algorithm>,
    workspaces: Vec<String>,
    jwks_uri: Option<String>,
    jwks_token: Option<Secret>,
    secret: Option<Secret>,
    subject_claim: String = "sub".into(),
    groups_claim: String = "groups".into(),
    workspace_claim: Option<String>,
    sign_in: Option<SignIn>,
});

section!(SignIn {
    client_id: String,
    client_secret: Option<Secret>,
    device_client_id: Option<String>,
    scope: String = "openid profile email".into(),
    parameters: BTreeMap<String, String>,
    token: TokenKind = TokenKind::Id,
});

impl SignIn {
    /// The application that the command line signs in as. It has no secret.
    pub fn device_client(&self) -> Option<&str> {
        self.device_client_id
            .as_deref()
            .or(self.client_secret.is_none().then_some(&self.client_id))
    }
}

icefront_core::text_enum! {
    /// Which of the tokens that a sign-in gives is the one for icefront.
    TokenKind { Id = "id", Access = "access" }
}

fn one_or_more<'de, D: serde::Deserializer<'de>>(from: D) -> Result<Vec<String>, D::Error> {
    #[derive(Deserialize)]
    #[serde(untagged, expecting = "expected a string, or a list of strings")]
    enum Given {
        One(String),
        More(Vec<String>),
    }
    Given::deserialize(from).map(|given| match given {
        Given::One(one) => vec![one],
        Given::More(more) => more,
    })
}

icefront_core::text_enum! {
    Algorithm {
        Hs256 = "HS256", Hs384 = "HS384", Hs512 = "HS512", Rs256 = "RS256", Rs384 = "RS384", Rs512 = "RS512",
        Ps256 = "PS256", Ps384 = "PS384", Ps512 = "PS512", Es256 = "ES256", Es384 = "ES384", EdDsa = "EdDSA",
    }
}

impl Algorithm {
    pub fn uses_shared_secret(self) -> bool {
        matches!(self, Self::Hs256 | Self::Hs384 | Self::Hs512)
    }
}

section!(Storage {
    readers: Option<Readers>,
    sts: Sts,
    r2: R2,
    secrets: Vec<StorageSecret>,
    areas: Vec<StorageArea>,
});

impl Storage {
    /// Whether icefront has an identity of its own at any store.
    pub fn makes_keys(&self) -> bool {
        self.sts.is_set() || self.r2.is_set() || !self.secrets.is_empty()
    }

    /// What the checks of locations need to know of these settings.
    pub fn area_settings(&self) -> AreaSettings<'_> {
        AreaSettings {
            areas: &self.areas,
            makes_keys: self.makes_keys(),
        }
    }
}

section!(StorageSecret {
    name: String,
    workspaces: Vec<String>,
    sts: Sts,
    r2: R2,
});

icefront_core::text_enum! {
    /// What a caller without `TABLE_WRITE_DATA` gets in place of the gateway's own storage access.
    Readers {
        Sts = "sts",
        R2 = "r2",
        ReaderIdentity = "reader-identity",
        SignOnly = "sign-only",
        ShareWriteCredentials = "share-write-credentials",
    }
}

section!(Sts {
    role_arn: String,
    external_id: Option<Secret>,
    kms_key: Option<String>,
    region: Option<String>,
    endpoint: Option<String>,
    access_key_id: Option<String>,
    secret_access_key: Option<Secret>,
    web_identity_token_file: Option<PathBuf>,
    #[serde(with = "humantime_serde")]
    lifetime: Duration = Duration::from_hours(1),
});

impl Sts {
    /// With a role and no identity, the identity comes from the SDK's default chain.
    pub fn is_set(&self) -> bool {
        let is_named = self.access_key_id.is_some() || self.web_identity_token_file.is_some();
        (is_named || !self.role_arn.is_empty()) && self.has_one_identity()
    }

    fn has_one_identity(&self) -> bool {
        let has_keys = self.access_key_id.is_some();
        has_keys == self.secret_access_key.is_some()
            && !(has_keys && self.web_identity_token_file.is_some())
    }
}

section!(R2 {
    account_id: String,
    access_key_id: String,
    secret_access_key: Option<Secret>,
    endpoint: Option<String>,
    #[serde(with = "humantime_serde")]
    lifetime: Duration = Duration::from_hours(1),
});

impl R2 {
    pub fn is_set(&self) -> bool {
        !self.account_id.is_empty()
            || !self.access_key_id.is_empty()
            || self.secret_access_key.is_some()
    }
}

section!(Commits {
    prefix: String = "carbon".into(),
    #[serde(with = "humantime_serde")]
    wait: Duration = Duration::from_secs(25),
    orphan_sort_orders: Strictness = Strictness::Refuse,
});

icefront_core::text_enum! {
    Strictness { Refuse = "refuse", Warn = "warn" }
}

section!(Operations {
    #[serde(with = "humantime_serde")]
    default_lease: Duration = Duration::from_mins(15),
    #[serde(with = "humantime_serde")]
    max_lease: Duration = days(1),
    #[serde(with = "humantime_serde")]
    quarantine: Duration = Duration::from_hours(1),
});

section!(Files {
    local: Vec<PathBuf>,
    max_file: ByteSize = ByteSize::mib(32),
    max_bytes: ByteSize = ByteSize::mib(256),
    max_reads: usize = 1000,
    #[serde(with = "humantime_serde")]
    timeout: Duration = Duration::from_secs(20),
    cache: ByteSize = ByteSize::mib(32),
});

section!(Webhooks {
    allow: Vec<String>,
    ca_file: Option<PathBuf>,
    #[serde(with = "humantime_serde")]
    timeout: Duration = Duration::from_secs(10),
    #[serde(with = "humantime_serde")]
    max_backoff: Duration = Duration::from_mins(5),
});

impl Webhooks {
    pub fn allows(&self, address: &Address) -> bool {
        self.allow.iter().any(|allowed| {
            allowed
                .parse()
                .is_ok_and(|allowed| address.is_under(&allowed))
        })
    }
}

section!(Retention {
    #[serde(with = "humantime_serde")]
    undrop: Duration = days(7),
    purge_dropped: bool,
    #[serde(with = "humantime_serde")]
    stages: Duration = days(1),
    #[serde(with = "humantime_serde")]
    ledger: Duration = days(400),
    #[serde(with = "humantime_serde")]
    journal: Duration = days(35),
    #[serde(with = "humantime_serde")]
    access_events: Duration = days(90),
    #[serde(with = "humantime_serde")]
    changes: Duration = days(30),
});

section!(Reconciler {
    #[serde(with = "humantime_serde")]
    interval: Duration = Duration::from_secs(5),
});

section!(Cache {
    size: ByteSize = ByteSize::mib(256),
    freshness: Option<Freshness>,
    #[serde(with = "humantime_serde")]
    recheck: Duration = Duration::from_secs(10),
});

icefront_core::text_enum! {
    /// Who confirms a cached table. Unset, it is the upstream, but for `dev` over its embedded one.
    Freshness { Upstream = "upstream", Index = "index" }
}

impl Cache {
    pub fn for_compressed_copies(&self) -> u64 {
        self.size.as_u64() / 8
    }

    pub fn for_metadata(&self) -> u64 {
        self.size.as_u64() - self.for_compressed_copies()
    }
}

section!(Limits {
    request_body: ByteSize = ByteSize::mib(32),
    upstream_body: ByteSize = ByteSize::mib(256),
    headers: ByteSize = ByteSize::kib(64),
    nesting: usize = 128,
    transaction_tables: usize = 1000,
    connections: usize = 4096,
    requests_in_flight: usize = 1024,
    feed_readers: usize = 10_000,
    bytes_in_flight: ByteSize = ByteSize::mib(256),
    failed_logins_per_minute: u32 = 30,
    refusals_per_second: u32 = 500,
    #[serde(with = "humantime_serde")]
    header_timeout: Duration = Duration::from_secs(10),
    #[serde(with = "humantime_serde")]
    body_timeout: Duration = Duration::from_secs(30),
    #[serde(with = "humantime_serde")]
    idle_timeout: Duration = Duration::from_mins(2),
});

/// A size as a count of bytes in memory.
pub fn bytes(size: ByteSize) -> usize {
    size.as_u64().try_into().unwrap_or(usize::MAX)
}

section!(Log {
    level: String = "info".into(),
    format: LogFormat = LogFormat::Text
});

icefront_core::text_enum! {
    LogFormat { Text = "text", Json = "json" }
}
