"""Reports: an executed notebook as one HTML file, and the sending of it. The libraries load on use."""
