use super::{sdk, spelled, word};
use crate::client::call::non_empty;
use crate::{IdentityFilter, ListenerSpec, MutualTls, Protocol, Switch};

/// `None` leaves the live setting alone.
pub(super) fn write(listener: &ListenerSpec) -> Option<sdk::MutualAuthenticationAttributes> {
    let attributes = sdk::MutualAuthenticationAttributes::builder();
    let attributes = match listener.mutual_tls.as_ref()? {
        MutualTls::Off => attributes.mode("off"),
        MutualTls::Passthrough => attributes.mode("passthrough"),
        MutualTls::Verify { trust_store_arn, ignore_expiry, advertise_ca_names, identity_filters } => {
            // Nothing says that an NLB takes these two, so it gets only those that its predecessor had on.
            let if_needed = |on: bool| (on || listener.protocol != Protocol::Tls).then_some(on);
            let switch = |on| spelled(if on { Switch::On } else { Switch::Off });
            (attributes.mode("verify").trust_store_arn(trust_store_arn))
                .set_ignore_client_certificate_expiry(if_needed(*ignore_expiry))
                .set_advertise_trust_store_ca_names(if_needed(*advertise_ca_names).map(switch))
                .set_client_certificate_identity_filters(non_empty(identity_filters.iter().map(write_filter)))
        }
        MutualTls::Unknown(_) => return None,
    };
    Some(attributes.build())
}

fn write_filter(filter: &IdentityFilter) -> sdk::ClientCertificateIdentityFilter {
    sdk::ClientCertificateIdentityFilter::builder()
        .field(filter.field.as_str().into())
        .action(filter.action.as_str().into())
        .match_type(filter.match_type.as_str().into())
        .value(&filter.value)
        .build()
}

pub(super) fn read(attributes: sdk::MutualAuthenticationAttributes) -> Option<MutualTls> {
    Some(match attributes.mode?.as_str() {
        "off" => MutualTls::Off,
        "passthrough" => MutualTls::Passthrough,
        "verify" => {
            let filters = attributes.client_certificate_identity_filters.into_iter().flatten();
            let mut identity_filters: Vec<_> = filters.map(read_filter).collect();
            // AWS lists them in any order.
            identity_filters.sort();
            MutualTls::Verify {
                trust_store_arn: attributes.trust_store_arn.unwrap_or_default(),
                ignore_expiry: attributes.ignore_client_certificate_expiry == Some(true),
                advertise_ca_names: word(attributes.advertise_trust_store_ca_names) == Some(Switch::On),
                identity_filters,
            }
        }
        other => MutualTls::Unknown(other.into()),
    })
}

/// None is ever left out, since a listener without filters admits every trusted client.
fn read_filter(filter: sdk::ClientCertificateIdentityFilter) -> IdentityFilter {
    fn text(word: Option<impl AsRef<str>>) -> String {
        word.map_or_else(String::new, |word| word.as_ref().into())
    }
    IdentityFilter {
        field: text(filter.field),
        action: text(filter.action),
        match_type: text(filter.match_type),
        value: text(filter.value),
    }
}
