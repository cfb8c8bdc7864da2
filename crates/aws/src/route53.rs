//! Route 53, for the records that validate certificates.

use aws_sdk_route53::types as sdk;
use futures::{FutureExt, TryFutureExt};

use crate::client::call::{CallExt, ready};
use crate::{Aws, Call, Error, HostedZone, Operation, ValidationRecord};

const TTL_SECONDS: i64 = 60;

impl Aws {
    /// A certificate authority cannot see the private ones.
    pub fn public_hosted_zones(&self) -> Call<'_, Vec<HostedZone>> {
        let read = |zone: sdk::HostedZone| {
            let public = zone.config.is_none_or(|config| !config.private_zone);
            public.then(|| HostedZone { id: zone.id, name: zone.name.trim_end_matches('.').into() })
        };
        pages!(self, ListHostedZones, self.route53().list_hosted_zones(), next_marker => set_marker, hosted_zones, read)
    }

    /// A record that exists is left as it is.
    pub fn create_validation_record(&self, zone_id: &str, record: &ValidationRecord) -> Call<'_, ()> {
        // The code alone also stands for a zone that is full.
        let exists = |error: &Error| error.code == "InvalidChangeBatch" && error.message.contains("already exists");
        let unless_there = move |error: Error| ready(if exists(&error) { Ok(()) } else { Err(error) });
        self.create_record(zone_id, record).or_else(unless_there).boxed()
    }

    fn create_record(&self, zone_id: &str, record: &ValidationRecord) -> Call<'_, ()> {
        let batch = sdk::ResourceRecord::builder().value(&record.value).build().and_then(|value| {
            let set = sdk::ResourceRecordSet::builder().name(&record.name).r#type(sdk::RrType::Cname).ttl(TTL_SECONDS);
            let change = sdk::Change::builder()
                .action(sdk::ChangeAction::Create)
                .resource_record_set(set.resource_records(value).build()?);
            sdk::ChangeBatch::builder().changes(change.build()?).build()
        });
        let request = self.route53().change_resource_record_sets().hosted_zone_id(zone_id);
        match batch {
            Ok(batch) => send!(self, ChangeResourceRecordSets, request.change_batch(batch)).done(),
            Err(cause) => {
                ready(Err(Error::new(Operation::ChangeResourceRecordSets, "InvalidRequest", cause.to_string())))
            }
        }
    }
}
