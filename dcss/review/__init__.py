"""`dcss review`: the report, served with its corrections."""
