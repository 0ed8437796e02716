//! Lists a job's input files, and uploads the local ones to the cluster.

use std::collections::HashSet;
use std::ffi::{OsStr, OsString};
use std::fs::{self, File};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::{Path, PathBuf};

use bstr::ByteSlice;
use itertools::Itertools;
use mrtools_io::{
    Codec, Input, Order, ReadPlan, Reader, Sink, is_hidden, sort_oldest_first, through_pipe,
};
use mrtools_job::{CopyLines, InputScope, Job, JobContext};
use mrtools_record::{Context, Error, Header, Result, fail, show};

use super::client::{Client, file_uri, literal};
use super::is_remote;
use crate::paths::{normalized, split_uri};

/// The subdirectory for uploaded inputs, within the job's directory on the cluster.
pub const UPLOADED: &str = "in";

/// An input file of the job, either local or already on the cluster.
pub struct InputFile {
    /// The path on the cluster. For an uploaded file, it is relative to the job's directory.
    pub path: OsString,
    /// The name shown to the user: the original local path or URI.
    pub name: OsString,
    pub size: u64,
    /// The local input, or `None` if the file is already on the cluster.
    pub local: Option<Input>,
    /// Whether the original file is uploaded through a symlink, rather than a copy of it.
    is_linked: bool,
}

/// Lists, stages and uploads one job's inputs.
pub struct Inputs<'a> {
    pub job: &'a Job,
    pub context: &'a JobContext<'a>,
    pub client: &'a Client,
}

