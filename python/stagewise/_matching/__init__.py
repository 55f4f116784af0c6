"""Learned matching: inference in Rust, and training on top of it."""
