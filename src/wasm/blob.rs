//! Dropped files, read in large blocks: each `FileReaderSync` call costs as much as some hundred kilobytes.

use std::cell::{Cell, RefCell};
use std::collections::VecDeque;
use std::io::{self, Read, Seek, SeekFrom};
use std::ops::Range;
use std::rc::Rc;
use std::sync::atomic::{AtomicU32, Ordering};

use js_sys::{ArrayBuffer, Function, Uint8Array};
use wasm_bindgen::prelude::*;
use web_sys::{Blob, FileReaderSync};

use crate::files::{File, Reader, Source, Tree, seek_target};

const BLOCK_BYTES: u64 = 4 << 20;
/// Finding the captures looks at the start of every kernel table, and of any file with an unknown name.
const FIRST_BLOCK_BYTES: u64 = 128 << 10;
/// A file of this size is fetched whole, as a second call would cost more.
const SMALL_FILE_BYTES: u64 = 1 << 20;
/// For a reader that goes straight on from one block to the next.
const LONG_BLOCK_BYTES: u64 = 32 << 20;
/// Enough for a file that is opened twice.
const CACHE_BYTES: u64 = BLOCK_BYTES + LONG_BLOCK_BYTES;
/// For a reader that jumps about, as that of a database does between the pages of one table.
const MAX_CACHE_BYTES_WITH_JUMPS: u64 = 256 << 20;
/// For all workers that read side by side.
const MAX_CACHE_BYTES_OF_POOL: u64 = 512 << 20;
/// Going back once, as from an archive's directory, is not jumping about.
const MIN_JUMPS: u32 = 2;

#[wasm_bindgen]
extern "C" {
    /// A file and its path within what was dropped.
    pub type DroppedFile;
    #[wasm_bindgen(method, getter)]
    fn path(this: &DroppedFile) -> String;
    #[wasm_bindgen(method, getter)]
    fn blob(this: &DroppedFile) -> Blob;
    #[wasm_bindgen(method, getter)]
    fn bytes(this: &DroppedFile) -> Option<Vec<u8>>;
}

/// The files as a tree. `on_read(path, bytes)` is called for each block that is fetched.
pub fn tree(files: &[DroppedFile], on_read: &Function) -> Tree {
    let file = |dropped: &DroppedFile| {
        let path = dropped.path();
        if let Some(bytes) = dropped.bytes() {
            return File::in_memory(path, bytes);
        }
        let on_read = on_read.bind1(&JsValue::NULL, &JsValue::from_str(&path)).unchecked_into();
        file_of(path, dropped.blob(), Some(on_read))
    };
    files.iter().map(file).collect()
}

/// A blob that the page made itself.
pub fn unnamed(blob: Blob) -> File {
    file_of(String::new(), blob, None)
}

fn file_of(path: String, blob: Blob, on_read: Option<Function>) -> File {
    static NEXT_ID: AtomicU32 = AtomicU32::new(0);
    let (id, size) = (NEXT_ID.fetch_add(1, Ordering::Relaxed), blob.size() as u64);
    File::new(path, size, BlobSource { id, size, blob, on_read })
}

/// A part of a file. It stays outside the heap, so that each byte is copied once.
struct CachedBlock {
    file: u32,
    range: Range<u64>,
    buffer: ArrayBuffer,
}

impl Drop for CachedBlock {
    /// Frees the memory now rather than at the next garbage collection, in the browsers that can.
    fn drop(&mut self) {
        _ = self.buffer.transfer_with_length(0);
    }
}

thread_local! {
    /// Shared by all readers, so that it survives both seeks and reopening. The most recently used block is last.
    static CACHE: RefCell<VecDeque<Rc<CachedBlock>>> = RefCell::default();
    static CACHE_BYTES_WITH_JUMPS: Cell<u64> = const { Cell::new(MAX_CACHE_BYTES_WITH_JUMPS) };
}

/// Gives this worker its share of the cache that `readers` of them may take together.
pub fn share_cache_among(readers: usize) {
    let share = MAX_CACHE_BYTES_OF_POOL / readers.max(1) as u64;
    CACHE_BYTES_WITH_JUMPS.set(share.clamp(CACHE_BYTES, MAX_CACHE_BYTES_WITH_JUMPS));
}

