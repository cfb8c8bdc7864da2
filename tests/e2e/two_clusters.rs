//! Two clusters on one ALB: the guide to replacing a cluster works as written, and no request fails.

use std::time::Duration;

use crate::guides::alb_from_terraform::edge;
use crate::support::cloud::Probe;
use crate::support::*;

/// Each app with its path.
const ROUTES: [(&str, &str); 2] = [("catalog", "/catalog"), ("web", "/")];

/// `www.example.com`, as the old cluster serves it at first.
struct Site<'a> {
    prod: &'a Env,
    next: &'a Env,
    dns_name: String,
    guide: Guide<'a>,
    traffic: [Traffic; 2],
}

fn url(path: &str) -> String {
    format!("https://www.example.com{path}")
}

fn route(app: &str, path: &str, annotations: &[(&str, &str)]) -> Value {
    let mut route = ingress(app, path, app, &[&[("listen-ports", r#"[{"HTTPS": 443}]"#)], annotations].concat());
    route["spec"]["rules"][0]["host"] = "www.example.com".into();
    route
}

impl<'a> Site<'a> {
    fn on_a_borrowed_alb(clusters: &'a [Env; 2]) -> Self {
        Self::open(clusters, &[("aws-lbc/existing-load-balancer", "edge"), ("scheme", "internet-facing")])
    }

    fn on_the_old_clusters_alb(clusters: &'a [Env; 2]) -> Self {
        Self::open(clusters, &[("group.name", "site"), ("load-balancer-name", "edge"), ("scheme", "internet-facing")])
    }

    fn open([prod, next]: &'a [Env; 2], annotations: &[(&str, &str)]) -> Self {
        // A rule that went live before its targets were checked would answer 503 for this long.
        prod.cloud.configure(|conditions| conditions.healthy_after = Duration::from_secs(1));
        for (app, path) in ROUTES {
            prod.app(app, 2);
            prod.apply(&route(app, path, annotations));
        }
        let dns_name = prod.address("ingress/web");
        let traffic = ROUTES.map(|(app, path)| prod.traffic_at(&dns_name, &url(path), &[app]));
        let guide = must(Guide::open(&project_file(""), "docs/guides/replacing-a-cluster.md", &[prod, next]));
        Self { prod, next, dns_name, guide, traffic }
    }

    /// The cluster whose pods give every answer, for each route.
    fn servers(&self) -> [&str; 2] {
        ROUTES.map(|(app, path)| {
            let answers = self.prod.cloud.probe_all(&self.dns_name, &Probe::get(&url(path)));
            let gives_all = |cluster: &&Env| {
                let pods = cluster.pods(app);
                answers.iter().all(|answer| pods.iter().any(|pod| answer.pod() == Some(&pod.name)))
            };
            [self.prod, self.next].into_iter().find(gives_all).map_or("neither", |cluster| &cluster.cluster)
        })
    }

    /// The reader goes on as soon as the commands end, so by then the routes must have moved.
    #[track_caller]
    fn follow(&self, heading: &str, servers: [&str; 2]) {
        must(self.guide.follow(heading));
        assert_eq!(self.servers(), servers, "after {heading:?}");
    }

    fn move_there_and_back_and_there(&self) {
        self.follow("2. Move one route", ["next", "prod"]);
        self.follow("3. Move it back", ["prod", "prod"]);
        self.follow("4. Move the whole site", ["next", "next"]);
        must(self.guide.run("kubectl --context next delete -f web.yaml"));
        assert_eq!(self.servers(), ["next", "prod"]);
        self.follow("3. Move it back", ["prod", "prod"]);
        self.follow("4. Move the whole site", ["next", "next"]);
    }

    #[track_caller]
    fn assert_unbroken(self) {
        self.prod.settle();
        self.next.settle();
        self.traffic.into_iter().for_each(Traffic::assert_unbroken);
    }
}

#[test]
fn a_site_moves_between_two_bands_of_an_alb_from_terraform() {
    let clusters = Env::clusters(["prod", "next"]);
    let mut edge = edge(&clusters[0]);
    let site = Site::on_a_borrowed_alb(&clusters);
    assert!(must(site.guide.text("If Terraform owns the ALB")).contains(r#"next="1000-1999""#));
    edge.lend("next", "1000-1999");

    site.move_there_and_back_and_there();
    site.follow("If it borrows the ALB", ["next", "next"]);
    site.assert_unbroken();
    edge.check_respected().unwrap();
    assert!(matches!(edge.additions()[..], [Addition::Rule { priority: ..2000 }, Addition::Rule { priority: ..2000 }]));
}

#[test]
fn a_site_moves_off_the_cluster_that_owns_the_alb_and_lends_a_band_by_annotation() {
    let clusters = Env::clusters(["prod", "next"]);
    let site = Site::on_the_old_clusters_alb(&clusters);
    site.follow("If the old cluster owns the ALB", ["prod", "prod"]);

    site.move_there_and_back_and_there();
    site.follow("If it owns the ALB", ["next", "next"]);
    site.assert_unbroken();
}

#[test]
fn a_band_that_was_lent_by_hand_outlasts_the_owners_edits_and_restart() {
    let clusters = Env::clusters(["prod", "next"]);
    let site = Site::on_the_old_clusters_alb(&clusters);
    let Site { prod, next, .. } = site;
    assert!(must(site.guide.text("By hand")).contains("Key=aws-lbc/cluster/next,Value=1-99"));
    let found = prod.cloud.call("elbv2", "DescribeLoadBalancers", json!({"Names": ["edge"]})).unwrap();
    let tag = json!({"Key": "aws-lbc/cluster/next", "Value": "1-99"});
    let params = json!({"ResourceArns": [found["LoadBalancers"][0]["LoadBalancerArn"]], "Tags": [tag]});
    prod.cloud.call("elbv2", "AddTags", params).unwrap();
    site.follow("2. Move one route", ["next", "prod"]);

    // An edit removes the rules and tags that others have added. Before the restart, the owner has not seen these.
    for name in ["before-restart", "after-restart"] {
        let mut added = route("web", &format!("/{name}"), &[("group.name", "site")]);
        added["metadata"]["name"] = name.into();
        prod.apply(&added);
        prod.address(&format!("ingress/{name}"));
        prod.settle();
        assert_eq!(site.servers(), ["next", "prod"], "{name}");
        prod.restart_controller();
    }
    next.restart_controller();
    site.follow("3. Move it back", ["prod", "prod"]);
    site.follow("4. Move the whole site", ["next", "next"]);
    site.assert_unbroken();
}

#[test]
fn a_route_stays_with_the_old_cluster_while_the_new_ones_pods_fail() {
    let clusters = Env::clusters(["prod", "next"]);
    let mut edge = edge(&clusters[0]);
    edge.lend("next", "1000-1999");
    let site = Site::on_a_borrowed_alb(&clusters);
    let next = site.next;
    let pod = format!("pod/{}", next.app("catalog", 1)[0].name);
    let set_healthy =
        |healthy: &str| next.patch(&pod, json!({"metadata": {"annotations": {"sandbox/healthy": healthy}}}));
    set_healthy("false");
    next.apply(&route(
        "catalog",
        "/catalog",
        &[("aws-lbc/existing-load-balancer", "edge"), ("scheme", "internet-facing"), ("target-type", "instance")],
    ));

    next.wait("AWS to find the new targets unhealthy", || next.cloud.summary().contains(": unhealthy"));
    next.restart_controller();
    next.settle();
    assert_eq!(site.servers(), ["prod", "prod"]);
    assert!(next.kube.address("ingress/catalog").is_err(), "the address says that the route has moved");
    set_healthy("true");
    next.wait_eq("the clusters that serve", ["next", "prod"], || site.servers());
    site.assert_unbroken();
}

#[test]
fn deleting_the_owners_ingresses_does_not_take_the_alb_from_under_the_borrower() {
    let clusters = Env::clusters(["prod", "next"]);
    let site = Site::on_the_old_clusters_alb(&clusters);
    site.follow("If the old cluster owns the ALB", ["prod", "prod"]);
    site.follow("2. Move one route", ["next", "prod"]);
    site.follow("4. Move the whole site", ["next", "next"]);

    // The Ingress with the tag goes first.
    let Site { prod, next, .. } = site;
    prod.delete("ingress/web");
    prod.wait_event("ingress/catalog", "StillBorrowed", "the tag aws-lbc/cluster/next stays");
    prod.wait_gone("ingress/web");
    prod.restart_controller();
    prod.delete("ingress/catalog");
    prod.wait_event("ingress/catalog", "StillBorrowed", "another cluster has routes on it");
    site.assert_unbroken();

    for (app, _) in ROUTES {
        next.delete(&format!("ingress/{app}"));
    }
    prod.wait_gone("ingress/catalog");
    prod.wait_account_empty();
}
