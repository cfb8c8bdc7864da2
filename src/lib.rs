mod diagnostic;
mod facts;
mod model;
