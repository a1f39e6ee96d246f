"""The small tools that the book uses. `bayeszoo.tools` is their public face."""
