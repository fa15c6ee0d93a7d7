//! Verifies by the functions that the network calls.

use std::collections::BTreeMap;

use anyhow::Result;
use filecoin_proofs_api::{post, seal, update, PublicReplicaInfo, SectorId};

use crate::request::{digest, registered, Kind, Request};

pub fn verify(request: &Request, proof: &[u8]) -> Result<bool> {
    let prover = request.prover_id();
    match request.proof_kind {
        Kind::Porep => {
            let (c1, sector) = (request.c1()?, request.sector_number.into());
            seal::verify_seal(
                c1.registered_proof,
                c1.comm_r,
                c1.comm_d,
                prover,
                sector,
                c1.ticket,
                c1.seed,
                proof,
            )
        }
        Kind::Snap => update::verify_empty_sector_update_proof(
            registered(request.registered_proof)?,
            proof,
            digest(&request.comm_r_old)?,
            digest(&request.comm_r_new)?,
            digest(&request.comm_d_new)?,
        ),
        Kind::Wpost => {
            let proofs = [(registered(request.registered_proof)?, proof)];
            post::verify_window_post(&digest(&request.randomness)?, &proofs, &replicas(request)?, prover)
        }
        Kind::Winning => {
            post::verify_winning_post(&digest(&request.randomness)?, proof, &replicas(request)?, prover)
        }
    }
}

/// Every PoSt entry starts with its sector's number and commitment.
fn replicas(request: &Request) -> Result<BTreeMap<SectorId, PublicReplicaInfo>> {
    let proof_type = registered(request.registered_proof)?;
    let heads: Vec<(SectorId, [u8; 32])> = request.entries()?;
    Ok(heads.into_iter().map(|(id, comm_r)| (id, PublicReplicaInfo::new(proof_type, comm_r))).collect())
}
