//! The one table of AWS operations. Metric labels, rate limits and the IAM policies all come from it.

use std::fmt;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum AwsService {
    Elb,
    Ec2,
    Acm,
    Waf,
    ClassicWaf,
    Shield,
    Tagging,
    Sts,
    Accelerator,
    Route53,
}

impl AwsService {
    /// AWS's service id: the name in flags and in metric labels.
    pub fn id(self) -> &'static str {
        self.names().0
    }

    /// Whether it only adds protection to a load balancer that serves without it.
    pub fn is_addon(self) -> bool {
        matches!(self, Self::Waf | Self::ClassicWaf | Self::Shield)
    }

    fn names(self) -> (&'static str, &'static str) {
        match self {
            Self::Elb => ("Elastic Load Balancing v2", "elasticloadbalancing"),
            Self::Ec2 => ("EC2", "ec2"),
            Self::Acm => ("ACM", "acm"),
            Self::Waf => ("WAFV2", "wafv2"),
            Self::ClassicWaf => ("WAF Regional", "waf-regional"),
            Self::Shield => ("Shield", "shield"),
            Self::Tagging => ("Resource Groups Tagging API", "tag"),
            Self::Sts => ("STS", "sts"),
            Self::Accelerator => ("Global Accelerator", "globalaccelerator"),
            Self::Route53 => ("Route 53", "route53"),
        }
    }
}

/// An IAM policy that the project ships. All but `Core` are needed only by the feature they are named after.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Policy {
    Core,
    Accelerator,
    CertificateManagement,
    CertificateImport,
    CrossAccount,
    Doctor,
    /// For `--observe-only`, in place of all others: every operation that only reads.
    Observer,
    TaggingApi,
    WebAclNames,
}

impl Policy {
    /// Where it is in the repository, in its form for the `aws` partition.
    pub fn file(self) -> &'static str {
        match self {
            Self::Core => "iam_policy.json",
            Self::Accelerator => "iam/optional/global-accelerator.json",
            Self::CertificateManagement => "iam/optional/certificate-management.json",
            Self::CertificateImport => "iam/optional/certificate-import.json",
            Self::CrossAccount => "iam/optional/cross-account.json",
            Self::Doctor => "iam/optional/doctor.json",
            Self::Observer => "iam/observe-only.json",
            Self::TaggingApi => "iam/optional/tagging-api.json",
            Self::WebAclNames => "iam/optional/web-acl-names.json",
        }
    }
}

/// The resources on which a policy allows an operation.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Reach {
    Any,
    /// The request must carry the cluster tag.
    Tagging,
    /// The resource must carry the cluster tag.
    Tagged,
    TargetGroups,
    /// It sets tags, which takes statements of its own for each service.
    Tags,
}

/// AWS's categories of request limits. In ELB a category has one bucket; elsewhere each operation has its own.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum RateCategory {
    ElbRead,
    ElbWrite,
    ElbTargets,
    ElbHeavy,
    Ec2Read,
    Ec2Write,
    Waf,
    Other,
}

impl RateCategory {
    /// The bucket's size, and its rate per second.
    pub fn burst_and_rate(self) -> (u32, f64) {
        match self {
            Self::ElbRead => (200, 50.0),
            Self::ElbWrite => (20, 3.0),
            Self::ElbTargets => (20, 4.0),
            Self::ElbHeavy => (10, 0.2),
            Self::Ec2Read => (100, 20.0),
            Self::Ec2Write => (50, 5.0),
            Self::Waf => (5, 1.0),
            Self::Other => (10, 5.0),
        }
    }
}

struct Row {
    service: AwsService,
    name: &'static str,
    rate_category: RateCategory,
    reach: Reach,
    policies: &'static [Policy],
}

