//! One JSON object a line on standard error, with the keys `level`, `ts`, `logger` and `msg` first.

use std::fmt;

use serde::Serialize;
use serde_json::{Map, Value};
use tracing::{Event, Level, Subscriber};
use tracing_subscriber::filter::Targets;
use tracing_subscriber::fmt::format::{JsonFields, Writer};
use tracing_subscriber::fmt::{FmtContext, FormatEvent, FormatFields, MakeWriter};
use tracing_subscriber::layer::SubscriberExt;
use tracing_subscriber::registry::LookupSpan;

pub fn init(debug: bool) {
    let level = if debug { Level::DEBUG } else { Level::INFO };
    if tracing::subscriber::set_global_default(subscriber(level, std::io::stderr)).is_ok() {
        std::panic::set_hook(Box::new(|panic| tracing::error!(%panic, "internal error")));
    }
}

fn subscriber(level: Level, output: impl for<'a> MakeWriter<'a> + Send + Sync + 'static) -> impl Subscriber {
    // Libraries stay silent: their failures reach us as errors, and their detail may hold credentials.
    let ours = Targets::new().with_target("lbc", level);
    let lines = tracing_subscriber::fmt::layer()
        // With standard error closed, a complaint about that would panic.
        .log_internal_errors(false)
        .fmt_fields(JsonFields::new())
        .event_format(UpstreamKeys)
        .with_writer(output);
    tracing_subscriber::registry().with(ours).with(lines)
}

/// Log queries that were written for upstream look for these keys, and tracing-subscriber's JSON format has fixed others.
struct UpstreamKeys;

#[derive(Serialize)]
struct LogLine<'a> {
    level: String,
    ts: String,
    logger: &'a str,
    msg: Option<Value>,
    #[serde(flatten)]
    fields: Map<String, Value>,
}

impl<S: Subscriber + for<'a> LookupSpan<'a>> FormatEvent<S, JsonFields> for UpstreamKeys {
    fn format_event(
        &self,
        context: &FmtContext<'_, S, JsonFields>,
        mut writer: Writer<'_>,
        event: &Event<'_>,
    ) -> fmt::Result {
        let mut json = String::new();
        context.format_fields(Writer::new(&mut json), event)?;
        let mut fields: Map<String, Value> = serde_json::from_str(&json).map_err(|_| fmt::Error)?;
        let line = LogLine {
            level: event.metadata().level().as_str().to_ascii_lowercase(),
            ts: format!("{:.3}", jiff::Timestamp::now()),
            logger: event.metadata().target().trim_start_matches("lbc::"),
            msg: fields.remove("message"),
            fields,
        };
        writeln!(writer, "{}", serde_json::to_string(&line).map_err(|_| fmt::Error)?)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_text_stays_within_its_field_of_one_line() {
        const TEXT: &str = "a\"}\n\u{1b}[2J";
        let file = tempfile::NamedTempFile::new().unwrap();
        tracing::subscriber::with_default(subscriber(Level::INFO, file.reopen().unwrap()), || {
            tracing::warn!(name = TEXT, count = 2, "about {TEXT}");
            tracing::debug!("detail");
            tracing::error!(target: "kube", "a library's");
        });
        let log = std::fs::read_to_string(&file).unwrap();
        assert!(log.starts_with(r#"{"level":"warn","ts":""#) && !log.trim_end().contains(char::is_control), "{log}");
        let mut line: Map<String, Value> = serde_json::from_str(&log).unwrap();
        line.remove("ts").unwrap().as_str().unwrap().parse::<jiff::Timestamp>().unwrap();
        let expected = serde_json::json!({
            "level": "warn", "logger": "runtime::logs::tests", "msg": format!("about {TEXT}"), "name": TEXT, "count": 2,
        });
        assert_eq!(Value::from(line), expected);
    }
}
