//! Tests of the built tools, in one binary so that they link once.

mod cases;
mod damage;
mod fuzz_targets;
mod scale;
mod support;
