//! The target groups that the listeners forward to.

use std::collections::BTreeMap;

use k8s_openapi::apimachinery::pkg::apis::meta::v1::LabelSelector;
use lbc_aws_types::IpAddressType;

use super::Group;
use crate::api::port_text;
use crate::assemble::networking::{self, Layout};
use crate::assemble::{BindingOptions, Fault, names};
use crate::diagnostic::Code;
use crate::frontend::ingress::member::Member;
use crate::frontend::ingress::parse::Pool;
use crate::model::{SecurityGroupRef, TargetGroup, TargetGroupRef, Targets};

pub struct Pools<'a, 'g> {
    group: &'g Group<'a>,
    addresses: IpAddressType,
    /// Where the targets' traffic comes from, if the controller opens the way.
    source: Option<SecurityGroupRef>,
    by_resource: BTreeMap<String, TargetGroup>,
}

impl<'a, 'g> Pools<'a, 'g> {
    pub fn new(group: &'g Group<'a>, addresses: IpAddressType, source: Option<SecurityGroupRef>) -> Self {
        Self { group, addresses, source, by_resource: BTreeMap::new() }
    }

    /// `None` if the group cannot be built; the member has been told.
    pub fn add(&mut self, member: &Member, pool: &Pool) -> Option<TargetGroupRef> {
        let ingress = member.object();
        let resource = format!(
            "{}/{}-{}:{}",
            ingress.namespace,
            ingress.name,
            pool.backend.service.meta.name,
            port_text(&pool.port)
        );
        let built = match self.by_resource.get(&resource) {
            Some(known) if known.owner == *ingress => return Some(TargetGroupRef::Own(resource)),
            Some(known) => Err(Fault::new(
                Code::Conflict,
                format!(
                    "the names of this Ingress and Service join to {resource:?}, which also identifies a target group of {}",
                    known.owner
                ),
                "rename the Ingress, or refer to the port the other way, by name or by number",
            )),
            None => self.build(member, pool, &resource),
        };
        let built = built.map_err(|fault| member.reader.add(fault.on(ingress, pool.field.clone()))).ok()?;
        self.by_resource.insert(resource.clone(), built);
        Some(TargetGroupRef::Own(resource))
    }

    pub fn finish(self) -> Vec<TargetGroup> {
        self.by_resource.into_values().collect()
    }

    fn build(&self, member: &Member, pool: &Pool, resource: &str) -> Result<TargetGroup, Fault> {
        let Group { settings, facts, membership, .. } = self.group;
        let mut spec = pool.spec.clone();
        spec.ip_family = pool.backend.ip_family(self.addresses)?;
        let ingress = &member.ingress.meta;
        let service = &pool.backend.service.meta;
        spec.name =
            names::ingress_target_group(&settings.cluster_name, &membership.id, ingress, service, &pool.port, &spec);
        let selector = || LabelSelector { match_labels: Some(pool.node_labels.clone()), match_expressions: None };
        let options = BindingOptions {
            networking: networking::from_group(Layout::Ingress, self.source.as_ref(), pool.backend, &spec, settings),
            node_selector: (!pool.node_labels.is_empty()).then(selector),
            multi_cluster: pool.multi_cluster,
        };
        Ok(TargetGroup {
            resource: resource.into(),
            owner: member.object().clone(),
            targets: Targets::Binding(Box::new(pool.backend.binding(pool.port.clone(), &spec, options, facts))),
            spec,
            named_by_user: false,
            attributes: pool.attributes.clone(),
            tags: pool.tags.clone(),
        })
    }
}
