"""What people use: the command line and the app. Clients hold no rules; they call the engine."""
