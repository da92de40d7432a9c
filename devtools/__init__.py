"""Tools for working on wardstream. They are not part of the package."""
