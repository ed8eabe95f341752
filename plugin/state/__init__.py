"""What the plugin knows about the viewer's structures. Nothing here runs a command or a job."""
