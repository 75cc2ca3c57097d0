"""Latency, throughput and memory, alone and beside other libraries."""
