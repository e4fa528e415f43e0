"""From files to the ledger: readers, admit, and the pipeline that joins admit to consolidate."""
