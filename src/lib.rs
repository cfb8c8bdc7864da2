mod api;
mod diagnostic;
mod facts;
mod model;
mod settings;
