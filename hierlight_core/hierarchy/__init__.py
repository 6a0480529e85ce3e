"""The class hierarchy: its distances, its synthesis and the tree itself."""
