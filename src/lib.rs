mod annotations;
mod api;
mod cluster;
mod diagnostic;
mod facts;
mod model;
mod settings;
