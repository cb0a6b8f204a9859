"""Evidence with its answer key: generators, importers and scenario files."""
