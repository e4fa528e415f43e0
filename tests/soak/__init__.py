"""Random faults in a cluster of its own, while messages flow and people decide. Nothing may be lost or doubled."""
