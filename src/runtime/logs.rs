//! One JSON object a line on standard error, with the keys `level`, `ts`, `logger` and `msg` first.

use std::fmt::Debug;
use std::io::Write as _;

use serde_json::Value;
use tracing::field::{Field, Visit};
use tracing::{Event, Level, Subscriber};
use tracing_subscriber::filter::Targets;
use tracing_subscriber::layer::{Context, Layer, SubscriberExt};

/// Starts logging. Libraries stay silent: their failures reach us as errors, and their detail may hold credentials.
pub fn init(debug: bool) {
    let level = if debug { Level::DEBUG } else { Level::INFO };
    let ours = Targets::new().with_target("lbc", level);
    if tracing::subscriber::set_global_default(tracing_subscriber::registry().with(ours).with(JsonLines)).is_ok() {
        std::panic::set_hook(Box::new(|panic| tracing::error!(%panic, "internal error")));
    }
}

struct JsonLines;

impl<S: Subscriber> Layer<S> for JsonLines {
    fn on_event(&self, event: &Event<'_>, _: Context<'_, S>) {
        let mut fields = Fields::default();
        event.record(&mut fields);
        let level = event.metadata().level().as_str().to_ascii_lowercase();
        let logger = event.metadata().target().trim_start_matches("lbc::");
        let now = jiff::Timestamp::now();
        let Fields { message, rest } = fields;
        let line =
            format!("{{\"level\":\"{level}\",\"ts\":\"{now:.3}\",\"logger\":\"{logger}\",\"msg\":{message}{rest}}}\n");
        // With standard error closed there is nowhere left to complain.
        let _ = std::io::stderr().write_all(line.as_bytes());
    }
}

#[derive(Default)]
struct Fields {
    message: Value,
    rest: String,
}

impl Fields {
    fn add(&mut self, field: &Field, value: Value) {
        match field.name() {
            "message" => self.message = value,
            name => self.rest += &format!(",{}:{value}", Value::from(name)),
        }
    }
}

impl Visit for Fields {
    fn record_debug(&mut self, field: &Field, value: &dyn Debug) {
        self.add(field, format!("{value:?}").into());
    }

    fn record_str(&mut self, field: &Field, value: &str) {
        self.add(field, value.into());
    }

    fn record_i64(&mut self, field: &Field, value: i64) {
        self.add(field, value.into());
    }

    fn record_u64(&mut self, field: &Field, value: u64) {
        self.add(field, value.into());
    }

    fn record_bool(&mut self, field: &Field, value: bool) {
        self.add(field, value.into());
    }
}
