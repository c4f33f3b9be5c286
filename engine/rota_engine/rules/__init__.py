"""Pure decisions. Time is passed in; nothing here reads a store, a file or a clock."""
