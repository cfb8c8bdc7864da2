//! The owner of a load balancer that clusters borrow. It knows what it has made, and notices any change to that.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::RangeInclusive;

use super::cloud::{ApiError, Cloud, PRIVATE_SUBNETS, PUBLIC_SUBNETS, VPC, Workload};
use super::{Value, json};

pub struct Lender {
    cloud: Cloud,
    name: String,
    pub arn: String,
    pub dns_name: String,
    listeners: BTreeMap<u16, String>,
    /// Its resources by ARN or id, each as it left them.
    made: BTreeMap<String, Value>,
    /// Its SNI certificates, each with its listener.
    certificates: BTreeSet<(String, String)>,
    /// Priorities on an ALB, and ports on an NLB.
    lent: Vec<RangeInclusive<u64>>,
}

/// What somebody else has put on the load balancer.
#[derive(Debug, PartialEq)]
pub enum Addition {
    Listener { port: u64 },
    Rule { priority: u64 },
    Certificate(String),
}

fn text(value: &Value) -> String {
    value.as_str().expect("a string").to_owned()
}

fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

impl Lender {
    /// The key of a tag on each of its rules.
    pub const MARK: &str = "made-by-the-lender";

    /// An internet-facing ALB without listeners, unless `settings` of `CreateLoadBalancer` say otherwise.
    pub fn new(cloud: &Cloud, name: &str, sources: &[&str], settings: Value) -> Self {
        let ec2 = |operation, params| cloud.call("ec2", operation, params).unwrap();
        let group = ec2("CreateSecurityGroup", json!({"GroupName": name, "GroupDescription": name, "VpcId": VPC}));
        let group = text(&group["GroupId"]);
        let ranges: Value = sources.iter().map(|range| json!({"CidrIp": range})).collect();
        let permission = json!({"IpProtocol": "tcp", "FromPort": 1, "ToPort": 9000, "IpRanges": ranges});
        ec2("AuthorizeSecurityGroupIngress", json!({"GroupId": group, "IpPermissions": [permission]}));

        let subnets = if settings["Scheme"] == "internal" { PRIVATE_SUBNETS } else { PUBLIC_SUBNETS };
        let mut params = json!({"Name": name, "Subnets": subnets, "SecurityGroups": [group]});
        json_patch::merge(&mut params, &settings);
        let created = &cloud.call("elbv2", "CreateLoadBalancer", params).unwrap()["LoadBalancers"][0];
        let mut lender = Self {
            cloud: cloud.clone(),
            name: name.into(),
            arn: text(&created["LoadBalancerArn"]),
            dns_name: text(&created["DNSName"]),
            listeners: BTreeMap::new(),
            made: BTreeMap::new(),
            certificates: BTreeSet::new(),
            lent: Vec::new(),
        };
        lender.note(group);
        lender.note(lender.arn.clone());
        lender
    }

    pub fn is_application(&self) -> bool {
        self.arn.contains(":loadbalancer/app/")
    }

    /// Consents with a band, or with ports.
    pub fn lend(&mut self, cluster: &str, lent: &str) {
        self.set_consent(cluster, Some(lent));
        for range in lent.split(' ') {
            let (first, last) = range.split_once('-').unwrap_or((range, range));
            self.lent.push(first.parse().unwrap()..=last.parse().unwrap());
        }
    }

    /// Writes any text into the tag, or removes the tag.
    pub fn set_consent(&mut self, cluster: &str, text: Option<&str>) {
        let key = format!("aws-lbc/cluster/{cluster}");
        match text {
            Some(text) => {
                self.elb("AddTags", json!({"ResourceArns": [self.arn], "Tags": [{"Key": key, "Value": text}]}))
            }
            None => self.elb("RemoveTags", json!({"ResourceArns": [self.arn], "TagKeys": [key]})),
        };
        self.note(self.arn.clone());
    }

