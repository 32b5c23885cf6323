"""Selecting by a Boolean mask."""
