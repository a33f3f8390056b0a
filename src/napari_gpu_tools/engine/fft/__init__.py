"""The fast Fourier transform, and the padded grids that it works on."""
