//! Memory for rankings that clients have yet to read.

use std::sync::Arc;

use bytes::Bytes;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

/// Up to this size, an answer fits the socket's own buffer.
pub const SMALL_BYTES: usize = 16 << 10;
const ALL_SMALL_BYTES: usize = 64 << 20;
const ALL_LARGE_BYTES: usize = 96 << 20;

/// Small and large messages have a budget each, so that stalled readers of large ones leave the rest alone.
pub struct Budget {
    small: Arc<Semaphore>,
    large: Arc<Semaphore>,
}

impl Budget {
    pub fn new() -> Self {
        Self { small: Arc::new(Semaphore::new(ALL_SMALL_BYTES)), large: Arc::new(Semaphore::new(ALL_LARGE_BYTES)) }
    }

    pub fn try_reserve(&self, bytes: usize) -> Option<OwnedSemaphorePermit> {
        self.for_size(bytes).try_acquire_many_owned(bytes as u32).ok()
    }

    pub async fn reserve(&self, bytes: usize) -> Option<OwnedSemaphorePermit> {
        self.for_size(bytes).acquire_many_owned(bytes as u32).await.ok()
    }

    fn for_size(&self, bytes: usize) -> Arc<Semaphore> {
        if bytes <= SMALL_BYTES { &self.small } else { &self.large }.clone()
    }
}

/// Keeps `guard` until the last of the message has been written to the socket.
pub fn guarded(message: Vec<u8>, guard: impl Send + 'static) -> Bytes {
    struct Guarded<G>(Vec<u8>, G);

    impl<G> AsRef<[u8]> for Guarded<G> {
        fn as_ref(&self) -> &[u8] {
            &self.0
        }
    }
    Bytes::from_owner(Guarded(message, guard))
}
