//! The annotations that the controller knows: one table of keys, the grammar of their values, and a reader.

pub mod alb;
mod check_source;
mod existing;
mod foreign;
mod grammar;
mod group_name;
mod hosts;
mod json;
mod key;
mod map;
pub mod nlb;
pub mod own;
mod reader;
mod restriction;
mod spelling;
mod stray;

#[cfg(test)]
mod reference;
#[cfg(test)]
mod tests;

pub use check_source::CheckSource;
pub use existing::ExistingBalancer;
pub use grammar::{CheckPort, ValueError, quote, read_word};
pub use group_name::is_group_name;
pub use json::Json;
pub use key::{Entry, Key, Scope};
pub use map::Pairs;
pub use reader::{Reader, Reading};
pub use restriction::Restriction;
pub use spelling::{Family, MOST_ADVISED, nearest};
pub use stray::Strays;

/// Every key.
pub fn table() -> impl Iterator<Item = &'static Entry> + Clone {
    alb::TABLE.iter().chain(nlb::TABLE).chain(own::TABLE).copied()
}
