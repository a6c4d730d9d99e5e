//! Starts the threads that large jobs share.

use std::error::Error;
use std::sync::OnceLock;

use rayon::ThreadPoolBuilder;

/// Call this before any use of rayon. Where the system refuses threads, as under a limit on
/// processes, rayon would panic; after this it does all the work on the calling thread.
///
/// Programs do not call it at their start, since small jobs end sooner than threads begin.
pub fn start() {
    static IS_REFUSED: OnceLock<bool> = OnceLock::new();
    // An error without a cause only says that the program has made the pool itself.
    let pool = || ThreadPoolBuilder::new().start_handler(|_| crate::pages::advise_heap());
    let build = || pool().build_global().is_err_and(|it| it.source().is_some());
    if rayon::current_thread_index().is_none() && *IS_REFUSED.get_or_init(build) {
        // The thread stays in this pool for good.
        std::mem::forget(ThreadPoolBuilder::new().num_threads(1).use_current_thread().build());
    }
}
