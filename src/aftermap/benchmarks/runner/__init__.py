"""The runner that every benchmark shares: jobs in worker processes, and records that outlive a crash."""
