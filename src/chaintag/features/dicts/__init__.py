"""Linear CRFs over features that the user writes, as CRFsuite takes them. No scikit-learn."""
