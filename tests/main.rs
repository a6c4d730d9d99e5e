//! Tests of the built tools, in one binary so that they link once.

mod cases;
mod support;
