//! Flags and feature gates that this release lacks, such as those of a newer upstream.

use super::flags::FLAGS;
use super::syntax::{BOOL, GATES};
use super::{Gate, Settings};

impl Settings {
    /// Splits a container's arguments into those that [`parse`](Self::parse) knows, and the names of the other flags
    /// and gates.
    pub fn set_unknown_aside(words: Vec<String>) -> (Vec<String>, Vec<String>) {
        let mut known = Vec::new();
        let mut unknown = Vec::new();
        let mut words = words.into_iter().peekable();
        while let Some(word) = words.next() {
            if !word.starts_with('-') {
                known.push(word);
                continue;
            }
            let (name, attached) = word.split_once('=').map_or((&*word, None), |(name, value)| (name, Some(value)));
            let Some(flag) = FLAGS.iter().find(|flag| name.strip_prefix("--") == Some(&flag.name())) else {
                // Its value, if it has one.
                words.next_if(|next| attached.is_none() && !next.starts_with('-'));
                unknown.push(name.to_owned());
                continue;
            };
            let value = attached.map(String::from).or_else(|| words.next_if(|_| flag.placeholder != BOOL.placeholder));
            known.push(match value {
                Some(gates) if flag.placeholder == GATES.placeholder => {
                    format!("{name}={}", known_gates(&gates, &mut unknown))
                }
                Some(value) => format!("{name}={value}"),
                None => word,
            });
        }
        (known, unknown)
    }
}

fn known_gates(list: &str, unknown: &mut Vec<String>) -> String {
    let mut known = Vec::new();
    for item in list.split(',') {
        match item.split_once('=').map(|(name, _)| name.trim()) {
            Some(name) if !Gate::ALL.iter().any(|gate| gate.name() == name) => unknown.push(format!("the gate {name}")),
            _ => known.push(item),
        }
    }
    known.join(",")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_is_unknown_is_named_and_the_rest_is_kept() {
        let line = "--later 5m --cluster-name prod --newer=1 --enable-waf --switch --aws-max-retries -1 \
            --feature-gates Later=true,EnableRGTAPI=true";
        let (known, unknown) = Settings::set_unknown_aside(line.split_whitespace().map(Into::into).collect());
        assert_eq!(unknown, ["--later", "--newer", "--switch", "the gate Later"]);
        let rest = ["--cluster-name=prod", "--enable-waf", "--aws-max-retries=-1", "--feature-gates=EnableRGTAPI=true"];
        assert_eq!(known, rest);
    }
}
