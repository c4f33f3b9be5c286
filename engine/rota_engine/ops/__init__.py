"""Every write that a client can make, one module a noun."""
