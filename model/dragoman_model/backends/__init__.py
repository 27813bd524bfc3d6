"""The ways to run a model, all behind `decoding.interface.Backend`."""
