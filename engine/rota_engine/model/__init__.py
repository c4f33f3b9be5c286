"""Plain types. Imports nothing of Rota but its errors."""
