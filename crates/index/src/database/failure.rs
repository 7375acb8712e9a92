//! What a database's error says of the transaction that got it.

use sqlx::error::DatabaseError;
use sqlx::postgres::{PgDatabaseError, PgSeverity};
use sqlx::sqlite::SqliteError;

/// Whether the database refused a write because it has no room. Nothing was stored then.
pub fn is_out_of_space(error: &sqlx::Error) -> bool {
    const POSTGRES_DISK_FULL: &str = "53100";
    const SQLITE_FULL: &str = "13";
    const SQLITE_IOERR_WRITE: &str = "778";

    let code = error.as_database_error().and_then(DatabaseError::code);
    matches!(
        code.as_deref(),
        Some(POSTGRES_DISK_FULL | SQLITE_FULL | SQLITE_IOERR_WRITE)
    )
}

/// Whether a failure proves that its transaction stored nothing. The database must have refused a
/// statement, and not lost its connection or its disk.
pub fn is_rolled_back(error: &sqlx::Error) -> bool {
    const SQLITE_IOERR: u32 = 10;

    let Some(refusal) = error.as_database_error() else {
        return false;
    };
    if refusal.try_downcast_ref::<SqliteError>().is_some() {
        let code = refusal.code().and_then(|code| code.parse::<u32>().ok());
        return is_out_of_space(error) || code.is_some_and(|code| code & 0xff != SQLITE_IOERR);
    }
    refusal
        .try_downcast_ref::<PgDatabaseError>()
        .is_some_and(|refusal| refusal.severity() == PgSeverity::Error)
}
