//! Calls over HTTP: encoding, policy, paging, lag, limits and hooks.

use std::io::{Read, Write};
use std::net::{SocketAddr, TcpStream};
use std::time::Duration;

use super::*;

/// The whole reply, which is empty if the connection was closed instead.
fn exchange(address: SocketAddr, head: &str, body: &str) -> String {
    let mut stream = TcpStream::connect(address).unwrap();
    write!(stream, "{head}\r\nConnection: close\r\nContent-Length: {}\r\n\r\n{body}", body.len()).unwrap();
    let mut reply = String::new();
    stream.read_to_string(&mut reply).unwrap();
    reply
}

fn elb(cloud: &Cloud, form: &str) -> String {
    let head = "POST / HTTP/1.1\r\nAuthorization: AWS4-HMAC-SHA256 Credential=ANY/20260101/r/elasticloadbalancing/aws4_request";
    exchange(cloud.0.endpoint, head, form)
}

fn create_group(name: &str) -> String {
    format!("Action=CreateTargetGroup&Name={name}&Protocol=HTTP&Port=80&VpcId={VPC}")
}

#[track_caller]
fn assert_has(reply: &str, part: &str) {
    assert!(reply.contains(part), "no {part} in {reply}");
}

#[test]
fn tag_conditions_of_the_policy_are_enforced() {
    let cloud = Cloud::start().unwrap();
    let allow = |action: &str, condition: Value| json!({"Effect": "Allow", "Action": format!("elasticloadbalancing:{action}"), "Resource": "*", "Condition": condition});
    let create = json!({"Statement": allow("Create*", json!({"Null": {"aws:RequestTag/owner": "false"}}))});
    let tag = json!({"Statement": allow("AddTags", json!({"StringEquals": {"elasticloadbalancing:CreateAction": "CreateTargetGroup"}}))});
    let tagged = create_group("web") + "&Tags.member.1.Key=owner&Tags.member.1.Value=us";

    cloud.set_policy(&[&create]).unwrap();
    assert_has(&elb(&cloud, &create_group("web")), "not authorized to perform: elasticloadbalancing:CreateTargetGroup");
    assert_has(&elb(&cloud, &tagged), "not authorized to perform: elasticloadbalancing:AddTags");
    cloud.set_policy(&[&create, &tag]).unwrap();
    assert_has(&elb(&cloud, &tagged), "<TargetGroupName>web</TargetGroupName>");
    let codes: Vec<_> = cloud.calls().into_iter().map(|call| call.error.unwrap_or_default()).collect();
    assert_eq!(codes, ["AccessDenied", "AccessDenied", ""]);

    assert!(cloud.set_policy(&[&json!({"Statement": allow("*", json!({"DateLessThan": {}}))})]).is_err());
}

#[test]
fn reads_lag_and_come_in_pages() {
    let cloud = Cloud::start().unwrap();
    cloud.configure(|conditions| (conditions.read_lag, conditions.page_size) = (Duration::from_secs(60), Some(1)));
    for name in ["a", "b"] {
        elb(&cloud, &create_group(name));
    }
    assert_has(&elb(&cloud, "Action=DescribeTargetGroups"), "<TargetGroups></TargetGroups>");
    cloud.configure(|conditions| conditions.read_lag = Duration::ZERO);
    assert_has(&elb(&cloud, "Action=DescribeTargetGroups"), "<NextMarker>from-1</NextMarker>");
    let last = elb(&cloud, "Action=DescribeTargetGroups&Marker=from-1");
    assert!(last.contains("<TargetGroupName>b<") && !last.contains("NextMarker"), "{last}");
}

#[test]
fn a_burst_is_throttled() {
    let cloud = Cloud::start().unwrap();
    cloud.configure(|conditions| conditions.rate_limits = true);
    let first_throttled =
        (0..100).position(|_| elb(&cloud, "Action=CreateLoadBalancer").contains("<Code>Throttling</Code>"));
    assert!(first_throttled >= Some(10), "{first_throttled:?}");
}

#[test]
fn hooks_stop_a_call_or_lose_its_reply() {
    let cloud = Cloud::start().unwrap();
    let hook = cloud.before_call(|_, _| Verdict::Disconnect);
    assert_eq!(elb(&cloud, &create_group("never")), "");
    cloud.remove_hook(hook);
    cloud.after_call(|_, _| Verdict::Disconnect);
    assert_eq!(elb(&cloud, &create_group("unheard")), "");
    assert_eq!(cloud.leftovers(), ["target group unheard"]);
}

#[test]
fn a_listener_answers_on_loopback_as_the_pod() {
    let shop = Shop::open();
    shop.rule(1, "/*", forward(&shop.backend("web").0));
    assert!(shop.cloud.address_of(&shop.dns_name, 81).is_err());
    let reply = exchange(
        shop.cloud.address_of(&shop.dns_name, 80).unwrap(),
        "GET /a?b HTTP/1.1\r\nHost: shop.example.com:80",
        "",
    );
    let echo: Echo = serde_json::from_str(reply.split_once("\r\n\r\n").unwrap().1).unwrap();
    assert_eq!([echo.host, echo.path, echo.pod], ["shop.example.com", "/a?b", "web"]);
}
