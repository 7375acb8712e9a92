//! Writes the session policy that limits a role's keys to some locations.

use std::collections::BTreeMap;

use icefront_core::catalog::Location;
use serde_json::{Value, json};

/// The longest session policy that STS takes, in characters.
pub(super) const MAX_POLICY_LENGTH: usize = 2048;

/// What a session policy allows, apart from where.
pub(super) struct SessionPolicy<'a> {
    /// The partition in its ARNs, such as `aws` or `aws-cn`.
    pub partition: &'a str,
    pub writes: bool,
    /// Whether S3 may use the role's KMS keys.
    pub uses_kms: bool,
}

impl SessionPolicy<'_> {
    /// The policy for these locations, as STS takes it.
    pub fn to_json(&self, locations: &[&Location]) -> String {
        let mut object_arns = Vec::new();
        let mut patterns_by_bucket = BTreeMap::<String, Vec<String>>::new();
        for (bucket, prefix) in locations.iter().filter_map(|location| location.in_s3()) {
            let bucket_arn = format!("arn:{}:s3:::{}", self.partition, escape_wildcards(bucket));
            let pattern = if prefix.is_empty() {
                "*".to_owned()
            } else {
                format!("{}/*", escape_wildcards(prefix))
            };
            object_arns.push(format!("{bucket_arn}/{pattern}"));
            patterns_by_bucket
                .entry(bucket_arn)
                .or_default()
                .push(pattern);
        }

        let mut statements = vec![self.object_statement(&object_arns)];
        for (bucket_arn, patterns) in patterns_by_bucket {
            statements.push(json!({
                "Effect": "Allow",
                "Action": ["s3:ListBucket"],
                "Resource": [bucket_arn],
                "Condition": {"StringLike": {"s3:prefix": patterns}},
            }));
        }
        if self.uses_kms {
            statements.push(self.kms_statement());
        }

        let policy = json!({"Version": "2012-10-17", "Statement": statements});
        escape_non_ascii(&policy.to_string())
    }

    fn object_statement(&self, object_arns: &[String]) -> Value {
        // AWS judges a listing by its bucket and a condition, in a statement of its own. SeaweedFS
        // takes the listing's prefix for the resource, and so needs `s3:ListBucket` here too.
        let mut actions = vec!["s3:GetObject", "s3:ListBucket"];
        if self.writes {
            actions.extend([
                "s3:PutObject",
                "s3:DeleteObject",
                "s3:AbortMultipartUpload",
                "s3:ListMultipartUploadParts",
            ]);
        }
        json!({"Effect": "Allow", "Action": actions, "Resource": object_arns})
    }

    /// Lets S3, and nothing else, use the role's KMS keys. It allows all of them, since a bucket
    /// may encrypt with a key that no setting names.
    fn kms_statement(&self) -> Value {
        let mut actions = vec!["kms:Decrypt"];
        if self.writes {
            actions.push("kms:GenerateDataKey");
        }
        json!({
            "Effect": "Allow",
            "Action": actions,
            "Resource": ["*"],
            "Condition": {"StringLike": {"kms:ViaService": ["s3.*"]}},
        })
    }
}

/// The same JSON with escapes for all but ASCII. STS takes no character past Latin-1 in a policy.
fn escape_non_ascii(json: &str) -> String {
    let escape = |unit: u16| match u8::try_from(unit) {
        Ok(byte) if byte.is_ascii() => char::from(byte).to_string(),
        _ => format!("\\u{unit:04x}"),
    };
    json.encode_utf16().map(escape).collect()
}

/// Makes text match only itself in a policy, where `*` and `?` are wildcards and `$` begins a
/// variable.
fn escape_wildcards(text: &str) -> String {
    let mut escaped = String::new();
    for character in text.chars() {
        if matches!(character, '*' | '?' | '$') {
            escaped.extend(['$', '{', character, '}']);
        } else {
            escaped.push(character);
        }
    }
    escaped
}
