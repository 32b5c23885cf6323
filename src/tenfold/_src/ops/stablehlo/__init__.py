"""Running StableHLO modules that other tools wrote."""
