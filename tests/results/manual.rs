//! The commands in the README and the recipes run as they are written.
#![cfg(unix)]

use std::path::Path;
use std::process::Command;

use crate::folder::{Folder, PROGRAM};

/// Runs each block of shell that starts with the program, in one empty folder.
fn run_blocks(page: &str) {
    let (folder, home) = (Folder::new(), Path::new(PROGRAM).parent().unwrap());
    let path = format!("{}:{}", home.display(), std::env::var("PATH").unwrap());
    let blocks = page.split("```sh\n").skip(1).filter_map(|rest| Some(rest.split_once("```")?.0));
    let blocks: Vec<_> = blocks.filter(|block| block.starts_with("poisson-solve")).collect();
    assert!(!blocks.is_empty());
    for block in blocks {
        let mut shell = Command::new("sh");
        let output =
            shell.args(["-ec", block]).env("PATH", &path).current_dir(&folder.0).output().unwrap();
        assert!(output.status.success(), "{block}{}", String::from_utf8_lossy(&output.stderr));
    }
}

#[test]
fn the_readmes_commands_run() {
    run_blocks(include_str!("../../README.md"));
}

#[test]
fn the_recipes_run() {
    run_blocks(include_str!("../../docs/recipes.md"));
}
