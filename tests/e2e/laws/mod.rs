//! The four laws, as seeded property tests against a naive model.

mod cases;
mod model;

mod counted;
mod many_keys;
mod same_bytes;
mod same_framing;
mod tasks;
mod whole_or_nothing;