    /// An HTTP listener that answers 404, unless `settings` of `CreateListener` say otherwise.
    pub fn listen(&mut self, port: u16, settings: Value) {
        let mut params =
            json!({"LoadBalancerArn": self.arn, "Port": port, "Protocol": "HTTP", "DefaultActions": Self::answer(404)});
        json_patch::merge(&mut params, &settings);
        let arn = text(&self.elb("CreateListener", params)["Listeners"][0]["ListenerArn"]);
        self.listeners.insert(port, arn.clone());
        self.note(arn);
    }

    /// Its rules go with it.
    pub fn remove_listener(&mut self, port: u16) {
        let arn = self.listeners.remove(&port).expect("a listener");
        self.elb("DeleteListener", json!({"ListenerArn": arn}));
        self.made.retain(|id, _| !id.replace(":listener-rule/", ":listener/").starts_with(&arn));
    }

    pub fn add_certificate(&mut self, port: u16, arn: &str) {
        let listener = &self.listeners[&port];
        self.elb(
            "AddListenerCertificates",
            json!({"ListenerArn": listener, "Certificates": [{"CertificateArn": arn}]}),
        );
        self.certificates.insert((listener.clone(), arn.into()));
    }

    /// Returns the rule's ARN.
    pub fn add_rule(&mut self, port: u16, priority: u64, pattern: &str, actions: &Value) -> Result<String, ApiError> {
        let params = json!({
            "ListenerArn": self.listeners[&port], "Priority": priority, "Actions": actions,
            "Conditions": [{"Field": "path-pattern", "PathPatternConfig": {"Values": [pattern]}}],
            "Tags": [{"Key": Self::MARK, "Value": "true"}],
        });
        let created = self.cloud.call("elbv2", "CreateRule", params)?;
        Ok(self.note(text(&created["Rules"][0]["RuleArn"])))
    }

    pub fn remove_rule(&mut self, arn: &str) {
        self.elb("DeleteRule", json!({"RuleArn": arn}));
        self.made.remove(arn);
    }

    /// The port of its listener that has this ARN, or that has the rule of this ARN.
    pub fn port_of(&self, arn: &str) -> Option<u16> {
        let arn = arn.replace(":listener-rule/", ":listener/");
        self.listeners.iter().find(|(_, listener)| arn.starts_with(*listener)).map(|(port, _)| *port)
    }

    /// The actions of a fixed response.
    pub fn answer(status: u16) -> Value {
        json!([{"Type": "fixed-response", "FixedResponseConfig": {"StatusCode": status.to_string()}}])
    }

    /// The actions that forward to a new target group, whose server answers as the pod `legacy-server` on port 8009.
    pub fn forward_to_own_server(&mut self) -> Value {
        // The sandbox gives no node or pod an address this low.
        const ADDRESS: &str = "10.0.64.10";
        let server = Workload { pod: "legacy-server".into(), healthy: true, ..Workload::default() };
        self.cloud.set_workload(ADDRESS.parse().unwrap(), server);
        let protocol = if self.is_application() { "HTTP" } else { "TCP" };
        let params = json!({"Name": self.name, "Protocol": protocol, "Port": 8009, "VpcId": VPC, "TargetType": "ip"});
        let arn = text(&self.elb("CreateTargetGroup", params)["TargetGroups"][0]["TargetGroupArn"]);
        self.elb("RegisterTargets", json!({"TargetGroupArn": arn, "Targets": [{"Id": ADDRESS}]}));
        json!([{"Type": "forward", "TargetGroupArn": self.note(arn)}])
    }

