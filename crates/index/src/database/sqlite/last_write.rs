//! Telling in one system call that nothing has been written to the database.
//!
//! SQLite's own way, `PRAGMA data_version`, takes and frees a file lock, and would be a sixth of a load's time. It
//! compares the same bytes: <https://www.sqlite.org/walformat.html#the_wal_index_header>.

use std::fs::File;
use std::os::unix::fs::FileExt;

use rusqlite::Connection;

/// The header of the write-ahead log's index. Every commit changes it before it returns, in whatever process.
pub type LastWrite = [u8; 48];

pub struct WriteWatch {
    /// Never closed, since closing any handle on a file drops all of the process's locks on it.
    shared_memory: &'static File,
    /// While a connection is open, no process removes that file.
    keeper: std::sync::Mutex<Option<Connection>>,
}

impl WriteWatch {
    pub fn open(keeper: Connection) -> anyhow::Result<Self> {
        let select = "SELECT file FROM pragma_database_list, index_state WHERE name = 'main'";
        let path: String = keeper.query_one(select, [], |row| row.get(0))?;
        Ok(Self {
            shared_memory: Box::leak(File::open(path + "-shm")?.into()),
            keeper: Some(keeper).into(),
        })
    }

    pub fn last_write(&self) -> Option<LastWrite> {
        let mut header = [0; 48];
        self.shared_memory
            .read_exact_at(&mut header, 0)
            .ok()
            .map(|()| header)
    }

    pub fn close(&self) {
        drop(self.keeper.lock().map(|mut keeper| keeper.take()));
    }
}
