//! Refuses work that would get the process killed for memory.

use std::fs::read_to_string;
use std::path::Path;

use super::allocator::sharers;
use crate::{Error, Result};

/// Asking the system takes a good part of a solve that needs less than this.
const ALWAYS_FITS: f64 = 16e6;
/// Address space that is mapped and never touched, as by aligning buffers to huge pages. Vectors
/// that are never written take up to a fifth more.
const ADDRESS_SLACK: f64 = 64e6;

/// Refuses `what` if it needs more than [`available_memory`]. `bytes` is a float so that a size
/// claimed by a file's header cannot overflow.
pub fn ensure_room(bytes: f64, what: impl std::fmt::Display) -> Result<()> {
    if bytes <= ALWAYS_FITS {
        return Ok(());
    }
    let available = available_memory().unwrap_or(isize::MAX as f64);
    if bytes <= available {
        return Ok(());
    }
    let whose = match sharers() {
        1 => String::new(),
        ranks => format!(" to each of the {ranks} ranks on this machine"),
    };
    Err(Error::TooLarge(format!(
        "{what} needs about {} of memory and {} is available{whose}; make it smaller, or give the process more",
        amount(bytes),
        amount(available)
    )))
}

fn amount(bytes: f64) -> String {
    match bytes {
        ..1e9 => format!("{:.0} MB", bytes / 1e6),
        ..1e15 => format!("{:.1} GB", bytes / 1e9),
        _ => format!("{bytes:.1e} bytes"),
    }
}

/// The bytes that this process can still take: the least of what `ulimit -v` and `ulimit -d` leave,
/// and of its share of what the machine and its container leave. Known on Linux only.
pub fn available_memory() -> Option<f64> {
    let machine = number_after("/proc/meminfo", "MemAvailable:").map(|kib| kib * 1024.0);
    let shared = [machine, left_in_container()].map(|left| Some(left? / sharers() as f64));
    let own = [left_under("Max address space", "VmSize:"), left_under("Max data size", "VmData:")];
    shared.into_iter().chain(own).flatten().reduce(f64::min)
}

/// What is left under a resource `limit` that counts mapped pages, of which `used` is the total.
fn left_under(limit: &str, used: &str) -> Option<f64> {
    let limit = number_after("/proc/self/limits", limit)?;
    // A thread's first allocation may reserve a whole arena, which has to be counted now.
    rayon::broadcast(|_| drop(std::hint::black_box(Box::new(0))));
    let used = number_after("/proc/self/status", used)? * 1024.0;
    Some((limit - used - ADDRESS_SLACK).max(0.0) * 0.8)
}

fn left_in_container() -> Option<f64> {
    let groups = read_to_string("/proc/self/cgroup").ok()?;
    let left_in = |line: &str| {
        let (controller, group) = line.split_once(':')?.1.split_once(':')?;
        // The cache of files counts as used but is given up on demand, so only `held` is taken.
        let (root, limit, held) = match controller {
            "" => ("/sys/fs/cgroup", "memory.max", "anon "),
            "memory" => ("/sys/fs/cgroup/memory", "memory.limit_in_bytes", "total_rss "),
            _ => return None,
        };
        let left = |group: &Path| {
            let folder = Path::new(root).join(group);
            Some(
                number_after(folder.join(limit), "")?
                    - number_after(folder.join("memory.stat"), held)?,
            )
        };
        Path::new(group.trim_start_matches('/')).ancestors().filter_map(left).reduce(f64::min)
    };
    groups.lines().filter_map(left_in).reduce(f64::min)
}

fn number_after(file: impl AsRef<Path>, label: &str) -> Option<f64> {
    let text = read_to_string(file).ok()?;
    text.lines().find_map(|line| line.strip_prefix(label))?.split_whitespace().next()?.parse().ok()
}
