//! The kinds of manifest. A new kind is one more name at the foot of this file, and a spec of that name.

use schemars::{Schema, SchemaGenerator};
use serde::{Deserialize, Serialize};

macro_rules! kinds {
    ($($kind:ident),+ $(,)?) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
        #[derive(strum::Display, strum::EnumString, strum::VariantNames)]
        pub enum Kind {
            $($kind),+
        }

        /// A spec of any kind.
        #[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
        pub enum Spec {
            $($kind(Box<super::$kind>)),+
        }

        impl Kind {
            pub const ALL: &[Self] = &[$(Self::$kind),+];

            pub(super) fn spec_schema(self, generator: SchemaGenerator) -> Schema {
                match self {
                    $(Self::$kind => generator.into_root_schema_for::<super::$kind>()),+
                }
            }

            /// Reads a manifest's keys, other than `kind`.
            pub(super) fn read(self, keys: &serde_json::Value) -> serde_json::Result<Spec> {
                match self {
                    $(Self::$kind => Box::deserialize(keys).map(Spec::$kind)),+
                }
            }
        }

        impl Spec {
            pub fn kind(&self) -> Kind {
                match self {
                    $(Self::$kind(_) => Kind::$kind),+
                }
            }

            pub fn name(&self) -> &str {
                match self {
                    $(Self::$kind(spec) => &spec.name),+
                }
            }
        }
    };
}

kinds!(FileParser, Format, Datapool, Automation, Datasource, Settings, Credential, Test);
