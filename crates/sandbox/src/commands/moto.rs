//! `make test-moto`: the controller against an emulator that shares no author with it.
//!
//! moto has no data plane and drops some fields, so these tests look only at what it keeps.

use std::collections::BTreeSet;
use std::net::{Ipv4Addr, SocketAddr};
use std::process::Command;

use anyhow::{Context, Result, ensure};
use http::Request;
use lbc_sandbox::cloud::{CLUSTER, Principal, REGION, ZONES};
use lbc_sandbox::manifests::{ingress, nlb, service};
use lbc_sandbox::wait::{PATIENCE, until_unless};
use lbc_sandbox::{Controller, Output, Process, Sandbox, cache_folder, free_port, install_once, web};
use regex_lite::Regex;
use serde_json::json;

use super::{ControllerOptions, with_log};

const REQUIREMENT: &str = "moto[server]>=5.1,<6";

pub fn run(options: &ControllerOptions) -> Result<()> {
    let sandbox = options.sandbox(&[])?;
    let moto = Moto::start(&sandbox)?;
    let (vpc, instances) = moto.create_network(&sandbox)?;
    let launch = options.launch().flag(format!("--aws-vpc-id={vpc}"));
    let launch = launch
        .default_flag("--handover-delay", "0s")
        .default_flag("--dns-delay", "0s")
        .env("AWS_ENDPOINT_URL", format!("http://{}", moto.address));
    let controller = sandbox.run_controller(&options.binary, launch)?;
    let tests = Tests { sandbox: &sandbox, moto: &moto, controller: &controller, instances };
    with_log(tests.ingress_group().and_then(|()| tests.service()), &controller)
}

struct Moto {
    address: SocketAddr,
    _process: Process,
}

impl Moto {
    fn start(sandbox: &Sandbox) -> Result<Self> {
        let venv = cache_folder()?.join("tools/moto");
        install_once(&venv, || {
            eprintln!("Installing {REQUIREMENT} into {} (first run only)", venv.display());
            Output::of(Command::new("python3").args(["-m", "venv"]).arg(&venv))?.success()?;
            Output::of(Command::new(venv.join("bin/pip")).args(["install", "--quiet", REQUIREMENT]))?
                .success()
                .map(drop)
        })?;
        let address = SocketAddr::from((Ipv4Addr::LOCALHOST, free_port()?));
        let mut server = sandbox.command(venv.join("bin/moto_server"), Principal::Owner);
        server.args(["--host", "127.0.0.1", "--port", &address.port().to_string()]);
        let process = Process::spawn(&mut server, &sandbox.dir().join("moto.log"))?;
        until_unless("moto", PATIENCE, || process.ensure_running(), || web::get(address, "/moto-api/")?.success())?;
        Ok(Self { address, _process: process })
    }

    /// Makes a call of the query protocol, and returns the text of every `element` in the reply.
    fn call(&self, service: &str, query: &str, element: &str) -> Result<Vec<String>> {
        let version = if service == "ec2" { "2016-11-15" } else { "2015-12-01" };
        // moto checks no signature, but finds the service and the region in it.
        let signature =
            format!("AWS4-HMAC-SHA256 Credential=test/20250101/{REGION}/{service}/aws4_request, Signature=0");
        let request = Request::post("/")
            .header("host", self.address.to_string())
            .header("authorization", signature)
            .header("content-type", "application/x-www-form-urlencoded")
            .body(format!("Version={version}&Action={query}"))?;
        let reply = web::send(self.address, None, request)?.success().with_context(|| query.to_owned())?;
        let pattern = Regex::new(&format!("<{element}>([^<]+)<"))?;
        Ok(pattern.captures_iter(&reply).map(|found| found[1].to_owned()).collect())
    }

    fn elb(&self, query: &str, element: &str) -> Result<Vec<String>> {
        self.call("elasticloadbalancing", query, element)
    }

    fn create(&self, query: &str, element: &str) -> Result<String> {
        self.call("ec2", query, element)?.into_iter().next().with_context(|| format!("no {element} after {query}"))
    }

    /// Builds a VPC with an instance in each zone, and makes those the cluster's nodes.
    fn create_network(&self, sandbox: &Sandbox) -> Result<(String, BTreeSet<String>)> {
        let tag = |id: &str, key: &str, value: &str| {
            self.call("ec2", &format!("CreateTags&ResourceId.1={id}&Tag.1.Key={key}&Tag.1.Value={value}"), "return")
        };
        let vpc = self.create("CreateVpc&CidrBlock=10.0.0.0/16", "vpcId")?;
        let group = format!("CreateSecurityGroup&VpcId={vpc}&GroupName=nodes&GroupDescription=nodes");
        let group = self.create(&group, "groupId")?;
        tag(&group, &format!("kubernetes.io/cluster/{CLUSTER}"), "owned")?;
        let image = self.create("DescribeImages", "imageId")?;
        let mut instances = BTreeSet::new();
        for (index, (zone, node)) in ZONES.into_iter().zip(["node-a", "node-b", "node-c"]).enumerate() {
            let subnet = format!("CreateSubnet&VpcId={vpc}&AvailabilityZone={zone}&CidrBlock=10.0.{index}.0/24");
            let subnet = self.create(&subnet, "subnetId")?;
            tag(&subnet, "kubernetes.io/role/internal-elb", "1")?;
            let run = format!("RunInstances&ImageId={image}&MinCount=1&MaxCount=1&SubnetId={subnet}");
            let instance = self.create(&format!("{run}&SecurityGroupId.1={group}"), "instanceId")?;
            sandbox.remove_node(node)?;
            let node = json!({
                "metadata": {"name": instance},
                "spec": {"providerID": format!("aws:///{zone}/{instance}")},
                "status": {"conditions": [{"type": "Ready", "status": "True"}]},
            });
            sandbox.kube.send("POST", "/api/v1/nodes", Some(("application/json", &node)))?;
            instances.insert(instance);
        }
        Ok((vpc, instances))
    }
}

