mod revision;
mod support;
