//! Closing, voiding and webhooks.
