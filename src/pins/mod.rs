//! Tests that pin what a release has stored or computed, so that a change to it cannot pass unnoticed.

mod records;
