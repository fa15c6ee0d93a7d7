//! Prints how long each stage of a batch took. bellperson does both in one call, and tells of their
//! ends only in its log.

use std::{sync::Mutex, time::Instant};

use log::{LevelFilter, Log, Metadata, Record};
use serde_json::json;

/// How bellperson's message starts, and our name for the stage that it ends.
const STAGES: [(&str, &str); 2] =
    [("synthesis time", "synthesis_seconds"), ("prover time", "prover_seconds")];

static STAGE_STARTED: Mutex<Option<Instant>> = Mutex::new(None);

struct Listener;

pub fn listen() {
    log::set_logger(&Listener).expect("nothing else sets a logger");
    log::set_max_level(LevelFilter::Info);
}

/// Starts a stage, and gives the start of the one before.
pub fn restart() -> Option<Instant> {
    STAGE_STARTED.lock().expect("no holder panics").replace(Instant::now())
}

impl Log for Listener {
    fn enabled(&self, _: &Metadata) -> bool {
        true
    }

    fn log(&self, record: &Record) {
        let message = record.args().to_string();
        if let Some(&(_, name)) = STAGES.iter().find(|stage| message.starts_with(stage.0)) {
            println!("{}", json!({ name: restart().map(|start| start.elapsed().as_secs_f64()) }));
        }
    }

    fn flush(&self) {}
}
