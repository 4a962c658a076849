//! How a run that fails ends: with one message, and exit status 1 or 2.

use std::io::{Write, stderr};
use std::sync::Mutex;

use poisson_solve::Error;
use poisson_solve::frontend::{Setting, explain};

const NOT_SOLVED: u8 = 1;
const REFUSED: u8 = 2;

pub struct Failure {
    pub code: u8,
    pub message: String,
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        let code = if matches!(error, Error::NotSolved(_)) { NOT_SOLVED } else { REFUSED };
        let flag = |setting| match setting {
            Setting::On(name) => format!("--{name}"),
            Setting::Choice(name, value) => format!("--{name} {value}"),
        };
        Self { code, message: explain(&error, flag) }
    }
}

impl Failure {
    pub fn print(&self) {
        let _ = writeln!(stderr(), "error: {}", self.message);
    }
}

/// Ends the run when an allocation fails that no estimate foresaw. It allocates nothing itself.
pub extern "C" fn out_of_memory(bytes: usize) -> ! {
    // Threads that fail at the same time wait here for the end.
    static FIRST: Mutex<()> = Mutex::new(());
    let _first = FIRST.lock();
    let _ = writeln!(
        stderr(),
        "error: the problem needs more memory than is available (a request for {bytes} more \
         bytes failed); make it smaller, or give the process more"
    );
    std::process::exit(REFUSED.into())
}
