//! The reader against sled itself, on the files that random writes and power cuts leave.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use fastrand::Rng;

use super::pages::Pages;
use super::tree;

fn open(folder: &Path) -> sled::Db {
    // Its threads keep the file locked for a moment after a drop.
    if let Ok(file) = fs::File::open(folder.join("db")) {
        file.lock_shared().unwrap();
    }
    sled::Config::new().path(folder).flush_every_ms(None).open().unwrap()
}

fn key(number: u32) -> Vec<u8> {
    format!("key/{number:05}").into_bytes()
}

/// Runs of insertions split nodes, runs of removals merge them, and large values make blobs.
fn write_batch(db: &sled::Db, rng: &mut Rng) {
    let first = rng.u32(..3000);
    let is_removal = rng.u8(..3) == 0;
    let size = rng.choice([10, 300, 4096, 4096, 20_000]).unwrap();
    let mut batch = sled::Batch::default();
    for number in first..first + rng.u32(1..if is_removal { 600 } else { 200 }) {
        if is_removal {
            batch.remove(key(number));
        } else {
            batch.insert(key(number), vec![rng.u8(..); rng.usize(..size)]);
        }
    }
    db.apply_batch(batch).unwrap();
    db.flush().unwrap();
}

fn copy_files(from: &Path, to: &Path) {
    fs::create_dir_all(to).unwrap();
    for entry in fs::read_dir(from).unwrap().flatten() {
        // sled deletes old blobs in the background, and the only folder is theirs.
        _ = fs::copy(entry.path(), to.join(entry.file_name()));
    }
}

#[track_caller]
fn assert_read_alike(folder: &Path, rng: &mut Rng) {
    let pages = Pages::recover(folder).unwrap();
    let start = rng.u32(..3000);
    let ranges = [vec![]..vec![0xff], key(start)..key(start + 1), key(start)..key(start + 400)];
    let read = ranges.each_ref().map(|keys| tree::scan(&pages, keys).unwrap());
    let db = open(folder);
    for (keys, read) in ranges.into_iter().zip(read) {
        let entries = db.range(keys).map(Result::unwrap);
        let expected: BTreeMap<_, _> =
            entries.map(|(key, value)| (key.to_vec(), value.to_vec())).collect();
        assert!(read == expected, "{} entries, and sled has {}", read.len(), expected.len());
    }
}

#[test]
fn it_reads_what_sled_reads_after_splits_merges_and_restarts() {
    let mut rng = Rng::with_seed(1);
    let folder = tempfile::tempdir().unwrap();
    for _ in 0..25 {
        assert_read_alike(folder.path(), &mut rng);
        let db = open(folder.path());
        for _ in 0..rng.usize(..20) {
            write_batch(&db, &mut rng);
        }
    }
}

#[test]
fn it_recovers_what_sled_recovers_from_a_torn_write() {
    let mut rng = Rng::with_seed(2);
    let folder = tempfile::tempdir().unwrap();
    let db = open(folder.path());
    for round in 0..40 {
        let cut = tempfile::tempdir().unwrap();
        copy_files(folder.path(), cut.path());
        copy_files(&folder.path().join("blobs"), &cut.path().join("blobs"));
        write_batch(&db, &mut rng);
        copy_files(&folder.path().join("blobs"), &cut.path().join("blobs"));
        let mut bytes = fs::read(cut.path().join("db")).unwrap();
        let later = fs::read(folder.path().join("db")).unwrap();
        bytes.resize(bytes.len().max(later.len()), 0);
        let kept = [0.5, 0.97, 0.995, 1.0][round % 4];
        for (old, new) in bytes.chunks_mut(4096).zip(later.chunks(4096)) {
            if rng.f64() < kept {
                old[..new.len()].copy_from_slice(new);
            }
        }
        fs::write(cut.path().join("db"), bytes).unwrap();
        assert_read_alike(cut.path(), &mut rng);
    }
}
