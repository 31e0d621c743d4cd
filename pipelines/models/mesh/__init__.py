"""Labels faces with MediaPipe's Face Landmarker, the open model's teacher, and turns its mesh into iBUG's points."""
