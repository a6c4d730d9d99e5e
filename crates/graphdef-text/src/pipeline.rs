//! Runs jobs on every core, between a first and a last stage that take them strictly in order.

use std::collections::VecDeque;
use std::sync::{Condvar, Mutex, MutexGuard};
use std::thread;

/// More threads would only wait for the ordered stages, and each holds buffers.
const MAX_THREADS: usize = 8;

/// Whether another job follows the one just started.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Then {
    More,
    Stop,
}

/// Passes jobs through `start`, `work` and `finish`, until `start` says stop or `finish` fails.
/// Only `work` runs on several jobs at once. A finished job is handed to `start` again, so that
/// its buffers are reused and memory stays bounded.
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

    let threads = thread_count();
    let pipeline = Pipeline {
        source: Mutex::new(Source { start, started: 0, then: Then::More }),
        queue: Mutex::new(Queue {
            free: (1..2 * threads).map(|_| Job::default()).chain([job]).collect(),
            done: VecDeque::new(),
            finished: 0,
            finish: Some(finish),
            closed: false,
            outcome: Ok(()),
        }),
        freed: Condvar::new(),
    };
    thread::scope(|scope| {
        for _ in 1..threads {
            // A thread that cannot be had, as under a memory limit, leaves its share to the others.
            let _ = thread::Builder::new().spawn_scoped(scope, || pipeline.serve(&work));
        }
        pipeline.serve(&work);
    });
    std::mem::replace(&mut lock(&pipeline.queue).outcome, Ok(()))
}

/// The variable is the one that sizes the thread pool of every other tool.
fn thread_count() -> usize {
    let wanted = std::env::var("RAYON_NUM_THREADS").ok().and_then(|count| count.parse().ok());
    wanted.or_else(|| thread::available_parallelism().ok()).map_or(1, usize::from).min(MAX_THREADS)
}

struct Pipeline<Job, Start, Finish, Error> {
    source: Mutex<Source<Start>>,
    queue: Mutex<Queue<Job, Finish, Error>>,
    freed: Condvar,
}

struct Source<Start> {
    start: Start,
    started: usize,
    then: Then,
}

struct Queue<Job, Finish, Error> {
    free: Vec<Job>,
    /// Jobs that wait for their turn, from number `finished` on.
    done: VecDeque<Option<Job>>,
    finished: usize,
    /// Taken by the thread that is finishing jobs.
    finish: Option<Finish>,
    closed: bool,
    outcome: Result<(), Error>,
}

impl<Job, Start, Finish, Error> Pipeline<Job, Start, Finish, Error>
where
    Start: FnMut(&mut Job) -> Then,
    Finish: FnMut(&mut Job) -> Result<(), Error>,
{
    fn serve(&self, work: &impl Fn(&mut Job)) {
        let _closing = OnExit(|| {
            lock(&self.queue).closed = true;
            self.freed.notify_all();
        });
        while let Some((number, mut job)) = self.next_job() {
            work(&mut job);
            self.hand_in(number, job);
        }
    }

    fn next_job(&self) -> Option<(usize, Job)> {
        let mut queue = self
            .freed
            .wait_while(lock(&self.queue), |queue| queue.free.is_empty() && !queue.closed)
            .ok()?;
        let mut job = queue.free.pop().filter(|_| !queue.closed)?;
        drop(queue);
        let mut source = lock(&self.source);
        if source.then == Then::Stop {
            return None;
        }
        source.then = (source.start)(&mut job);
        source.started += 1;
        Some((source.started - 1, job))
    }

    /// Queues the job, then finishes all whose turn has come, unless another thread is at that.
    fn hand_in(&self, number: usize, job: Job) {
        let mut queue = lock(&self.queue);
        let place = number - queue.finished;
        if queue.done.len() <= place {
            queue.done.resize_with(place + 1, || None);
        }
        queue.done[place] = Some(job);
        let Some(mut finish) = queue.finish.take() else { return };
        while let Some(Some(mut job)) = queue.done.pop_front_if(|job| job.is_some()) {
            queue.finished += 1;
            drop(queue);
            let outcome = finish(&mut job);
            queue = lock(&self.queue);
            if outcome.is_err() {
                (queue.outcome, queue.closed) = (outcome, true);
                return;
            }
            queue.free.push(job);
            self.freed.notify_one();
        }
        queue.finish = Some(finish);
    }
}

/// Runs when a thread leaves, by a panic too, so that no other waits for it.
struct OnExit<Action: FnMut()>(Action);

impl<Action: FnMut()> Drop for OnExit<Action> {
    fn drop(&mut self) {
        self.0();
    }
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().expect("a thread of the pipeline panicked")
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
