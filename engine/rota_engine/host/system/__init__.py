"""The one seam for what differs between Linux, macOS and Windows."""
