//! One type for the circuits of every kind and size, so that a prover is compiled only once.

use bellpepper_core::{Circuit, ConstraintSystem, SynthesisError};
use blstrs::Scalar as Fr;
use filecoin_proofs::{
    DefaultPieceHasher, MerkleTreeTrait, SectorShape2KiB, SectorShape32GiB, SectorShape64GiB, TreeRHasher,
};
use storage_proofs_porep::stacked::StackedCircuit;
use storage_proofs_post::fallback::FallbackPoStCircuit;
use storage_proofs_update::EmptySectorUpdateCircuit;

pub trait Tree: 'static + MerkleTreeTrait<Hasher = TreeRHasher> {}
impl<T: 'static + MerkleTreeTrait<Hasher = TreeRHasher>> Tree for T {}

/// The three smaller sizes have trees of one shape.
pub enum Partition {
    Small(OverTree<SectorShape2KiB>),
    Gib32(OverTree<SectorShape32GiB>),
    Gib64(OverTree<SectorShape64GiB>),
}

pub enum OverTree<T: Tree> {
    Porep(Box<StackedCircuit<T, DefaultPieceHasher>>),
    Snap(Box<EmptySectorUpdateCircuit<T>>),
    Post(Box<FallbackPoStCircuit<T>>),
}

impl Circuit<Fr> for Partition {
    fn synthesize<CS: ConstraintSystem<Fr>>(self, cs: &mut CS) -> Result<(), SynthesisError> {
        match self {
            Self::Small(circuit) => circuit.synthesize(cs),
            Self::Gib32(circuit) => circuit.synthesize(cs),
            Self::Gib64(circuit) => circuit.synthesize(cs),
        }
    }
}

impl<T: Tree> Circuit<Fr> for OverTree<T> {
    fn synthesize<CS: ConstraintSystem<Fr>>(self, cs: &mut CS) -> Result<(), SynthesisError> {
        match self {
            Self::Porep(circuit) => circuit.synthesize(cs),
            Self::Snap(circuit) => circuit.synthesize(cs),
            Self::Post(circuit) => circuit.synthesize(cs),
        }
    }
}
