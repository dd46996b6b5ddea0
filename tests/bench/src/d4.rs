//! The compiler d4, from its Python package, as a whole process.

use std::path::{Path, PathBuf};
use std::process::Command;

use crate::measure::usage;

const PACKAGE: &str = "d4solver==1.0.0";
/// It is stopped after so many seconds.
pub const PATIENCE: f64 = 10.0;
const SCRIPT: &str = "
import sys, py_d4
lines = [line for line in open(sys.argv[1]) if line.strip() and line[0] != 'c']
clauses = [list(map(int, line.split()))[:-1] for line in lines[1:]]
print(py_d4.Solver(clauses, int(lines[0].split()[2])).compile().count([]))
";

pub struct D4(PathBuf);

impl D4 {
    /// In the Python that `D4_PYTHON` names, or else in one that it sets up in `scratch`.
    pub fn new(scratch: &Path) -> anyhow::Result<Self> {
        if let Some(python) = std::env::var_os("D4_PYTHON") {
            return Ok(Self(python.into()));
        }
        usage(Command::new("python3").args(["-m", "venv"]).arg(scratch))?;
        usage(Command::new(scratch.join("bin/pip")).args(["install", "-q", PACKAGE]))?;
        Ok(Self(scratch.join("bin/python")))
    }

    /// The count and the CPU seconds, unless it fails or takes too long.
    pub fn run(&self, dimacs: &Path) -> Option<(String, f64)> {
        let mut command = Command::new("timeout");
        command
            .arg(PATIENCE.to_string())
            .arg(&self.0)
            .args(["-X", "int_max_str_digits=0", "-c", SCRIPT])
            .arg(dimacs);
        let used = usage(&mut command).ok()?;
        let output = String::from_utf8_lossy(&used.output);
        let count = output
            .lines()
            .find(|line| !line.is_empty() && line.bytes().all(|byte| byte.is_ascii_digit()))?;
        Some((count.to_owned(), used.cpu))
    }
}
