"""Random numbers: every sampler is a pure function of a stream, which is a Philox counter and key."""
