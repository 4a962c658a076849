//! What the program and the Python binding share. It is no part of the library's interface.
