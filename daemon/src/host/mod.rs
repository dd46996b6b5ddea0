//! What the daemon needs of the operating system. It knows nothing of products.

pub mod files;
pub mod memory;
pub mod random;
pub mod sync;
pub mod threads;
