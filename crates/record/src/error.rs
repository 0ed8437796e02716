//! The error type shared by all crates.

use std::fmt::{self, Display};

/// Why work stopped.
#[derive(Debug)]
pub enum Error {
    /// A failure, with its message for the user.
    Failed(Box<str>),
    /// A check that the user asked for, such as `mr-sort -c`, had a negative result.
    CheckFailed(Box<str>),
    /// A task's program failed. A retry might succeed.
    TaskFailed(Box<str>),
    /// The reader of our output has closed it.
    OutputClosed,
    /// Another thread failed, and that failure is the one to report.
    Cancelled,
}

/// A result with our [`Error`].
pub type Result<T, E = Error> = std::result::Result<T, E>;

impl Error {
    /// Creates an [`Error::Failed`].
    #[cold]
    pub fn new(message: impl Display) -> Error {
        Error::Failed(message.to_string().into())
    }

    /// Creates an [`Error::TaskFailed`].
    #[cold]
    pub fn of_task(message: impl Display) -> Error {
        Error::TaskFailed(message.to_string().into())
    }

    /// Creates the error for an input that has lost lines since the job began.
    #[cold]
    pub fn truncated(name: impl Display) -> Error {
        Error::new(format_args!("{name} was truncated while it was read, or overwritten"))
    }

    /// Converts an I/O error, prefixing the system's message with the action that `doing`
    /// describes.
    #[cold]
    pub fn from_io<D: Display>(error: std::io::Error, doing: impl FnOnce() -> D) -> Error {
        // It may wrap one of our own errors, passed through a library's `Read` or `Write`.
        error.downcast::<Error>().unwrap_or_else(|system| {
            let cause = system.to_string();
            let cause = cause.split(" (os error ").next().unwrap_or_default();
            Error::new(format_args!("{}: {cause}", doing()))
        })
    }
}

impl Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Error::Failed(message) | Error::CheckFailed(message) | Error::TaskFailed(message) => {
                message
            }
            Error::OutputClosed => "the output was closed",
            Error::Cancelled => "cancelled",
        })
    }
}

impl std::error::Error for Error {}

/// Returns early with a formatted [`Error::Failed`].
#[macro_export]
macro_rules! fail {
    ($($message:tt)*) => {
        return Err($crate::Error::new(format_args!($($message)*)))
    };
}

/// Adds a description of the failed action to an I/O error.
pub trait Context<T> {
    /// Puts `doing` before the system's message.
    fn context<D: Display>(self, doing: impl FnOnce() -> D) -> Result<T>;
}

impl<T, E: Into<std::io::Error>> Context<T> for Result<T, E> {
    fn context<D: Display>(self, doing: impl FnOnce() -> D) -> Result<T> {
        self.map_err(|error| Error::from_io(error.into(), doing))
    }
}
