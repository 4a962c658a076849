//! Makes a file appear whole or not at all.

use std::fs::{self, File, OpenOptions};
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

use tempfile::NamedTempFile;

use crate::Result;
use crate::error::refuse;

/// As many as Linux follows.
const MOST_LINKS: usize = 40;

pub(super) type Sink<'a> = BufWriter<&'a File>;

/// A place that has been found writable.
#[derive(Debug)]
pub(super) enum Destination {
    /// A regular file, which a finished draft replaces.
    File(PathBuf),
    /// A pipe or a device, which cannot be replaced.
    Stream(PathBuf),
}

impl Destination {
    pub fn check(path: &Path) -> Result<Self> {
        match fs::metadata(path) {
            Ok(found) if found.is_dir() => refuse!("this is a folder; name a file in it"),
            Ok(found) if !found.is_file() => return Ok(Self::Stream(path.to_owned())),
            _ => {}
        }
        let target = follow_links(path)?;
        let probe = || match OpenOptions::new().write(true).open(&target) {
            Err(error) if error.kind() != io::ErrorKind::NotFound => Err(error),
            _ => tempfile::tempfile_in(folder_of(&target)),
        };
        match probe() {
            Ok(_) => Ok(Self::File(target)),
            Err(error) if error.kind() == io::ErrorKind::NotFound => {
                refuse!("the folder {} does not exist; create it", folder_of(&target).display())
            }
            Err(error) => refuse!("cannot write here ({}); choose another place", error.kind()),
        }
    }

    pub fn write(&self, content: impl FnOnce(&mut Sink) -> Result<()>) -> Result<()> {
        let fill = |file: &File| -> Result<()> {
            let mut sink = BufWriter::new(file);
            content(&mut sink)?;
            Ok(sink.flush()?)
        };
        let target = match self {
            Self::Stream(path) => return fill(&OpenOptions::new().write(true).open(path)?),
            Self::File(target) => target,
        };
        let fill = |file: &File| {
            if let Ok(earlier) = fs::metadata(target) {
                // Some file systems have no permissions to set.
                let _ = file.set_permissions(earlier.permissions());
            }
            fill(file)
        };
        let draft = draft(folder_of(target), fill)?;
        Ok(draft.into_temp_path().persist(target).map_err(io::Error::from)?)
    }
}

/// A filled file under a temporary name, which is removed unless it is kept.
fn draft(folder: &Path, fill: impl FnOnce(&File) -> Result<()>) -> Result<NamedTempFile> {
    let names = tempfile::Builder::new();
    // A file that gets its name only when it is whole leaves nothing if the process is killed.
    #[cfg(target_os = "linux")]
    {
        use rustix::fs::{AtFlags, CWD, Mode, OFlags, linkat, open};
        use std::os::fd::AsRawFd;

        let flags = OFlags::TMPFILE | OFlags::WRONLY | OFlags::CLOEXEC;
        if let Ok(file) = open(folder, flags, Mode::from_raw_mode(0o666)).map(File::from)
            && let handle = PathBuf::from(format!("/proc/self/fd/{}", file.as_raw_fd()))
            && handle.exists()
        {
            fill(&file)?;
            return Ok(names.make_in(folder, |name| {
                linkat(CWD, &handle, CWD, name, AtFlags::SYMLINK_FOLLOW)?;
                file.try_clone()
            })?);
        }
    }
    let draft = names.make_in(folder, |name| File::create_new(name))?;
    fill(draft.as_file())?;
    Ok(draft)
}

/// Where `path` leads, even if nothing is there yet.
fn follow_links(path: &Path) -> Result<PathBuf> {
    let mut path = path.to_owned();
    for _ in 0..MOST_LINKS {
        match fs::read_link(&path) {
            Ok(next) => path = folder_of(&path).join(next),
            Err(_) => return Ok(path),
        }
    }
    refuse!("its symbolic links form a loop; choose another place")
}

fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."))
}
