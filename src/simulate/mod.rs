//! Jobs with known faults, written in the real formats, for tests, benchmarks and the example.
