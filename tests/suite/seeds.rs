//! What the seeded tests share. `STILLHOUSE_SEED` sets the first seed.

use std::fs;

use crate::harness::{Home, files_under};

pub fn seeds(variable: &str, quick: u64) -> std::ops::Range<u64> {
    let number = |name: &str, default| std::env::var(name).map_or(default, |value| value.parse().unwrap());
    let first = number("STILLHOUSE_SEED", 0);
    first..first + number(variable, quick)
}

/// Names the seed if its round fails.
pub struct Round(pub u64);

impl Drop for Round {
    fn drop(&mut self) {
        if std::thread::panicking() {
            eprintln!("failed with STILLHOUSE_SEED={}", self.0);
        }
    }
}

/// Removes, cuts or alters one file of the store, and gives its path. Half of the time that is the main file, in
/// the part that is in use.
pub fn damage(home: &Home, random: &mut fastrand::Rng) -> String {
    let is_live = |path: &str| path == "HEAD" || path.starts_with("gen-");
    let mut stored = Vec::from_iter(files_under(&home.file(".stillhouse")));
    stored.retain(|(path, bytes)| is_live(path) && !bytes.is_empty());
    let main = stored.iter().find(|(path, _)| path.ends_with("/db")).filter(|_| random.bool());
    let (path, bytes) = main.unwrap_or(&stored[random.usize(..stored.len())]);
    let path = format!(".stillhouse/{path}");
    let at = (0..50).map(|_| random.usize(..bytes.len())).find(|at| bytes[*at] != 0).unwrap_or(0);
    match random.u8(0..5) {
        0 => fs::remove_file(home.file(&path)).unwrap(),
        1 | 2 => home.write(&path, &bytes[..at]),
        _ => home
            .write(&path, [&bytes[..at], &[bytes[at] ^ (1 << random.u8(0..8))], &bytes[at + 1..]].concat()),
    }
    path
}
