//! Lets SQLite read a [`File`] in place, wherever its bytes are: on a disk, in a browser or inside an archive.
//!
//! The file system is read-only and takes no locks. SQLite itself replays a write-ahead log, keeping its index in
//! memory because the connection is exclusive.

use std::collections::BTreeMap;
use std::ffi::{CStr, c_char, c_int, c_void};
use std::io::{self, Read, Seek, SeekFrom};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Mutex, MutexGuard, Once, PoisonError};

use rusqlite::{Connection, OpenFlags, ffi};

use crate::files::{File, Reader};

const NAME: &CStr = c"npulens";

/// The files that SQLite may open, by the names that it was given for them.
static MOUNTED: Mutex<BTreeMap<String, File>> = Mutex::new(BTreeMap::new());

fn mounted() -> MutexGuard<'static, BTreeMap<String, File>> {
    MOUNTED.lock().unwrap_or_else(PoisonError::into_inner)
}

/// A database and its log, visible to SQLite for as long as this lives.
pub struct Mount {
    name: String,
}

impl Mount {
    pub fn new(database: &File, log: Option<&File>) -> Mount {
        static NEXT: AtomicU64 = AtomicU64::new(0);
        let name = format!("/{}", NEXT.fetch_add(1, Ordering::Relaxed));
        let log = log.cloned().unwrap_or_else(|| File::in_memory("", []));
        mounted().extend([(name.clone(), database.clone()), (format!("{name}-wal"), log)]);
        Mount { name }
    }

    pub fn connect(&self) -> rusqlite::Result<Connection> {
        register();
        let flags = OpenFlags::SQLITE_OPEN_READ_ONLY | OpenFlags::SQLITE_OPEN_NO_MUTEX;
        let connection = Connection::open_with_flags_and_vfs(&self.name, flags, NAME)?;
        // With a writable schema SQLite opens a file that is shorter than its header says, so whole tables survive.
        connection.execute_batch(
            "PRAGMA locking_mode = EXCLUSIVE; PRAGMA writable_schema = ON; PRAGMA trusted_schema = OFF;
             PRAGMA cell_size_check = ON; PRAGMA temp_store = MEMORY;",
        )?;
        Ok(connection)
    }
}

impl Drop for Mount {
    fn drop(&mut self) {
        let mut mounted = mounted();
        mounted.remove(&self.name);
        mounted.remove(&format!("{}-wal", self.name));
    }
}

fn register() {
    static ONCE: Once = Once::new();
    // SAFETY: the default file system lives forever, and its copy, which keeps the clock and randomness, is leaked.
    ONCE.call_once(|| unsafe {
        let Some(default) = ffi::sqlite3_vfs_find(std::ptr::null()).as_ref() else { return };
        let vfs = ffi::sqlite3_vfs {
            szOsFile: size_of::<Handle>() as c_int,
            pNext: std::ptr::null_mut(),
            zName: NAME.as_ptr(),
            xOpen: Some(open),
            xDelete: Some(delete),
            xAccess: Some(access),
            xFullPathname: Some(full_name),
            ..*default
        };
        ffi::sqlite3_vfs_register(Box::leak(Box::new(vfs)), 0);
    });
}

/// SQLite allocates this, and passes it back as its first field.
#[repr(C)]
struct Handle {
    base: ffi::sqlite3_file,
    reader: Box<dyn Reader>,
}

static METHODS: ffi::sqlite3_io_methods = ffi::sqlite3_io_methods {
    iVersion: 1,
    xClose: Some(close),
    xRead: Some(read),
    xWrite: Some(write),
    xTruncate: Some(truncate),
    xSync: Some(succeed),
    xFileSize: Some(size),
    xLock: Some(succeed),
    xUnlock: Some(succeed),
    xCheckReservedLock: Some(is_reserved),
    xFileControl: Some(control),
    xSectorSize: Some(zero),
    xDeviceCharacteristics: Some(zero),
    xShmMap: None,
    xShmLock: None,
    xShmBarrier: None,
    xShmUnmap: None,
    xFetch: None,
    xUnfetch: None,
};

/// # Safety
/// `name` is null or a C string.
unsafe fn find(name: *const c_char) -> Option<File> {
    let name = unsafe { CStr::from_ptr(name.as_ref()?) };
    mounted().get(name.to_str().ok()?).cloned()
}

