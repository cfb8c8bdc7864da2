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
        HOSTS: HostList = "hosts", Namespace, Hosts, "", "On a Namespace, reserves these host names and wildcards for it. An Ingress or route in another namespace that uses one is held, unless that namespace lists it too.";
        GROUPS: Vec<String> = "groups", Namespace, List, "", "On a Namespace, lists the [Service groups](shared-nlb.md#sharing-between-namespaces) that it shares with the other namespaces that list them.";
        GROUP: String = "group", Service, GroupName, "", "Puts a Service on [one NLB](shared-nlb.md) with the other Services that name this group.";
        RETAIN: bool = "retain", Owner, Boolean::Plain, "`false`", "Keeps the load balancer, the accelerator or a binding's targets when the object is deleted. A new object of the same name takes them over.";
        RECREATE: bool = "recreate", Binding, Boolean::Plain, "", "Releases a TargetGroupBinding while [its CRD is being deleted](bindings.md#deleting-the-crd). With `true`, nothing changes in AWS, and the binding is created again once the CRD is back. With `false`, it is deleted as usual.";
        PAUSED: bool = "paused", Owner, Boolean::Plain, "`false`", "Keeps the object's AWS configuration as it is. Its targets still follow its pods.";
        REFRESH: String = "refresh", Owner, Verbatim, "", "Any new value makes the controller [read the load balancer again](status.md#repairing-now) and repair it now. It also works on a TargetGroupBinding.";
        EXISTING_LOAD_BALANCER: ExistingBalancer = "existing-load-balancer", Owner, NameOrArn, "", "Puts the object's routes on a [load balancer that somebody else owns](existing-load-balancer.md). On IngressClassParams or a GatewayClass, it applies to all objects of the class.", restricts;
        PACK: bool = "pack", Ingress, Boolean::Plain, "`false`", "Lets an Ingress [share rules and target groups](packing.md) with the others in its group that have this annotation, and splits a rule that has too many values. On IngressClassParams, it applies to all Ingresses of the class.";
        MAX_LOAD_BALANCERS: u8 = "max-load-balancers", Merged, Number(1, SHARDS), "`1`", "Gives an Ingress group [more ALBs](overflow.md), up to this many in all, when it runs out of rules, target groups or certificates. Set it on an Ingress of the group or on IngressClassParams. The highest value in the group applies.";
        HEALTH_CHECK: CheckSource = "health-check", Owner, OneOf(CheckSource::ALL), "`default`", "With `probe`, health checks take their path, port and scheme from [the pods' readiness probe](health-checks.md). A value on a backend Service overrides that of the Ingress, route or Gateway.";
        YIELDS_TO: Vec<String> = "yields-to", Ingress, List, "", "Lists the namespaces whose rules are [meant to come first](../guides/sharing.md#2-give-each-namespace-its-hosts) in the group, so that they cause no `RequestsTaken` warning on this Ingress.";
        DRAIN_DELAY: Duration = "drain-delay", Pod, Delay, "`15s` with a readiness gate", "Gives new pods a preStop sleep of this length, and extends their grace period by as much. It applies where readiness gates are injected, and `0s` turns it off.";
        EXTERNAL_TARGETS: bool = "external-targets", Endpoints, Boolean::Plain, "`false`", "On a Service without a selector, registers the [addresses outside the cluster](bindings.md#backends-outside-the-cluster) in its EndpointSlices as `ip` targets.";
    }
}
