"""What may share a packet, and the list scheduler that `order` and `packets` both use."""