    /// Says what others have changed of its own, or have added beyond what it lends.
    pub fn check_respected(&self) -> Result<(), String> {
        for (id, made) in &self.made {
            match self.read(id) {
                Ok(found) if found == *made => {}
                Ok(found) => return Err(format!("{id} has changed\n  from {made}\n  to   {found}")),
                Err(error) => return Err(format!("{id} is gone: {}", error.message)),
            }
        }
        if let Some((_, arn)) = self.certificates.iter().find(|(on, arn)| !self.sni_certificates(on).contains(arn)) {
            return Err(format!("{} has lost its certificate {arn}", self.name));
        }
        let is_lent = |number: u64| self.lent.iter().any(|range| range.contains(&number));
        let additions = self.additions();
        let trespasses = |addition: &&Addition| match addition {
            Addition::Listener { port } => self.is_application() || !is_lent(*port),
            Addition::Rule { priority } => !is_lent(*priority),
            Addition::Certificate(_) => false,
        };
        match additions.iter().find(trespasses) {
            Some(addition) => Err(format!("{} has {addition:?}, and lends {:?}", self.name, self.lent)),
            None => Ok(()),
        }
    }

    pub fn additions(&self) -> Vec<Addition> {
        let mut additions = Vec::new();
        for listener in items(&self.elb("DescribeListeners", json!({"LoadBalancerArn": self.arn}))["Listeners"]) {
            let arn = text(&listener["ListenerArn"]);
            if !self.made.contains_key(&arn) {
                additions.push(Addition::Listener { port: listener["Port"].as_u64().unwrap() });
                continue;
            }
            let rules = self.elb("DescribeRules", json!({"ListenerArn": arn}));
            let rules = items(&rules["Rules"]).filter(|rule| !self.made.contains_key(&text(&rule["RuleArn"])));
            let priorities = rules.filter_map(|rule| text(&rule["Priority"]).parse().ok());
            additions.extend(priorities.map(|priority| Addition::Rule { priority }));
            let mut certificates = self.sni_certificates(&arn);
            certificates.retain(|certificate| !self.certificates.contains(&(arn.clone(), certificate.clone())));
            additions.extend(certificates.into_iter().map(Addition::Certificate));
        }
        additions
    }

    fn sni_certificates(&self, listener: &str) -> Vec<String> {
        let all = self.elb("DescribeListenerCertificates", json!({"ListenerArn": listener}));
        let listed = items(&all["Certificates"]).filter(|certificate| certificate["IsDefault"] == false);
        listed.map(|certificate| text(&certificate["CertificateArn"])).collect()
    }

    #[track_caller]
    fn elb(&self, operation: &str, params: Value) -> Value {
        self.cloud.call("elbv2", operation, params).unwrap()
    }

    fn note(&mut self, id: String) -> String {
        self.made.insert(id.clone(), self.read(&id).unwrap());
        id
    }

    /// All that AWS tells of a resource, except what changes by itself.
    fn read(&self, id: &str) -> Result<Value, ApiError> {
        let elb = |operation: &str, params| self.cloud.call("elbv2", operation, params);
        let kind = match id.rsplit(':').next().and_then(|resource| resource.split('/').next()) {
            Some("loadbalancer") => "LoadBalancer",
            Some("listener") => "Listener",
            Some("listener-rule") => "Rule",
            Some("targetgroup") => "TargetGroup",
            _ => return self.cloud.call("ec2", "DescribeSecurityGroups", json!({"GroupIds": [id]})),
        };
        let mut found =
            elb(&format!("Describe{kind}s"), json!({format!("{kind}Arns"): [id]}))?[format!("{kind}s")][0].take();
        json_patch::merge(&mut found, &json!({"State": null, "LoadBalancerArns": null}));
        found["Tags"] = elb("DescribeTags", json!({"ResourceArns": [id]}))?["TagDescriptions"][0]["Tags"].take();
        let itself = json!({format!("{kind}Arn"): id});
        if kind != "Rule" {
            found["Attributes"] = elb(&format!("Describe{kind}Attributes"), itself.clone())?["Attributes"].take();
        }
        if kind == "TargetGroup" {
            let health = elb("DescribeTargetHealth", itself)?;
            found["Targets"] = items(&health["TargetHealthDescriptions"]).map(|one| one["Target"].clone()).collect();
        }
        Ok(found)
    }
}
