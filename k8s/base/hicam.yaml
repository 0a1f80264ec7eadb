# Rules, zones, prices, quotas and retention; see docs/configuration.md.
version: 1
