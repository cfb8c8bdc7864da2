//! What the account holds, and the calls that the controller has made.

use std::time::{Duration, Instant};

use lbc_sandbox::cloud::Call;

use super::*;

impl Env {
    /// Waits until the controller has nothing queued or running and has left AWS alone for a moment, and takes the
    /// calls that it has made.
    #[track_caller]
    pub fn settle(&self) -> Vec<Call> {
        self.settle_of(&self.controller())
    }

    /// The same for a controller that the test looks after itself.
    #[track_caller]
    pub fn settle_of(&self, controller: &Controller) -> Vec<Call> {
        let mut busy_at = Instant::now();
        self.wait("the controller to fall idle", || {
            if !is_idle(controller) {
                busy_at = Instant::now();
            }
            busy_at.elapsed().min(self.cloud.idle_for()) > Duration::from_millis(400)
        });
        self.cloud.take_calls()
    }

    /// The names of the account's `LoadBalancers`, `TargetGroups` or `SecurityGroups`.
    pub fn names(&self, kind: &str) -> Vec<String> {
        self.cloud.snapshot()[kind].as_object().expect("a kind of the snapshot").keys().cloned().collect()
    }

    /// Creates a target group as a user would, and returns its ARN.
    pub fn target_group(&self, name: &str, target_type: &str) -> Value {
        let params =
            json!({"Name": name, "Protocol": "HTTP", "Port": 80, "VpcId": cloud::VPC, "TargetType": target_type});
        self.cloud.call("elbv2", "CreateTargetGroup", params).unwrap()["TargetGroups"][0]["TargetGroupArn"].take()
    }

    /// Of the account's first load balancer.
    pub fn listener_arn(&self, port: u16) -> Value {
        let balancers = self.cloud.call("elbv2", "DescribeLoadBalancers", json!({})).unwrap();
        let params = json!({"LoadBalancerArn": balancers["LoadBalancers"][0]["LoadBalancerArn"]});
        let listeners = self.cloud.call("elbv2", "DescribeListeners", params).unwrap();
        let mut listeners = listeners["Listeners"].as_array().unwrap().iter();
        listeners.find(|listener| listener["Port"] == port).expect("a listener on that port")["ListenerArn"].clone()
    }

    /// The targets of the group of that name, as `ID:PORT` and sorted.
    pub fn targets(&self, group: &str) -> Vec<String> {
        serde_json::from_value(self.cloud.snapshot()["TargetGroups"][group]["Targets"].take()).expect("a target group")
    }
}

/// Whether the controller has nothing queued or running. It may still have timers.
pub fn is_idle(controller: &Controller) -> bool {
    let counts_work =
        |line: &&str| line.starts_with("workqueue_depth") || line.starts_with("controller_runtime_active_workers");
    controller.metrics().is_ok_and(|metrics| metrics.lines().filter(counts_work).all(|line| line.ends_with(" 0")))
}

/// A user's binding of the pods behind port 80 of the Service of the same name, with more fields of the spec.
pub fn binding(name: &str, more: Value) -> Value {
    let mut spec = json!({"targetType": "ip", "serviceRef": {"name": name, "port": 80}});
    json_patch::merge(&mut spec, &more);
    json!({"apiVersion": "elbv2.k8s.aws/v1beta1", "kind": "TargetGroupBinding", "metadata": {"name": name}, "spec": spec})
}

/// The operations of those calls that are writes.
pub fn writes(calls: &[Call]) -> Vec<&str> {
    calls.iter().filter(|call| call.is_write()).map(|call| call.operation.as_str()).collect()
}
