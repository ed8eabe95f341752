"""The Qt panel. It takes PyQt5 or PyQt6, whichever the viewer has loaded."""
