"""Learns from probes which messages a template takes, and where its turns begin and end."""
