"""The requests that services answer, each declared once for its caller and its server."""
