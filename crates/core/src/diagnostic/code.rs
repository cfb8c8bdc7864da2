//! The table of diagnostic codes. Scripts match on the names, so a name never changes.

use super::Severity;

macro_rules! codes {
    ($($variant:ident, $name:literal, $severity:ident, $reason:literal, $meaning:literal;)+) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub enum Code {
            $(#[doc = $meaning] $variant),+
        }

        impl Code {
            pub const ALL: &[Self] = &[$(Self::$variant),+];

            pub fn name(self) -> &'static str {
                match self { $(Self::$variant => $name),+ }
            }

            pub fn severity(self) -> Severity {
                match self { $(Self::$variant => Severity::$severity),+ }
            }

            /// The reason of the Kubernetes event that reports it.
            pub fn reason(self) -> &'static str {
                match self { $(Self::$variant => $reason),+ }
            }

            pub fn meaning(self) -> &'static str {
                match self { $(Self::$variant => $meaning),+ }
            }
        }
    };
}

codes! {
    InvalidValue, "invalid-value", Error, "FailedBuildModel", "A value cannot be parsed, or is out of range.";
    OverLimit, "over-limit", Error, "FailedBuildModel", "A value is longer, or a list has more entries, than [AWS allows](limits.md).";
    UnquotedValue, "unquoted-value", Error, "FailedBuildModel", "An annotation's value in a file is not a string, so Kubernetes refuses the object.";
    SkippedTemplate, "skipped-template", Warning, "SkippedTemplate", "`lint` has not checked a file with the controller's kinds or annotations, because a `{{ }}` in it is not valid YAML.";
    MissingObject, "missing-object", Error, "FailedBuildModel", "The manifest refers to a Kubernetes object that does not exist.";
    MissingPort, "missing-port", Error, "FailedBuildModel", "The manifest refers to a port that the Service does not have.";
    MissingResource, "missing-resource", Error, "FailedBuildModel", "An AWS resource that the object needs, such as a subnet or a certificate, was not found.";
    LookupFailed, "lookup-failed", Error, "FailedBuildModel", "The controller could not read something that the object needs from AWS or from the cluster.";
    CertificatePending, "certificate-pending", Error, "FailedBuildModel", "ACM has yet to issue a [requested certificate](certificates.md#requested-certificates), so the Ingress waits.";
    WatchFailing, "watch-failing", Error, "WatchFailing", "The controller cannot [watch](../troubleshooting.md#a-watch-fails) a kind that the object depends on.";
    UnreadableObject, "unreadable-object", Error, "UnreadableObject", "The object, or one that it depends on, has a value that this release cannot decode.";
    Conflict, "conflict", Error, "FailedBuildModel", "Objects that share a load balancer ask for incompatible things.";
    Unsupported, "unsupported", Error, "FailedBuildModel", "A route or listener asks for something that the load balancer cannot do.";
    Unenforceable, "unenforceable", Error, "FailedBuildModel", "The object asks for a restriction, such as source ranges or authentication, that the load balancer would not enforce.";
    HostTaken, "host-taken", Error, "FailedBuildModel", "Another namespace has reserved the host with `aws-lbc/hosts`.";
    NotAdmitted, "not-admitted", Error, "FailedBuildModel", "An Ingress or a Service may not join the group that it names, or may not make it public.";
    NotLent, "not-lent", Error, "FailedBuildModel", "An [existing load balancer](existing-load-balancer.md) was not found, is not shared with this cluster, or lacks a port that the object needs.";
    TargetGroupTaken, "target-group-taken", Error, "FailedBuildModel", "A target group belongs to another namespace, or to an older TargetGroupBinding.";
    UnclearClass, "unclear-class", Error, "FailedBuildModel", "An object has a load balancer, but its class is now missing or unknown, so the load balancer is left as it is.";
    StillExposed, "still-exposed", Warning, "StillExposed", "A Service is no longer of type LoadBalancer, but its annotations keep its NLB running.";
    Inherited, "inherited", Warning, "Inherited", "A configuration would be refused if it were new, but it already serves traffic, so it stays.";
    RestrictionKept, "restriction-kept", Warning, "RestrictionKept", "A restriction stays in force although no manifest sets it any more.";
    RequestsTaken, "requests-taken", Warning, "RequestsTaken", "A rule of another namespace comes first, and takes some of the object's requests.";
    SourcesNarrowed, "sources-narrowed", Warning, "SourcesNarrowed", "An object in another namespace shares the load balancer, and limits which clients reach this object.";
    NotAttached, "not-attached", Warning, "NotAttached", "A route or ListenerSet names a Gateway that does not accept it.";
    Disagreement, "disagreement", Warning, "ConflictingSetting", "The objects of a group disagree on a setting of their load balancer, so the value in AWS stays.";
    Waiting, "waiting", Note, "WaitingForMember", "Something is not created until another object of the group is corrected, or has given up a port.";
    NeedsMember, "needs-member", Warning, "NeedsMember", "The object works only if another object of its group, or a Namespace, provides something.";
    SchemeKept, "scheme-kept", Warning, "SchemeKept", "No manifest sets the scheme, so the load balancer keeps the one that it has instead of the default.";
    AccessWidened, "access-widened", Warning, "AccessWidened", "A web ACL or mutual TLS no longer applies, because its field was removed from a LoadBalancerConfiguration.";
    HiddenRule, "hidden-rule", Warning, "HiddenRule", "No request can reach a rule, because an earlier rule matches all its requests.";
    MissingListener, "missing-listener", Warning, "MissingListener", "An [existing load balancer](existing-load-balancer.md) has no listener on one of the object's ports.";
    ClosedPort, "closed-port", Warning, "ClosedPort", "The security groups of an [existing load balancer](existing-load-balancer.md) admit nobody on one of the object's ports.";
    RootOnly, "root-only", Warning, "RootOnly", "With its `pathType`, the path `/` matches only the root and nothing below it.";
    MissingBackend, "missing-backend", Warning, "MissingBackend", "A route answers with an error because its backend does not exist, or may not be used.";
    MissingAction, "missing-action", Warning, "MissingBackend", "A route answers 503 because its action does not exist.";
    NoEffect, "no-effect", Warning, "IgnoredSetting", "A setting is accepted, but has no effect.";
    MalformedValue, "malformed-value", Warning, "MalformedValue", "A value that is [passed on to AWS](commands.md#values-that-aws-checks) has a form that AWS refuses. `lint` and `plan -f` report it as the error `invalid-value`.";
    DoubtfulValue, "doubtful-value", Warning, "DoubtfulValue", "AWS is likely to refuse a value, such as an attribute or a TLS policy that this release does not know. It is [passed on](commands.md#values-that-aws-checks) all the same.";
    BecomesInternal, "becomes-internal", Warning, "BecomesInternal", "A new Service was written for the legacy cloud provider, which would make it internet-facing, and gets an internal NLB.";
    UnknownAnnotation, "unknown-annotation", Warning, "UnknownAnnotation", "An annotation looks like one of the controller's, but the controller does not know it.";
    Unclaimed, "unclaimed", Warning, "Unclaimed", "An object seems to be meant for this controller, but the controller does not serve it.";
    NewAddress, "new-address", Warning, "NewAddress", "A Service has an address that did not come from this controller, and gets a new one.";
    NoEndpoints, "no-endpoints", Warning, "NoEndpoints", "A backend has no pods that could become targets.";
    ProbeNotFollowed, "probe-not-followed", Warning, "ProbeNotFollowed", "A health check cannot [follow the pods' readiness probe](health-checks.md#what-cannot-be-followed).";
    ProbesDiffer, "probes-differ", Note, "ProbesDiffer", "A backend's pods have different readiness probes, so the health check is one that all of them pass.";
    EndpointUnavailable, "endpoint-unavailable", Warning, "WarningEndpoints", "An accelerator's endpoint has no load balancer, or may not be used.";
    EndpointUnreadable, "endpoint-unreadable", Error, "FailedEndpointLoad", "The load balancers behind an accelerator's endpoints could not be read.";
    AwsRefused, "aws-refused", Error, "FailedDeployModel", "AWS refused a call, or could not be reached.";
    KubernetesRefused, "kubernetes-refused", Error, "FailedDeployModel", "The API server refused a call, or could not be reached.";
    FinalizerRefused, "finalizer-refused", Error, "FailedAddFinalizer", "The controller could not add its finalizer to the object.";
    FinalizerKept, "finalizer-kept", Error, "FailedRemoveFinalizer", "The controller could not remove its finalizer from the object.";
    StatusRefused, "status-refused", Error, "FailedUpdateStatus", "The controller could not write the object's status.";
    NameTaken, "name-taken", Error, "FailedDeployModel", "A load balancer or target group of that name belongs to someone else.";
    OverQuota, "over-quota", Error, "FailedDeployModel", "The object's rules, target groups, certificates or listeners do not fit on the load balancer.";
    OwnerChanged, "owner-changed", Error, "FailedDeployModel", "The object's load balancer is tagged for another cluster.";
    NotAdoptable, "not-adoptable", Error, "FailedBuildModel", "An object would replace a load balancer that it is [adopting](adopting.md), cut its clients off, or lift a restriction.";
    DeletionProtected, "deletion-protected", Error, "FailedDeployModel", "A change would delete a load balancer that has deletion protection.";
    UnknownSetting, "unknown-setting", Error, "UnknownSetting", "A change would lose a setting in AWS that no manifest can express in this release.";
    DeletionBlocked, "deletion-blocked", Warning, "DeletionBlocked", "An AWS resource cannot be deleted because it is still in use.";
    StillBorrowed, "still-borrowed", Warning, "StillBorrowed", "A load balancer, or the tag that shares it, is not removed because another cluster still has routes on it.";
    NotApplied, "not-applied", Warning, "NotApplied", "AWS cannot make this change to an existing resource.";
    ShortGap, "short-gap", Warning, "TrafficGap", "The old and the new resource cannot exist side by side, so traffic is interrupted.";
    HandoverTimedOut, "handover-timed-out", Warning, "HandoverTimedOut", "`--handover-timeout` has passed, so traffic moved to targets that are not healthy.";
    HandoverStalled, "handover-stalled", Warning, "HandoverStalled", "A change waits because its new targets are missing or unhealthy.";
    HandingOver, "handing-over", Note, "HandingOver", "The old targets or load balancer serve until the new ones are ready.";
    FormerAddress, "former-address", Note, "HandingOver", "A replaced load balancer goes on serving for `--dns-delay`, so that DNS records can follow.";
    AttributeKept, "attribute-kept", Warning, "AttributeKept", "An attribute was removed from the manifest and keeps its value in AWS.";
    DriftRepaired, "drift-repaired", Warning, "DriftRepaired", "Somebody changed an AWS resource directly, and the controller has restored it.";
    ForeignAddition, "foreign-addition", Warning, "ForeignAddition", "Somebody added a rule, a listener, a tag or a source directly to an AWS resource that the controller owns.";
    ForeignRemoved, "foreign-removed", Warning, "ForeignRemoved", "The controller removed something that somebody had added directly in AWS.";
    BindingFailed, "binding-failed", Error, "FailedReconcile", "The controller cannot determine or update the targets of a TargetGroupBinding.";
    BackendNotFound, "backend-not-found", Error, "BackendNotFound", "The Service or the port that a TargetGroupBinding names does not exist.";
    RulesFailed, "rules-failed", Error, "FailedNetworkReconcile", "The controller cannot create the security group rules that let traffic reach the targets.";
    CleanupFailed, "cleanup-failed", Error, "FailedCleanup", "The controller cannot remove the targets or the security group rules of a deleted TargetGroupBinding.";
    CrdDeleted, "crd-deleted", Warning, "CRDDeleted", "A TargetGroupBinding stays and goes on working although [its CRD is being deleted](bindings.md#deleting-the-crd).";
    TargetsKept, "targets-kept", Warning, "TargetsKept", "Old targets stay registered, because no new target can serve yet.";
    TargetSkipped, "target-skipped", Warning, "TargetSkipped", "A pod, node or address cannot be registered. The other targets are not affected.";
    MissedReadinessGate, "missed-readiness-gate", Warning, "MissedReadinessGate", "A pod was created without the readiness gate that its namespace asks for.";
    NoHealthyTargets, "no-healthy-targets", Warning, "NoHealthyTargets", "A target group is empty, or all its targets fail their health check.";
    TargetOutsideZones, "target-outside-zones", Warning, "TargetOutsideZones", "Targets get no traffic, because the load balancer has no subnet in their zone.";
    AmbiguousSecurityGroup, "ambiguous-security-group", Warning, "AmbiguousSecurityGroup", "A network interface has several security groups, and their tags do not say which is the cluster's.";
    InterfaceNotFound, "interface-not-found", Warning, "InterfaceNotFound", "A target's network interface was not found, so it has no security group rule.";
    Paused, "paused", Note, "Paused", "`aws-lbc/paused` keeps the object's AWS configuration as it is.";
    DryRun, "dry-run", Note, "DryRun", "A Gateway is not deployed because of `gateway.k8s.aws/dry-run`.";
    Adopted, "adopted", Note, "Adopted", "The object has [adopted](adopting.md) an existing load balancer, which keeps its DNS name.";
    AdoptionKept, "adoption-kept", Warning, "AdoptionKept", "An adopted load balancer keeps a setting or a route that is in no manifest.";
    GivenAway, "given-away", Warning, "GivenAway", "The object's load balancer is tagged for another object of this cluster.";
    Retained, "retained", Note, "Retained", "`aws-lbc/retain` has kept the load balancer after its object was deleted.";
}
