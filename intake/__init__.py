"""From an archive or a folder to a collection of decoded images and their given labels."""
