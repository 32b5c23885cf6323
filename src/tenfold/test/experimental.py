"""Experimental tools for tests."""

from tenfold._src.lib.config.execution import sync_devices as sync_devices
