mod aliases;
mod effects;
mod paths;
mod support;
