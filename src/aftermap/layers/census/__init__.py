"""Tables of people without coordinates, joined on their codes to the polygons of another layer."""
