//! Reads OpenACC regions out of C, C++ and Fortran into one model of a loop nest.
