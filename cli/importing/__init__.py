"""`blueteam import`: one module for each kind of evidence."""
