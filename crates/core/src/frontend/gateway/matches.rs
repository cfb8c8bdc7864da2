//! A rule's matches as the conditions of ALB rules, and how specific each is.

use lbc_aws_types::{Condition, Patterns, QueryPair};

use super::path;
use super::route_state::RouteState;
use crate::api::gateway_api::{GrpcMethod, MethodMatch, NamedMatch, RouteMatch};
use crate::assemble::{Fault, prefix_patterns};
use crate::diagnostic::{Code, Kind};

const REGEX: &str = "RegularExpression";

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
enum PathKind {
    #[default]
    Any,
    Regex,
    Prefix,
    Exact,
}

/// The greater match is tried first.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Specificity {
    path_kind: PathKind,
    /// Of the path, or of the gRPC service and method.
    lengths: (usize, usize),
    has_method: bool,
    headers: usize,
    query_parameters: usize,
}

pub(super) struct ParsedMatch {
    pub conditions: Vec<Condition>,
    pub specificity: Specificity,
    /// The path as it is written.
    pub path: String,
}

/// `place` is the match's path in the route.
pub(super) fn read(written: &RouteMatch, place: &str, state: &mut RouteState) -> Option<ParsedMatch> {
    let is_grpc = state.route.kind == Kind::GrpcRoute;
    let mut found = match (&written.method, is_grpc) {
        (Some(MethodMatch::Http(_)) | None, false) => http(written, place, state)?,
        (Some(MethodMatch::Grpc(method)), true) => grpc(method, place, state)?,
        (None, true) => by_path(Patterns::plain(["/*"]), PathKind::Any, (0, 0)),
        (Some(_), _) => {
            let fix = "write a word such as GET in an HTTPRoute, and a service and method in a GRPCRoute";
            state.hold(path(format!("{place}.method")), Fault::invalid("the method has the wrong form", fix));
            return None;
        }
    };
    for (index, header) in written.headers.iter().enumerate() {
        let patterns = if is_regex(header) && !is_grpc {
            Patterns { regexes: vec![header.value.clone()], ..Patterns::default() }
        } else {
            refuse_regex(header.kind.as_deref(), format!("{place}.headers[{index}]"), state);
            Patterns::plain(alternatives(&header.value))
        };
        found.conditions.push(Condition::Header { name: header.name.clone(), patterns });
    }
    for (index, parameter) in written.query_params.iter().enumerate() {
        refuse_regex(parameter.kind.as_deref(), format!("{place}.queryParams[{index}]"), state);
        let pair = QueryPair { key: Some(parameter.name.clone()), value: parameter.value.clone() };
        found.conditions.push(Condition::Query(vec![pair]));
    }
    if let Some(MethodMatch::Http(method)) = &written.method {
        found.conditions.push(Condition::Method(vec![method.clone()]));
        found.specificity.has_method = true;
    }
    (found.specificity.headers, found.specificity.query_parameters) =
        (written.headers.len(), written.query_params.len());
    Some(found)
}

fn by_path(patterns: Patterns, path_kind: PathKind, lengths: (usize, usize)) -> ParsedMatch {
    let specificity = Specificity { path_kind, lengths, ..Specificity::default() };
    ParsedMatch { conditions: vec![Condition::Path(patterns)], specificity, path: String::new() }
}

fn http(written: &RouteMatch, place: &str, state: &mut RouteState) -> Option<ParsedMatch> {
    let value = written.path.value.as_deref().unwrap_or("/");
    let read = match written.path.kind.as_deref().unwrap_or("PathPrefix") {
        "Exact" => Ok((Patterns::plain([value]), PathKind::Exact)),
        "PathPrefix" => prefix_patterns(value).map(|patterns| (Patterns::plain(patterns), PathKind::Prefix)),
        REGEX => Ok((Patterns { regexes: vec![value.into()], ..Patterns::default() }, PathKind::Regex)),
        other => Err(Fault::invalid(
            format!("{other:?} is not a type of path"),
            "write Exact, PathPrefix or RegularExpression",
        )),
    };
    let (patterns, kind) = state.accept(|| path(format!("{place}.path")), read)?;
    Some(ParsedMatch { path: value.into(), ..by_path(patterns, kind, (value.len(), 0)) })
}

fn grpc(written: &GrpcMethod, place: &str, state: &mut RouteState) -> Option<ParsedMatch> {
    let place = format!("{place}.method");
    let service = written.service.as_deref();
    let method = written.method.as_deref();
    if service.or(method).is_none() {
        state.hold(path(place), Fault::invalid("neither a service nor a method is named", "name one, or both"));
        return None;
    }
    refuse_regex(written.kind.as_deref(), place, state);
    let pattern = format!("/{}/{}", service.unwrap_or("*"), method.unwrap_or("*"));
    Some(by_path(
        Patterns::plain([pattern]),
        PathKind::Exact,
        (service.map_or(0, str::len), method.map_or(0, str::len)),
    ))
}

fn is_regex(written: &NamedMatch) -> bool {
    written.kind.as_deref() == Some(REGEX)
}

fn refuse_regex(kind: Option<&str>, place: String, state: &mut RouteState) {
    if kind == Some(REGEX) {
        let message = "a regular expression would be matched as plain text here";
        let fault = Fault::new(Code::Unsupported, message, "write Exact, which takes the wildcards * and ?");
        state.hold(path(format!("{place}.type")), fault);
    }
}

/// A comma separates values, any of which matches. A backslash takes the next character as it is.
fn alternatives(text: &str) -> Vec<String> {
    let mut values = Vec::new();
    let mut value = String::new();
    let mut characters = text.chars();
    while let Some(character) = characters.next() {
        match character {
            '\\' => value.push(characters.next().unwrap_or('\\')),
            ',' => values.push(std::mem::take(&mut value)),
            other => value.push(other),
        }
    }
    values.push(value);
    values
}
