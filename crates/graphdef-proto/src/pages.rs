//! Hints about memory. Large buffers go on huge pages, since faulting in small ones takes longer
//! than filling them.
#![allow(unsafe_code)]

use std::collections::TryReserveError;

const HUGE_PAGE: usize = 2 << 20;
/// Nearly the most that glibc takes from a heap at once. A large buffer is beyond it, and so has a
/// mapping of its own that can grow in place.
const HEAP_BYTES: usize = 14 * HUGE_PAGE;

/// Makes room for `additional` items, or says that memory has run out. A large buffer is backed by
/// huge pages.
pub fn reserve<T>(buffer: &mut Vec<T>, additional: usize) -> Result<(), TryReserveError> {
    let needed = buffer.len().saturating_add(additional);
    let needed_bytes = needed.saturating_mul(size_of::<T>());
    if needed <= buffer.capacity() || needed_bytes < HUGE_PAGE / 2 {
        return buffer.try_reserve(additional);
    }
    // With the allocator's header this is a whole number of huge pages, which the kernel aligns.
    let bytes = (needed_bytes.saturating_add(needed_bytes / 4) | (16 * HUGE_PAGE - 1)) - 63;
    buffer.try_reserve_exact((bytes / size_of::<T>()).max(needed) - buffer.len())?;
    // Advice on a part would split the mapping, and the allocator could no longer grow it in place.
    advise_from(buffer, 0);
    Ok(())
}

/// Asks for huge pages from the page that holds this offset to the end of the buffer's capacity.
#[cfg_attr(not(target_os = "linux"), expect(unused_variables))]
fn advise_from<T>(buffer: &mut Vec<T>, offset: usize) {
    #[cfg(target_os = "linux")]
    {
        let start = buffer.as_mut_ptr().cast::<u8>().wrapping_add(offset);
        let before = start.addr() % 4096;
        let length = before + buffer.capacity() * size_of::<T>() - offset;
        // SAFETY: this advice changes no memory's content, and a refusal does no harm.
        unsafe { libc::madvise(start.wrapping_sub(before).cast(), length, libc::MADV_HUGEPAGE) };
    }
}

/// Makes glibc's allocator keep the memory that is freed, and put all but the start of its heaps on
/// huge pages. That saves a fifth of the time on a large graph. It holds for the whole process, so
/// it is for a short program to call, before it starts threads.
pub fn tune_allocator() {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    for (option, bytes) in [
        (libc::M_MMAP_THRESHOLD, HEAP_BYTES + HUGE_PAGE),
        (libc::M_TRIM_THRESHOLD, 4 * HEAP_BYTES),
        // With more, a large buffer would fit the heap, and be copied when it grows.
        (libc::M_TOP_PAD, HUGE_PAGE),
        // Merging the fast bins again and again takes longer than they save.
        (libc::M_MXFAST, 0),
    ] {
        // SAFETY: these options only change when the allocator asks the kernel for memory.
        unsafe { libc::mallopt(option, bytes as i32) };
    }
    advise_heap();
}

/// Advises the unused part of this thread's heap, which a tuned allocator lends and then keeps.
pub(crate) fn advise_heap() {
    let mut unused = Vec::<u8>::new();
    if unused.try_reserve_exact(HEAP_BYTES).is_ok() {
        // A small job ends before it comes to a huge page, which takes a while to clear.
        advise_from(&mut unused, HUGE_PAGE);
    }
}

/// Asks the processor to start loading the first few hundred of these bytes. A graph larger than
/// the cache is otherwise read one miss at a time, since each node's length leads to the next.
#[inline(always)]
#[cfg_attr(not(target_arch = "x86_64"), expect(unused_variables))]
pub fn prefetch(bytes: &[u8]) {
    #[cfg(target_arch = "x86_64")]
    for line in bytes.chunks(64).take(8) {
        use std::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};
        // SAFETY: SSE is part of every x86-64, and a prefetch has no effect but on the cache.
        unsafe { _mm_prefetch::<_MM_HINT_T0>(line.as_ptr().cast()) };
    }
}

/// An empty buffer with room for `capacity` items, on huge pages if that is much.
pub fn with_capacity<T>(capacity: usize) -> Vec<T> {
    let mut buffer = Vec::new();
    // Without that much room, the buffer grows as any other does.
    let _ = reserve(&mut buffer, capacity);
    buffer
}

/// [`Vec::push`], onto huge pages once the buffer is large.
#[inline]
pub fn push<T>(buffer: &mut Vec<T>, item: T) {
    if buffer.len() == buffer.capacity() {
        let _ = reserve(buffer, 1);
    }
    buffer.push(item);
}