impl Inputs<'_> {
    /// Returns all input files, in the order in which the local engine would read them. Local files
    /// are staged in `uploads`, as symlinks or copies.
    pub fn find(&self, uploads: &Path) -> Result<Vec<InputFile>> {
        fs::create_dir(uploads).context(|| "cannot gather the inputs")?;
        let mut found = Vec::new();
        let stdin = [PathBuf::from("-")];
        let arguments = if self.job.inputs.is_empty() { &stdin } else { &self.job.inputs[..] };
        for arguments in arguments.chunk_by(|one, next| !is_remote(one) && !is_remote(next)) {
            if is_remote(&arguments[0]) {
                found.extend(self.list_remote(&arguments[0])?);
                continue;
            }
            let hint = |error| {
                Error::new(format_args!(
                    "{error}\nA path on the cluster needs its scheme, as in hdfs:///logs."
                ))
            };
            for input in self.context.list_inputs(arguments, &self.job.exclusions).map_err(hint)? {
                found.push(self.gather(&input, found.len(), uploads)?);
            }
        }
        if let Some(twice) = found.iter().duplicates_by(|file| &file.path).next() {
            fail!(
                "{} is among the inputs twice, which --engine hadoop cannot tell apart",
                show::path(twice.name.as_ref())
            );
        }
        if found.is_empty() {
            // Add an empty input: without a map task, nothing would start the reducers.
            let nothing = Input::of_pipe(
                "/dev/null",
                File::open("/dev/null").context(|| "cannot read /dev/null")?,
            );
            found.push(self.gather(&nothing, 0, uploads)?);
        }
        Ok(found)
    }

    /// Stages a local input in `uploads`: as a symlink if it is a plain or gzip file, otherwise as
    /// a decoded copy. Hadoop picks a codec by file extension, and cannot decode all that we can.
    fn gather(&self, input: &Input, index: usize, uploads: &Path) -> Result<InputFile> {
        let resources = self.context.resources;
        let cannot_gather = || format!("cannot gather {}", input.name());
        // A file that is being written or was renamed must be copied: uploading it by path would
        // send different lines from those in our snapshot.
        let has_name = !input.is_live() && input.path != Path::new("-") && {
            let file = input.open_file()?;
            !file.is_being_written() && file.is_at(&input.path).context(cannot_gather)?
        };
        let input = input.rereadable(self.job.reading.max_line, resources)?.alone();
        let size = input.size().unwrap_or(0);
        let head = input.head()?;
        let extension = match Codec::of_content(&head) {
            Some(Codec::Gzip) => Some(".gz"),
            _ => (!mrtools_io::is_encoded(&head)).then_some(""),
        };
        let name = format!("{index:06}{}", extension.filter(|_| has_name).unwrap_or(""));
        let inputs = [input.clone()];
        let plan = self.job.reading.for_records();

        let is_linked = has_name && extension.is_some();
        if is_linked {
            // Check here for lines that end in a lone CR, since Hadoop would hide that error.
            Reader::new(&inputs, &plan, Order::Kept, None, resources).peek_line()?;
            std::os::unix::fs::symlink(
                input.path.canonicalize().context(cannot_gather)?,
                uploads.join(&name),
            )
            .context(cannot_gather)?;
        } else {
            let copy = mrtools_io::Output::of_file(
                File::create(uploads.join(&name)).context(cannot_gather)?,
                name.clone(),
                None,
            )?;
            let job = Job { reading: plan.clone(), ..self.job.clone() };
            job.run_on(
                &CopyLines { offsets: false },
                self.context,
                &inputs,
                InputScope::Split,
                None,
                &copy,
            )?;
        }
        Ok(InputFile {
            path: format!("{UPLOADED}/{name}").into(),
            name: input.path.clone().into(),
            size,
            local: Some(input),
            is_linked,
        })
    }

    /// Recursively lists the non-hidden files under a cluster path, in the local engine's order.
    fn list_remote(&self, argument: &Path) -> Result<Vec<InputFile>> {
        let doing = format!("read {}", show::path(argument));
        let listing = self.client.read(
            &["-ls".as_ref(), "-R".as_ref(), argument.as_os_str()],
            &doing,
            self.context.resources,
        )?;

        let path_of = |uri: &[u8]| {
            normalized(OsStr::from_bytes(split_uri(uri).map_or(uri, |(_, path)| path)).as_ref())
        };
        let depth = path_of(argument.as_os_str().as_bytes()).components().count();
        let mut files = Vec::new();
        for (size, uri) in listing.lines().filter_map(parse_listed) {
            let path = path_of(uri);
            if !path.iter().skip(depth.saturating_sub(1)).any(|name| is_hidden(name.as_ref())) {
                files.push((path, size, OsString::from_vec(uri.into())));
            }
        }
        files.sort();
        let paths = HashSet::<PathBuf>::from_iter(files.iter().map(|(path, ..)| path.clone()));
        sort_oldest_first(&mut files, |(path, ..)| path, |path| paths.contains(path));
        Ok(files
            .into_iter()
            .map(|(path, size, name)| InputFile {
                path: path.into(),
                name,
                size,
                local: None,
                is_linked: false,
            })
            .collect())
    }

    /// Returns the header of the first file that has one.
    pub fn first_header(&self, files: &[InputFile]) -> Result<Option<Header>> {
        let plan = ReadPlan { is_metered: false, ..self.job.reading.clone() };
        for file in files.iter().filter(|file| plan.has_header && file.size > 0) {
            let header_of = |input: Input, resources: &_| {
                let inputs = [input];
                Ok(Reader::new(&inputs, &plan, Order::Kept, None, resources)
                    .first_header()?
                    .cloned())
            };
            let header = match &file.local {
                Some(input) => header_of(input.alone(), self.context.resources)?,
                None => {
                    let name = show::path(file.name.as_ref());
                    let resources = self.context.resources;
                    let print = |sink: &dyn Sink, resources: &_| match self.client.fs(
                        &["-text".as_ref(), &literal(&file.name)],
                        &format!("read {name}"),
                        sink,
                        resources,
                    ) {
                        Err(Error::OutputClosed) => Ok(()),
                        other => other,
                    };
                    through_pipe(resources, &name, print, header_of)?.1
                }
            };
            if header.is_some() {
                return Ok(header);
            }
        }
        Ok(None)
    }

    /// Uploads any local files into the job's `directory` on the cluster, and returns the values
    /// for `-input`.
    pub fn upload(
        &self,
        files: &[InputFile],
        uploads: &Path,
        directory: &OsStr,
    ) -> Result<Vec<OsString>> {
        let mut places =
            self.job.inputs.iter().filter(|path| is_remote(path)).map(OsString::from).collect_vec();
        if files.iter().any(|file| file.local.is_some()) {
            let place = Path::new(directory).join(UPLOADED).into_os_string();
            self.client.fs_quietly(
                &["-put".as_ref(), &file_uri(uploads), &place],
                "upload the inputs",
                self.context.resources,
            )?;
            for input in
                files.iter().filter(|file| file.is_linked).filter_map(|file| file.local.as_ref())
            {
                if !input.open_file()?.is_at(&input.path).context(|| input.cannot_read())? {
                    fail!("{} was renamed while it was uploaded; run the job again", input.name());
                }
            }
            places.push(literal(&place));
        }
        Ok(places)
    }
}

/// Parses a file's size and URI (the eighth column) from a line of `hadoop fs -ls`. Returns `None`
/// for other lines, such as directories.
fn parse_listed(line: &[u8]) -> Option<(u64, &[u8])> {
    let mut rest = line.strip_prefix(b"-")?;
    let mut columns = Vec::new();
    for _ in 0..7 {
        let column;
        (column, rest) = rest.trim_ascii_start().split_once_str(" ")?;
        columns.push(column);
    }
    Some((columns[4].to_str().ok()?.parse().ok()?, rest))
}