/// # Safety
/// `file` was filled by [`open`] and is not closed.
unsafe fn reader<'a>(file: *mut ffi::sqlite3_file) -> &'a mut Box<dyn Reader> {
    unsafe { &mut (*file.cast::<Handle>()).reader }
}

// SAFETY, for all that follow: SQLite calls them with pointers that are valid as `sqlite3.h` describes.

unsafe extern "C" fn open(
    _: *mut ffi::sqlite3_vfs,
    name: *const c_char,
    file: *mut ffi::sqlite3_file,
    _flags: c_int,
    granted: *mut c_int,
) -> c_int {
    unsafe {
        (*file).pMethods = std::ptr::null();
        let Some(Ok(reader)) = find(name).map(|file| file.open()) else { return ffi::SQLITE_CANTOPEN };
        file.cast::<Handle>().write(Handle { base: ffi::sqlite3_file { pMethods: &METHODS }, reader });
        if let Some(granted) = granted.as_mut() {
            *granted = ffi::SQLITE_OPEN_READONLY;
        }
    }
    ffi::SQLITE_OK
}

unsafe extern "C" fn delete(_: *mut ffi::sqlite3_vfs, _name: *const c_char, _sync: c_int) -> c_int {
    ffi::SQLITE_OK
}

unsafe extern "C" fn access(_: *mut ffi::sqlite3_vfs, name: *const c_char, _flags: c_int, exists: *mut c_int) -> c_int {
    unsafe { *exists = find(name).is_some_and(|file| file.size > 0).into() };
    ffi::SQLITE_OK
}

unsafe extern "C" fn full_name(_: *mut ffi::sqlite3_vfs, name: *const c_char, room: c_int, out: *mut c_char) -> c_int {
    let length = unsafe { CStr::from_ptr(name) }.count_bytes() + 1;
    if length > room as usize {
        return ffi::SQLITE_CANTOPEN;
    }
    unsafe { out.copy_from_nonoverlapping(name, length) };
    ffi::SQLITE_OK
}

unsafe extern "C" fn close(file: *mut ffi::sqlite3_file) -> c_int {
    unsafe { std::ptr::drop_in_place(reader(file)) };
    ffi::SQLITE_OK
}

unsafe extern "C" fn read(file: *mut ffi::sqlite3_file, buffer: *mut c_void, length: c_int, offset: i64) -> c_int {
    // SQLite wants zeros after a short read, and the buffer is not initialised.
    let (reader, buffer) = unsafe {
        buffer.cast::<u8>().write_bytes(0, length as usize);
        (reader(file), std::slice::from_raw_parts_mut(buffer.cast::<u8>(), length as usize))
    };
    match reader.seek(SeekFrom::Start(offset as u64)).and_then(|_| reader.read_exact(buffer)) {
        Ok(()) => ffi::SQLITE_OK,
        Err(error) if error.kind() == io::ErrorKind::UnexpectedEof => ffi::SQLITE_IOERR_SHORT_READ,
        Err(_) => ffi::SQLITE_IOERR_READ,
    }
}

unsafe extern "C" fn size(file: *mut ffi::sqlite3_file, size: *mut i64) -> c_int {
    let Ok(bytes) = unsafe { reader(file) }.seek(SeekFrom::End(0)) else { return ffi::SQLITE_IOERR_FSTAT };
    unsafe { *size = bytes as i64 };
    ffi::SQLITE_OK
}

unsafe extern "C" fn is_reserved(_: *mut ffi::sqlite3_file, reserved: *mut c_int) -> c_int {
    unsafe { *reserved = 0 };
    ffi::SQLITE_OK
}

extern "C" fn write(_: *mut ffi::sqlite3_file, _buffer: *const c_void, _length: c_int, _offset: i64) -> c_int {
    ffi::SQLITE_READONLY
}

extern "C" fn truncate(_: *mut ffi::sqlite3_file, _size: i64) -> c_int {
    ffi::SQLITE_READONLY
}

extern "C" fn control(_: *mut ffi::sqlite3_file, _operation: c_int, _argument: *mut c_void) -> c_int {
    ffi::SQLITE_NOTFOUND
}

extern "C" fn succeed(_: *mut ffi::sqlite3_file, _flags: c_int) -> c_int {
    ffi::SQLITE_OK
}

extern "C" fn zero(_: *mut ffi::sqlite3_file) -> c_int {
    0
}
