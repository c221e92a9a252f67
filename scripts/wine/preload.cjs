// Wine sets TEMP itself, to a folder on a drive that the Linux git cannot name.
process.env.TEMP = process.env.SCRATCH_FOLDER;
