//! Refusals and routing, against the account as its owner sees it.
