//! Profiles a project, searches its kernels and confirms the patch.
