//! Bodies, within the limits on their size, their speed and the memory of them all.

use std::ops::Deref;
use std::sync::Arc;
use std::time::Duration;

use axum::body::{Body, Bytes, HttpBody};
use bytesize::ByteSize;
use http_body_util::BodyExt;
use serde::Deserialize;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tokio::time::Instant;

use super::App;
use crate::api::{Code, Problem};
use crate::host::memory::HugePages;

/// A body must arrive at this many bytes a second, after the allowance for silence.
const SLOWEST: f64 = 16_384.0;

/// A body of up to this size is not counted among the uploads.
const SMALL: usize = 64 << 10;

/// A whole body. While it lives, it counts against the memory for uploads.
pub struct Upload {
    bytes: Bytes,
    _room: Option<OwnedSemaphorePermit>,
    _pages: Option<HugePages>,
}

impl Deref for Upload {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        &self.bytes
    }
}

impl Upload {
    /// An empty body counts as an empty object.
    pub fn json<'a, T: Deserialize<'a>>(&'a self) -> Result<T, Problem> {
        let text = str::from_utf8(self)
            .map_err(|error| Code::BadRequest.because(format!("the body is not UTF-8: {error}")))?;
        serde_json::from_str(if text.is_empty() { "{}" } else { text }).map_err(|error| {
            if error.is_data() { Code::InvalidQuery } else { Code::BadRequest }
                .because(format!("the body is not valid: {error}"))
        })
    }
}

impl App {
    pub async fn read_file(&self, body: Body) -> Result<Upload, Problem> {
        self.read(body, self.limits().file, &self.uploads).await
    }

    pub async fn read_query(&self, body: Body) -> Result<Upload, Problem> {
        self.read(body, self.limits().request, &self.batches).await
    }

    async fn read(
        &self,
        mut body: Body,
        most: ByteSize,
        pool: &Arc<Semaphore>,
    ) -> Result<Upload, Problem> {
        let too_large = || Code::TooLarge.because(format!("the body is over the limit of {most}"));
        let announced = body.size_hint().lower();
        if announced > most.0 {
            return Err(too_large());
        }
        let pages = HugePages::for_file(announced);
        let mut bytes = Vec::new();
        let mut room = None::<OwnedSemaphorePermit>;
        let started = Instant::now();
        loop {
            let earned = started + Duration::from_secs_f64(bytes.len() as f64 / SLOWEST);
            let frame = tokio::time::timeout_at(
                earned.min(Instant::now()) + self.limits().idle,
                body.frame(),
            )
            .await;
            let Some(frame) =
                frame.map_err(|_| Code::TooSlow.because("the body arrives too slowly"))?
            else {
                break;
            };
            let Ok(data) = frame
                .map_err(|error| {
                    Code::BadRequest.because(format!("the body is cut short: {error}"))
                })?
                .into_data()
            else {
                continue;
            };
            if bytes.is_empty() && data.len() <= SMALL && data.len() as u64 == announced {
                return Ok(Upload { bytes: data, _room: None, _pages: None });
            }
            let size = (bytes.len() + data.len()).max(announced as usize);
            if size as u64 > most.0 {
                return Err(too_large());
            }
            let more = (size.saturating_sub(SMALL) >> 10)
                .saturating_sub(room.as_ref().map_or(0, OwnedSemaphorePermit::num_permits));
            let more = pool.clone().try_acquire_many_owned(more as u32);
            let more = more
                .map_err(|_| Code::Busy.because("too much is being uploaded; try again shortly"))?;
            match &mut room {
                Some(room) => room.merge(more),
                None => room = Some(more),
            }
            bytes.reserve(size - bytes.len());
            bytes.extend_from_slice(&data);
        }
        Ok(Upload { bytes: bytes.into(), _room: room, _pages: pages })
    }
}
