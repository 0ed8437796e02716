//! The global allocator.
//!
//! It is the system's `malloc`, and not mimalloc or jemalloc. Nothing is allocated per record, and
//! the large tables are mapped directly, so a faster allocator has little to speed up. Those two
//! would also keep freed memory, which counts against `-S`, and make every command larger.

use std::alloc::{GlobalAlloc, Layout, System};

use crate::process::end_without_memory;

const CACHE_LINE: usize = 64;

/// Returns the allocated pointer, or ends the process cleanly if allocation failed. Rust's default
/// abort would leave temporary files behind and send the next stage no abort line.
#[inline]
fn or_exit(block: Option<*mut u8>) -> *mut u8 {
    block.filter(|block| !block.is_null()).unwrap_or_else(|| end_without_memory())
}

/// The system allocator, with a cache line of padding after every allocation.
///
/// The padding prevents false sharing: the main thread allocates the workers' small buffers and the
/// shared plans next to each other, so a write to one would evict its neighbour from another core's
/// cache. The workers' own types are aligned for the same reason.
pub struct PaddedAllocator;

/// Returns a layout for `size` bytes plus the padding, with the alignment of `layout`.
fn padded(size: usize, layout: Layout) -> Option<Layout> {
    Layout::from_size_align(size + CACHE_LINE, layout.align()).ok()
}

// SAFETY: each call goes to `System` with its layout lengthened by the same amount, so a block is
// freed with the layout that it was allocated with, and is at least as large as was asked.
#[allow(unsafe_code)]
unsafe impl GlobalAlloc for PaddedAllocator {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        // SAFETY: the size is not zero.
        or_exit(padded(layout.size(), layout).map(|new| unsafe { System.alloc(new) }))
    }

    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        // SAFETY: the size is not zero.
        or_exit(padded(layout.size(), layout).map(|new| unsafe { System.alloc_zeroed(new) }))
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        if let Some(old) = padded(layout.size(), layout) {
            // SAFETY: the caller's block came from `System` with this layout.
            unsafe { System.dealloc(block, old) }
        }
    }

    unsafe fn realloc(&self, block: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        let layouts = padded(layout.size(), layout).zip(padded(size, layout));
        // SAFETY: the caller's block came from `System` with `old`, and `new` is a valid layout.
        or_exit(layouts.map(|(old, new)| unsafe { System.realloc(block, old, new.size()) }))
    }
}
