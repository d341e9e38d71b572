//! Builds and runs copies of the user's project with the user's compiler.
