"""Experimental tools for tests."""

from tenfold.config._execution import sync_devices

__all__ = ["sync_devices"]
