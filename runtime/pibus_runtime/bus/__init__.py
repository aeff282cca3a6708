"""NATS: the connection, requests, streams and buckets."""
