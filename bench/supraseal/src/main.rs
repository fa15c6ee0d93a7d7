//! The GPU peer. It prints a line of JSON at each event, so that a run which is cut off still tells.

mod key;
mod stages;

use std::{num::NonZeroUsize, path::PathBuf, time::Instant};

use anyhow::Result;
use bellperson::groth16::{self, Proof};
use blstrs::{Bls12, Scalar as Fr};
use clap::Parser;
use czk_filecoin::{
    circuit::{self, CircuitId},
    partition::Partition,
    request::Request,
};
use serde_json::json;

#[derive(Parser)]
#[command(about)]
struct Cli {
    request: PathBuf,
    /// Folder of .params files
    #[arg(long)]
    params: PathBuf,
    /// The blinding values of every partition
    #[arg(long, required = true, num_args = 2, value_names = ["R", "S"])]
    blinding: Vec<u64>,
    /// The most partitions to synthesize side by side. At 32 GiB each of a PoRep takes 16 GiB
    #[arg(long, default_value = "1")]
    batch: NonZeroUsize,
    /// Prove only the first so many partitions
    #[arg(long)]
    first: Option<NonZeroUsize>,
}

fn prove(batch: Vec<Partition>, key: &key::Key, blinding: &[u64]) -> Result<Vec<Proof<Bls12>>> {
    let [r, s] = [0, 1].map(|i| vec![Fr::from(blinding[i]); batch.len()]);
    println!("{}", json!({ "batch": batch.len() }));
    stages::restart();
    Ok(groth16::create_proof_batch(batch, key, r, s)?)
}

fn main() -> Result<()> {
    let cli = Cli::parse();
    std::env::set_var("FIL_PROOFS_PARAMETER_CACHE", &cli.params);
    stages::listen();

    let decoding = Instant::now();
    let request = Request::read(&cli.request)?;
    let path = CircuitId::of(&request)?.params_path()?;
    let mut circuits = circuit::filled(&request)?;
    let prover = format!("bellperson {} {}", bellperson::BELLMAN_VERSION, key::BACKEND);
    println!("{}", json!({ "prover": prover, "decode_seconds": decoding.elapsed().as_secs_f64() }));

    let loading = Instant::now();
    let key = key::load(&path)?;
    println!("{}", json!({ "key_seconds": loading.elapsed().as_secs_f64() }));

    circuits.truncate(cli.first.map_or(usize::MAX, usize::from));
    let mut partition = 0;
    for batches_left in (1..=circuits.len().div_ceil(cli.batch.into())).rev() {
        let size = circuits.len().div_ceil(batches_left);
        for proof in prove(circuits.drain(..size).collect(), &key, &cli.blinding)? {
            let mut bytes = Vec::new();
            proof.write(&mut bytes)?;
            println!("{}", json!({ "partition": partition, "proof": hex::encode(bytes) }));
            partition += 1;
        }
    }
    Ok(())
}
