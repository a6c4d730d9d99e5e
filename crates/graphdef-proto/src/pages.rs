//! Grows a buffer that may reach gigabytes.
#![allow(unsafe_code)]

use std::collections::TryReserveError;

const HUGE_PAGE: usize = 2 << 20;

/// Makes room for `additional` bytes, or says that memory has run out. A large buffer is backed by
/// huge pages, since faulting in small ones takes longer than filling them.
pub fn reserve(buffer: &mut Vec<u8>, additional: usize) -> Result<(), TryReserveError> {
    let needed = buffer.len().saturating_add(additional);
    if needed <= buffer.capacity() || needed < HUGE_PAGE {
        return buffer.try_reserve(additional);
    }
    // With the allocator's header this is a whole number of huge pages, which the kernel aligns.
    let capacity = (needed.saturating_add(needed / 4) | (16 * HUGE_PAGE - 1)) - 63;
    buffer.try_reserve_exact(capacity.max(needed) - buffer.len())?;
    #[cfg(target_os = "linux")]
    {
        // Advice on a part would split the mapping, and the allocator could no longer grow it in place.
        let header = buffer.as_ptr().addr() % 4096;
        let mapping = buffer.as_mut_ptr().wrapping_sub(header).cast();
        // SAFETY: this advice changes no memory's content, and a refusal does no harm.
        unsafe { libc::madvise(mapping, header + buffer.capacity(), libc::MADV_HUGEPAGE) };
    }
    Ok(())
}
