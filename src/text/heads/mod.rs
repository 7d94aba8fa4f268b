//! Small classifiers that go by a sentence's words, and so can run before the embedding model.

pub(crate) mod loosening;
pub(crate) mod sentence;
pub(crate) mod softmax;
#[cfg(test)]
mod tests;
mod word_head;
