"""The `countersign` command. Its modules import the rest only inside a command, so --help stays quick."""
