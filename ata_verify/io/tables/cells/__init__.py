"""Split text into ``rows`` of cells, remove their ``markup``, and normalise their ``number_formats``."""
