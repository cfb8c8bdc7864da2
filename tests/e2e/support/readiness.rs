//! What the controller says of an object's state.

use super::*;

impl Env {
    /// The `Ready` condition, which an Ingress has as an annotation. Null if there is none.
    #[track_caller]
    pub fn readiness(&self, object: &str) -> Value {
        let found = self.get(object);
        if let Some(text) = found["metadata"]["annotations"]["aws-lbc/status"].as_str() {
            return serde_json::from_str(text).unwrap();
        }
        let mut conditions = found["status"]["conditions"].as_array().into_iter().flatten();
        conditions.find(|one| one["type"] == "Ready").cloned().unwrap_or_default()
    }

    /// Waits for that reason with a message that contains `text`, and returns the condition.
    #[track_caller]
    pub fn wait_readiness(&self, object: &str, reason: &str, text: &str) -> Value {
        self.wait(&format!("{object} to be {reason}, saying {text:?}"), || {
            let ready = self.readiness(object);
            let says_it = ready["message"].as_str().is_some_and(|message| message.contains(text));
            if ready["reason"] == reason && says_it { Ok(ready) } else { Err(ready.to_string()) }
        })
    }

    #[track_caller]
    pub fn wait_last_event(&self, object: &str, reason: &str) {
        self.wait_eq(&format!("the last event of {object}"), Some(reason.to_owned()), || {
            self.events(object).pop().map(|event| event.reason)
        });
    }

    /// The lines of the controller's metrics that contain all of these.
    #[track_caller]
    pub fn metric_lines(&self, parts: &[&str]) -> Vec<String> {
        let metrics = must(self.controller().metrics());
        let series = metrics.lines().filter(|line| !line.starts_with('#'));
        series.filter(|line| parts.iter().all(|part| line.contains(part))).map(String::from).collect()
    }
}
