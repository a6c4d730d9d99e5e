//! Runs jobs on every core, between a first and a last stage that take them strictly in order.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Condvar, Mutex};
use std::thread;
use std::time::{Duration, Instant};

/// More threads would only wait for the ordered stages, and each holds buffers.
const MAX_THREADS: usize = 8;

/// How long a thread stays awake for its turn. Most waits are shorter than falling asleep and waking.
const SPIN_TIME: Duration = Duration::from_micros(200);

/// The turn once a job has failed.
const ABANDONED: usize = usize::MAX;

/// Whether another job follows the one just started.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Then {
    More,
    Stop,
}

/// Passes jobs through `start`, `work` and `finish`, until `start` says stop or `finish` fails.
/// Only `work` runs on several jobs at once. Each thread takes one `Job` through all stages again
/// and again, so memory stays bounded and its buffers stay in that core's cache.
pub(crate) fn run<Job: Default + Send, Error: Send>(
    mut start: impl FnMut(&mut Job) -> Then + Send,
    work: impl Fn(&mut Job) + Sync,
    mut finish: impl FnMut(&mut Job) -> Result<(), Error> + Send,
) -> Result<(), Error> {
    // Small inputs end here, without the cost of a thread.
    let mut job = Job::default();
    for _ in 0..2 {
        let then = start(&mut job);
        work(&mut job);
        finish(&mut job)?;
        if then == Then::Stop {
            return Ok(());
        }
    }

    let source = Mutex::new((start, 0, Then::More));
    let sink = Mutex::new((finish, Ok(())));
    let (turn, turn_passed) = (AtomicUsize::new(0), Condvar::new());
    let take_through_stages = |job: &mut Job| {
        let number = {
            let (start, started, then) =
                &mut *source.lock().ok().filter(|source| source.2 == Then::More)?;
            (*then, *started) = (start(job), *started + 1);
            *started - 1
        };
        work(job);

        let is_early = || turn.load(Ordering::Acquire) < number;
        let arrival = Instant::now();
        while is_early() && arrival.elapsed() < SPIN_TIME {
            thread::yield_now();
        }
        let (finish, outcome) =
            &mut *turn_passed.wait_while(sink.lock().ok()?, |_| is_early()).ok()?;
        if turn.load(Ordering::Acquire) == ABANDONED {
            return None;
        }
        *outcome = finish(job);
        turn.store(if outcome.is_ok() { number + 1 } else { ABANDONED }, Ordering::Release);
        turn_passed.notify_all();
        outcome.is_ok().then_some(())
    };
    let serve = |mut job: Job| {
        let _release_others = OnPanic(|| {
            let _sink = sink.lock();
            turn.store(ABANDONED, Ordering::Release);
            turn_passed.notify_all();
        });
        while take_through_stages(&mut job).is_some() {}
    };
    thread::scope(|scope| {
        for _ in 1..thread_count() {
            // A thread that cannot be had, as under a memory limit, leaves its share to the others.
            let _ = thread::Builder::new().spawn_scoped(scope, || serve(Job::default()));
        }
        serve(job);
    });
    sink.into_inner().expect("a panic has left the scope already").1
}

/// The variable is the one that sizes the thread pool of every other tool.
fn thread_count() -> usize {
    let wanted = std::env::var("RAYON_NUM_THREADS").ok().and_then(|count| count.parse().ok());
    wanted.or_else(|| thread::available_parallelism().ok()).map_or(1, usize::from).min(MAX_THREADS)
}

/// Acts when its thread panics.
struct OnPanic<Action: FnMut()>(Action);

impl<Action: FnMut()> Drop for OnPanic<Action> {
    fn drop(&mut self) {
        if thread::panicking() {
            self.0();
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn squares(count: u64, failing: u64) -> (Vec<u64>, Result<(), u64>) {
        let (mut next, mut finished) = (0, Vec::new());
        let outcome = run(
            |job: &mut u64| {
                (*job, next) = (next, next + 1);
                if next == count { Then::Stop } else { Then::More }
            },
            |job| {
                if job.is_multiple_of(7) {
                    thread::yield_now();
                }
                *job *= *job;
            },
            |job| {
                finished.push(*job);
                if *job >= failing { Err(*job) } else { Ok(()) }
            },
        );
        (finished, outcome)
    }

    #[test]
    fn jobs_finish_in_order() {
        for count in [1, 2, 3, 4, 500] {
            assert_eq!(
                squares(count, u64::MAX),
                ((0..count).map(|job| job * job).collect(), Ok(()))
            );
        }
    }

    #[test]
    fn the_first_failure_stops_an_endless_source() {
        assert_eq!(
            squares(u64::MAX, 10_000),
            ((0..=100).map(|job| job * job).collect(), Err(10_000))
        );
    }
}
