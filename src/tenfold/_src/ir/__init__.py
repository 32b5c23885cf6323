"""The intermediate representation: nodes, tracing into them, and checking and printing them."""
