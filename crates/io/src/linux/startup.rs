//! Code that runs before `main`, from the ELF section `.init_array`.

/// Makes I/O on a closed standard input or output fail. Rust's runtime would reopen it as
/// `/dev/null`, silently discarding the result. This runs earlier, and opens `/dev/null` with the
/// opposite access mode.
#[allow(unsafe_code)]
#[used]
#[unsafe(link_section = ".init_array")]
static KEEP_CLOSED_STREAMS_UNUSABLE: extern "C" fn() = {
    extern "C" fn block_closed_streams() {
        for (stream, access) in
            [(libc::STDIN_FILENO, libc::O_WRONLY), (libc::STDOUT_FILENO, libc::O_RDONLY)]
        {
            // SAFETY: neither call touches our memory. `open` gives the lowest free descriptor.
            unsafe {
                if libc::fcntl(stream, libc::F_GETFD) == -1 {
                    libc::open(c"/dev/null".as_ptr(), access);
                }
            }
        }
    }
    block_closed_streams
};
