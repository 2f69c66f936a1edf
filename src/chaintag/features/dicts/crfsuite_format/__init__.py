"""CRFsuite's binary model files. `layout` describes them."""