macro_rules! operations {
    ($($service:ident { $($variant:ident $(as $name:literal)?: $rate_category:ident, $reach:ident, [$($policy:ident),*];)+ })+) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub enum Operation {
            $($($variant,)+)+
        }

        impl Operation {
            pub const ALL: &'static [Self] = &[$($(Self::$variant,)+)+];
        }

        const ROWS: &[Row] = &[$($(Row {
            service: AwsService::$service,
            name: [$($name,)? stringify!($variant)][0],
            rate_category: RateCategory::$rate_category,
            reach: Reach::$reach,
            policies: &[$(Policy::$policy),*],
        },)+)+];
    };
}

operations! {
    Elb {
        DescribeLoadBalancers: ElbRead, Any, [Core];
        CreateLoadBalancer: ElbHeavy, Tagging, [Core];
        DeleteLoadBalancer: ElbWrite, Tagged, [Core];
        SetSubnets: ElbHeavy, Tagged, [Core];
        SetSecurityGroups: ElbWrite, Tagged, [Core];
        SetIpAddressType: ElbWrite, Tagged, [Core];
        ModifyIpPools: ElbWrite, Tagged, [Core];
        DescribeLoadBalancerAttributes: ElbRead, Any, [Core];
        ModifyLoadBalancerAttributes: ElbWrite, Tagged, [Core];
        DescribeCapacityReservation: ElbRead, Any, [Core];
        ModifyCapacityReservation: ElbWrite, Tagged, [Core];
        DescribeListeners: ElbRead, Any, [Core];
        CreateListener: ElbWrite, Any, [Core];
        ModifyListener: ElbWrite, Any, [Core];
        DeleteListener: ElbWrite, Any, [Core];
        DescribeListenerCertificates: ElbRead, Any, [Core];
        AddListenerCertificates: ElbWrite, Any, [Core];
        RemoveListenerCertificates: ElbWrite, Any, [Core];
        DescribeListenerAttributes: ElbRead, Any, [Core];
        ModifyListenerAttributes: ElbWrite, Tagged, [Core];
        DescribeRules: ElbRead, Any, [Core];
        CreateRule: ElbWrite, Any, [Core];
        ModifyRule: ElbWrite, Any, [Core];
        SetRulePriorities: ElbWrite, Any, [Core];
        DeleteRule: ElbWrite, Any, [Core];
        DescribeTargetGroups: ElbRead, Any, [Core];
        CreateTargetGroup: ElbWrite, Tagging, [Core];
        ModifyTargetGroup: ElbWrite, Tagged, [Core];
        DeleteTargetGroup: ElbWrite, Tagged, [Core];
        DescribeTargetGroupAttributes: ElbRead, Any, [Core];
        ModifyTargetGroupAttributes: ElbWrite, Tagged, [Core];
        DescribeTargetHealth: ElbRead, Any, [Core];
        RegisterTargets: ElbTargets, TargetGroups, [Core];
        DeregisterTargets: ElbTargets, TargetGroups, [Core];
        DescribeTags: ElbRead, Any, [Core];
        AddTags: ElbWrite, Tags, [Core];
        RemoveTags: ElbWrite, Tags, [Core];
        DescribeTrustStores: ElbRead, Any, [Core];
        DescribeAccountLimits: ElbRead, Any, [Doctor];
    }
    Ec2 {
        DescribeVpcs: Ec2Read, Any, [Core];
        DescribeSubnets: Ec2Read, Any, [Core];
        DescribeAvailabilityZones: Ec2Read, Any, [Core];
        DescribeRouteTables: Ec2Read, Any, [Core];
        DescribeNetworkInterfaces: Ec2Read, Any, [Core];
        DescribeSecurityGroups: Ec2Read, Any, [Core];
        CreateSecurityGroup: Ec2Write, Any, [Core];
        DeleteSecurityGroup: Ec2Write, Tagged, [Core];
        AuthorizeSecurityGroupIngress: Ec2Write, Any, [Core];
        RevokeSecurityGroupIngress: Ec2Write, Any, [Core];
        CreateTags: Ec2Write, Tags, [Core];
        DeleteTags: Ec2Write, Tags, [Core];
    }
    Acm {
        ListCertificates: Other, Any, [Core];
        DescribeCertificate: Other, Any, [Core];
        ListTagsForCertificate: Other, Any, [CertificateManagement, CertificateImport];
        RequestCertificate: Other, Tagging, [CertificateManagement];
        ImportCertificate: Other, Tags, [CertificateImport];
        DeleteCertificate: Other, Tagged, [CertificateManagement, CertificateImport];
    }
    Route53 {
        ListHostedZones: Other, Any, [CertificateManagement];
        ChangeResourceRecordSets: Other, Any, [CertificateManagement];
    }
    Accelerator {
        ListAccelerators: Other, Any, [Accelerator];
        CreateAccelerator: Other, Tagging, [Accelerator];
        UpdateAccelerator: Other, Tagged, [Accelerator];
        DeleteAccelerator: Other, Tagged, [Accelerator];
        ListAcceleratorListeners as "ListListeners": Other, Any, [Accelerator];
        CreateAcceleratorListener as "CreateListener": Other, Tagged, [Accelerator];
        UpdateAcceleratorListener as "UpdateListener": Other, Tagged, [Accelerator];
        DeleteAcceleratorListener as "DeleteListener": Other, Tagged, [Accelerator];
        ListEndpointGroups: Other, Any, [Accelerator];
        CreateEndpointGroup: Other, Tagged, [Accelerator];
        UpdateEndpointGroup: Other, Tagged, [Accelerator];
        DeleteEndpointGroup: Other, Tagged, [Accelerator];
        ListTagsForResource: Other, Any, [Accelerator];
        TagResource: Other, Tags, [Accelerator];
        UntagResource: Other, Tags, [Accelerator];
    }
    Waf {
        GetWebAcl as "GetWebACLForResource": Waf, Any, [Core];
        AssociateWebAcl as "AssociateWebACL": Waf, Any, [Core];
        DisassociateWebAcl as "DisassociateWebACL": Waf, Any, [Core];
        ListWebAcls as "ListWebACLs": Waf, Any, [WebAclNames];
    }
    ClassicWaf {
        GetClassicWebAcl as "GetWebACLForResource": Waf, Any, [Core];
        AssociateClassicWebAcl as "AssociateWebACL": Waf, Any, [Core];
        DisassociateClassicWebAcl as "DisassociateWebACL": Waf, Any, [Core];
    }
    Shield {
        GetSubscriptionState: Other, Any, [Core];
        DescribeProtection: Other, Any, [Core];
        CreateProtection: Other, Any, [Core];
        DeleteProtection: Other, Any, [Core];
    }
    Tagging {
        GetResources: Other, Any, [TaggingApi];
    }
    Sts {
        GetCallerIdentity: Other, Any, [];
        AssumeRole: Other, Any, [CrossAccount];
    }
}

impl Operation {
    fn row(self) -> &'static Row {
        &ROWS[self as usize]
    }

    /// As AWS spells it.
    pub fn name(self) -> &'static str {
        self.row().name
    }

    pub fn service(self) -> AwsService {
        self.row().service
    }

    /// The IAM action, such as `ec2:DescribeSubnets`.
    pub fn action(self) -> String {
        format!("{}:{}", self.service().names().1, self.name())
    }

    /// The policies that allow it; none if it needs no permission.
    pub fn policies(self) -> &'static [Policy] {
        self.row().policies
    }

    pub fn writes(self) -> bool {
        !["Describe", "List", "Get", "Assume"].iter().any(|verb| self.name().starts_with(verb))
    }

    pub fn rate_category(self) -> RateCategory {
        self.row().rate_category
    }

    pub fn reach(self) -> Reach {
        self.row().reach
    }
}

impl fmt::Display for Operation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}
