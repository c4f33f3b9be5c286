"""Where occurrences come from. A source only names them; the dispatcher decides."""
