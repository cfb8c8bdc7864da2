//! The keys that upstream does not have.

use std::time::Duration;

use lbc_aws_types::Word;

use super::CheckSource;
use super::existing::{ExistingBalancer, NameOrArn};
use super::grammar::{Boolean, Delay, List, Number, OneOf, Verbatim};
use super::group_name::GroupName;
use super::hosts::{HostList, Hosts};
use super::key::keys;
use crate::limits::SHARDS;

keys! {
    "aws-lbc/" {
        HOSTS: HostList = "hosts", Namespace, Hosts, "", "On a Namespace: host names and wildcards that belong to it. Another namespace's Ingress or route that names one is held, unless that namespace lists it too.";
        GROUPS: Vec<String> = "groups", Namespace, List, "", "On a Namespace: the [Service groups](shared-nlb.md#sharing-between-namespaces) that it shares with the other namespaces which list them.";
        GROUP: String = "group", Service, GroupName, "", "On a Service: puts it on [one NLB](shared-nlb.md) with the other Services that name this group.";
        RETAIN: bool = "retain", Owner, Boolean::Plain, "`false`", "Leaves the load balancer in place when the object is deleted. An object of the same name takes it up again.";
        PAUSED: bool = "paused", Owner, Boolean::Plain, "`false`", "Holds the object's AWS configuration as it is. Targets keep following pods.";
        REFRESH: String = "refresh", Owner, Verbatim, "", "Any new value makes the controller [read the load balancer again](status.md#repairing-now) and repair it now. It also works on a TargetGroupBinding.";
        EXISTING_LOAD_BALANCER: ExistingBalancer = "existing-load-balancer", Owner, NameOrArn, "", "Puts the object's routes on a [load balancer that somebody else owns](existing-load-balancer.md). On IngressClassParams or a GatewayClass, it counts for all their objects.", restricts;
        PACK: bool = "pack", Ingress, Boolean::Plain, "`false`", "Lets the Ingress [share rules and target groups](packing.md) with the others of its group that have this, and splits a rule with too many values. On IngressClassParams, it counts for all their Ingresses.";
        MAX_LOAD_BALANCERS: u8 = "max-load-balancers", Merged, Number(1, SHARDS), "`1`", "On a member of an Ingress group, or on IngressClassParams: the group gets [further ALBs](overflow.md) when rules, target groups or certificates run out, up to this many in all. The highest value among the members counts.";
        HEALTH_CHECK: CheckSource = "health-check", Owner, OneOf(CheckSource::ALL), "`default`", "With `probe`, health checks take their path, port and scheme from [the pods' readiness probe](health-checks.md). On a backend Service, it wins over the Ingress, route or Gateway.";
        YIELDS_TO: Vec<String> = "yields-to", Ingress, List, "", "The namespaces whose rules are [meant to come first](../guides/sharing.md#2-give-each-namespace-its-hosts) in the group. They cause no `RequestsTaken` warning on this Ingress.";
        DRAIN_DELAY: Duration = "drain-delay", Pod, Delay, "`15s` with a readiness gate", "Where readiness gates are injected, gives new pods a preStop sleep of this length and as much more grace period. `0s` opts out.";
        EXTERNAL_TARGETS: bool = "external-targets", Endpoints, Boolean::Plain, "`false`", "On a Service without a selector: makes ip targets of the [addresses outside the cluster](bindings.md#backends-outside-the-cluster) that its EndpointSlices list.";
    }
}
