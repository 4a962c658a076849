//! Makes a file appear whole or not at all.

use std::fs::{self, File, OpenOptions};
use std::io::ErrorKind::{InvalidInput, NotFound, Unsupported};
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

use crate::Result;
use crate::error::refuse;

/// As many as Linux follows.
const MOST_LINKS: usize = 40;

pub(crate) type Sink<'a> = BufWriter<&'a File>;

/// A place that has been found writable.
#[derive(Debug)]
pub(crate) enum Destination {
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
            Err(error) if error.kind() != NotFound => Err(error),
            _ => tempfile::tempfile_in(folder_of(&target)),
        };
        match probe() {
            Ok(_) => Ok(Self::File(target)),
            Err(error) if error.kind() == NotFound => {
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
        // `tempfile`'s own way to open would make the file private.
        let draft = (tempfile::Builder::new().prefix(".poisson-solve-").suffix(".draft"))
            .make_in(folder_of(target), |name| File::create_new(name))?;
        let (file, name) = draft.into_parts();
        if let Ok(earlier) = fs::metadata(target) {
            // Some file systems have no permissions to set.
            let _ = file.set_permissions(earlier.permissions());
        }
        fill(&file)?;
        finish(file)?;
        Ok(name.persist(target).map_err(io::Error::from)?)
    }
}

/// Syncs and closes. NFS may report a full disk or quota only then, and a drop would hide it.
fn finish(file: File) -> io::Result<()> {
    match file.sync_all() {
        // Some file systems cannot sync.
        Err(error) if matches!(error.kind(), Unsupported | InvalidInput) => {}
        synced => synced?,
    }
    #[cfg(unix)]
    nix::unistd::close(file)?;
    Ok(())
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
