//! Finds wrong or wasteful directives, and migrates PGI Accelerator ones.
