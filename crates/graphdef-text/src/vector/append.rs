//! Appends a few bytes by a copy of fixed length, which needs no call and no branch on their count.

/// Appends the start of `block` after `edit` has changed it and said how long that start is.
#[inline(always)]
pub(crate) fn append<const N: usize>(
    out: &mut Vec<u8>,
    block: &[u8; N],
    edit: impl FnOnce(&mut [u8; N]) -> usize,
) {
    if out.capacity() - out.len() < N {
        grow(out, N);
    }
    let start = out.len();
    // SAFETY: there is room for `N` more bytes, all of which are written before any is read or kept.
    unsafe {
        let room = out.as_mut_ptr().add(start).cast::<[u8; N]>();
        room.write(*block);
        let length = edit(&mut *room).min(N);
        out.set_len(start + length);
    }
}

#[cold]
#[inline(never)]
fn grow(out: &mut Vec<u8>, additional: usize) {
    out.reserve(additional);
}
