"""The public benchmarks: published scores, rankings among them, and submission files."""