struct Tests<'a> {
    sandbox: &'a Sandbox,
    moto: &'a Moto,
    controller: &'a Controller,
    instances: BTreeSet<String>,
}

impl Tests<'_> {
    fn ingress_group(&self) -> Result<()> {
        let kube = &self.sandbox.kube;
        let member = |name, path| ingress(name, path, name, &[("group.name", "shop"), ("target-type", "instance")]);
        for (name, path) in [("cart", "/cart"), ("catalog", "/catalog")] {
            kube.apply_object(&service(name, name, "NodePort"))?;
            kube.apply_object(&member(name, path))?;
        }
        self.check("two Ingresses share one ALB", || self.is_the_only("ingress/cart", "application", "HTTP"))?;
        self.check("each has its rule", || self.has_paths(&["/cart", "/cart/*", "/catalog", "/catalog/*"]))?;
        self.check("the nodes are their targets", || self.has_target_groups(2))?;

        kube.apply_object(&member("cart", "/basket"))?;
        kube.delete("ingress/catalog")?;
        self.check("rules follow an edit and a deletion", || self.has_paths(&["/basket", "/basket/*"]))?;
        self.check("the deleted member's target group goes", || self.has_target_groups(1))?;
        self.delete("ingress/cart")
    }

    fn service(&self) -> Result<()> {
        self.sandbox.kube.apply_object(&nlb("stream", "stream", &[("nlb-target-type", "instance")]))?;
        self.check("a Service gets an NLB", || self.is_the_only("service/stream", "network", "TCP"))?;
        self.check("the nodes are its targets", || self.has_target_groups(1))?;
        self.delete("service/stream")
    }

    fn delete(&self, object: &str) -> Result<()> {
        self.sandbox.kube.delete(object)?;
        self.check(&format!("deleting {object} leaves nothing"), || {
            ensure!(self.sandbox.kube.find(object)?.is_none(), "{object} exists");
            let mut left = self.moto.call("ec2", "DescribeSecurityGroups", "groupName")?;
            left.retain(|name| name.starts_with("k8s-"));
            left.extend(self.moto.elb("DescribeLoadBalancers", "LoadBalancerName")?);
            left.extend(self.moto.elb("DescribeTargetGroups", "TargetGroupName")?);
            ensure!(left.is_empty(), "{left:?}");
            Ok(())
        })
    }

    fn is_the_only(&self, object: &str, kind: &str, protocol: &str) -> Result<()> {
        let names = self.moto.elb("DescribeLoadBalancers", "DNSName")?;
        ensure!(names == [self.sandbox.kube.address(object)?], "load balancers {names:?}");
        let kinds = self.moto.elb("DescribeLoadBalancers", "Type")?;
        let protocols = self.listeners("Protocol")?;
        ensure!(kinds == [kind] && protocols == [protocol], "{kinds:?} with listeners {protocols:?}");
        Ok(())
    }

    fn listeners(&self, element: &str) -> Result<Vec<String>> {
        let balancer = self.moto.elb("DescribeLoadBalancers", "LoadBalancerArn")?.concat();
        self.moto.elb(&format!("DescribeListeners&LoadBalancerArn={balancer}"), element)
    }

    fn has_paths(&self, expected: &[&str]) -> Result<()> {
        let listener = self.listeners("ListenerArn")?.concat();
        let paths = BTreeSet::from_iter(self.moto.elb(&format!("DescribeRules&ListenerArn={listener}"), "member")?);
        ensure!(paths.iter().filter(|path| path.starts_with('/')).eq(expected), "paths {paths:?}");
        Ok(())
    }

    fn has_target_groups(&self, count: usize) -> Result<()> {
        let groups = self.moto.elb("DescribeTargetGroups", "TargetGroupArn")?;
        ensure!(groups.len() == count, "target groups {groups:?}");
        for group in groups {
            let targets = self.moto.elb(&format!("DescribeTargetHealth&TargetGroupArn={group}"), "Id")?;
            ensure!(BTreeSet::from_iter(targets.clone()) == self.instances, "targets {targets:?}");
        }
        Ok(())
    }

    fn check(&self, claim: &str, holds: impl FnMut() -> Result<()>) -> Result<()> {
        until_unless(&format!("proof that {claim}"), PATIENCE, || self.controller.ensure_running(), holds)?;
        println!("ok: {claim}");
        Ok(())
    }
}