#[derive(Clone)]
struct BlobSource {
    id: u32,
    size: u64,
    blob: Blob,
    on_read: Option<Function>,
}

impl BlobSource {
    /// The block around `position`. If the cache has none, that is `wanted`, and the cache is cut down to `room`.
    fn block(&self, position: u64, wanted: Range<u64>, room: u64) -> io::Result<Rc<CachedBlock>> {
        CACHE.with_borrow_mut(|cache| {
            let cached = cache.iter().rposition(|block| block.file == self.id && block.range.contains(&position));
            let block = match cached.and_then(|index| cache.remove(index)) {
                Some(block) => block,
                None => {
                    let range = wanted.start..wanted.end.min(self.size);
                    // Counting each as a full block bounds their number too.
                    let weight = |range: &Range<u64>| (range.end - range.start).max(BLOCK_BYTES);
                    let mut held = weight(&range) + cache.iter().map(|block| weight(&block.range)).sum::<u64>();
                    while held > room
                        && let Some(oldest) = cache.pop_front()
                    {
                        held -= weight(&oldest.range);
                    }
                    Rc::new(self.fetch(range).map_err(unreadable)?)
                }
            };
            cache.push_back(block.clone());
            Ok(block)
        })
    }

    fn fetch(&self, Range { start, end }: Range<u64>) -> Result<CachedBlock, JsValue> {
        let slice = match end - start == self.size {
            true => self.blob.clone(),
            false => self.blob.slice_with_f64_and_f64(start as f64, end as f64)?,
        };
        let buffer = FileReaderSync::new()?.read_as_array_buffer(&slice)?;
        let length = buffer.byte_length();
        if let Some(on_read) = &self.on_read {
            on_read.call1(&JsValue::NULL, &length.into())?;
        }
        Ok(CachedBlock { file: self.id, range: start..start + u64::from(length), buffer })
    }
}

fn unreadable(_: JsValue) -> io::Error {
    io::Error::other("the file was changed, moved or deleted after it was dropped")
}

impl Source for BlobSource {
    fn open(&self) -> io::Result<Box<dyn Reader>> {
        Ok(Box::new(BlobReader { source: self.clone(), position: 0, current: None, jumps: 0 }))
    }
}

struct BlobReader {
    source: BlobSource,
    position: u64,
    current: Option<Rc<CachedBlock>>,
    /// How often it went back to an earlier block.
    jumps: u32,
}

impl Read for BlobReader {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.position >= self.source.size {
            return Ok(0);
        }
        let block = match &self.current {
            Some(block) if block.range.contains(&self.position) => block,
            last => {
                let is_back = last.as_ref().is_some_and(|last| self.position < last.range.start);
                self.jumps = self.jumps.saturating_add(is_back.into());
                let goes_on = self.jumps == 0 && last.as_ref().is_some_and(|last| self.position == last.range.end);
                let (start, length) = match self.position {
                    0 if self.source.size > SMALL_FILE_BYTES => (0, FIRST_BLOCK_BYTES),
                    position if goes_on => (position, LONG_BLOCK_BYTES),
                    position => (position - position % BLOCK_BYTES, BLOCK_BYTES),
                };
                let room = if self.jumps < MIN_JUMPS { CACHE_BYTES } else { CACHE_BYTES_WITH_JUMPS.get() };
                self.current = None;
                self.current.insert(self.source.block(self.position, start..start + length, room)?)
            }
        };
        let count = block.range.end.saturating_sub(self.position).min(buffer.len() as u64) as usize;
        if count > 0 {
            let offset = (self.position - block.range.start) as u32;
            Uint8Array::new_with_byte_offset_and_length(&block.buffer, offset, count as u32)
                .copy_to(&mut buffer[..count]);
        }
        self.position += count as u64;
        Ok(count)
    }
}

impl Seek for BlobReader {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        self.position = seek_target(to, self.position, || Ok(self.source.size))?;
        Ok(self.position)
    }
}
