"""Side-by-side timings. Run ``python -m benchmarks [TOPIC]...`` from the checkout."""
