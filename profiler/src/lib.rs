//! Attaches the agent to a program and reads what it measures.
