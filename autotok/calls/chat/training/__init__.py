"""Rows to train on, and the next prompt of a rollout. All of it asks the `ChatFormat`, and knows no model."""
