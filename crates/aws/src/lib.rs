//! Plain AWS values and the calls on them. No SDK type appears in this crate's interface.

mod values;

pub use values::*;
