//! The commands. Their help is their doc comments and the files in `help/`, and the tests run the
//! examples in it.

/// The named files of `help/`, one after another.
macro_rules! help {
    ($($name:literal),+) => { concat!($(include_str!(concat!("../../help/", $name, ".txt"))),+) };
}

mod combine;
mod join;
mod map;
mod reduce;
mod run;
mod sort;
mod split;

pub use combine::CombineCommand;
pub use join::JoinCommand;
pub use map::MapCommand;
pub use reduce::ReduceCommand;
pub use run::RunCommand;
pub use sort::SortCommand;
pub use split::SplitCommand;
