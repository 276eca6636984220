"""The simulator for machines with lanes: waves, what they must wait for, and launching a grid."""
