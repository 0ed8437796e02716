//! Adjusts the system's allocator to threads that work in batches.

use std::alloc::{GlobalAlloc, Layout, System};

const CACHE_LINE: usize = 64;

#[allow(unsafe_code)]
pub(crate) fn tune() {
    #[cfg(target_env = "gnu")]
    // SAFETY: the calls take no pointer, and only set limits.
    unsafe {
        // Left to itself, glibc may give a batch's memory back to the kernel after every batch.
        libc::mallopt(libc::M_MMAP_THRESHOLD, 1 << 20);
        libc::mallopt(libc::M_TRIM_THRESHOLD, 2 << 20);
        // Each arena takes 64 MiB of what `ulimit -v` allows.
        if let Some(bytes) = crate::limits::address_space() {
            libc::mallopt(libc::M_ARENA_MAX, (bytes >> 29).clamp(1, 1024) as i32);
        }
    }
}

/// Rust would abort, and leave the temporaries behind and the next stage unwarned.
#[inline]
fn granted(block: Option<*mut u8>) -> *mut u8 {
    block.filter(|block| !block.is_null()).unwrap_or_else(|| crate::process::end_without_memory())
}

/// The system's allocator, with a cache line of slack after every block.
///
/// The threads' small buffers and the shared plans are all allocated by the main thread, side by
/// side. Without the slack, each write to one takes its neighbour out of another core's cache.
/// The types that workers are made of are aligned for the same reason.
pub struct PaddedAllocator;

fn spaced(size: usize, layout: Layout) -> Option<Layout> {
    Layout::from_size_align(size + CACHE_LINE, layout.align()).ok()
}

// SAFETY: each call goes to `System` with its layout lengthened by the same amount, so a block is
// freed with the layout that it was allocated with, and is at least as large as was asked.
#[allow(unsafe_code)]
unsafe impl GlobalAlloc for PaddedAllocator {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        // SAFETY: the size is not zero.
        granted(spaced(layout.size(), layout).map(|new| unsafe { System.alloc(new) }))
    }

    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        // SAFETY: the size is not zero.
        granted(spaced(layout.size(), layout).map(|new| unsafe { System.alloc_zeroed(new) }))
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        if let Some(old) = spaced(layout.size(), layout) {
            // SAFETY: the caller's block came from `System` with this layout.
            unsafe { System.dealloc(block, old) }
        }
    }

    unsafe fn realloc(&self, block: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        let layouts = spaced(layout.size(), layout).zip(spaced(size, layout));
        // SAFETY: the caller's block came from `System` with `old`, and `new` is a valid layout.
        granted(layouts.map(|(old, new)| unsafe { System.realloc(block, old, new.size()) }))
    }
}
