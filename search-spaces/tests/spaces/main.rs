mod constraints;
mod files;
mod kernel;
mod nests;
mod priors;
mod table;
