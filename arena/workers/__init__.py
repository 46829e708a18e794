"""One pool of workers, local or on Ray."""
