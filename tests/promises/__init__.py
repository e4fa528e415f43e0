"""What every later version must keep: the interfaces in the .txt files, and the stores in the .zip files."""
