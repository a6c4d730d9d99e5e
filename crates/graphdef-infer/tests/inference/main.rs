//! Tests of inference through its public API, in one binary so that they link once.

mod conflicts;
mod control_flow;
mod every_run;
mod functions;
mod limits;
mod notation;
mod options;
mod rules;
