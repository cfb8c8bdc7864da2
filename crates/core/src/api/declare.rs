//! The three macros that declare custom resources. Doc comments inside them become the CRDs' descriptions.

use serde::{Deserialize, Deserializer};

/// An object of the API, with its fields in wire order and in camel case.
///
/// `name: T` is required. `name?: T` is optional: absent and `null` read as `T::default()`, which is never written.
macro_rules! record {
    ($(
        $(#[$meta:meta])*
        pub struct $name:ident {
            // `$never` matches nothing; a repetition needs a variable to be replayed by.
            $($(#[$field_meta:meta])* $field:ident $(? $($never:lifetime)?)?: $type:ty,)*
        }
    )*) => {$(
        #[derive(Clone, Debug, PartialEq, serde::Serialize, serde::Deserialize, schemars::JsonSchema)]
        #[serde(rename_all = "camelCase")]
        $(#[$meta])*
        pub struct $name {$(
            $(#[$field_meta])*
            $($($never)? #[serde(
                default,
                deserialize_with = "crate::api::declare::or_default",
                skip_serializing_if = "crate::api::declare::is_default"
            )])?
            pub $field: $type,
        )*}

        // Not derived, since k8s-openapi's types lack `Eq` although those used here hold no floats.
        impl Eq for $name {}
    )*};
}

/// A closed set of strings.
macro_rules! keywords {
    ($($(#[$meta:meta])* pub enum $name:ident { $($(#[$variant_meta:meta])* $variant:ident = $text:literal,)* })*) => {$(
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        #[derive(serde::Serialize, serde::Deserialize, schemars::JsonSchema)]
        $(#[$meta])*
        pub enum $name {
            $($(#[$variant_meta])* #[serde(rename = $text)] $variant,)*
        }

        impl std::fmt::Display for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.write_str(match self { $(Self::$variant => $text,)* })
            }
        }
    )*};
}

/// A top-level kind, usable with `kube::Api`.
///
/// kube's own derive is not used because it insists on `spec`, and these kinds are valid without one: the chart's
/// default IngressClassParams has none.
macro_rules! kind {
    (
        $(#[$meta:meta])*
        pub struct $name:ident in $group:literal / $version:literal / $plural:literal, $scope:ident {
            spec: $spec:ty,
            $(status: $status:ty,)?
        }
    ) => {
        $(#[$meta])*
        #[derive(Clone, Debug, Default, PartialEq, serde::Deserialize, schemars::JsonSchema)]
        pub struct $name {
            #[serde(default)]
            #[schemars(skip)]
            pub metadata: k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta,
            #[serde(default, deserialize_with = "crate::api::declare::or_default")]
            pub spec: $spec,
            $(pub status: Option<$status>,)?
        }

        impl k8s_openapi::Resource for $name {
            const API_VERSION: &'static str = concat!($group, "/", $version);
            const GROUP: &'static str = $group;
            const KIND: &'static str = stringify!($name);
            const VERSION: &'static str = $version;
            const URL_PATH_SEGMENT: &'static str = $plural;
            type Scope = k8s_openapi::$scope;
        }

        impl k8s_openapi::Metadata for $name {
            type Ty = k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;

            fn metadata(&self) -> &Self::Ty {
                &self.metadata
            }

            fn metadata_mut(&mut self) -> &mut Self::Ty {
                &mut self.metadata
            }
        }

        impl serde::Serialize for $name {
            fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                use serde::ser::{SerializeMap};
                let mut map = serializer.serialize_map(None)?;
                map.serialize_entry("apiVersion", <Self as k8s_openapi::Resource>::API_VERSION)?;
                map.serialize_entry("kind", stringify!($name))?;
                map.serialize_entry("metadata", &self.metadata)?;
                map.serialize_entry("spec", &self.spec)?;
                $(if let Some(status) = &self.status {
                    map.serialize_entry::<str, $status>("status", status)?;
                })?
                map.end()
            }
        }
    };
}

pub(super) use {keywords, kind, record};

pub(super) fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

pub(super) fn or_default<'de, T: Default + Deserialize<'de>, D: Deserializer<'de>>(from: D) -> Result<T, D::Error> {
    Ok(Option::deserialize(from)?.unwrap_or_default())
}
