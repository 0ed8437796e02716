//! Anonymous memory mappings for large tables and arenas.

use std::marker::PhantomData;
use std::ops::{Deref, DerefMut, Range};

use bytemuck::Pod;
use memmap2::{MmapMut, UncheckedAdvice};
use mrtools_record::{Context, Result};

use crate::linux;

const HUGE_PAGE: usize = 2 << 20;

/// A zeroed array. Unlike a `Vec`, it gets huge pages when it is large, its memory goes back to
/// the system as soon as it is dropped, and a lack of memory is an error and not an abort.
pub struct Pages<T> {
    memory: MmapMut,
    len: usize,
    item: PhantomData<T>,
}

impl<T: Pod> Pages<T> {
    /// An array of `len` zeros.
    pub fn zeroed(len: usize) -> Result<Pages<T>> {
        let bytes = len * size_of::<T>();
        // The kernel aligns a mapping to huge pages only if its size is a multiple of them.
        let mapped = if bytes >= 4 * HUGE_PAGE { bytes.next_multiple_of(HUGE_PAGE) } else { bytes };
        let memory = MmapMut::map_anon(mapped.max(1))
            .context(|| format!("cannot take {bytes} more bytes of memory (try a smaller -S)"))?;
        if bytes >= HUGE_PAGE {
            linux::use_huge_pages(&memory);
        }
        Ok(Pages { memory, len, item: PhantomData })
    }

    /// Pre-faults the pages of `items`. For items that are read before they are written, this one
    /// call saves two faults per page.
    pub fn populate(&self, items: Range<usize>) {
        let [start, end] = [items.start, items.end].map(|at| at.min(self.len) * size_of::<T>());
        linux::populate_pages(&self.memory, start..end);
    }

    /// Visits the array in chunks of `len` items, releasing its memory along the way.
    #[allow(unsafe_code)]
    #[inline]
    pub fn consume(self, len: usize, mut visit: impl FnMut(&[T]) -> Result<()>) -> Result<()> {
        let mut freed = 0;
        for start in (0..self.len).step_by(len) {
            visit(&self[start..self.len.min(start + len)])?;
            if start * size_of::<T>() >= freed + HUGE_PAGE {
                // SAFETY: we own the memory, and nothing borrows it here or reads this part again.
                _ = unsafe {
                    self.memory.unchecked_advise_range(UncheckedAdvice::DontNeed, freed, HUGE_PAGE)
                };
                freed += HUGE_PAGE;
            }
        }
        Ok(())
    }
}

impl<T: Pod> Deref for Pages<T> {
    type Target = [T];

    #[inline]
    fn deref(&self) -> &[T] {
        bytemuck::cast_slice(&self.memory[..self.len * size_of::<T>()])
    }
}

impl<T: Pod> DerefMut for Pages<T> {
    #[inline]
    fn deref_mut(&mut self) -> &mut [T] {
        bytemuck::cast_slice_mut(&mut self.memory[..self.len * size_of::<T>()])
    }
}

/// Starts fetching `items[index]` into the cache. The index may be out of bounds.
#[inline(always)]
#[allow(unsafe_code)]
pub fn prefetch<T>(items: &[T], index: usize) {
    let address = items.as_ptr().wrapping_add(index);
    #[cfg(target_arch = "x86_64")]
    // SAFETY: every x86-64 has SSE, and a prefetch never faults, whatever the address.
    unsafe {
        std::arch::x86_64::_mm_prefetch::<{ std::arch::x86_64::_MM_HINT_T0 }>(address.cast());
    }
    #[cfg(not(target_arch = "x86_64"))]
    let _ = address;
}
