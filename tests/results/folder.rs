//! Runs the program as a user does.

use std::fs;
use std::process::{Command, Output};

use poisson_solve::io::read_array;
use serde_json::Value;
use tempfile::TempDir;

pub const PROGRAM: &str = env!("CARGO_BIN_EXE_poisson-solve");

/// An empty folder to run in. Flags are written as one string, split at its spaces.
pub struct Folder(pub TempDir);

impl Folder {
    pub fn new() -> Self {
        Self(TempDir::new().unwrap())
    }

    pub fn with(self, name: &str, text: &str) -> Self {
        fs::write(self.0.path().join(name), text).unwrap();
        self
    }

    pub fn text(&self, name: &str) -> String {
        fs::read_to_string(self.0.path().join(name)).unwrap()
    }

    pub fn array(&self, name: &str) -> Vec<f64> {
        read_array(&self.0.path().join(name)).unwrap().into_iter().collect()
    }

    pub fn run(&self, flags: &str) -> Output {
        Command::new(PROGRAM).args(flags.split(' ')).current_dir(&self.0).output().unwrap()
    }

    #[track_caller]
    pub fn report(&self, flags: &str, code: i32) -> Value {
        let output = self.run(&format!("{flags} --json"));
        assert_eq!(output.status.code(), Some(code), "{flags}: {output:?}");
        serde_json::from_slice(&output.stdout).unwrap()
    }

    #[track_caller]
    pub fn assert_refuses(&self, flags: &str, words: &[&str]) {
        let output = self.run(flags);
        assert!(output.status.code() == Some(2) && output.stdout.is_empty(), "{flags}: {output:?}");
        let message = String::from_utf8_lossy(&output.stderr);
        assert!(words.iter().all(|word| message.contains(word)), "not {words:?}: {message}");
    }
}

#[track_caller]
pub fn number(report: &Value, pointer: &str) -> f64 {
    report
        .pointer(pointer)
        .and_then(Value::as_f64)
        .unwrap_or_else(|| panic!("no {pointer} in {report}"))
}
