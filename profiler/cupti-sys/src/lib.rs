//! Loads CUPTI and the CUDA driver by path, and calls them.
//!
//! Status codes stay integers, since a newer library may return one that an enum would not hold.
//! The layouts are the prefixes that CUDA 12 and 13 share.
//!
//! cudarc cannot do this for the agent: it chooses the library itself, is built for one CUDA version,
//! and panics where a function is missing. A test checks all numbers and offsets against it.
#![allow(unsafe_code)]

/// Declares a table of C functions that is filled from a library in one step.
macro_rules! function_table {
    ($(#[$doc:meta])* $table:ident { $(fn $name:ident($($argument:ty),*);)* }) => {
        $(#[$doc])*
        #[allow(non_snake_case)]
        pub struct $table {
            pub library: libloading::Library,
            $(pub $name: unsafe extern "C" fn($($argument),*) -> crate::Status,)*
        }

        impl $table {
            /// Opens the library and finds every function, or says what is missing.
            ///
            /// # Safety
            /// `path` must name NVIDIA's library: its initialisers run, and its functions are
            /// taken to have the declared signatures.
            pub unsafe fn open(path: &std::ffi::OsStr) -> Result<Self, libloading::Error> {
                // SAFETY: the caller vouches for the library, which the table keeps loaded.
                unsafe {
                    let library = libloading::Library::new(path)?;
                    Ok(Self {
                        $($name: *library.get(concat!(stringify!($name), "\0").as_bytes())?,)*
                        library,
                    })
                }
            }
        }
    };
}

pub mod cupti;
pub mod driver;

/// What every call returns; 0 is success.
pub type Status = i32;

/// A context, module, function, stream, event, link or subscriber.
pub type Handle = *mut std::ffi::c_void;
