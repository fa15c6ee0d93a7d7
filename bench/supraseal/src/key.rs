//! Loads a key in the form that this build's prover wants.

use std::path::Path;

use anyhow::{Context, Result};
use bellperson::groth16;
use blstrs::Bls12;

#[cfg(feature = "gpu")]
pub type Key = groth16::SuprasealParameters<Bls12>;
#[cfg(not(feature = "gpu"))]
pub type Key = groth16::MappedParameters<Bls12>;

pub const BACKEND: &str = if cfg!(feature = "gpu") { "with supraseal-c2" } else { "on the CPU" };

/// Supraseal copies the key into pinned memory in the background, and a proof would wait for that
/// on its own clock. The only sign of the end is that the file is no longer mapped.
#[cfg(feature = "gpu")]
pub fn load(path: &Path) -> Result<Key> {
    let key = Key::new(path.into()).with_context(|| path.display().to_string())?;
    let file = path.canonicalize()?.display().to_string();
    while std::fs::read_to_string("/proc/self/maps")?.contains(&file) {
        std::thread::sleep(std::time::Duration::from_millis(50));
    }
    Ok(key)
}

#[cfg(not(feature = "gpu"))]
pub fn load(path: &Path) -> Result<Key> {
    groth16::Parameters::build_mapped_parameters(path.into(), false)
        .with_context(|| path.display().to_string())
}
