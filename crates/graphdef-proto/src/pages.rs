//! Grows a buffer that may reach gigabytes.
#![allow(unsafe_code)]

use std::collections::TryReserveError;

const HUGE_PAGE: usize = 2 << 20;

/// Makes room for `additional` items, or says that memory has run out. A large buffer is backed by
/// huge pages, since faulting in small ones takes longer than filling them.
pub fn reserve<T>(buffer: &mut Vec<T>, additional: usize) -> Result<(), TryReserveError> {
    let needed = buffer.len().saturating_add(additional);
    let needed_bytes = needed.saturating_mul(size_of::<T>());
    if needed <= buffer.capacity() || needed_bytes < HUGE_PAGE / 2 {
        return buffer.try_reserve(additional);
    }
    // With the allocator's header this is a whole number of huge pages, which the kernel aligns.
    let bytes = (needed_bytes.saturating_add(needed_bytes / 4) | (16 * HUGE_PAGE - 1)) - 63;
    buffer.try_reserve_exact((bytes / size_of::<T>()).max(needed) - buffer.len())?;
    #[cfg(target_os = "linux")]
    {
        // Advice on a part would split the mapping, and the allocator could no longer grow it in place.
        let header = buffer.as_ptr().addr() % 4096;
        let mapping = buffer.as_mut_ptr().wrapping_byte_sub(header).cast();
        let length = header + buffer.capacity() * size_of::<T>();
        // SAFETY: this advice changes no memory's content, and a refusal does no harm.
        unsafe { libc::madvise(mapping, length, libc::MADV_HUGEPAGE) };
    }
    Ok(())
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
