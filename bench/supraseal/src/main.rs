//! The GPU peer. It prints a line of JSON at each event, so that a run which is cut off still tells.

mod key;
mod stages;

use std::{num::NonZeroUsize, path::PathBuf, time::Instant};

use anyhow::Result;
use bellperson::{groth16, Circuit};
use blstrs::Scalar as Fr;
use clap::Parser;
use czk_reference::{
    circuit::{self, Action, CircuitId},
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

struct Prove {
    cli: Cli,
    key: PathBuf,
    started: Instant,
}

impl Action for Prove {
    fn run<C: Circuit<Fr> + Send>(self, mut circuits: Vec<C>) -> Result<()> {
        let prover = format!("bellperson {} {}", bellperson::BELLMAN_VERSION, key::BACKEND);
        let decode_seconds = self.started.elapsed().as_secs_f64();
        println!("{}", json!({ "prover": prover, "decode_seconds": decode_seconds }));

        let loading = Instant::now();
        let key = key::load(&self.key)?;
        println!("{}", json!({ "key_seconds": loading.elapsed().as_secs_f64() }));

        circuits.truncate(self.cli.first.map_or(usize::MAX, usize::from));
        let mut partition = 0;
        for batches_left in (1..=circuits.len().div_ceil(self.cli.batch.into())).rev() {
            let size = circuits.len().div_ceil(batches_left);
            let [r, s] = [0, 1].map(|i| vec![Fr::from(self.cli.blinding[i]); size]);
            println!("{}", json!({ "batch": size }));
            stages::restart();
            for proof in groth16::create_proof_batch(circuits.drain(..size).collect(), &key, r, s)? {
                let mut bytes = Vec::new();
                proof.write(&mut bytes)?;
                println!("{}", json!({ "partition": partition, "proof": hex::encode(bytes) }));
                partition += 1;
            }
        }
        Ok(())
    }
}

fn main() -> Result<()> {
    let cli = Cli::parse();
    std::env::set_var("FIL_PROOFS_PARAMETER_CACHE", &cli.params);
    stages::listen();
    let started = Instant::now();
    let request = Request::read(&cli.request)?;
    let key = CircuitId::of(&request)?.params_path()?;
    circuit::filled(&request, Prove { cli, key, started })
}
