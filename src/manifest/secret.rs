//! Secrets and environment values. A manifest only says where a secret is: its value is never part of a spec.

use std::path::PathBuf;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::text::{self, Text};

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(with = "SecretKeys")]
pub enum Secret {
    FromEnv(String),
    /// In a spec the path is relative to the manifest's folder.
    FromFile(PathBuf),
}

/// Where a secret is read from, each time that it is used.
#[derive(JsonSchema)]
#[schemars(rename_all = "camelCase", deny_unknown_fields, title = "secret")]
#[schemars(extend("minProperties" = 1, "maxProperties" = 1))]
#[expect(dead_code, reason = "it exists for its schema")]
struct SecretKeys {
    /// The runner's environment variable that holds the secret.
    #[schemars(length(min = 1))]
    from_env: Option<String>,
    /// The file that holds the secret.
    #[schemars(length(min = 1))]
    from_file: Option<PathBuf>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(untagged)]
pub enum EnvValue {
    Plain(
        #[serde(deserialize_with = "text::read")]
        #[schemars(with = "Text")]
        String,
    ),
    Secret(Secret),
}
