//! The kinds of record that a user's stages may not make, because the store's owner gives them a meaning.

use std::any::TypeId;

use crate::engine::record::Body;
use crate::error::{Error, Result};

/// Says whether a kind is taken, for records of the type given.
#[derive(Clone, Copy)]
pub(crate) struct Reserved(pub fn(&str, TypeId) -> bool);

impl Default for Reserved {
    fn default() -> Self {
        Self(|kind, _| kind.starts_with(Self::OWN_PREFIX))
    }
}

impl Reserved {
    /// Every kind that is added from now on begins with this, so that none can meet a user's.
    pub const OWN_PREFIX: &str = "stillhouse.";
    /// For the owner's own stages.
    pub const NOTHING: Self = Self(|_, _| false);

    /// `maker` is what would make records of type `T`.
    pub fn check<T: Body>(self, maker: &str) -> Result<()> {
        if self.0(T::KIND, TypeId::of::<T>()) {
            let message =
                format!("{maker} would store records of the kind `{}`, which is Stillhouse's own", T::KIND);
            return Err(Error::invalid(message).with_hint("give its type another `KIND`"));
        }
        Ok(())
    }
}
