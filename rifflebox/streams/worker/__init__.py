"""The Kafka worker: a Faust app that admits, and threads that do what falls due."""
