"""Which edge a simulation follows."""
