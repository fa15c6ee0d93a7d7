//! Curio's requests and the network's circuits, for the reference and for the GPU peer.

pub mod circuit;
pub mod request;
