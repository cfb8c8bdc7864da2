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
    InvalidValue, "invalid-value", Error, "FailedBuildModel", "A value cannot be read, or is out of range.";
    OverLimit, "over-limit", Error, "FailedBuildModel", "A value is longer, or a list has more entries, than [AWS allows](limits.md).";
    UnquotedValue, "unquoted-value", Error, "FailedBuildModel", "An annotation's value in a file is not a string, so Kubernetes refuses the object.";
    SkippedTemplate, "skipped-template", Warning, "SkippedTemplate", "`lint` has not checked a file with the controller's kinds or annotations, because a `{{ }}` in it is not valid YAML.";
    MissingObject, "missing-object", Error, "FailedBuildModel", "An object that is referred to is not in the cluster.";
    MissingPort, "missing-port", Error, "FailedBuildModel", "A Service lacks the port that is referred to.";
    MissingResource, "missing-resource", Error, "FailedBuildModel", "An AWS resource that is referred to or needed was not found.";
    LookupFailed, "lookup-failed", Error, "FailedBuildModel", "Something that the build needs could not be read.";
    WatchFailing, "watch-failing", Error, "WatchFailing", "The controller cannot follow a kind that the object depends on, so the object is held.";
    UnreadableObject, "unreadable-object", Error, "UnreadableObject", "The object, or one that it depends on, has a value that this release cannot decode, so it is held.";
    Conflict, "conflict", Error, "FailedBuildModel", "Objects that share a load balancer ask for things that exclude each other.";
    Unsupported, "unsupported", Error, "FailedBuildModel", "A route or listener asks for something that the load balancer cannot do.";
    Unenforceable, "unenforceable", Error, "FailedBuildModel", "An object asks for a restriction that the load balancer would not enforce, so nothing new is served for it.";
    HostTaken, "host-taken", Error, "FailedBuildModel", "A host belongs to another namespace by `aws-lbc/hosts`.";
    NotAdmitted, "not-admitted", Error, "FailedBuildModel", "An Ingress or a Service may not join the group that it names, or may not make it public.";
    NotLent, "not-lent", Error, "FailedBuildModel", "A [borrowed load balancer](existing-load-balancer.md) does not exist, is not lent to this cluster, or lacks a port that the object needs.";
    TargetGroupTaken, "target-group-taken", Error, "FailedBuildModel", "A target group belongs to another namespace, or to an older binding.";
    UnclearClass, "unclear-class", Error, "FailedBuildModel", "An object has a load balancer, and its class is no longer this controller's nor clearly another's.";
    StillExposed, "still-exposed", Warning, "StillExposed", "A Service is not of type LoadBalancer, and its annotations keep its NLB.";
    Inherited, "inherited", Warning, "Inherited", "Something that would be refused if it were new is live already, and stays.";
    RestrictionKept, "restriction-kept", Warning, "RestrictionKept", "A restriction stays although no manifest states it any more.";
    RequestsTaken, "requests-taken", Warning, "RequestsTaken", "A rule of another namespace comes first, and takes some of the object's requests.";
    SourcesNarrowed, "sources-narrowed", Warning, "SourcesNarrowed", "A member in another namespace limits which clients reach the object.";
    NotAttached, "not-attached", Warning, "NotAttached", "A route or ListenerSet names a Gateway that does not take it.";
    Disagreement, "disagreement", Warning, "ConflictingSetting", "Members of a group differ on a shared setting, so its live value stays.";
    Waiting, "waiting", Note, "WaitingForMember", "Something is not created until another member of the group is corrected, or has given up a port.";
    NeedsMember, "needs-member", Warning, "NeedsMember", "An object works only if another member of its group, or a Namespace, provides something.";
    SchemeKept, "scheme-kept", Warning, "SchemeKept", "No member of a group states the scheme that its load balancer has.";
    AccessWidened, "access-widened", Warning, "AccessWidened", "A web ACL or mutual TLS ends because its field was taken out of a LoadBalancerConfiguration.";
    HiddenRule, "hidden-rule", Warning, "HiddenRule", "No request can reach a rule.";
    MissingListener, "missing-listener", Warning, "MissingListener", "A borrowed load balancer has no listener on one of the object's ports.";
    RootOnly, "root-only", Warning, "RootOnly", "The path `/` matches nothing below it.";
    MissingBackend, "missing-backend", Warning, "MissingBackend", "A route answers with an error because its backend does not exist, or may not be used.";
    MissingAction, "missing-action", Warning, "MissingBackend", "A route answers 503 because its action does not exist.";
    NoEffect, "no-effect", Warning, "IgnoredSetting", "A setting is accepted and does nothing.";
    MalformedValue, "malformed-value", Warning, "MalformedValue", "A value that is [passed on to AWS](commands.md#values-that-aws-checks) has a form that AWS refuses. `lint` and `plan -f` report it as the error `invalid-value`.";
    DoubtfulValue, "doubtful-value", Warning, "DoubtfulValue", "AWS is likely to refuse a value, such as an attribute or a TLS policy that this release does not know. It is [passed on](commands.md#values-that-aws-checks) all the same.";
    BecomesInternal, "becomes-internal", Warning, "BecomesInternal", "A new Service was written for the legacy cloud provider, which would make it internet-facing, and gets an internal NLB.";
    UnknownAnnotation, "unknown-annotation", Warning, "UnknownAnnotation", "An annotation looks like one of the controller's, and is not.";
    Unclaimed, "unclaimed", Warning, "Unclaimed", "An object looks meant for this controller and is not served by it.";
    NewAddress, "new-address", Warning, "NewAddress", "A Service has an address from elsewhere, and gets a new one.";
    NoEndpoints, "no-endpoints", Warning, "NoEndpoints", "A backend has no pods that could become targets.";
    ProbeNotFollowed, "probe-not-followed", Warning, "ProbeNotFollowed", "A health check cannot [follow the pods' readiness probe](health-checks.md#what-cannot-be-followed).";
    ProbesDiffer, "probes-differ", Note, "ProbesDiffer", "A backend's pods have different readiness probes, so the health check is one that all of them pass.";
    EndpointUnavailable, "endpoint-unavailable", Warning, "WarningEndpoints", "An accelerator's endpoint has no load balancer, or may not be used.";
    EndpointUnreadable, "endpoint-unreadable", Error, "FailedEndpointLoad", "The load balancers behind an accelerator's endpoints could not be read.";
    AwsRefused, "aws-refused", Error, "FailedDeployModel", "AWS refused a call, or could not be reached.";
    KubernetesRefused, "kubernetes-refused", Error, "FailedDeployModel", "The API server refused a call, or could not be reached.";
    FinalizerRefused, "finalizer-refused", Error, "FailedAddFinalizer", "The finalizer could not be added.";
    FinalizerKept, "finalizer-kept", Error, "FailedRemoveFinalizer", "The finalizer could not be removed.";
    StatusRefused, "status-refused", Error, "FailedUpdateStatus", "The status could not be written.";
    NameTaken, "name-taken", Error, "FailedDeployModel", "A load balancer or target group of that name belongs to someone else.";
    OverQuota, "over-quota", Error, "FailedDeployModel", "The object's rules, target groups, certificates or listeners do not fit on the load balancer.";
    OwnerChanged, "owner-changed", Error, "FailedDeployModel", "The object's load balancer is tagged for another cluster.";
    NotAdoptable, "not-adoptable", Error, "FailedBuildModel", "An object would replace a load balancer that it is [adopting](adopting.md), cut its clients off, or lift a restriction.";
    DeletionProtected, "deletion-protected", Error, "FailedDeployModel", "A change would delete a load balancer that has deletion protection.";
    UnknownSetting, "unknown-setting", Error, "UnknownSetting", "A change would lose a setting in AWS that this release cannot state, so it is held.";
    DeletionBlocked, "deletion-blocked", Warning, "DeletionBlocked", "A resource that should go is still in use.";
    StillBorrowed, "still-borrowed", Warning, "StillBorrowed", "A load balancer or a loan that should end still carries the routes of a cluster that borrows it.";
    NotApplied, "not-applied", Warning, "NotApplied", "AWS cannot make this change to a resource that exists.";
    ShortGap, "short-gap", Warning, "TrafficGap", "Old and new cannot exist side by side, so traffic is interrupted.";
    HandoverTimedOut, "handover-timed-out", Warning, "HandoverTimedOut", "Traffic moved to targets that had not become healthy.";
    HandoverStalled, "handover-stalled", Warning, "HandoverStalled", "A change waits because its new targets are missing or unhealthy.";
    HandingOver, "handing-over", Note, "HandingOver", "The old targets or load balancer serve until the new ones are ready.";
    FormerAddress, "former-address", Note, "HandingOver", "A load balancer that has been replaced serves on until DNS records have followed.";
    AttributeKept, "attribute-kept", Warning, "AttributeKept", "An attribute was removed from the manifest and keeps its value in AWS.";
    DriftRepaired, "drift-repaired", Warning, "DriftRepaired", "Something was changed outside the controller, and restored.";
    ForeignAddition, "foreign-addition", Warning, "ForeignAddition", "Someone else added to a resource that the controller owns.";
    ForeignRemoved, "foreign-removed", Warning, "ForeignRemoved", "Something that the manifests never asked for was removed.";
    BindingFailed, "binding-failed", Error, "FailedReconcile", "A TargetGroupBinding's targets cannot be worked out or changed.";
    BackendNotFound, "backend-not-found", Error, "BackendNotFound", "A binding's Service or port does not exist, so it has no targets.";
    RulesFailed, "rules-failed", Error, "FailedNetworkReconcile", "The security group rules that admit traffic to targets cannot be made.";
    CleanupFailed, "cleanup-failed", Error, "FailedCleanup", "A deleted binding's targets or rules cannot be removed.";
    TargetsKept, "targets-kept", Warning, "TargetsKept", "Targets that are no longer wanted stay, because nothing else would serve.";
    TargetSkipped, "target-skipped", Warning, "TargetSkipped", "A pod, node or address cannot be registered; the other targets are.";
    MissedReadinessGate, "missed-readiness-gate", Warning, "MissedReadinessGate", "A new pod came without the readiness gate that its namespace asks for.";
    NoHealthyTargets, "no-healthy-targets", Warning, "NoHealthyTargets", "A target group is empty, or all its targets fail their health check.";
    TargetOutsideZones, "target-outside-zones", Warning, "TargetOutsideZones", "Targets are in a zone that their load balancer lacks.";
    AmbiguousSecurityGroup, "ambiguous-security-group", Warning, "AmbiguousSecurityGroup", "Tags do not say which of an interface's security groups is the cluster's.";
    InterfaceNotFound, "interface-not-found", Warning, "InterfaceNotFound", "A target's network interface was not found, so it has no security group rule.";
    Paused, "paused", Note, "Paused", "The object's AWS configuration is held by `aws-lbc/paused`.";
    DryRun, "dry-run", Note, "DryRun", "A Gateway is not deployed because of `gateway.k8s.aws/dry-run`.";
    Adopted, "adopted", Note, "Adopted", "A load balancer that exists is [taken over](adopting.md) under its DNS name.";
    AdoptionKept, "adoption-kept", Warning, "AdoptionKept", "An adopted load balancer keeps a setting or a route that no manifest states.";
    GivenAway, "given-away", Warning, "GivenAway", "The object's load balancer is tagged for another object of this cluster.";
    Retained, "retained", Note, "Retained", "The load balancer outlives its object because of `aws-lbc/retain`.";
}
