//! Lists of host names and wildcards.

use super::grammar::{Grammar, ValueError};

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct HostList {
    /// In lower case, without a final dot.
    pub listings: Vec<String>,
    /// A slip in one entry must not take the protection from the others, so the list as a whole never fails.
    pub invalid: Vec<String>,
}

pub(super) struct Hosts;

impl Grammar for Hosts {
    type Value = HostList;

    fn read(&self, text: &str) -> Result<HostList, ValueError> {
        let mut list = HostList::default();
        // Also as a JSON or YAML list.
        let entries = text.split(|character: char| ",;[]\"'".contains(character) || character.is_whitespace());
        for entry in entries.filter(|entry| !matches!(*entry, "" | "-")) {
            let listing = host_in(entry).to_ascii_lowercase();
            if is_host_name(listing.strip_prefix("*.").unwrap_or(&listing)) {
                list.listings.push(listing);
            } else {
                list.invalid.push(entry.into());
            }
        }
        Ok(list)
    }

    fn describe(&self) -> String {
        "list, such as `example.com, *.example.com`".into()
    }
}

/// Without what a URL has around it. A path stays, and makes the entry invalid, since a namespace owns whole hosts.
fn host_in(entry: &str) -> &str {
    let authority = entry.split_once("://").map_or(entry, |(_, rest)| rest).trim_end_matches('/');
    let port = authority.rsplit_once(':').filter(|(_, port)| port.parse::<u16>().is_ok());
    port.map_or(authority, |(host, _)| host).trim_end_matches('.')
}

fn is_host_name(name: &str) -> bool {
    let is_label = |label: &str| {
        !label.is_empty()
            && !label.starts_with('-')
            && label.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'-')
    };
    name.len() <= 253 && name.split('.').all(is_label)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_list_means_the_same_however_it_is_typed() {
        for text in [
            "a.com,*.b.com",
            " A.com.;\r\n*.b.com,\n",
            r#"["a.com", "*.b.com"]"#,
            "- a.com\n- '*.b.com'\n",
            "https://a.com/ *.b.com:443",
        ] {
            let list = Hosts.read(text).unwrap();
            assert_eq!((list.listings, list.invalid), (vec!["a.com".into(), "*.b.com".into()], vec![]), "{text:?}");
        }
        assert_eq!(Hosts.read("a.com/shop b.*.com c.com").unwrap().invalid, ["a.com/shop", "b.*.com"]);
    }
}
