//! The messages between acctune and its agent.
