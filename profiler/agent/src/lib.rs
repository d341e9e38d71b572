//! The library that acctune injects into the user's program.
