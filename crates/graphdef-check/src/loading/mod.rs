//! What stands between a graph that imports and a model that loads and answers.

mod checkpoint;
mod devices;
mod files;
mod functions;
mod names;
mod state;

pub(crate) use functions::weigh_by_loader;

use crate::Finding;
use crate::subject::Subject;

pub(crate) fn check<'a>(subject: &Subject<'_, 'a>) -> Vec<Finding<'a>> {
    let mut all = subject.findings_in(None, |findings| {
        names::check(subject, findings);
        checkpoint::check(subject, findings);
        files::check(subject, findings);
        state::check(subject, findings);
    });
    all.extend(devices::check(subject));
    all
}
