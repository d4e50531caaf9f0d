//! Waves, leagues and sizing.
