//! The zip around a workbook's XML parts.

use std::io::{Cursor, Read};

use revisor_rules::Fault;
use revisor_rules::quote::quoted;
use zip::ZipArchive;

use super::unreadable;
use super::xml::Xml;
use crate::config::Limits;

pub struct Package<'a> {
    archive: ZipArchive<Cursor<&'a [u8]>>,
    /// The place of each part, by its path as [`normal`] spells it.
    places: foldhash::HashMap<String, usize>,
}

/// Paths ignore letter case, and some Windows programs write them with backslashes.
pub fn normal(path: &str) -> String {
    path.replace('\\', "/").trim_start_matches('/').to_ascii_lowercase()
}

impl<'a> Package<'a> {
    pub fn open(bytes: &'a [u8], limits: &Limits) -> Result<Self, Fault> {
        let mut archive = ZipArchive::new(Cursor::new(bytes)).map_err(unreadable)?;
        let mut places = foldhash::HashMap::default();
        let mut unpacked = 0u64;
        for place in 0..archive.len() {
            let entry = archive.by_index_raw(place).map_err(unreadable)?;
            unpacked = unpacked.saturating_add(entry.size());
            places.insert(normal(&String::from_utf8_lossy(entry.name_raw())), place);
        }
        if unpacked > limits.unpacked.0 {
            return Err(limits.unpacks_too_large());
        }
        Ok(Self { archive, places })
    }

    pub fn has(&self, path: &str) -> bool {
        self.places.contains_key(&normal(path))
    }

    pub fn part(&mut self, path: &str) -> Result<impl Read + use<'_, 'a>, Fault> {
        let missing = || unreadable(format!("it has no {}", quoted(path)));
        let place = *self.places.get(&normal(path)).ok_or_else(missing)?;
        let entry = self.archive.by_index(place).map_err(unreadable)?;
        // A zip can lie about a size. The extra byte lets an honest part reach its checksum.
        let most = entry.size().saturating_add(1);
        Ok(entry.take(most))
    }

    pub fn xml(&mut self, path: &str) -> Result<Xml<'_>, Fault> {
        Ok(Xml::new(self.part(path)?))
    }
}
