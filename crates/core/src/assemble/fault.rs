use crate::annotations::quote;
use crate::diagnostic::{Code, Diagnostic, Field, ObjectRef};
use crate::facts::Unavailable;
use crate::limits::Excess;

/// A problem found by shared code. Only the front end knows which object and field it came from.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Fault {
    pub code: Code,
    pub message: String,
    pub fix: String,
}

impl Fault {
    pub fn new(code: Code, message: impl Into<String>, fix: impl Into<String>) -> Self {
        Self { code, message: message.into(), fix: fix.into() }
    }

    pub fn invalid(message: impl Into<String>, fix: impl Into<String>) -> Self {
        Self::new(Code::InvalidValue, message, fix)
    }

    pub fn on(self, object: &ObjectRef, field: Field) -> Diagnostic {
        Diagnostic::new(self.code, object, field, self.message, self.fix)
    }
}

impl From<Unavailable> for Fault {
    fn from(unavailable: Unavailable) -> Self {
        Self::new(unavailable.code, unavailable.cause, unavailable.fix)
    }
}

impl From<Excess> for Fault {
    fn from(excess: Excess) -> Self {
        Self::new(Code::OverLimit, excess.message(), excess.fix())
    }
}

/// The ARN that was found under a name in AWS.
pub fn existing(kind: &str, name: &str, found: Result<Option<&String>, Unavailable>) -> Result<String, Fault> {
    found?.cloned().ok_or_else(|| {
        let message = format!("there is no {kind} named {} in this region", quote(name));
        Fault::new(Code::MissingResource, message, "create it, or correct the name")
    })
}
