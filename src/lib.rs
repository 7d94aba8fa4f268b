mod disk; mod error; mod event; pub mod flow; mod record; mod store;
pub use error::*; pub use record::{Body,Id,Item};
