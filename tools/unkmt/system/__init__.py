"""Files, cores and signals: what every folder needs of the machine."""
