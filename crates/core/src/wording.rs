//! Puts the decoders' complaints, which name Rust's types, into the words of somebody who writes manifests.

/// Such as `invalid type: string "web", expected u16`.
pub fn in_plain_words(complaint: &str) -> String {
    if let Some(field) = complaint.strip_prefix("missing field ") {
        return format!("the field {field} is missing");
    }
    let prefixes = ["invalid type: ", "invalid value: ", "unknown variant "];
    let rest = prefixes.into_iter().find_map(|prefix| complaint.strip_prefix(prefix));
    let Some((found, expected)) = rest.and_then(|rest| rest.rsplit_once(", expected ")) else {
        return complaint.into();
    };
    let found = match found.split_once(' ') {
        _ if found == "sequence" => "a list".into(),
        _ if found == "map" => "a map".into(),
        Some(("string", text)) => format!("the text {text}"),
        Some(("integer" | "floating" | "boolean", _)) => found.split('`').nth(1).unwrap_or(found).into(),
        _ => found.to_owned(),
    };
    let expected = match expected {
        "u16" => "a whole number from 0 to 65535",
        "u8" | "u32" | "u64" | "usize" => "a whole number from 0 up",
        "i32" | "i64" => "a whole number",
        "a sequence" => "a list",
        "a boolean" => "true or false",
        "IntOrString" => "a number or a name",
        _ if expected.starts_with("struct ") => "a map of fields",
        other => other,
    };
    format!("{found} is not {expected}")
}

#[cfg(test)]
mod tests {
    use crate::cluster::{Service, decode};

    #[test]
    fn no_type_of_rust_is_named() {
        for (ports, cause) in [
            (r#"[{"port": "web"}]"#, r#"the text "web" is not a whole number from 0 to 65535"#),
            (r#"[{"port": 70000}]"#, "70000 is not a whole number from 0 to 65535"),
            ("[80]", "80 is not a map of fields"),
            ("{}", "a map is not a list"),
        ] {
            let service = format!(r#"{{"metadata": {{"name": "a"}}, "spec": {{"ports": {ports}}}}}"#);
            assert_eq!(decode::<Service>(&service).err().unwrap().cause, cause);
        }
    }
}
